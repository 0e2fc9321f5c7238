use std::{collections::BTreeMap, sync::Arc, time::Duration};

use definition::Workflow;
use machine::{
    Circumstances, Context, Count, Deployed, Event, Instance, LoadRecord, Mail, Outcome,
    Transition, apply, describe, plan_recovery,
};
use model::{
    AttemptRows, Covered, Date, DefinitionChoice, Failure, FailureClass, InstanceId, InstanceView,
    Params, PlannedStep, Progress, RecoverRequest, RecoverySettings, Rows, Timestamp, VersionId,
};

pub const ONE_COMMAND: &str =
    "workflow: flow\nrecovery: automatic\ntasks:\n  - { name: work, command: work }\n";

pub fn minutes(count: u64) -> Duration {
    Duration::from_secs(count * 60)
}

/// A workflow with the mapping `load`, and then a command.
pub fn with_load(target: &str, rest: &str) -> String {
    format!(
        "workflow: flow\ntasks:\n  - {{ name: load, mapping: {{ source: {{ file: f.csv }}, target: {{ {target} }}, {rest} }} }}\n  - {{ name: next, command: x }}\n"
    )
}

pub const APPEND: &str = "url: 'sqlite:w.db', table: orders";
pub const UPSERT: &str = "url: 'sqlite:w.db', table: orders, mode: upsert";
pub const REPLACE: &str = "url: 'sqlite:w.db', table: orders, mode: replace";
pub const FILE: &str = "file: orders.csv";

/// One instance, with a clock that moves only when a test moves it.
pub struct Rig {
    pub workflow: Workflow,
    pub variables: BTreeMap<String, String>,
    pub instance: Instance,
    pub settings: RecoverySettings,
    pub overrides: model::ConnectionOverrides,
    pub runner_is_off: bool,
    pub now: Timestamp,
    pub wake_at: Option<Timestamp>,
    pub mails: Vec<Mail>,
}

impl Rig {
    pub fn start(file: &str) -> Self {
        Self::with_variable(file, None)
    }

    /// The domain's one variable is `v`.
    pub fn with_variable(file: &str, value: Option<&str>) -> Self {
        let now: Timestamp = "2027-01-01T03:00:00Z".parse().unwrap();
        let date = Date::constant(2027, 1, 1);
        let mut rig = Self {
            workflow: definition::parse(file.as_bytes()).unwrap().workflow,
            variables: value.iter().map(|it| ("v".into(), (*it).into())).collect(),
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
            overrides: Default::default(),
            runner_is_off: false,
            now,
            wake_at: None,
            mails: Vec::new(),
        };
        rig.apply(Event::Admitted);
        rig
    }

    pub fn apply(&mut self, event: Event) -> Transition {
        self.try_apply(event).unwrap()
    }

    pub fn try_apply(&mut self, event: Event) -> Result<Transition, machine::Refusal> {
        let context = Context {
            has_webhook: false,
            workflow: &self.workflow,
            settings: &self.settings,
            overrides: &self.overrides,
            variables: &Arc::new(self.variables.clone()),
            now: self.now,
            node: "a",
            public_url: "https://etl.example.com",
            runner_is_off: self.runner_is_off,
            may_start_tasks: true,
            lines_up: false,
        };
        let before = self.instance.clone();
        let transition = apply(&mut self.instance, event, context)?;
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
        Ok(transition)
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

    pub fn fail(&mut self, class: FailureClass) -> Transition {
        self.end(Outcome::Failed(Failure::new(class, "no luck")))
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

    /// The target's word that the latest attempt has committed these rows and no more.
    pub fn count(&self, written: u64) -> Count {
        let attempt = self.instance.attempts.last().unwrap().number;
        let place = |end| format!("{end} of {attempt}");
        let rows = AttemptRows {
            attempt,
            rows: Rows {
                read: written,
                written,
                ..Rows::default()
            },
            covered: (written > 0).then(|| Covered {
                first: place("first"),
                last: place("last"),
            }),
        };
        Count {
            attempt: self.instance.attempts.len() - 1,
            rows: vec![rows],
            exact: 1..attempt + 1,
            progress: Some(Progress::default()),
            ..Count::default()
        }
    }

    pub fn commit(&mut self, written: u64) {
        self.apply(Event::Counted(self.count(written)));
    }

    /// `count` is what the target says afterwards, if it answers.
    pub fn crash(&mut self, count: Option<Count>) -> Transition {
        self.apply(Event::OwnerDied {
            last_alive: self.now,
            counts: Vec::from_iter(count),
        })
    }

    /// Of the latest attempt.
    pub fn load(&self) -> &LoadRecord {
        self.instance
            .attempts
            .last()
            .unwrap()
            .load
            .as_ref()
            .unwrap()
    }

    pub fn recover(&mut self) {
        self.recover_from(None);
    }

    pub fn recover_from(&mut self, task: Option<&str>) -> Transition {
        self.apply(Event::Recover {
            by: "admin".into(),
            from: task.map(str::to_owned),
            version: VersionId(1),
        });
        self.apply(Event::Admitted)
    }

    fn around(&self) -> Circumstances<'_> {
        Circumstances {
            original: &self.workflow,
            changed: None,
            later: None,
            deleted: false,
            child_retries: false,
        }
    }

    pub fn view(&self) -> InstanceView {
        describe(
            &self.instance,
            1,
            self.around(),
            &self.settings,
            &self.overrides,
        )
    }

    /// What a recovery would do to the first task.
    pub fn first_step(&self, from: Option<&str>) -> PlannedStep {
        let request = RecoverRequest {
            from: from.map(str::to_owned),
            ..RecoverRequest::default()
        };
        plan_recovery(&self.instance, self.around(), &request)
            .steps
            .remove(0)
    }

    /// Why the instance could not be recovered with this file as the current definition.
    pub fn refusal_of(&self, file: &str) -> Option<String> {
        let workflow = &definition::parse(file.as_bytes()).unwrap().workflow;
        let around = Circumstances {
            changed: Some(Deployed {
                workflow,
                moved: false,
            }),
            ..self.around()
        };
        let request = RecoverRequest {
            definition: Some(DefinitionChoice::Current),
            ..RecoverRequest::default()
        };
        plan_recovery(&self.instance, around, &request).refusal
    }

    #[track_caller]
    pub fn assert_reason_has(&self, words: &str) {
        let reason = self.view().reason.unwrap();
        assert!(reason.contains(words), "{reason}");
    }
}
