//! Stands in for the engine and its store: applies events, saves them, and then acts.

use std::{collections::BTreeMap, rc::Rc, sync::Arc};

use definition::Variables;
use fastrand::Rng;
use machine::{Context, Event, Instance, Transition, Watch, apply};
use model::{Date, InstanceId, MailKind, Params, RecoverySettings, Timestamp, VersionId};

use super::{
    checks::{Checks, Step},
    graph::{Graph, Version},
    world::World,
};

/// A fault of the engine's own, to show that the checks can fail.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flaw {
    AnswersBeforeSaving,
    SavesOnlyNewAttempts,
    LeavesOrphans,
    SetsNoTimer,
    MailsBeforeSaving,
    IgnoresCheckpoints,
}

#[derive(Default)]
struct Store {
    instance: String,
    attempts: BTreeMap<usize, String>,
    /// The subjects of notifications.
    outbox: Vec<String>,
}

pub struct Simulation {
    pub rng: Rng,
    pub flaw: Option<Flaw>,
    pub now: Timestamp,
    pub settings: Rc<RecoverySettings>,
    pub variables: Variables,
    /// A version's id is its position. The last is the deployed one.
    pub versions: Vec<Rc<Version>>,
    pub world: World,
    pub checks: Checks,
    store: Store,
    pub log: Vec<String>,
    // The rest dies with the process.
    pub instance: Instance,
    pub may_start_tasks: bool,
    pub wake_at: Option<Timestamp>,
    pub wants_slots: Vec<usize>,
    pub watches: Vec<Watch>,
    unsaved: Transition,
    unsaved_steps: Vec<Step>,
}

impl Simulation {
    pub fn new(seed: u64, flaw: Option<Flaw>) -> Self {
        let mut rng = Rng::with_seed(seed);
        let now: Timestamp = "2027-01-01T00:00:00Z".parse().unwrap();
        let instance = Instance::queued(
            InstanceId(1),
            "flow".into(),
            VersionId(0),
            Params::new(),
            Date::constant(2027, 1, 1),
            "admin".into(),
            now,
        );
        Self {
            versions: vec![Rc::new(Graph::random(&mut rng).deploy())],
            checks: Checks::new(instance.clone()),
            settings: Rc::default(),
            variables: Arc::default(),
            world: World::default(),
            store: Store::default(),
            log: Vec::new(),
            may_start_tasks: true,
            wake_at: None,
            wants_slots: Vec::new(),
            watches: Vec::new(),
            unsaved: Transition::default(),
            unsaved_steps: Vec::new(),
            rng,
            flaw,
            now,
            instance,
        }
    }

    pub fn start(&mut self) {
        self.edit_variables();
        self.edit_settings();
        self.unsaved.changed = true;
        self.commit();
    }

    pub fn version(&self, id: VersionId) -> Rc<Version> {
        self.versions[id.0 as usize].clone()
    }

    /// Returns whether the event was accepted.
    pub fn apply(&mut self, event: Event) -> bool {
        let version = self.version(match &event {
            Event::Recover { version, .. } | Event::Skip { version, .. } => *version,
            _ => self.instance.version,
        });
        self.log.push(format!("{} {event:?}", self.now));
        let context = Context {
            has_webhook: false,
            workflow: &version.workflow,
            settings: &self.settings,
            overrides: &Default::default(),
            variables: &self.variables,
            now: self.now,
            node: "a",
            public_url: "https://etl.example.com",
            runner_is_off: false,
            may_start_tasks: self.may_start_tasks,
            lines_up: false,
        };
        // A copy has none of what the machine remembers from one event to the next.
        let mut copy = self.instance.clone();
        let Ok(transition) = apply(&mut self.instance, event.clone(), context) else {
            assert_eq!(copy, self.instance, "a refusal changed the instance");
            self.log.push("  refused".into());
            return false;
        };
        let afresh = apply(&mut copy, event.clone(), context).unwrap();
        assert_eq!(
            (&self.instance, &transition.effects, transition.wake_at),
            (&copy, &afresh.effects, afresh.wake_at),
            "a restart would have changed the decision"
        );
        for &position in &transition.changed_attempts {
            let it = &copy.attempts[position];
            let (task, state, sequel) = (&it.task, it.state, &it.sequel);
            self.log
                .push(format!("  attempt {position}: {task} {state} {sequel:?}"));
        }
        self.log.push(format!("  instance {}", copy.state));
        self.wake_at = transition
            .wake_at
            .filter(|_| self.flaw != Some(Flaw::SetsNoTimer));
        self.wants_slots.clone_from(&transition.wants_slots);
        self.watches.clone_from(&transition.watches);
        self.unsaved_steps.push(Step {
            event,
            version,
            settings: self.settings.clone(),
            variables: self.variables.clone(),
            effects: transition.effects.clone(),
            after: copy,
        });
        self.unsaved.absorb(transition);
        match self.flaw {
            Some(Flaw::AnswersBeforeSaving) => self.acknowledge(),
            Some(Flaw::MailsBeforeSaving) => self.queue_mail(),
            _ => {}
        }
        true
    }

    /// Writes only what the machine says has changed.
    pub fn save(&mut self) {
        if std::mem::take(&mut self.unsaved.changed) {
            self.log.push("saved".into());
            self.store.instance = serde_json::to_string(&self.instance).unwrap();
            for position in std::mem::take(&mut self.unsaved.changed_attempts) {
                if self.flaw != Some(Flaw::SavesOnlyNewAttempts)
                    || !self.store.attempts.contains_key(&position)
                {
                    let row = serde_json::to_string(&self.instance.attempts[position]).unwrap();
                    self.store.attempts.insert(position, row);
                }
            }
            self.queue_mail();
        } else {
            assert_eq!(self.unsaved.effects, [], "effects with no save are lost");
        }
        self.acknowledge();
        self.checks.mailed(&self.store.outbox);
    }

    fn queue_mail(&mut self) {
        let mails = self.unsaved.mails.drain(..);
        let notifications = mails.filter(|it| it.kind == MailKind::Notification);
        self.store.outbox.extend(notifications.map(|it| it.subject));
    }

    fn acknowledge(&mut self) {
        for step in self.unsaved_steps.drain(..) {
            self.checks.acknowledged(step);
        }
    }

    pub fn commit(&mut self) {
        self.save();
        for effect in std::mem::take(&mut self.unsaved).effects {
            self.world.perform(effect, &self.instance);
        }
        self.checks.against(&self.world);
    }

    /// All that is not saved is lost, and another process takes the instance up.
    pub fn restart(&mut self) {
        self.log.push("the process ends".into());
        (self.unsaved, self.unsaved_steps) = Default::default();
        (self.wake_at, self.wants_slots, self.watches) = Default::default();
        self.world.kill_jobs(self.flaw == Some(Flaw::LeavesOrphans));
        self.instance = serde_json::from_str(&self.store.instance).unwrap();
        let rows = self.store.attempts.values();
        self.instance.attempts = rows.map(|it| serde_json::from_str(it).unwrap()).collect();
        self.checks.loaded(&self.instance);
        if self.instance.state.is_live() {
            self.may_start_tasks = false;
            let counts = self.ask_targets(true);
            let last_alive = self.now;
            self.apply(Event::OwnerDied { last_alive, counts });
            self.may_start_tasks = true;
            let lost_its_slot = self.rng.u8(..8) == 0;
            self.apply(if lost_its_slot {
                Event::Requeued
            } else {
                Event::Tick
            });
        }
        self.may_start_tasks = true;
    }

    pub fn story(&self) -> String {
        let versions = self.versions.iter().enumerate();
        let files = versions.map(|(id, it)| format!("version {id}:\n{}", it.text));
        files.collect::<String>() + &self.log.join("\n")
    }
}
