use std::time::Duration;

use definition::Workflow;
use machine::{
    Circumstances, Context, Event, Instance, Mail, Outcome, Transition, apply, describe,
};
use model::{
    Date, Failure, FailureClass, InstanceId, Params, RecoverySettings, Timestamp, VersionId,
};

pub const ONE_COMMAND: &str =
    "workflow: flow\nrecovery: automatic\ntasks:\n  - { name: work, command: work }\n";

pub fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

/// One instance, with a clock that moves only when a test moves it.
pub struct Rig {
    workflow: Workflow,
    pub instance: Instance,
    pub settings: RecoverySettings,
    pub now: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub mails: Vec<Mail>,
}

impl Rig {
    pub fn start(file: &str) -> Self {
        let now: Timestamp = "2027-01-01T03:00:00Z".parse().unwrap();
        let date = Date::constant(2027, 1, 1);
        let mut rig = Self {
            workflow: definition::parse(file.as_bytes()).unwrap().workflow,
            instance: Instance::queued(
                InstanceId(1),
                "flow".into(),
                VersionId(1),
                Params::new(),
                date,
                "admin".into(),
                now,
            ),
            settings: RecoverySettings {
                send_email_alert: true,
                ..RecoverySettings::default()
            },
            now,
            wake_at: None,
            mails: Vec::new(),
        };
        rig.apply(Event::Admitted);
        rig
    }

    pub fn apply(&mut self, event: Event) -> Transition {
        let context = Context {
            workflow: &self.workflow,
            settings: &self.settings,
            now: self.now,
            node: "a",
            public_url: "https://etl.example.com",
            may_start_tasks: true,
        };
        let before = self.instance.clone();
        let transition = apply(&mut self.instance, event, context).unwrap();
        assert_eq!(
            transition.changed,
            before != self.instance,
            "every change is saved, and nothing else"
        );
        for (position, attempt) in self.instance.attempts.iter().enumerate() {
            assert!(
                before.attempts.get(position) == Some(attempt)
                    || transition.changed_attempts.contains(&position)
            );
        }
        self.wake_at = transition.wake_at;
        self.mails.extend(transition.mails.clone());
        transition
    }

    /// Lets time pass, with a tick wherever the machine asked for one.
    pub fn pass(&mut self, duration: Duration) {
        let end = self.now + duration;
        while let Some(due) = self.wake_at.filter(|due| *due <= end) {
            self.now = self.now.max(due);
            self.apply(Event::Tick);
        }
        self.now = end;
    }

    /// Ends the latest attempt.
    pub fn end(&mut self, outcome: Outcome) -> Transition {
        self.apply(Event::TaskEnded {
            attempt: self.instance.attempts.len() - 1,
            outcome,
        })
    }

    pub fn fail(&mut self, class: FailureClass) {
        self.end(Outcome::Failed(Failure::new(class, "no luck")));
    }

    pub fn complete(&mut self) -> Transition {
        self.end(Outcome::Completed {
            outputs: Default::default(),
        })
    }

    /// Fails the latest attempt, and lets the retry interval pass.
    pub fn fail_and_wait(&mut self, class: FailureClass) {
        self.fail(class);
        self.pass(self.settings.retry_interval());
    }

    pub fn recover(&mut self) {
        self.apply(Event::Recover {
            by: "admin".into(),
            from: None,
            version: VersionId(1),
        });
        self.apply(Event::Admitted);
    }

    #[track_caller]
    pub fn assert_reason_has(&self, words: &str) {
        let around = Circumstances {
            original: &self.workflow,
            changed: None,
            later: None,
        };
        let reason = describe(&self.instance, 1, around, &self.settings)
            .reason
            .unwrap();
        assert!(reason.contains(words), "{reason}");
    }
}
