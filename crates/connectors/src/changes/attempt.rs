//! One attempt at a capture: it settles each table, reads the log until one needs settling again,
//! and so on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use model::{CapturePhase, CopyState, FailureClass};
use tokio::sync::{Mutex, watch};

use super::board::Board;
use super::check::lacks;
use super::identity::of_target;
use super::lack::{failure_of, in_words};
use super::log::{Log, Tail};
use super::mirror::{Entry, Mirror};
use super::plan::Plan;
use super::requests::Ask;
use super::stream::Outcome;
use crate::fault::Result;
use crate::feed::Reporter;
use crate::pump::stopped;
use crate::request::{Ended, Load, Stop};
use crate::sink::Phase;

pub struct Attempt<'a> {
    pub plan: &'a Plan<'a>,
    pub mirror: Mirror<'a>,
    pub log: &'a mut dyn Log,
    pub board: &'a Arc<Board>,
    pub stop: &'a watch::Receiver<Stop>,
    /// Work that holds it is not dropped for [`Stop::AtNextCommit`], as it commits rows.
    pub busy: &'a Mutex<()>,
}

pub(crate) async fn capture(
    load: &Load,
    stop: watch::Receiver<Stop>,
    report: Reporter,
) -> Result<Ended> {
    let plan = Plan::of(&load.site)?;
    let mut keeper = plan.keeper(load.epoch, load.attempt)?;
    let (mut log, mut watched, mut tail) = (plan.open_log()?, plan.open_log()?, None);
    let (board, busy) = (Board::new(&plan, report.clone()), Mutex::new(()));
    let work = async {
        let mirror = Mirror::claim(&plan, &mut keeper, load, report).await?;
        let mut attempt = Attempt {
            plan: &plan,
            mirror,
            log: log.as_mut(),
            board: &board,
            stop: &stop,
            busy: &busy,
        };
        match attempt.run(&mut tail).await {
            Err(it) if it.class == FailureClass::Other => {
                Err(attempt.mirror.loss().await.unwrap_or(it))
            }
            ended => ended,
        }
    };
    let at_rest = async {
        stopped(stop.clone(), |stop| *stop != Stop::No).await;
        drop(busy.lock().await);
    };
    let ended = tokio::select! {
        biased;
        () = stopped(stop.clone(), |stop| *stop == Stop::Now) => Ok(Ended::Stopped),
        () = at_rest => Ok(Ended::Stopped),
        ended = work => ended,
        failure = board.watch(&plan, &mut watched) => Err(failure),
    };
    board.publish();
    tokio::join!(
        close(&mut tail),
        keeper.close(),
        log.close(),
        watched.close()
    );
    ended
}

async fn close(tail: &mut Option<Box<dyn Tail>>) {
    if let Some(tail) = tail.take() {
        tail.close().await;
    }
}

impl Attempt<'_> {
    async fn run(&mut self, tail: &mut Option<Box<dyn Tail>>) -> Result<Ended> {
        if self.mirror.phase == Phase::Done {
            return Ok(Ended::Done);
        }
        self.show_copies();
        self.check().await?;
        self.attach().await?;
        let mut is_first = true;
        loop {
            self.settle(std::mem::take(&mut is_first)).await?;
            let place = self.mirror.committed_place()?;
            let reading = tail.insert(self.log.tail(&place).await?);
            let busy = self.busy.lock().await;
            let outcome = match self.stream(reading.as_mut()).await {
                Ok(Outcome::Ended(ended)) => return Ok(ended),
                Err(it) if it.class != FailureClass::Other || !self.lacks_table().await => {
                    return Err(it);
                }
                outcome => outcome.unwrap_or(Outcome::Unsettled),
            };
            drop(busy);
            close(tail).await;
            self.board.shown().stamps.clear();
            match outcome {
                Outcome::Grows(table, shape) => self.grow(table, shape).await?,
                Outcome::NeedsCopy(table, why) => self.mirror.forget_copy(table, &why).await?,
                Outcome::Unsettled | Outcome::Ended(_) => {}
            }
        }
    }

    pub async fn check(&mut self) -> Result<()> {
        let (beside, kept) = (self.mirror.beside().clone(), self.mirror.tables.clone());
        let target = Some(self.mirror.connection()?);
        let lacks = lacks(self.plan, self.log, &beside, target, &kept).await?;
        for lack in lacks.iter().filter(|it| !it.is_blocking) {
            self.mirror.note(in_words(lack));
        }
        failure_of(&lacks).map_or(Ok(()), Err)
    }

    /// A copy counts only while the log has covered its table ever since. So those of other tables
    /// are forgotten before the log stops covering them.
    async fn attach(&mut self) -> Result<()> {
        let plan = self.plan;
        let dialect = self.mirror.beside().dialect;
        let own_target = of_target(self.mirror.connection()?, dialect).await?;
        // A place that was begun and never stored is simply begun again.
        let begun = match self.mirror.place {
            Some(_) => None,
            None => {
                self.log.refuse_unless_for(&own_target).await?;
                Some(self.log.begin().await?)
            }
        };
        let targets = (0..plan.tables.len()).map(|it| plan.target_name(it));
        let listed: HashMap<_, _> = targets.zip(plan.tables).collect();
        let mut stale = Vec::new();
        for (target, kept) in &mut self.mirror.tables {
            let is_same = listed.get(target.as_str()).is_some_and(|it| {
                let within =
                    |one: &[String], other: &[String]| one.iter().all(|it| other.contains(it));
                it.table == kept.source
                    && within(&it.exclude, &kept.exclude)
                    && within(&kept.exclude, &it.exclude)
            });
            let has_left = !listed.contains_key(target.as_str()) && kept.filler.take().is_some();
            if ((begun.is_some() || !is_same) && kept.copy.take().is_some()) || has_left {
                stale.push(target.clone());
            }
        }
        let (own, connection) = self.mirror.own()?;
        connection.begin().await?;
        if begun.is_some() {
            own.add(connection).await?;
        }
        for target in &stale {
            self.mirror.save(target).await?;
        }
        if begun.is_some() && !stale.is_empty() {
            let note = "The target has no place in the log, so every table is copied again.";
            self.mirror.note(note.to_owned());
        }
        let entry = Entry {
            place: begun,
            ..Entry::default()
        };
        self.mirror.commit(entry).await?;
        let place = self.mirror.committed_place()?;
        self.log.attach(&place).await?;
        self.log.reserve_for(&own_target).await?;
        self.board.shown().place = Some(place);
        Ok(())
    }

    /// Leaves each table with a copy that the log can keep right.
    async fn settle(&mut self, is_first: bool) -> Result<()> {
        let asked = self.take_requests().await?;
        self.recognise_tables(&asked).await?;
        self.follow_drift().await?;
        if is_first {
            self.forget_emptied().await?;
        }
        self.show_copies();
        for table in 0..self.plan.tables.len() {
            if !self.is_copied(table) {
                self.board.enter(CapturePhase::Copying);
                self.copy(table).await?;
            }
        }
        self.board.gauge(self.log).await?;
        let stamps = self.stamps();
        let mut shown = self.board.shown();
        (shown.stamps, shown.has_drift) = (stamps, false);
        Ok(())
    }

    fn show_copies(&self) {
        let mut shown = self.board.shown();
        for (table, status) in shown.status.tables.iter_mut().enumerate() {
            let kept = self.mirror.tables.get(self.plan.target_name(table));
            (status.state, status.copied_rows) = match kept.and_then(|it| it.copy.as_ref()) {
                Some(copy) => (CopyState::Copied, copy.rows_read),
                None => (CopyState::Waiting, 0),
            };
        }
    }

    /// Gives the target tables that they name.
    async fn take_requests(&mut self) -> Result<HashSet<String>> {
        let (own, connection) = self.mirror.own()?;
        let mut requests = own.requests.read(connection).await?;
        requests.retain(|it| it.ask == Ask::Copy);
        for request in &requests {
            let (own, connection) = self.mirror.own()?;
            connection.begin().await?;
            own.requests.remove(connection, &request.id).await?;
            let kept = self.mirror.tables.get_mut(&request.subject);
            if kept.and_then(|it| it.copy.take()).is_some() {
                self.mirror.save(&request.subject).await?;
                let note = format!("{} is copied again, as was asked.", request.subject);
                self.mirror.note(note);
            }
            self.mirror.commit(Entry::default()).await?;
        }
        Ok(requests.into_iter().map(|it| it.subject).collect())
    }

    pub fn stamps(&self) -> Vec<String> {
        let stamps = (0..self.plan.tables.len()).map(|table| {
            let kept = self.mirror.tables.get(self.plan.target_name(table));
            Some(kept?.copy.as_ref()?.stamp.clone())
        });
        stamps.map(Option::unwrap_or_default).collect()
    }

    pub fn is_copied(&self, table: usize) -> bool {
        let kept = self.mirror.tables.get(self.plan.target_name(table));
        kept.is_some_and(|it| it.copy.is_some())
    }

    /// After a failure, whether a dropped table explains it.
    async fn lacks_table(&mut self) -> bool {
        if let Ok(connection) = self.mirror.connection() {
            // SQLite refuses this if the failure has ended the transaction already.
            let _ = connection.execute("ROLLBACK").await;
        }
        for table in 0..self.plan.tables.len() {
            if let Ok(false) = self.mirror.has_same_table(table).await {
                return true;
            }
        }
        false
    }
}
