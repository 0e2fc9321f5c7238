//! Applies the log to tables that all have their copies.

use std::sync::Arc;
use std::time::Duration;

use model::CapturePhase;
use tokio::time::{Instant, sleep_until};

use super::attempt::Attempt;
use super::holds::Holds;
use super::intake::{Barrier, Intake};
use super::log::{Place, Tail};
use super::mirror::Entry;
use super::requests::Ask;
use super::schema::KeptShape;
use super::speller::Speller;
use super::writer::Writer;
use crate::fault::Result;
use crate::pump::stopped;
use crate::request::{Ended, Stop};
use crate::sink::Phase;

/// While more is on its way, whole transactions wait this long for it, as larger sets are cheaper.
const GATHERING: Duration = Duration::from_millis(100);
const IDLE_COMMIT_PAUSE: Duration = Duration::from_secs(1);
const MAX_IDLE_COMMIT_PAUSE: Duration = Duration::from_secs(3600);
/// Where the target is on the source's server, each commit moves the log on by less than this.
const ECHO: u64 = 64 << 10;

pub enum Outcome {
    Ended(Ended),
    Unsettled,
    Grows(usize, KeptShape),
    NeedsCopy(usize, String),
}

struct Stream<'s, 'a> {
    attempt: &'s mut Attempt<'a>,
    intake: Intake<'s>,
    writer: Writer,
    holds: Holds,
    /// That of the latest copy.
    level_order: u64,
    next_poll: Instant,
    polls: usize,
    last_change: Instant,
    last_commit: Instant,
    idle_commit_pause: Duration,
    /// The log's end when `idle_time` had passed.
    idle_goal: Option<u64>,
}

impl Attempt<'_> {
    /// It leaves no transaction open, unless it fails or is stopped.
    pub async fn stream(&mut self, tail: &mut dyn Tail) -> Result<Outcome> {
        let (mut replicas, mut spellers) = (Vec::new(), Vec::new());
        for table in 0..self.plan.tables.len() {
            let replica = Arc::new(self.mirror.replica(table).await?);
            let spell = self.mirror.connection()?.editor().spell();
            let kept = self.mirror.kept(table);
            let mut speller = Speller::new(table, replica.clone(), kept.shape.clone(), spell);
            speller.copied_order = kept.copy.as_ref().map_or(0, |it| it.order);
            replicas.push(replica);
            spellers.push(speller);
        }
        self.mirror.is_streaming = true;
        self.mirror.commit_records(&[]).await?;
        let (place, now) = (self.mirror.committed_place()?, Instant::now());
        let is_strict = self.plan.site.mapping.rules.max_rejects == 0;
        let mut stream = Stream {
            level_order: spellers.iter().map(|it| it.copied_order).max().unwrap_or(0),
            intake: Intake::new(tail, spellers, &place, is_strict),
            attempt: self,
            writer: Writer::new(replicas),
            holds: Holds::default(),
            next_poll: now,
            polls: 0,
            last_change: now,
            last_commit: now,
            idle_commit_pause: IDLE_COMMIT_PAUSE,
            idle_goal: None,
        };
        let outcome = stream.run().await?;
        if let Outcome::NeedsCopy(table, _) = outcome {
            self.fit_as_it_is(table).await?;
        }
        Ok(outcome)
    }
}

impl Stream<'_, '_> {
    async fn run(&mut self) -> Result<Outcome> {
        let mut gathering_ends = None;
        loop {
            if *self.attempt.stop.borrow() != Stop::No {
                return self.end(Ended::Stopped).await;
            }
            if !self.writer.is_open() && Instant::now() >= self.next_poll && self.poll().await? {
                return Ok(Outcome::Unsettled);
            }
            let mut wake = Instant::now() + self.holds.poll_interval();
            let is_paused = self.holds.is_paused();
            if !is_paused && self.intake.has_piece() {
                wake = *gathering_ends.get_or_insert_with(|| Instant::now() + GATHERING);
                let is_more = self.intake.can_pull() && self.intake.tail.is_behind();
                if !is_more || Instant::now() >= wake {
                    gathering_ends = None;
                    self.write().await?;
                    continue;
                }
            } else if !is_paused && let Some(outcome) = self.rest().await? {
                return Ok(outcome);
            }
            if !self.writer.is_open() {
                wake = wake.min(self.next_poll);
            }
            let may_pull = !self.holds.is_paused() && self.intake.can_pull();
            tokio::select! {
                biased;
                () = self.intake.pull(), if may_pull => {}
                () = stopped(self.attempt.stop.clone(), |stop| *stop != Stop::No) => {}
                () = sleep_until(wake) => {}
            }
        }
    }

    async fn write(&mut self) -> Result<()> {
        let (piece, attempt) = (self.intake.take(), &mut *self.attempt);
        let position = piece.end.as_ref().map(|it| attempt.log.spell(it));
        if !self.writer.is_open() {
            attempt.board.shown().oldest = piece.oldest;
        }
        let committed = {
            let write = self.writer.write(&mut attempt.mirror, piece, position);
            let mut write = std::pin::pin!(write);
            loop {
                tokio::select! {
                    biased;
                    written = &mut write => break written?,
                    () = self.intake.pull(), if self.intake.can_pull() => {}
                }
                // Lets the target's replies in, which a log that is always ready would not.
                tokio::task::yield_now().await;
            }
        };
        (self.last_change, self.idle_goal) = (Instant::now(), None);
        if let Some(changes) = committed {
            attempt.board.shown().status.changes += changes;
            self.idle_commit_pause = IDLE_COMMIT_PAUSE;
            self.confirm()?;
        }
        Ok(())
    }

    fn confirm(&mut self) -> Result<()> {
        self.last_commit = Instant::now();
        let place = self.attempt.mirror.committed_place()?;
        self.intake.tail.confirm(&place);
        self.show(place);
        Ok(())
    }

    fn show(&mut self, place: Place) {
        let phase = match place.order >= self.level_order {
            true => CapturePhase::Streaming,
            false => CapturePhase::CatchingUp,
        };
        let mut shown = self.attempt.board.shown();
        shown.status.position = Some(self.attempt.log.spell(&place));
        shown.place = Some(place);
        shown.oldest = shown.oldest.filter(|_| !self.intake.is_empty());
        drop(shown);
        self.attempt.board.enter(phase);
    }

    /// Nothing before it is still to be applied. No transaction is open.
    fn reached(&self) -> Result<Place> {
        let committed = self.attempt.mirror.committed_place()?;
        let passed = self.intake.passed.clone();
        Ok(passed
            .filter(|it| it.order > committed.order)
            .unwrap_or(committed))
    }

    /// For when there is no piece to write.
    async fn rest(&mut self) -> Result<Option<Outcome>> {
        if let Some(barrier) = self.intake.barrier.take() {
            let plan = self.attempt.plan;
            let outcome = match barrier {
                Barrier::Failed(failure) => return Err(failure),
                Barrier::Breaks(table, what) => return Err(plan.cannot_follow(table, &what)),
                Barrier::Grows(table, shape) => Outcome::Grows(table, shape),
                Barrier::NeedsCopy(table, why) => Outcome::NeedsCopy(table, why),
            };
            self.writer.roll_back(&mut self.attempt.mirror).await?;
            return Ok(Some(outcome));
        }
        if !self.intake.is_empty() {
            return Ok(None);
        }
        let reached = self.reached()?;
        let (order, mirror) = (reached.order, &mut self.attempt.mirror);
        let ahead = order - mirror.committed_place()?.order;
        if (self.holds.goal()).is_some_and(|goal| order >= goal || self.intake.is_at_limit()) {
            self.holds.arrive(mirror).await?;
        }
        self.show(reached);
        if ahead > ECHO {
            self.idle_commit_pause = IDLE_COMMIT_PAUSE;
        }
        if ahead > 0 && self.last_commit.elapsed() >= self.idle_commit_pause {
            self.idle_commit_pause = MAX_IDLE_COMMIT_PAUSE.min(2 * self.idle_commit_pause);
            self.commit_place().await?;
        }
        self.end_if_idle(order).await
    }

    async fn commit_place(&mut self) -> Result<()> {
        let entry = Entry {
            place: Some(self.reached()?),
            ..Entry::default()
        };
        self.attempt.mirror.connection()?.begin().await?;
        self.attempt.mirror.commit(entry).await?;
        self.confirm()
    }

    async fn end_if_idle(&mut self, order: u64) -> Result<Option<Outcome>> {
        let idle_time = self.attempt.plan.options.idle_time;
        if self.holds.is_held() || idle_time.is_none_or(|it| self.last_change.elapsed() < it) {
            return Ok(None);
        }
        if self.idle_goal.is_none() {
            let place = self.reached()?;
            let gauge = self.attempt.log.gauge(&place).await?;
            self.idle_goal = Some(gauge.map_or(0, |it| it.end).max(self.level_order));
        }
        if Some(order) < self.idle_goal {
            return Ok(None);
        }
        if self.poll().await? || !self.attempt.drifts().await?.is_empty() {
            return Ok(Some(Outcome::Unsettled));
        }
        self.attempt.mirror.phase = Phase::Done;
        self.end(Ended::Done).await.map(Some)
    }

    async fn end(&mut self, ended: Ended) -> Result<Outcome> {
        self.writer.roll_back(&mut self.attempt.mirror).await?;
        self.attempt.mirror.is_streaming = false;
        self.commit_place().await?;
        Ok(Outcome::Ended(ended))
    }

    /// Asks the target what others want, which also shows that it is alive. True if a table must
    /// be settled.
    async fn poll(&mut self) -> Result<bool> {
        let (own, connection) = self.attempt.mirror.own()?;
        let requests = own.requests.read(connection).await?;
        if requests.iter().any(|it| it.ask == Ask::Copy) || self.attempt.board.shown().has_drift {
            return Ok(true);
        }
        self.holds.serve(&mut self.attempt.mirror, requests).await?;
        self.intake.limit = self.holds.goal().unwrap_or(u64::MAX);
        self.next_poll = Instant::now() + self.holds.poll_interval();
        self.polls += 1;
        // A table that no change reaches could otherwise stay dropped unnoticed.
        match self.polls.checked_rem(self.attempt.plan.tables.len()) {
            Some(table) if !self.holds.is_held() => {
                Ok(!self.attempt.mirror.has_same_table(table).await?)
            }
            _ => Ok(false),
        }
    }
}
