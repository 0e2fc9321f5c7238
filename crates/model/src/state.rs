use crate::word::words;

words! {
    InstanceState {
        Queued = "queued",
        Running = "running",
        Waiting = "waiting",
        Completed = "completed",
        Failed = "failed",
        Interrupted = "interrupted",
        Canceled = "canceled",
        Aborted = "aborted",
    }
}

impl InstanceState {
    /// It goes on without a person.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Queued | Self::Running | Self::Waiting)
    }

    /// It has work left, and only a person can make it go on.
    pub fn is_stopped(self) -> bool {
        matches!(self, Self::Failed | Self::Interrupted | Self::Canceled)
    }
}

words! {
    AttemptState {
        Running = "running",
        Waiting = "waiting",
        Completed = "completed",
        Skipped = "skipped",
        Failed = "failed",
        Interrupted = "interrupted",
        Canceled = "canceled",
        Aborted = "aborted",
    }
}

impl AttemptState {
    /// It has not ended.
    pub fn is_live(self) -> bool {
        matches!(self, Self::Running | Self::Waiting)
    }

    /// The task's followers may start, and recovery passes over it.
    pub fn is_finished(self) -> bool {
        matches!(self, Self::Completed | Self::Skipped)
    }
}

words! {
    RecoveryMode { Off = "off", Manual = "manual", Automatic = "automatic" }
}

words! {
    TaskKind {
        Command = "command",
        Assignment = "assignment",
        Notification = "notification",
        Mapping = "mapping",
        Sql = "sql",
        Wait = "wait",
        Move = "move",
        Human = "human",
        Workflow = "workflow",
        Terminate = "terminate",
    }
}

impl TaskKind {
    /// It runs for a while and keeps a log. The other kinds wait, or end as they start.
    pub fn takes_time(self) -> bool {
        matches!(self, Self::Command | Self::Mapping | Self::Sql | Self::Move)
    }

    /// Its attempt is `waiting` from its start to its end.
    pub fn waits(self) -> bool {
        matches!(self, Self::Wait | Self::Human | Self::Workflow)
    }
}

words! {
    Severity { Info = "info", Warning = "warning", Error = "error" }
}

words! {
    MailKind {
        Alert = "alert",
        Notification = "notification",
        /// An alert that goes to the webhook.
        Webhook = "webhook",
    }
}

words! {
    /// A way out of the outbox.
    Channel { Email = "email", Webhook = "webhook" }
}

impl MailKind {
    pub fn channel(self) -> Channel {
        match self {
            Self::Alert | Self::Notification => Channel::Email,
            Self::Webhook => Channel::Webhook,
        }
    }
}
