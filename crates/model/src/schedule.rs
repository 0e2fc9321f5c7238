//! Schedules, what became of their ticks, and ranges of past dates.

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Caller, Date, InstanceId, InstanceState, Params, Result, Timestamp, word::words};

words! {
    /// What a tick does when `max_running` has no room.
    #[derive(Default)]
    Overlap { #[default] Queue = "queue", Skip = "skip" }
}

words! {
    /// Which of the ticks that passed while Reprise was away still run.
    #[derive(Default)]
    Missed { #[default] Latest = "latest", All = "all", None = "none" }
}

/// A schedule as it is written, in a file or in the API.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleSpec {
    pub cron: Option<String>,
    pub every: Option<String>,
    pub timezone: Option<String>,
    /// Weekdays, dates, and days of every year such as `12-25`.
    pub except: Vec<String>,
    pub overlap: Overlap,
    pub missed: Missed,
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub params: Params,
    pub alert: ScheduleAlerts,
}

/// Durations. The first two count from the tick, and the third from the instance's start.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, deny_unknown_fields)]
pub struct ScheduleAlerts {
    pub not_started_after: Option<String>,
    pub not_completed_after: Option<String>,
    pub running_longer_than: Option<String>,
}

words! {
    Lateness {
        NotStarted = "not_started_after",
        NotCompleted = "not_completed_after",
        TooLong = "running_longer_than",
    }
}

impl Lateness {
    pub fn field(self) -> String {
        format!("alert.{self}")
    }
}

impl ScheduleAlerts {
    pub fn new(mut text_of: impl FnMut(Lateness) -> Option<String>) -> Self {
        Self {
            not_started_after: text_of(Lateness::NotStarted),
            not_completed_after: text_of(Lateness::NotCompleted),
            running_longer_than: text_of(Lateness::TooLong),
        }
    }

    /// Those that are set.
    pub fn iter(&self) -> impl Iterator<Item = (Lateness, &str)> {
        let all = [
            (Lateness::NotStarted, &self.not_started_after),
            (Lateness::NotCompleted, &self.not_completed_after),
            (Lateness::TooLong, &self.running_longer_than),
        ];
        let given = all.map(|(kind, text)| Some((kind, text.as_deref()?)));
        given.into_iter().flatten()
    }
}

impl ScheduleSpec {
    /// `30 2 * * * in Europe/Paris, except sat, sun`.
    pub fn summary(&self) -> String {
        let mut text = match &self.every {
            Some(every) => format!("every {every}"),
            None => self.cron.clone().unwrap_or_default(),
        };
        text += &format!(" in {}", self.timezone.as_deref().unwrap_or("UTC"));
        match self.except.len() {
            0 => text,
            1..=4 => format!("{text}, except {}", self.except.join(", ")),
            many => format!("{text}, except {many} days"),
        }
    }
}

/// A time, and how the clocks of a schedule's zone show it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Moment {
    pub at: Timestamp,
    pub local: String,
}

words! {
    TickOutcome {
        Started = "started",
        /// There was no room for it, or the workflow is disabled.
        Skipped = "skipped",
        Missed = "missed",
        /// The workflow would not take its parameters.
        Refused = "refused",
        /// Its instance raised one of the schedule's alerts.
        Late = "late",
    }
}

/// One entry of a schedule's history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Tick {
    /// For several missed ticks, the first.
    #[serde(flatten)]
    pub time: Moment,
    pub outcome: TickOutcome,
    pub reason: Option<String>,
    pub instance: Option<InstanceId>,
    /// The instance's state now.
    pub state: Option<InstanceState>,
}

impl Tick {
    /// For a tick that started, how its instance stands.
    pub fn word(&self) -> &'static str {
        match (self.outcome, self.state) {
            (TickOutcome::Started, Some(state)) => state.as_str(),
            (outcome, _) => outcome.as_str(),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ScheduleView {
    /// The workflow's name for its file's schedule, and `WORKFLOW:NAME` for any other.
    pub id: String,
    pub workflow: String,
    pub from_file: bool,
    pub spec: ScheduleSpec,
    pub paused_by: Option<String>,
    /// Why its next tick would start nothing.
    pub problem: Option<String>,
    /// Empty while it is paused.
    pub next: Vec<Moment>,
    pub last: Option<Tick>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RangeId(pub i64);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct RangeRequest {
    pub from: Date,
    /// It is included.
    pub to: Date,
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub params: Params,
    /// Runs this schedule's ticks on those dates, with its parameters, in place of each date once.
    #[serde(default)]
    pub schedule: Option<String>,
}

/// One instance that a range starts.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RangeStep {
    pub date: Date,
    pub tick: Option<Moment>,
}

impl std::fmt::Display for RangeStep {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match &self.tick {
            Some(tick) => f.write_str(&tick.local),
            None => write!(f, "{}", self.date.strftime("%a %Y-%m-%d")),
        }
    }
}

words! {
    RangeState {
        Running = "running",
        /// Its present date needs a person.
        Stopped = "stopped",
        Completed = "completed",
        Canceled = "canceled",
        /// One of its instances was aborted.
        Aborted = "aborted",
    }
}

impl RangeState {
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Stopped)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct RangeView {
    pub id: RangeId,
    pub workflow: String,
    pub from: Date,
    pub to: Date,
    #[cfg_attr(feature = "openapi", schema(value_type = std::collections::BTreeMap<String, String>))]
    pub params: Params,
    pub started_by: String,
    pub created_at: Timestamp,
    pub state: RangeState,
    pub reason: Option<String>,
    pub done: u32,
    pub total: u32,
    /// The instance that it has got to.
    pub instance: Option<InstanceId>,
}

#[async_trait]
pub trait Schedules: Send + Sync {
    /// By id.
    async fn schedules(&self, caller: &Caller) -> Result<Vec<ScheduleView>>;
    async fn schedule(&self, caller: &Caller, id: &str) -> Result<ScheduleView>;
    /// Newest first.
    async fn schedule_history(&self, caller: &Caller, id: &str) -> Result<Vec<Tick>>;
    /// The next times that such a schedule would have. It saves nothing.
    async fn preview_schedule(&self, caller: &Caller, spec: ScheduleSpec) -> Result<Vec<Moment>>;
    async fn create_schedule(
        &self,
        caller: &Caller,
        workflow: &str,
        name: &str,
        spec: ScheduleSpec,
    ) -> Result<ScheduleView>;
    /// Refused for a file's schedule, as a delete is.
    async fn edit_schedule(
        &self,
        caller: &Caller,
        id: &str,
        spec: ScheduleSpec,
    ) -> Result<ScheduleView>;
    async fn delete_schedule(&self, caller: &Caller, id: &str) -> Result<()>;
    async fn pause_schedule(&self, caller: &Caller, id: &str) -> Result<ScheduleView>;
    /// The ticks that passed during the pause never run.
    async fn resume_schedule(&self, caller: &Caller, id: &str) -> Result<ScheduleView>;

    /// The live ones, and then the latest that have ended.
    async fn ranges(&self, caller: &Caller) -> Result<Vec<RangeView>>;
    async fn range(&self, caller: &Caller, id: RangeId) -> Result<RangeView>;
    /// Says what `start_range` would start, and changes nothing.
    async fn plan_range(
        &self,
        caller: &Caller,
        workflow: &str,
        request: RangeRequest,
    ) -> Result<Vec<RangeStep>>;
    async fn start_range(
        &self,
        caller: &Caller,
        workflow: &str,
        request: RangeRequest,
    ) -> Result<RangeView>;
    /// No later date starts. The instance that is under way goes on.
    async fn cancel_range(&self, caller: &Caller, id: RangeId) -> Result<RangeView>;
}
