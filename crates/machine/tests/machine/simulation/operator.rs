//! A person's orders and edits. Each order is vetted as the engine vets it.

use std::{rc::Rc, sync::Arc};

use machine::{Ahead, Circumstances, Deployed, Event, Instance, describe, plan_recovery};
use model::{
    DecisionRequest, DefinitionChoice, FailureClass, InstanceView, RecoverRequest, Verdict,
    VersionId,
};

use super::engine::Simulation;

impl Simulation {
    pub fn order(&mut self) {
        let by = "admin".to_owned();
        let graph = &self.versions[self.rng.usize(..self.versions.len())].graph;
        let task = graph.nodes[self.rng.usize(..graph.nodes.len())]
            .name
            .clone();
        let request = RecoverRequest {
            definition: self
                .rng
                .choice([DefinitionChoice::Original, DefinitionChoice::Current]),
            from: self.rng.bool().then(|| task.clone()),
            out_of_order: false,
        };
        if self.rng.bool() {
            self.edit_variables();
        }
        let event = match self.rng.u8(..60) {
            0..30 if self.instance.turn.is_some() => return self.recover_a_child(),
            0 => {
                self.recount();
                Event::Abort { by }
            }
            1 => Event::TimeUp {
                why: "its parent ran out of time".into(),
            },
            2..9 => Event::Cancel { by },
            9..19 => Event::CancelTask { task, by },
            19..24 => return self.edit_definition(),
            24..34 => return self.skip(task, request),
            34..38 => return self.recover_a_child(),
            38..46 if self.vet(&self.instance, &request).is_some() => {
                let ahead = Ahead::default();
                Event::AwaitTurn { by, request, ahead }
            }
            _ => return self.recover(request),
        };
        self.apply(event);
    }

    fn around(&self) -> Circumstances<'_> {
        let original = &self.versions[self.instance.version.0 as usize].workflow;
        let workflow = &self.versions.last().unwrap().workflow;
        let moved = false;
        Circumstances {
            original,
            changed: (workflow.fingerprint != original.fingerprint)
                .then_some(Deployed { workflow, moved }),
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
            &Default::default(),
        )
    }

    /// The version that the recovery would run, if it is allowed.
    pub fn vet(&self, instance: &Instance, request: &RecoverRequest) -> Option<VersionId> {
        let around = self.around();
        let switches =
            around.changed.is_some() && request.definition == Some(DefinitionChoice::Current);
        let version = match switches {
            true => VersionId(self.versions.len() as i64 - 1),
            false => instance.version,
        };
        let plan = plan_recovery(instance, around, request);
        plan.refusal.is_none().then_some(version)
    }

    fn recount(&mut self) {
        for count in self.ask_targets(false) {
            self.apply(Event::Counted(count));
        }
    }

    pub fn recover(&mut self, request: RecoverRequest) {
        self.recount();
        let (by, from) = ("admin".to_owned(), request.from.clone());
        match self.vet(&self.instance, &request) {
            Some(_) if self.instance.state.is_live() => _ = self.apply(Event::RetryNow { by }),
            Some(version) => assert!(
                self.apply(Event::Recover { by, from, version }),
                "a recovery that its plan allowed was refused"
            ),
            None => {}
        }
    }

    pub fn take_turn(&mut self) {
        let request = self.instance.turn.as_ref().unwrap().request.clone();
        let obstacle = (self.rng.u8(..3) == 0).then(|| "The earlier one failed.".to_owned());
        let goes_on = obstacle.is_none();
        self.apply(Event::TurnCame { obstacle });
        if goes_on {
            self.recover(request);
        }
    }

    fn skip(&mut self, task: String, request: RecoverRequest) {
        self.recount();
        let mut mended = self.instance.clone();
        for attempt in &mut mended.attempts {
            attempt.needs_new_definition = false;
        }
        let version = match mended.state.is_live() {
            true => Some(mended.version),
            false => self.vet(
                &mended,
                &RecoverRequest {
                    from: None,
                    ..request
                },
            ),
        };
        if let Some(version) = version {
            let (by, note) = ("admin".into(), "known".into());
            self.apply(Event::Skip {
                task,
                by,
                note,
                version,
            });
        }
    }

    fn recover_a_child(&mut self) {
        let instance = &self.instance;
        let child = instance.attempts.iter().rev().find_map(|it| it.child()?.id);
        if let Some(id) = child
            && (instance.state.is_live()
                || self.vet(instance, &RecoverRequest::default()).is_some())
        {
            self.apply(Event::ChildRecovered(id));
        }
    }

    pub fn decide_at_random(&mut self) {
        let by = ["approver", "approver", "admin"][self.rng.usize(..3)];
        let verdict = [Verdict::Approved, Verdict::Rejected][self.rng.usize(..2)];
        self.decide(by, verdict);
    }

    /// Returns whether anything was decided.
    pub fn decide(&mut self, by: &str, verdict: Verdict) -> bool {
        let attempts = self
            .instance
            .attempts
            .iter()
            .filter(|it| it.approval().is_some());
        let Some(asking) = attempts.max_by_key(|it| it.state.is_live()) else {
            return false;
        };
        let request = DecisionRequest {
            task: Some(asking.task.clone()),
            attempt: None,
            note: None,
        };
        let by = by.to_owned();
        self.apply(Event::Decide {
            by,
            known_as: Vec::new(),
            verdict,
            request,
        })
    }

    /// With no `flag`, a `when` cannot be decided.
    pub fn edit_variables(&mut self) {
        let flag = self.rng.u8(..10);
        self.set_flag((flag > 0).then_some(if flag < 7 { "on" } else { "off" }));
    }

    pub fn set_flag(&mut self, flag: Option<&str>) {
        let stamp = ("stamp".to_owned(), format!("stamp {}", self.log.len()));
        let flag = flag.map(|it| ("flag".to_owned(), it.to_owned()));
        self.variables = Arc::new(flag.into_iter().chain([stamp]).collect());
        self.log.push(format!("variables {:?}", self.variables));
    }

    pub fn edit_settings(&mut self) {
        let settings = Rc::make_mut(&mut self.settings);
        for &class in FailureClass::ALL {
            settings.attempts[class] = self.rng.u32(..3);
        }
        settings.retry_interval_seconds = self.rng.u32(20..100);
        settings.send_email_alert = self.rng.bool();
        self.log.push(format!("{settings:?}"));
        self.apply(Event::Tick);
    }

    fn edit_definition(&mut self) {
        let graph = self.versions.last().unwrap().graph.edited(&mut self.rng);
        self.log
            .push(format!("version {} is deployed", self.versions.len()));
        self.versions.push(Rc::new(graph.deploy()));
    }
}
