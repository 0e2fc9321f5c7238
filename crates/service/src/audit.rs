//! The trail of who changed what.

use std::fmt::Display;

use model::Caller;

use crate::Reprise;

impl Reprise {
    /// Records a change that was made. `command` is like "Pause schedule", and `subject` names what
    /// it acted on. `detail` may be empty, and never holds a secret.
    #[allow(dead_code)]
    pub(crate) async fn audit(
        &self,
        caller: &Caller,
        command: &'static str,
        subject: impl Display + Send,
        detail: impl Display + Send,
    ) {
        tracing::info!("{}: {command} {subject} {detail}", caller.name);
    }
}
