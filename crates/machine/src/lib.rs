//! Pure decisions about an instance: (state, event, now) -> (state, effects).
//!
//! There is no clock, I/O or randomness here. The engine saves a [`Transition`] and only then
//! performs its effects, so recovery is the normal path run again.

mod advance;
mod alert;
mod cancel;
mod describe;
mod event;
mod failure_session;
mod instance;
mod plan;
mod recover;
mod start_task;
mod step;
mod task_ended;
mod tasks;

pub use describe::{describe, rows_left_part_done, task_views};
pub use event::*;
pub use failure_session::{FAILURE_SESSION, FailureSession};
pub use instance::*;
pub use plan::{Circumstances, Deployed, is_on_course, plan_recovery};
pub use step::{Context, apply};
