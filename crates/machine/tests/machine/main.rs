//! Each test applies events at times of its own choosing, and reads the effects.

mod alerts;
mod budgets;
mod hosts;
mod lines;
mod passes;
mod plans;
mod rig;
mod skipping;
mod sql;
mod stopping;
