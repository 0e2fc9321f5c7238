//! Runs commands so that none outlives its attempt.
//!
//! ```text
//! server ── guardian ─┬─ runner ── sh -c SCRIPT ── ...
//!                     └─ runner (idle)
//! ```
//!
//! The guardian is the server's own program, started again. It forks a *runner* for each command
//! that runs at the same time, and runners are used again. A runner adopts its command's orphans,
//! so its descendants are exactly one attempt's processes, however they detach, and having no
//! children proves that they are gone.
//!
//! | what dies | who kills the commands |
//! |---|---|
//! | the server or the guardian | each runner |
//! | a runner | the guardian, which adopts its orphans |
//! | nothing, but the server's [`Lease`] runs out | each runner |
//! | all of them | [`sweep`], by the attempt's id in the environment |
//!
//! Adoption and the search are Linux's. On other Unixes a command's process group is the limit.

mod children;
mod client;
mod command;
mod descriptors;
mod launch;
mod lease;
mod log;
mod mask;
mod outputs;
mod process;
mod runner;
mod running;
mod signals;
mod supervisor;
mod sweep;
mod wire;

pub use client::Guardian;
pub use command::{Command, Ended, Stop};
pub use lease::{Lease, uptime};
pub use mask::Mask;
pub use outputs::MAX_OUTPUT_BYTES;
pub use supervisor::main;
pub use sweep::sweep;

/// The first argument with which the program must call [`main`].
pub const ARGUMENT: &str = "__guardian";
