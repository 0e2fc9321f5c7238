//! What is counted. The store keeps these words, so a change needs a migration.

use std::{fmt, str::FromStr};

use crate::{Timestamp, word::words};

words! {
    Measure {
        /// Instances that have ended, by state, at the time of their creation.
        Outcome = "outcome",
        /// The same, by workflow.
        Ended = "ended",
        /// Completed instances by band, and their time.
        Duration = "duration",
        /// Failed attempts by class.
        Failure = "failure",
        /// The same by `workflow/task`, and then by class.
        TaskFailure = "task_failure",
        /// The same by connection, and then by class.
        ConnectionFailure = "connection_failure",
        /// Attempts that followed a failed one, by `class/way` and then by ending.
        Recovery = "recovery",
        /// Tasks that got back to work, by `class/way` and then by band, and the time that it took.
        Repair = "repair",
        /// By workflow, and then `rows` or `tasks`, and the time that they had taken.
        Saving = "saving",
        /// Messages of the outbox, by `kind/fate`.
        Alert = "alert",
    }
}

words! {
    /// What set a task going again.
    RecoveryWay { Automatic = "automatic", ByHand = "by_hand", Retry = "retry" }
}

words! {
    RecoveryEnding {
        /// It completed or, reading a queue or a change log, outlasted its failure session.
        Succeeded = "succeeded",
        FailedAgain = "failed_again",
        /// A person or a shutdown stopped it.
        Stopped = "stopped",
        Running = "running",
    }
}

words! {
    AlertFate {
        Sent = "sent",
        Unsent = "unsent",
        /// Another alert told of the same outage.
        Covered = "covered",
        Discarded = "discarded",
    }
}

words! {
    DurationBand {
        UnderASecond = "0s-1s",
        Seconds = "1s-10s",
        UnderAMinute = "10s-1m",
        Minutes = "1m-10m",
        UnderAnHour = "10m-1h",
        Hours = "over-1h",
    }
}

impl DurationBand {
    pub fn of(milliseconds: i64) -> Self {
        const BOUNDS: [i64; 5] = [1_000, 10_000, 60_000, 600_000, 3_600_000];
        Self::ALL[BOUNDS.partition_point(|bound| *bound <= milliseconds)]
    }

    pub const fn label(self) -> &'static str {
        match self {
            Self::UnderASecond => "Under 1 s",
            Self::Seconds => "1 to 10 s",
            Self::UnderAMinute => "10 s to 1 min",
            Self::Minutes => "1 to 10 min",
            Self::UnderAnHour => "10 min to 1 h",
            Self::Hours => "1 h or more",
        }
    }
}

/// What one instance or one mail adds to the figures.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Fact {
    pub measure: Measure,
    pub at: Timestamp,
    pub subject: String,
    pub detail: String,
    pub count: i64,
    pub milliseconds: i64,
}

impl Fact {
    pub const ROWS: &str = "rows";
    pub const TASKS: &str = "tasks";

    pub fn one(measure: Measure, at: Timestamp, subject: impl fmt::Display) -> Self {
        Self {
            measure,
            at,
            subject: subject.to_string(),
            detail: String::new(),
            count: 1,
            milliseconds: 0,
        }
    }

    pub fn detailed(self, detail: impl fmt::Display) -> Self {
        let detail = detail.to_string();
        Self { detail, ..self }
    }

    pub fn taking(self, milliseconds: i64) -> Self {
        Self {
            milliseconds,
            ..self
        }
    }
}

/// Finds the instances behind a figure, as in `failure:target_connection`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Had {
    pub measure: Measure,
    pub subject: String,
}

impl FromStr for Had {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let read = || {
            let (measure, subject) = text.split_once(':')?;
            let measure = measure.parse().ok()?;
            // These have filters of their own, and most instances keep no facts of them.
            let is_common = matches!(
                measure,
                Measure::Outcome | Measure::Ended | Measure::Duration
            );
            let subject = subject.to_owned();
            (!is_common).then_some(Self { measure, subject })
        };
        read().ok_or("write it as a report's row gives it, such as failure:target_connection")
    }
}

impl fmt::Display for Had {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.measure, self.subject)
    }
}
