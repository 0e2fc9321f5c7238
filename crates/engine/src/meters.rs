//! Counts what this process has made durable since it started.

use machine::{Attempt, Instance};
use model::{FailureClass, InstanceState, Rows, Timestamp};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, histogram::Histogram},
    registry::Registry,
};

const TASK_SECONDS: [f64; 10] = [
    0.01, 0.1, 1.0, 10.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 86_400.0,
];
const LATE_SECONDS: [f64; 7] = [0.1, 1.0, 10.0, 60.0, 300.0, 900.0, 3600.0];
const FATES: [&str; 5] = ["read", "written", "rejected", "filtered", "duplicate"];
const WAYS: [&str; 2] = ["automatic", "by_hand"];

/// Every label's value is one of a few fixed words.
type By<const LABELS: usize, Metric> = Family<[(&'static str, &'static str); LABELS], Metric>;

pub struct Meters {
    outcomes: By<1, Counter>,
    attempts: By<2, Counter>,
    failures: By<1, Counter>,
    recoveries: By<1, Counter>,
    rows: By<1, Counter>,
    durations: By<1, Histogram>,
    lateness: Histogram,
}

/// What has been counted of one instance, by this process or by one before it.
pub(crate) struct Counted {
    state: InstanceState,
    has_started: bool,
    recoveries: [u32; WAYS.len()],
    attempts: Vec<CountedAttempt>,
}

#[derive(Default, Clone)]
struct CountedAttempt {
    has_ended: bool,
    rows: [u64; FATES.len()],
}

impl Counted {
    pub fn of(instance: &Instance) -> Self {
        let attempt = |attempt: &Attempt| CountedAttempt {
            has_ended: !attempt.state.is_live(),
            rows: rows_of(attempt),
        };
        Self {
            state: instance.state,
            has_started: instance.started_at.is_some(),
            recoveries: recoveries_of(instance),
            attempts: instance.attempts.iter().map(attempt).collect(),
        }
    }
}

fn rows_of(attempt: &Attempt) -> [u64; FATES.len()] {
    let rows = attempt.load.as_ref().map_or(Rows::default(), |it| it.rows);
    [
        rows.read,
        rows.written,
        rows.rejected,
        rows.filtered,
        rows.duplicates,
    ]
}

fn recoveries_of(instance: &Instance) -> [u32; WAYS.len()] {
    let by_hand = instance.recoveries_by_hand;
    [instance.recoveries.saturating_sub(by_hand), by_hand]
}

fn seconds(from: Timestamp, to: Timestamp) -> f64 {
    (to.as_millisecond() - from.as_millisecond()).max(0) as f64 / 1000.0
}

/// A series that first appears at 1 shows no increase, so an alert would miss the first failure.
fn from_zero(label: &'static str, words: impl IntoIterator<Item = &'static str>) -> By<1, Counter> {
    let family = By::default();
    for word in words {
        drop(family.get_or_create(&[(label, word)]));
    }
    family
}

impl Default for Meters {
    fn default() -> Self {
        let ends = InstanceState::ALL.iter().filter(|it| !it.is_live());
        Self {
            outcomes: from_zero("state", ends.map(|it| it.as_str())),
            attempts: By::default(),
            failures: from_zero("class", FailureClass::ALL.iter().map(|it| it.as_str())),
            recoveries: from_zero("way", WAYS),
            rows: from_zero("fate", FATES),
            durations: By::new_with_constructor(|| Histogram::new(TASK_SECONDS)),
            lateness: Histogram::new(LATE_SECONDS),
        }
    }
}

impl Meters {
    pub fn register(&self, registry: &mut Registry) {
        registry.register(
            "instance_outcomes",
            "Times that an instance ended or stopped",
            self.outcomes.clone(),
        );
        registry.register("attempts", "Attempts that ended", self.attempts.clone());
        registry.register(
            "failures",
            "Attempts that failed or were interrupted",
            self.failures.clone(),
        );
        registry.register(
            "recoveries",
            "Times that an instance was recovered",
            self.recoveries.clone(),
        );
        registry.register(
            "rows",
            "Rows that mappings have committed",
            self.rows.clone(),
        );
        registry.register(
            "task_duration_seconds",
            "How long the attempts that ended took",
            self.durations.clone(),
        );
        registry.register(
            "schedule_lateness_seconds",
            "From a tick's time to its instance's start",
            self.lateness.clone(),
        );
    }

    /// Counts what is new since `counted`, among the attempts at `changed`.
    pub(crate) fn note(&self, counted: &mut Counted, instance: &Instance, changed: &[usize]) {
        let state = instance.state;
        if std::mem::replace(&mut counted.state, state) != state && !state.is_live() {
            self.outcomes
                .get_or_create(&[("state", state.as_str())])
                .inc();
        }
        if let Some(start) = instance.started_at
            && !std::mem::replace(&mut counted.has_started, true)
            // A range's instances have ticks too, which are long past.
            && let Some(tick) = instance.scheduled_at.filter(|_| instance.started_by.starts_with("schedule "))
        {
            self.lateness.observe(seconds(tick, start));
        }
        raise(
            &self.recoveries,
            "way",
            WAYS,
            &mut counted.recoveries,
            recoveries_of(instance),
        );
        counted
            .attempts
            .resize(instance.attempts.len(), CountedAttempt::default());
        for &position in changed {
            let (attempt, counted) = (
                &instance.attempts[position],
                &mut counted.attempts[position],
            );
            raise(
                &self.rows,
                "fate",
                FATES,
                &mut counted.rows,
                rows_of(attempt),
            );
            if !attempt.state.is_live() && !std::mem::replace(&mut counted.has_ended, true) {
                self.note_end(attempt);
            }
        }
    }

    fn note_end(&self, attempt: &Attempt) {
        let kind = ("kind", attempt.kind.as_str());
        self.attempts
            .get_or_create(&[kind, ("state", attempt.state.as_str())])
            .inc();
        if let Some(class) = attempt.class {
            self.failures
                .get_or_create(&[("class", class.as_str())])
                .inc();
        }
        if let Some(end) = attempt.ended_at {
            self.durations
                .get_or_create(&[kind])
                .observe(seconds(attempt.started_at, end));
        }
    }
}

/// Adds to each word's counter as much as its figure has grown.
fn raise<T: Copy + Ord + Into<u64>, const N: usize>(
    family: &By<1, Counter>,
    label: &'static str,
    words: [&'static str; N],
    counted: &mut [T; N],
    figures: [T; N],
) {
    for ((word, counted), figure) in words.into_iter().zip(counted).zip(figures) {
        if figure > *counted {
            family
                .get_or_create(&[(label, word)])
                .inc_by(figure.into() - (*counted).into());
            *counted = figure;
        }
    }
}
