//! Which of a schedule's ticks are due, and which were missed.

mod watch;

use std::time::Duration;

use definition::Schedule;
use model::{Missed, Overlap, ScheduleSpec, Tick, TickOutcome, Timestamp, between, counted};
use serde::{Deserialize, Serialize};

pub use self::watch::{AlertWatch, Verdict};

/// How many missed ticks `missed: all` makes up.
pub const MAX_CATCH_UP: usize = 100;
const MAX_MISSES_COUNTED: usize = 1_000;
/// A clock that goes back by more than this was wrong, and is not waited for.
const LONGEST_SETBACK: Duration = Duration::from_secs(3 * 60 * 60);

/// All that is kept of a schedule, but for its pause and its history.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScheduleState {
    pub spec: ScheduleSpec,
    /// Every tick up to here is accounted for.
    pub cursor: Timestamp,
    /// Ticks that are to start, oldest first. They are saved first, so that no crash loses one.
    pub due: Vec<Due>,
    pub watches: Vec<AlertWatch>,
    /// The latest tick's outcome.
    pub last: Option<Tick>,
    /// When it last raised an alert for ticks that started nothing.
    pub alerted_at: Option<Timestamp>,
    /// How many entries its history has had.
    pub entries: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Due {
    pub at: Timestamp,
    pub overlap: Overlap,
    /// It was missed, and is being made up.
    pub is_late: bool,
}

/// Why nobody dealt with a schedule's ticks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Absence {
    Away,
    Disabled,
}

impl ScheduleState {
    pub fn new(spec: ScheduleSpec, since: Timestamp) -> Self {
        Self {
            spec,
            cursor: since,
            due: Vec::new(),
            watches: Vec::new(),
            last: None,
            alerted_at: None,
            entries: 0,
        }
    }

    /// New times count from `since`, so that an edit never makes back runs.
    pub fn respecify(&mut self, spec: ScheduleSpec, since: Timestamp) {
        let times = |it: &ScheduleSpec| (it.cron.clone(), it.every.clone(), it.timezone.clone());
        if times(&spec) != times(&self.spec) || spec.except != self.spec.except {
            self.pass_over(since);
        }
        self.spec = spec;
    }

    /// No tick up to `time` runs, or counts as missed.
    pub fn pass_over(&mut self, time: Timestamp) {
        self.cursor = self.cursor.max(time);
    }

    pub fn is_far_ahead_of(&self, now: Timestamp) -> bool {
        between(now, self.cursor) > LONGEST_SETBACK
    }

    /// Makes the ticks up to `now` due. Those no later than `attended_since` were missed, and the
    /// entry that is returned stands for those of them that will not run.
    pub fn advance(
        &mut self,
        schedule: &Schedule,
        attended_since: Timestamp,
        absence: Absence,
        now: Timestamp,
    ) -> Option<Tick> {
        if self.is_far_ahead_of(now) {
            // Their start keys keep the ticks that have run from running again.
            self.cursor = now;
        }
        let (cursor, spec) = (self.cursor, &schedule.spec);
        let away_until = attended_since.min(now).max(cursor);
        let on_time = schedule.ticks_after(away_until);
        let on_time: Vec<_> = on_time.take_while(|tick| *tick <= now).collect();
        let (count, overlap) = match spec.missed {
            // They would only skip one another.
            Missed::All => (MAX_CATCH_UP, Overlap::Queue),
            Missed::Latest => (usize::from(on_time.is_empty()), spec.overlap),
            Missed::None => (0, spec.overlap),
        };
        let made_up = match away_until > cursor {
            true => schedule.latest(cursor, away_until, count),
            false => Vec::new(),
        };
        let lost_until = match made_up.first() {
            Some(first) => *first - Duration::from_secs(1),
            None => away_until,
        };
        let due = |overlap, is_late| {
            move |at| Due {
                at,
                overlap,
                is_late,
            }
        };
        self.due.extend(made_up.into_iter().map(due(overlap, true)));
        let on_time = on_time.into_iter().map(due(spec.overlap, false));
        self.due.extend(on_time);
        self.pass_over(now);
        misses(schedule, cursor, lost_until, absence)
    }
}

fn misses(
    schedule: &Schedule,
    after: Timestamp,
    until: Timestamp,
    absence: Absence,
) -> Option<Tick> {
    if until <= after {
        return None;
    }
    let mut lost = schedule.ticks_after(after).take_while(|it| *it <= until);
    let first = lost.next()?;
    let last = schedule.moment(schedule.latest(after, until, 1).pop()?);
    let ticks = |count: usize| counted(count as u64, "tick");
    let which = match 1 + lost.take(MAX_MISSES_COUNTED).count() {
        1 => "This tick".to_owned(),
        count @ ..=MAX_MISSES_COUNTED => format!("{}, up to {},", ticks(count), last.local),
        _ => format!("Over {}, up to {},", ticks(MAX_MISSES_COUNTED), last.local),
    };
    let policy = match schedule.spec.missed {
        Missed::All => format!("missed: all makes up the latest {MAX_CATCH_UP}"),
        Missed::Latest => "missed: latest runs only the latest".to_owned(),
        Missed::None => "missed: none makes up none".to_owned(),
    };
    let absence = match absence {
        Absence::Away => "Reprise or its store was away, or the clock jumped",
        Absence::Disabled => "the scheduler was disabled",
    };
    Some(Tick {
        time: schedule.moment(first),
        outcome: TickOutcome::Missed,
        reason: Some(format!("{which} passed while {absence}, and {policy}.")),
        instance: None,
        state: None,
    })
}
