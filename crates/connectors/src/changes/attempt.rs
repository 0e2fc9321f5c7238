//! One attempt at a capture: it settles each table, reads the log until one needs settling again,
//! and so on.

use std::sync::Arc;

use model::{CapturePhase, CopyState, FailureClass};
use tokio::sync::{Mutex, watch};

use super::board::Board;
use super::check::{failure_of, in_words, lacks};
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
        attempt.run(&mut tail).await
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
        self.check().await?;
        self.attach().await?;
        loop {
            self.settle().await?;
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

    async fn check(&mut self) -> Result<()> {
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
        // A place that was begun and never stored is simply begun again.
        let begun = match self.mirror.place {
            Some(_) => None,
            None => Some(self.log.begin().await?),
        };
        let mut stale = Vec::new();
        for (target, kept) in &mut self.mirror.tables {
            let listed = (0..plan.tables.len()).find(|it| plan.target_name(*it) == target);
            let is_same = listed.map(|it| &plan.tables[it]).is_some_and(|it| {
                let within =
                    |one: &[String], other: &[String]| one.iter().all(|it| other.contains(it));
                it.table == kept.source
                    && within(&it.exclude, &kept.exclude)
                    && within(&kept.exclude, &it.exclude)
            });
            if (begun.is_some() || !is_same) && kept.copy.take().is_some() {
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
        self.board.shown().place = Some(place);
        Ok(())
    }

    /// Leaves each table with a copy that the log can keep right.
    async fn settle(&mut self) -> Result<()> {
        self.take_requests().await?;
        let tables = 0..self.plan.tables.len();
        for table in tables.clone() {
            if self.is_copied(table) && !self.exists(table).await? {
                let why = "its table in the target is gone";
                self.mirror.forget_copy(table, why).await?;
            }
        }
        self.follow_drift().await?;
        for table in tables.clone() {
            let state = match self.is_copied(table) {
                true => CopyState::Copied,
                false => CopyState::Waiting,
            };
            self.board.shown().status.tables[table].state = state;
        }
        for table in tables {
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

    async fn take_requests(&mut self) -> Result<()> {
        let (own, connection) = self.mirror.own()?;
        let mut requests = own.requests.read(connection).await?;
        requests.retain(|it| it.ask == Ask::Copy);
        for request in requests {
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
        Ok(())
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

    pub async fn exists(&mut self, table: usize) -> Result<bool> {
        let name = self.mirror.table_name(table).await?;
        self.mirror.connection()?.exists(&name).await
    }

    /// After a failure, whether a dropped table explains it.
    async fn lacks_table(&mut self) -> bool {
        if let Ok(connection) = self.mirror.connection() {
            // SQLite refuses this if the failure has ended the transaction already.
            let _ = connection.execute("ROLLBACK").await;
        }
        for table in 0..self.plan.tables.len() {
            if let Ok(false) = self.exists(table).await {
                return true;
            }
        }
        false
    }
}
