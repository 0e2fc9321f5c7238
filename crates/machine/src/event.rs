//! What goes into the machine, and what comes out.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    time::Duration,
};

use definition::Value;
use model::{AttemptRows, EventView, Failure, MailKind, Progress, Timestamp, VersionId};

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
    Counted(Count),
    /// An attempt in [`Transition::wants_slots`] has them.
    SlotsTaken {
        attempt: usize,
        /// Where each of its connections leads now.
        addresses: BTreeMap<String, String>,
    },
    /// Such an attempt must wait for this connection.
    ConnectionBusy {
        attempt: usize,
        connection: String,
    },
    /// Such an attempt must wait until this hold is released.
    ConnectionHeld {
        attempt: usize,
        hold: model::Hold,
    },
    /// Such an attempt must wait for a node.
    NodeAwaited {
        attempt: usize,
        wait: crate::NodeWait,
    },
    /// Such an attempt needs these labels, and no live node has them.
    NoNode {
        attempt: usize,
        labels: Vec<String>,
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
        /// From the targets that answered. They tell whether a load that was cut off is done.
        counts: Vec<Count>,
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
    /// The context holds `version`.
    Skip {
        task: String,
        by: String,
        note: String,
        version: VersionId,
    },
    /// A recovery that was allowed, and must wait for earlier instances.
    AwaitTurn {
        by: String,
        request: model::RecoverRequest,
        ahead: crate::Ahead,
    },
    TurnCame {
        obstacle: Option<String>,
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
    /// News for an attempt in [`Transition::watches`].
    Arrived {
        attempt: usize,
        arrival: crate::Arrival,
    },
    Decide {
        by: String,
        /// The user behind a token, and the user's groups.
        known_as: Vec<String>,
        verdict: model::Verdict,
        request: model::DecisionRequest,
    },
    /// A person has recovered this child. If the instance is stopped, a plain recovery is allowed.
    ChildRecovered(model::InstanceId),
    /// The parent's time has run out.
    TimeUp {
        why: String,
    },
}

/// News of the pass that `attempt` belongs to.
#[derive(Debug, Clone, Default)]
pub struct Count {
    pub attempt: usize,
    pub rows: Vec<AttemptRows>,
    /// The numbers of the attempts whose counts are now final.
    pub exact: Range<u32>,
    pub progress: Option<Progress>,
    /// What a load that is one commit has read so far.
    pub uncommitted: u64,
    /// A queue has had a reject that is not merely in doubt.
    pub has_rejects: bool,
    pub queue: Option<model::QueueStatus>,
    pub capture: Option<model::CaptureStatus>,
    pub is_done: bool,
}

#[derive(Debug, Clone)]
pub enum Outcome {
    Completed {
        outputs: BTreeMap<String, String>,
    },
    /// A `sql` task has taken effect.
    Executed {
        rows: u64,
        outputs: BTreeMap<String, Value>,
    },
    /// A `move` task has found its files, and has moved none.
    Listed(Vec<crate::FileToMove>),
    Moved,
    Failed(Failure),
    /// It obeyed an [`Effect::Stop`].
    Stopped,
    /// It stopped, or failed, while this connection was held.
    Held {
        connection: String,
        failure: Option<Failure>,
    },
    /// An orderly shutdown cut it short.
    ShutDown,
    /// A mapping has stopped at a commit, because its node is drained.
    Drained,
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
    /// The attempt's pass will never go on, so its staging place can be removed.
    Abandon {
        attempt: usize,
    },
    AbortChild {
        id: model::InstanceId,
        by: String,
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
    /// The attempt's [`LoadRecord`](crate::LoadRecord) says what to do.
    Load,
    /// The attempt's [`SqlRecord`](crate::SqlRecord) does.
    Sql,
    /// The attempt's [`MoveRecord`](crate::MoveRecord) does.
    Move,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mail {
    pub kind: MailKind,
    /// Empty for an alert, which goes to the addresses in the settings when it is sent.
    pub to: Vec<String>,
    /// For an alert: the connections whose settings may give other addresses than the domain's.
    pub governors: Vec<String>,
    pub subject: String,
    pub body: String,
    pub outage: Option<crate::Outage>,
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
    /// All the attempts that would begin now, if they had slots of their connections.
    pub wants_slots: Vec<usize>,
    /// All the attempts that wait for something outside the instance, other than a person.
    pub watches: Vec<crate::Watch>,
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
        self.wants_slots = next.wants_slots;
        self.watches = next.watches;
    }
}

/// Why an event was not applied. The instance is unchanged.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Refusal(pub String);

impl From<Refusal> for model::Error {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal.0)
    }
}
