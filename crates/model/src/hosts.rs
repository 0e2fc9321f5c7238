//! Source database hosts, their captures, and what operators can do with them.

use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{
    Caller, CapturePhase, CaptureStatus, ConnectionRecovery, ConnectionView, CopyState,
    FailureSessionView, InstanceId, InstanceState, Lack, RecoveryOverrides, Result,
    TableComparison, Timestamp, counted, elapsed, size,
};

#[async_trait]
pub trait Captures: Send + Sync {
    /// The databases that a deployed workflow reads, or that have a capture.
    async fn hosts(&self, caller: &Caller) -> Result<Vec<HostView>>;
    /// Any connection can be looked at as a host.
    async fn host(&self, caller: &Caller, name: &str) -> Result<HostView>;

    /// Each capture that has started and has not been reset, by workflow and task.
    async fn captures(&self, caller: &Caller, workflow: Option<&str>) -> Result<Vec<CaptureView>>;
    async fn capture(&self, caller: &Caller, id: &str) -> Result<CaptureView>;
    /// Asks the source what the capture lacks, and creates nothing.
    async fn check_capture(&self, caller: &Caller, id: &str) -> Result<Vec<Lack>>;
    /// Begins a comparison, unless one is under way. [`Captures::capture`] has its result.
    async fn verify_capture(&self, caller: &Caller, id: &str) -> Result<CaptureView>;
    /// Has these tables copied again, at once if the capture is running.
    async fn copy_again(
        &self,
        caller: &Caller,
        id: &str,
        tables: Vec<String>,
    ) -> Result<CaptureView>;
    /// Removes one capture's slot, publication and place in the log.
    async fn reset_capture(&self, caller: &Caller, id: &str, force: bool) -> Result<CaptureReset>;

    async fn connection_recovery(&self, caller: &Caller, name: &str) -> Result<ConnectionRecovery>;
    /// `own` takes the place of all the connection's own values.
    async fn set_connection_recovery(
        &self,
        caller: &Caller,
        name: &str,
        own: RecoveryOverrides,
    ) -> Result<ConnectionRecovery>;
    /// Leaves the counts and the interval to the domain, and keeps the two alert fields.
    async fn reset_connection_recovery(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<ConnectionRecovery>;
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct HostView {
    pub connection: ConnectionView,
    pub captures: Vec<CaptureView>,
    pub recovery: ConnectionRecovery,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CaptureView {
    pub id: String,
    pub workflow: String,
    pub task: String,
    /// The source's connection, unless the workflow gives a url.
    pub host: Option<String>,
    /// Where it reads and writes, as urls with no password.
    pub source: String,
    pub target: String,
    /// The instance that ran it last.
    pub instance: InstanceId,
    /// That instance's, if it is still kept.
    pub state: Option<InstanceState>,
    pub cause: Option<String>,
    /// Its task has since run with another source or target. The source keeps its log all the same.
    pub superseded: bool,
    /// It is running now, or will run without a person.
    pub is_live: bool,
    /// The latest report. The lag is left out unless an attempt is running.
    pub status: CaptureStatus,
    pub max_held_log_bytes: u64,
    /// Why the held log could not be measured at the last try.
    pub held_log_problem: Option<String>,
    pub failure_sessions: Vec<FailureSessionView>,
    /// When the next retry is due.
    pub waiting_until: Option<Timestamp>,
    /// The last minutes, oldest first. The process that runs the capture keeps them in memory.
    pub rates: Vec<Rate>,
    /// The latest that this process was asked for.
    pub verification: Option<Verification>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rate {
    pub at: Timestamp,
    pub changes_per_second: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Verification {
    pub started_at: Timestamp,
    pub started_by: String,
    /// `None` while it runs.
    pub ended_at: Option<Timestamp>,
    pub tables: Vec<TableComparison>,
    /// Why no table was compared.
    pub error: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct CaptureReset {
    /// With `force`: why something may be left at the source or in the target.
    pub problem: Option<String>,
}

impl CaptureView {
    /// Its phase while it runs, and otherwise why it does not.
    pub fn standing(&self) -> String {
        match self.state {
            _ if self.superseded => "superseded".into(),
            Some(InstanceState::Running) if self.is_live => self.status.phase_in_words(),
            Some(state) if self.is_live || !state.is_live() => state.to_string(),
            _ => "stopped".into(),
        }
    }

    pub fn holds_too_much_log(&self) -> bool {
        self.status.held_log_bytes > Some(self.max_held_log_bytes)
    }
}

impl Verification {
    pub fn is_equal(&self) -> bool {
        self.ended_at.is_some()
            && self.error.is_none()
            && self.tables.iter().all(TableComparison::is_equal)
    }

    pub fn verdict(&self) -> String {
        let count = |is_it: fn(&TableComparison) -> bool| {
            self.tables.iter().filter(|table| is_it(table)).count()
        };
        let all = counted(self.tables.len() as u64, "table");
        let unknown = count(|table| table.problem.is_some());
        let differing = count(|table| table.differing_rows > 0);
        match (&self.error, differing, unknown) {
            _ if self.ended_at.is_none() => "The comparison is under way.".into(),
            (Some(error), ..) => format!("Nothing was compared. {error}"),
            (None, 0, 0) => format!("The target equals the source in {all}."),
            (None, 0, _) => format!("{unknown} of {all} could not be compared."),
            (None, _, _) => format!("The target differs from the source in {differing} of {all}."),
        }
    }
}

impl CaptureStatus {
    /// `copying, 2 of 5 tables done`, `streaming`.
    pub fn phase_in_words(&self) -> String {
        let phase = self.phase.as_str().replace('_', " ");
        if self.phase != CapturePhase::Copying {
            return phase;
        }
        let copied = self
            .tables
            .iter()
            .filter(|it| it.state == CopyState::Copied);
        let all = counted(self.tables.len() as u64, "table");
        format!("{phase}, {} of {all} done", copied.count())
    }

    /// `1.2 s, 340.0 KB`, or as much of that as is known.
    pub fn lag_in_words(&self) -> Option<String> {
        let time = self
            .lag_milliseconds
            .map(|milliseconds| match milliseconds {
                0 => "0 s".to_owned(),
                _ => elapsed(Duration::from_millis(milliseconds)),
            });
        let parts = time.into_iter().chain(self.lag_bytes.map(size));
        parts.reduce(|time, bytes| format!("{time}, {bytes}"))
    }
}
