//! Pure decisions about an instance: (state, event, now) -> (state, effects).
//!
//! There is no clock, I/O or randomness here. The engine saves a [`Transition`] and only then
//! performs its effects, so recovery is the normal path run again.

mod advance;
mod agenda;
mod alert;
mod approval;
mod cancel;
mod child;
mod describe;
mod event;
mod facts;
mod failure_session;
mod hold;
mod instance;
mod leftovers;
mod load;
mod move_files;
mod outage;
mod pass;
mod placement;
mod plan;
mod plan_steps;
mod policy;
mod receipt;
mod recover;
mod schedule;
mod shared_alert;
mod skip;
mod slots;
mod start_task;
mod step;
mod task_ended;
mod tasks;
mod time_limit;
mod trouble;
mod turn;
mod wait;

pub use agenda::Memo;
pub use approval::asking;
pub use child::{ChildEnd, ChildRecord, ChildStop, Parent};
pub use describe::{describe, task_views};
pub use event::*;
pub use facts::facts_of_end;
pub use failure_session::{FAILURE_SESSION, FailureSession};
pub use instance::*;
pub use leftovers::{has_appended_rows, rows_left_part_done};
pub use move_files::{FileToMove, MoveRecord};
pub use pass::{LoadRecord, Pass};
pub use placement::NodeWait;
pub use plan::{Circumstances, Deployed, is_on_course, plan_recovery};
pub use receipt::{database_name, source_name, target_name};
pub use schedule::{Absence, AlertWatch, Due, MAX_CATCH_UP, ScheduleState, Verdict};
pub use shared_alert::{Outage, SharedCause, shared_cause};
pub use skip::{skip_leaves, skip_refusal};
pub use start_task::first_scope;
pub use step::{Context, apply};
pub use trouble::{Cause, Trouble, trouble};
pub use turn::{Ahead, Turn};
pub use wait::{Arrival, Awaited, WaitRecord, Watch};
