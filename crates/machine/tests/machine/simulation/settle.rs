//! Nothing is stuck: once faults stop, the instance ends, and completes if it says that it can.

use machine::Event;
use model::{DefinitionChoice, InstanceState, RecoverRequest, Verdict};

use super::engine::Simulation;

const MAX_STEPS: usize = 200;

impl Simulation {
    pub fn settle(&mut self) {
        self.log.push("faults stop".into());
        self.set_flag(Some("on"));
        self.run_to_an_end();
        if self.instance.state.is_stopped() {
            let request = RecoverRequest {
                definition: Some(DefinitionChoice::Original),
                ..RecoverRequest::default()
            };
            let is_allowed = self.vet(&self.instance, &request).is_some();
            let graph = &self.version(self.instance.version).graph;
            assert_eq!(
                is_allowed,
                graph.recovery != "off",
                "only `off` bars a recovery here"
            );
            assert!(
                is_allowed || !self.view().recoverable,
                "it is said to be recoverable"
            );
            if is_allowed {
                self.recover(request);
                self.run_to_an_end();
                let state = self.instance.state;
                assert!(
                    !state.is_stopped(),
                    "a recovery with no fault left it {state}"
                );
            }
        }
        assert_eq!(self.view().state, self.instance.state);
        self.restart();
    }

    fn run_to_an_end(&mut self) {
        for _ in 0..MAX_STEPS {
            self.commit();
            if !self.instance.state.is_live() {
                return;
            }
            if self.wake_at.is_some_and(|due| due <= self.now) {
                self.apply(Event::Tick);
            } else if let Some(&position) = self.world.jobs.keys().next() {
                self.succeed(position);
            } else if let Some(&position) = self.wants_slots.first() {
                self.grant_slots(position);
            } else if let Some(watch) = self.watches.first().cloned() {
                self.answer(watch, true);
            } else if self.instance.state == InstanceState::Queued {
                self.admit();
            } else if !self.decide("approver", Verdict::Approved) {
                self.now = self.wake_at.expect("it is stuck, with nothing to wait for");
            }
        }
        panic!("it is stuck in a loop");
    }
}
