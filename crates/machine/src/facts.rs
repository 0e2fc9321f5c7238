//! What an instance adds to the statistics. It is derived anew whenever the instance changes.

use std::collections::HashMap;

use model::{
    AttemptState, DurationBand, Fact, FailureClass, InstanceState, Measure, RecoveryEnding,
    RecoveryWay, Timestamp, between,
};

use crate::{
    Attempt, FAILURE_SESSION, Instance, Sequel,
    receipt::receipt,
    trouble::{place, suspects},
};

impl Instance {
    /// The milliseconds from its start to its end.
    pub fn took(&self) -> Option<i64> {
        Some(milliseconds(self.started_at?, self.ended_at?))
    }

    /// It has stopped or failed at some time. Any other has no facts until it completes, and then
    /// only those of its end, which never change.
    pub fn is_eventful(&self) -> bool {
        !(self.state.is_live() || self.state == InstanceState::Completed)
            || self.recoveries > 0
            || self.recoveries_by_hand > 0
            || self.turn.is_some()
            || self.attempts.iter().any(|it| it.class.is_some())
    }

    pub fn facts(&self) -> Vec<Fact> {
        let mut facts = Vec::new();
        if !self.state.is_live() {
            let took = self.took().map(|took| (DurationBand::of(took), took));
            let at = self.id.created_at();
            facts.extend(facts_of_end(&self.workflow, self.state, at, took));
        }
        // For each task: its attempt before this one, and the first failure since it last worked.
        let mut before = HashMap::<&str, &Attempt>::new();
        let mut down = HashMap::<&str, (FailureClass, Timestamp)>::new();
        let mut resumptions = Vec::new();
        for attempt in &self.attempts {
            let (at, ending) = (attempt.started_at, ending_of(attempt));
            let earlier = before.insert(&attempt.task, attempt);
            if let Some((earlier, way)) = earlier.and_then(|it| Some((it, it.revival?))) {
                if way != RecoveryWay::Retry {
                    resumptions.push(at);
                }
                facts.extend(earlier.class.map(|class| {
                    Fact::one(Measure::Recovery, at, format!("{class}/{way}")).detailed(ending)
                }));
                if matches!(ending, RecoveryEnding::Succeeded | RecoveryEnding::Running)
                    && let Some((class, since)) = down.remove(attempt.task.as_str())
                {
                    let time = milliseconds(since, at);
                    let repair = Fact::one(Measure::Repair, at, format!("{class}/{way}"));
                    facts.push(repair.detailed(DurationBand::of(time)).taking(time));
                }
            }
            if let Some((class, at)) = attempt.class.zip(attempt.ended_at) {
                down.entry(&attempt.task).or_insert((class, at));
                facts.extend(self.facts_of_failure(attempt, class, at));
            }
        }
        let kept = before.into_values();
        facts.extend(kept.filter_map(|attempt| self.task_saved(attempt, &resumptions)));
        facts.extend(self.rows_saved());
        facts
    }

    fn facts_of_failure(&self, attempt: &Attempt, class: FailureClass, at: Timestamp) -> Vec<Fact> {
        use FailureClass::{RuntimeConnection, RuntimeProcess, TrackingDatabase};
        let task = format!("{}/{}", self.workflow, attempt.task);
        let mut facts = vec![
            Fact::one(Measure::Failure, at, class),
            Fact::one(Measure::TaskFailure, at, task).detailed(class),
        ];
        let is_our_own = matches!(class, RuntimeConnection | RuntimeProcess | TrackingDatabase);
        let [source, target] = suspects(attempt);
        if let Some(database) = target.or(source).filter(|_| !is_our_own) {
            facts.push(Fact::one(Measure::ConnectionFailure, at, place(database)).detailed(class));
        }
        facts
    }

    /// A task's latest attempt counts once, at the first recovery that passed over it.
    fn task_saved(&self, attempt: &Attempt, resumptions: &[Timestamp]) -> Option<Fact> {
        let stands = attempt.state == AttemptState::Completed && attempt.sequel == Sequel::Stands;
        let end = attempt.ended_at.filter(|_| stands)?;
        let passed_over = |at: &&Timestamp| **at >= end && **at > attempt.started_at;
        let at = resumptions.iter().filter(passed_over).min()?;
        let saving = Fact::one(Measure::Saving, *at, &self.workflow).detailed(Fact::TASKS);
        Some(saving.taking(milliseconds(attempt.started_at, end)))
    }

    /// As the receipts have them.
    fn rows_saved(&self) -> impl Iterator<Item = Fact> {
        self.passes().into_iter().filter_map(|pass| {
            let receipt = receipt(&pass);
            let at = pass.latest().0.started_at;
            (receipt.saved_rows > 0).then(|| Fact {
                count: receipt.saved_rows as i64,
                milliseconds: receipt.saved_milliseconds as i64,
                ..Fact::one(Measure::Saving, at, &self.workflow).detailed(Fact::ROWS)
            })
        })
    }
}

/// Of an instance that was created `at`, and has ended.
pub fn facts_of_end(
    workflow: &str,
    state: InstanceState,
    at: Timestamp,
    took: Option<(DurationBand, i64)>,
) -> Vec<Fact> {
    let mut facts = vec![
        Fact::one(Measure::Outcome, at, state),
        Fact::one(Measure::Ended, at, workflow),
    ];
    let took = took.filter(|_| state == InstanceState::Completed);
    facts.extend(took.map(|(band, took)| Fact::one(Measure::Duration, at, band).taking(took)));
    facts
}

fn ending_of(attempt: &Attempt) -> RecoveryEnding {
    let ran_well = |end| between(attempt.started_at, end) >= FAILURE_SESSION;
    match attempt.state {
        state if state.is_live() => RecoveryEnding::Running,
        state if state.is_finished() => RecoveryEnding::Succeeded,
        _ if attempt.ended_at.is_some_and(ran_well) && is_stream(attempt) => {
            RecoveryEnding::Succeeded
        }
        _ if attempt.class.is_some() => RecoveryEnding::FailedAgain,
        _ => RecoveryEnding::Stopped,
    }
}

/// It may never complete, so running well is all that its recovery can achieve.
fn is_stream(attempt: &Attempt) -> bool {
    let source = attempt.load.as_ref().map(|load| &load.mapping.source);
    source.is_some_and(|it| it.is_capture() || it.is_consumed())
}

fn milliseconds(start: Timestamp, end: Timestamp) -> i64 {
    between(start, end).as_millis() as i64
}
