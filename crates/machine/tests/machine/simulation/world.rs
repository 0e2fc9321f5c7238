//! What lies outside the engine: running jobs, their targets, and what tasks wait for.

use std::collections::BTreeMap;

use machine::{
    Arrival, Awaited, ChildEnd, ChildStop, Count, Effect, Event, Instance, Outcome, Watch,
};
use model::{
    AttemptRows, AttemptState, Failure, FailureClass, InstanceId, InstanceState, Rows, TaskKind,
};

use super::engine::{Flaw, Simulation};

pub const SOURCE_ROWS: u64 = 30;
const ROWS_PER_COMMIT: u64 = 10;

pub struct Job {
    pub task: String,
    pub is_told_to_stop: bool,
}

#[derive(Default)]
pub struct World {
    /// By the position of their attempts.
    pub jobs: BTreeMap<usize, Job>,
    /// The tasks of the jobs that outlived their process.
    pub orphans: Vec<String>,
    /// The rows that each attempt has committed, by task and pass.
    pub checkpoints: BTreeMap<(String, u32), BTreeMap<u32, u64>>,
    /// With the attempt that each is about. They may come late, or again.
    pub reports: Vec<(usize, Event)>,
}

impl World {
    pub fn perform(&mut self, effect: Effect, instance: &Instance) {
        match effect {
            Effect::Run { attempt, .. } => {
                let job = Job {
                    task: instance.attempts[attempt].task.clone(),
                    is_told_to_stop: false,
                };
                let twin = self.jobs.insert(attempt, job);
                self.orphans.extend(twin.map(|it| it.task));
            }
            Effect::Stop { attempt, .. } => {
                self.jobs
                    .entry(attempt)
                    .and_modify(|it| it.is_told_to_stop = true);
            }
            Effect::Abandon { .. } | Effect::AbortChild { .. } => {}
        }
    }

    pub fn kill_jobs(&mut self, leaves_orphans: bool) {
        let jobs = std::mem::take(&mut self.jobs).into_values();
        self.orphans
            .extend(jobs.filter(|_| leaves_orphans).map(|it| it.task));
    }
}

impl Simulation {
    fn report(&mut self, attempt: usize, event: Event) {
        self.world.reports.push((attempt, event.clone()));
        self.apply(event);
    }

    pub fn failure(&mut self) -> Failure {
        use FailureClass::{Other, ReadAudit, TargetConnection};
        let class = [Other, Other, TargetConnection, ReadAudit][self.rng.usize(..4)];
        Failure::new(class, "no luck")
    }

    fn checkpoint(&mut self, position: usize) -> &mut BTreeMap<u32, u64> {
        let attempt = &self.instance.attempts[position];
        let key = (attempt.task.clone(), attempt.load.as_ref().unwrap().pass);
        self.world.checkpoints.entry(key).or_default()
    }

    /// What the target holds. It is final for the attempts before this one, and for this one too
    /// if it `has_ended`.
    fn count(&mut self, position: usize, has_ended: bool) -> Count {
        let number = self.instance.attempts[position].number;
        let checkpoint = self.checkpoint(position);
        let rows = checkpoint.iter().map(|(&attempt, &read)| AttemptRows {
            rows: Rows {
                read,
                written: read,
                ..Rows::default()
            },
            ..AttemptRows::none(attempt)
        });
        Count {
            attempt: position,
            rows: rows.collect(),
            exact: 1..number + u32::from(has_ended),
            is_done: checkpoint.values().sum::<u64>() >= SOURCE_ROWS,
            ..Count::default()
        }
    }

    /// Returns whether the source had any rows left.
    fn load_rows(&mut self, position: usize) -> bool {
        let number = self.instance.attempts[position].number;
        let counts_others = self.flaw != Some(Flaw::IgnoresCheckpoints);
        let checkpoint = self.checkpoint(position);
        let behind = checkpoint
            .iter()
            .filter(|it| counts_others || *it.0 == number);
        let has_rows = behind.map(|it| it.1).sum::<u64>() < SOURCE_ROWS;
        if has_rows {
            *checkpoint.entry(number).or_default() += ROWS_PER_COMMIT;
        }
        has_rows
    }

    /// A load commits some rows, and the news may not get through.
    pub fn progress(&mut self, position: usize) {
        if self.instance.attempts[position].load.is_some()
            && self.load_rows(position)
            && self.rng.bool()
        {
            let count = self.count(position, false);
            self.report(position, Event::Counted(count));
        }
    }

    /// Asks about the loads whose counts are in doubt. Not every target answers.
    pub fn ask_targets(&mut self, has_crashed: bool) -> Vec<Count> {
        let (attempts, passes) = (&self.instance.attempts, self.instance.latest_passes());
        let positions = passes
            .iter()
            .filter(|it| !it.is_exact())
            .filter_map(|pass| {
                let mut positions = pass.positions().iter().copied();
                positions.rfind(|it| attempts[*it].state != AttemptState::Waiting)
            });
        let mut positions: Vec<_> = positions.collect();
        positions
            .retain(|it| (has_crashed || !attempts[*it].state.is_live()) && self.rng.u8(..4) > 0);
        positions
            .into_iter()
            .map(|it| self.count(it, true))
            .collect()
    }

    pub fn succeed(&mut self, position: usize) {
        let attempt = &self.instance.attempts[position];
        let outcome = match attempt.kind {
            TaskKind::Sql => Outcome::Executed {
                rows: 1,
                outputs: BTreeMap::new(),
            },
            TaskKind::Move if attempt.moving.as_ref().unwrap().is_listed => Outcome::Moved,
            TaskKind::Move => Outcome::Listed(Vec::new()),
            _ => Outcome::Completed {
                outputs: BTreeMap::from([("stamp".into(), format!("output {}", self.log.len()))]),
            },
        };
        while self.instance.attempts[position].load.is_some() && self.load_rows(position) {}
        self.end(position, outcome);
    }

    pub fn end(&mut self, attempt: usize, outcome: Outcome) {
        self.world.jobs.remove(&attempt);
        let target_answers = matches!(outcome, Outcome::Completed { .. }) || self.rng.bool();
        if self.instance.attempts[attempt].load.is_some() && target_answers {
            let count = self.count(attempt, true);
            self.report(attempt, Event::Counted(count));
        }
        self.report(attempt, Event::TaskEnded { attempt, outcome });
    }

    pub fn grant_slots(&mut self, attempt: usize) {
        let addresses = BTreeMap::new();
        self.report(attempt, Event::SlotsTaken { attempt, addresses });
    }

    pub fn answer(&mut self, Watch { attempt, stop }: Watch, goes_well: bool) {
        use InstanceState::{Aborted, Canceled, Completed, Failed, Interrupted};
        let arrival = match self.instance.attempts[attempt].awaited().unwrap() {
            Awaited::Child(child) if child.id.is_none() && stop.is_none() => {
                Arrival::ChildStarted(InstanceId(100 + self.log.len() as i64))
            }
            Awaited::Child(_) if !goes_well && stop.is_none() && self.rng.u8(..6) == 0 => {
                Arrival::ChildLost
            }
            Awaited::Child(_) => {
                let state = match stop {
                    Some(ChildStop::Abort { .. }) => Aborted,
                    Some(ChildStop::Cancel { .. }) => Canceled,
                    Some(ChildStop::TimeUp { .. }) => Failed,
                    None if goes_well => Completed,
                    None => [Failed, Failed, Interrupted, Canceled, Aborted][self.rng.usize(..5)],
                };
                Arrival::ChildEnded(ChildEnd {
                    state,
                    cause: format!("ended as {state}."),
                    lacks_approval: state != Completed && self.rng.bool(),
                    outage: None,
                })
            }
            Awaited::Files { .. } if goes_well => Arrival::Files(vec!["drop.csv".into()]),
            Awaited::Files { .. } => Arrival::Failed(self.failure()),
            Awaited::Clearance { .. } => Arrival::Cleared,
            _ => Arrival::Completed(InstanceId(2)),
        };
        self.report(attempt, Event::Arrived { attempt, arrival });
    }
}
