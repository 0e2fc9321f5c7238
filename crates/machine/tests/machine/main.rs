//! Each test applies events at times of its own choosing, and reads the effects.

mod alerts;
mod budgets;
mod rig;
mod stopping;
