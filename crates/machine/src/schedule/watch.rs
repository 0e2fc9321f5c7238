//! Whether a tick's instance is late, or too long.

use std::time::Duration;

use model::{InstanceId, InstanceState, Lateness, Timestamp, elapsed};
use serde::{Deserialize, Serialize};

use crate::Instance;

/// One alert that an instance may yet raise.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct AlertWatch {
    pub instance: InstanceId,
    pub tick: Timestamp,
    pub kind: Lateness,
    pub limit: Duration,
    /// It cannot be late before this.
    pub check_at: Timestamp,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    InTime,
    AskAgain(Timestamp),
    Late(String),
}

impl AlertWatch {
    pub fn new(instance: InstanceId, tick: Timestamp, kind: Lateness, limit: Duration) -> Self {
        Self {
            instance,
            tick,
            kind,
            limit,
            check_at: tick + limit,
        }
    }

    pub fn judge(&self, instance: &Instance, now: Timestamp) -> Verdict {
        let (limit, state) = (elapsed(self.limit), instance.state);
        let (deadline, met_at, news) = match self.kind {
            Lateness::NotStarted => (
                self.tick + self.limit,
                instance.started_at,
                format!("It had not started {limit} after its tick"),
            ),
            Lateness::NotCompleted => (
                self.tick + self.limit,
                instance
                    .ended_at
                    .filter(|_| state == InstanceState::Completed),
                format!("It had not completed {limit} after its tick"),
            ),
            Lateness::TooLong => (
                instance.started_at.unwrap_or(now) + self.limit,
                instance.ended_at.filter(|_| !state.is_live()),
                format!("It ran for longer than {limit}"),
            ),
        };
        match met_at {
            Some(met_at) if met_at <= deadline => Verdict::InTime,
            _ if now < deadline => Verdict::AskAgain(deadline),
            _ => Verdict::Late(format!("{news}, and is now {state}.")),
        }
    }
}
