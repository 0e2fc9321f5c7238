//! The three parts of a server that an administrator can switch off, for the whole domain.

use serde::{Deserialize, Serialize};

use crate::{Timestamp, utc, word::words};

words! {
    ServiceName {
        Scheduler = "scheduler",
        TaskRunner = "task-runner",
        Mailer = "mailer",
    }
}

impl ServiceName {
    /// As it reads inside a sentence.
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Scheduler => "scheduler",
            Self::TaskRunner => "task runner",
            Self::Mailer => "mailer",
        }
    }

    pub const fn job(self) -> &'static str {
        match self {
            Self::Scheduler => "Starts workflows at their ticks, and for ranges of past dates.",
            Self::TaskRunner => "Starts each task when its turn comes.",
            Self::Mailer => "Sends the alerts and notifications in the outbox.",
        }
    }

    /// What holds while it is off, in a few words.
    pub const fn effect(self) -> &'static str {
        match self {
            Self::Scheduler => "No schedule starts anything.",
            Self::TaskRunner => "No task starts.",
            Self::Mailer => "Everything stays in the outbox.",
        }
    }

    /// The rest of what to know before switching it off.
    pub const fn rule(self) -> &'static str {
        match self {
            Self::Scheduler => {
                "Instances go on, and people can still start them. When it is enabled, the ticks \
                 that have passed count as missed, and each schedule's missed setting says which \
                 of them still run."
            }
            Self::TaskRunner => {
                "Running tasks finish. Instances then wait and spend no attempt, though their time \
                 limits keep counting. When it is enabled, they go on by themselves."
            }
            Self::Mailer => {
                "Nobody is alerted of a failure. When it is enabled, all that has gathered is sent."
            }
        }
    }
}

/// Who switched a service off, when and why.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct SwitchedOff {
    pub service: ServiceName,
    pub by: String,
    pub since: Timestamp,
    pub note: String,
}

impl SwitchedOff {
    /// `The mailer was disabled by admin at 2027-01-02 03:00:00 UTC (“upgrade”).`
    pub fn sentence(&self) -> String {
        let note = match self.note.as_str() {
            "" => String::new(),
            note => format!(" (“{note}”)"),
        };
        let (noun, since) = (self.service.noun(), utc(self.since));
        format!("The {noun} was disabled by {} at {since}{note}.", self.by)
    }

    /// With what follows from it.
    pub fn warning(&self) -> String {
        format!("{} {}", self.sentence(), self.service.effect())
    }
}

words! {
    ServiceState {
        Enabled = "enabled",
        Disabled = "disabled",
        /// It is enabled, and cannot do its job.
        Failing = "failing",
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServiceView {
    pub name: ServiceName,
    pub state: ServiceState,
    pub disabled: Option<SwitchedOff>,
    /// Why it is failing.
    pub problem: Option<String>,
    pub figures: Vec<ServiceFigure>,
    pub properties: Vec<ServiceProperty>,
    /// When it next has something to do by the clock.
    pub next_at: Option<Timestamp>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServiceFigure {
    /// Such as `running_tasks`.
    pub name: String,
    pub value: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct ServiceProperty {
    pub label: String,
    pub value: String,
}
