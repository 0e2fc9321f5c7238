//! Each test applies events at times of its own choosing, and reads the effects.

mod alerts;
mod approvals;
mod budgets;
mod causes;
mod children;
mod holds;
mod hosts;
mod late_reports;
mod lines;
mod operators;
mod passes;
mod plans;
mod rig;
mod schedules;
mod simulation;
mod skipping;
mod sql;
mod stopping;
mod variables;
mod waits;
