//! What goes into the machine, and what comes out.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use model::{EventView, Failure, FileOptions, MailKind, Progress, Rows, Timestamp, VersionId};

/// An attempt is named by its position in [`Instance::attempts`](crate::Instance::attempts).
#[derive(Debug, Clone)]
pub enum Event {
    /// `max_running` has room for the instance.
    Admitted,
    /// Its slot was given away while no process attended it.
    Requeued,
    /// Time has passed, or the settings have changed.
    Tick,
    TaskEnded {
        attempt: usize,
        outcome: Outcome,
    },
    /// The target's counts, by attempt number, for the pass that `attempt` belongs to.
    Counted {
        attempt: usize,
        rows: Vec<(u32, Rows)>,
        /// The numbers of the attempts whose counts are now final.
        exact: Range<u32>,
        progress: Option<Progress>,
    },
    /// The attempt ran on through an outage of the store, and its session has used `tries`.
    StoreReturned {
        attempt: usize,
        away: Duration,
        tries: u32,
    },
    /// The process that owned the instance is gone, and so are its children.
    OwnerDied {
        last_alive: Timestamp,
    },
    Cancel {
        by: String,
    },
    CancelTask {
        task: String,
        by: String,
    },
    Abort {
        by: String,
    },
    /// A recovery that [`plan_recovery`](crate::plan_recovery) allowed. The context holds `version`.
    Recover {
        by: String,
        from: Option<String>,
        version: VersionId,
    },
    RetryNow {
        by: String,
    },
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Completed {
        outputs: BTreeMap<String, String>,
    },
    Failed(Failure),
    /// It obeyed an [`Effect::Stop`].
    Stopped,
    /// An orderly shutdown cut it short.
    ShutDown,
    /// It was ended because the store stayed away for `tries` retry intervals.
    StoreLost {
        tries: u32,
    },
}

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Run {
        attempt: usize,
        job: Job,
        timeout: Option<Duration>,
    },
    Stop {
        attempt: usize,
        urgency: Urgency,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// A command is asked to end, and a mapping stops at its next commit.
    Gently,
    Now,
}

/// A task with its templates filled in.
#[derive(Debug, Clone, PartialEq)]
pub enum Job {
    Command {
        script: String,
        env: Vec<(String, String)>,
        /// Variables, each with the name of the secret that it takes.
        secret_env: Vec<(String, String)>,
    },
    /// The target is in the attempt's [`LoadRecord`](crate::LoadRecord).
    Load {
        file: String,
        options: FileOptions,
        commit_rows: Option<u64>,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mail {
    pub kind: MailKind,
    /// Empty for an alert, which goes to the addresses in the settings when it is sent.
    pub to: Vec<String>,
    pub subject: String,
    pub body: String,
}

/// The result of one event. All but the effects is saved in one transaction, before the effects.
#[derive(Debug, Default)]
pub struct Transition {
    /// Whether there is anything to save.
    pub changed: bool,
    pub changed_attempts: BTreeSet<usize>,
    pub events: Vec<EventView>,
    pub mails: Vec<Mail>,
    pub effects: Vec<Effect>,
    /// When to send the next [`Event::Tick`].
    pub wake_at: Option<Timestamp>,
}

impl Transition {
    /// Adds the next event's result, so that both are saved together.
    pub fn absorb(&mut self, next: Self) {
        self.changed |= next.changed;
        self.changed_attempts.extend(next.changed_attempts);
        self.events.extend(next.events);
        self.mails.extend(next.mails);
        self.effects.extend(next.effects);
        self.wake_at = next.wake_at;
    }
}

/// Why an event was not applied. The instance is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);
