//! An attempt's hold on its target: the claim, and the books that each commit keeps.

use std::collections::HashMap;
use std::sync::Arc;

use model::{AttemptRows, Covered, Progress, Rows, counted};

use super::log::Place;
use super::plan::Plan;
use super::state::{Kept, State, StateTables};
use crate::fault::{Result, crashed, refused};
use crate::feed::Reporter;
use crate::reconcile::surviving;
use crate::reject::Reject;
use crate::request::{Load, Report};
use crate::sink::Phase;
use crate::sql::edits::{Applied, Setback, Work};
use crate::sql::name::TableName;
use crate::sql::{Books, Connection, Dialect, Keeper, shut_out};
use crate::transaction::{MAX_LOGGED_REJECTS, RejectLimit};

pub struct Mirror<'a> {
    pub plan: &'a Plan<'a>,
    keeper: &'a mut Keeper,
    pub own: StateTables,
    /// As committed.
    pub place: Option<Place>,
    pub tables: HashMap<String, Kept>,
    /// What the next commit says of the capture, and of its checkpoint.
    pub is_streaming: bool,
    pub phase: Phase,
    /// The tables that the next commit may give their first rows.
    pub filled: Vec<usize>,
    /// As the attempt found them.
    losses: u64,
    total: AttemptRows,
    /// What all the checkpoint's attempts have read and committed. Rejects are numbered by it.
    pub records: u64,
    open_rejects: u64,
    report: Reporter,
}

/// What one commit adds to the books.
#[derive(Default)]
pub struct Entry {
    pub rows: Rows,
    /// `None` leaves the capture's as it is.
    pub place: Option<Place>,
    /// Where its rows came from, in the source's notation.
    pub position: Option<String>,
    pub first_rejects: Vec<String>,
}

impl<'a> Mirror<'a> {
    pub async fn claim(
        plan: &'a Plan<'a>,
        keeper: &'a mut Keeper,
        load: &Load,
        report: Reporter,
    ) -> Result<Self> {
        keeper.connect(true).await?;
        if plan.target.schema.is_some() {
            create_schema(keeper).await?;
        }
        let checkpoint = keeper.claim().await?;
        let own = StateTables::new(&keeper.table, &plan.id);
        let (connection, _) = keeper.books()?;
        own.create(connection).await?;
        connection.editor().act_as_replica().await?;
        let State {
            place,
            tables,
            losses,
            ..
        } = own.read(connection).await?;
        let read = |attempts: &[AttemptRows]| attempts.iter().map(|it| it.rows.read).sum::<u64>();
        let (known, records) = (read(&load.earlier), read(&checkpoint.attempts));
        if records < known && place.is_some() {
            return Err(refused(format!(
                "Earlier attempts committed {}, but the checkpoint in the target now shows {}, so \
                 it was restored or changed, and its place cannot be trusted. Run `reprise reset \
                 {}`, and start it again to copy the tables anew.",
                counted(known, "row"),
                counted(records, "row"),
                load.site.checkpoint.workflow
            )));
        }
        report(Report::Claimed {
            earlier: surviving(load, &checkpoint),
            progress: Progress::default(),
        });
        Ok(Self {
            plan,
            keeper,
            own,
            place,
            tables,
            is_streaming: false,
            phase: checkpoint.phase,
            filled: Vec::new(),
            losses,
            total: AttemptRows::none(load.attempt),
            records,
            open_rejects: checkpoint.open_rejects,
            report,
        })
    }

    pub fn connection(&mut self) -> Result<&mut (dyn Connection + 'static)> {
        Ok(self.keeper.books()?.0)
    }

    /// The target's state tables, with a session to use them on.
    pub fn own(&mut self) -> Result<(&StateTables, &mut (dyn Connection + 'static))> {
        Ok((&self.own, self.keeper.books()?.0))
    }

    pub fn beside(&self) -> &TableName {
        &self.keeper.table
    }

    pub async fn table_name(&mut self, table: usize) -> Result<TableName> {
        let name = self.beside().beside(self.plan.target_name(table));
        self.connection()?.resolve(&name).await
    }

    pub fn committed_place(&self) -> Result<Place> {
        self.place.clone().ok_or_else(crashed)
    }

    pub fn kept(&mut self, table: usize) -> &mut Kept {
        let target = self.plan.target_name(table);
        self.tables.entry(target.to_owned()).or_default()
    }

    /// Within a transaction.
    pub async fn save(&mut self, target: &str) -> Result<()> {
        let kept = self.tables.get(target).ok_or_else(crashed)?;
        self.own.save(self.keeper.books()?.0, target, kept).await
    }

    /// Commits the records of these target tables.
    pub async fn commit_records(&mut self, targets: &[&str]) -> Result<()> {
        self.connection()?.begin().await?;
        for target in targets {
            self.save(target).await?;
        }
        self.commit(Entry::default()).await
    }

    /// Commits that the table must be copied, and says why in the log.
    pub async fn forget_copy(&mut self, table: usize, why: &str) -> Result<()> {
        self.kept(table).copy = None;
        self.commit_records(&[self.plan.target_name(table)]).await?;
        let (name, why) = (self.plan.name(table), why.trim_end_matches('.'));
        self.note(format!("{name} is copied again: {why}."));
        Ok(())
    }

    /// Within a transaction. Rejects may have been discarded since they were last counted.
    pub async fn reject_limit(&mut self) -> Result<Arc<RejectLimit>> {
        if self.open_rejects > 0 {
            let (connection, ledger) = self.keeper.books()?;
            self.open_rejects = ledger.rejects.count_open(connection).await?;
        }
        let max = self.plan.site.mapping.rules.max_rejects;
        Ok(RejectLimit::new(max, self.open_rejects))
    }

    pub async fn keep_rejects(&mut self, rejects: Vec<Reject>) -> Result<()> {
        let (connection, ledger) = self.keeper.books()?;
        ledger.keep(connection, rejects).await
    }

    pub async fn supersede_rejects(&mut self, table: usize) -> Result<()> {
        let (connection, ledger) = self.keeper.books()?;
        let origin = format!("{} ", self.plan.name(table));
        ledger.rejects.supersede(connection, &origin).await
    }

    /// Comes before the table's copy, and after its record is committed, so that of two captures
    /// at least one sees the other.
    pub async fn take_over(&mut self, table: usize) -> Result<()> {
        let target = self.plan.target_name(table);
        let (own, connection) = self.own()?;
        connection.begin().await?;
        own.take_over(connection, target).await?;
        self.commit(Entry::default()).await
    }

    /// After a failure: its cause, if another capture has taken a table.
    pub async fn loss(&mut self) -> Option<model::Failure> {
        let (own, connection) = self.own().ok()?;
        // SQLite refuses this if no transaction is open.
        let _ = connection.execute("ROLLBACK").await;
        let now = own.read_place(connection).await.ok()?;
        let rivals = own.rivals(connection).await.ok()?;
        let mut targets = (0..self.plan.tables.len()).map(|it| self.plan.target_name(it));
        let (target, rival) = targets.find_map(|it| rivals.get_key_value(it))?;
        (now.losses > self.losses).then(|| {
            refused(format!(
                "The capture {} has taken over the target table {target}, so this one wrote \
                 nothing more. Give one of them another `schema`, or another name with `as`.",
                rival.name
            ))
        })
    }

    /// Ends the open transaction.
    pub async fn commit(&mut self, entry: Entry) -> Result<()> {
        let committed = self.try_commit(Work::default(), &entry).await?;
        committed.map_err(|setback| match setback {
            Setback::Missing => shut_out(),
            Setback::Refused(refusal) | Setback::Vetoed(refusal) => {
                refused(format!("At the commit, {}", refusal.reason))
            }
        })
    }

    /// Does the work and commits it with the entry, in as few round trips as there can be.
    pub async fn try_commit(&mut self, mut work: Work, entry: &Entry) -> Result<Applied> {
        let place = entry.place.clone().or(self.place.clone());
        let place = place.ok_or_else(crashed)?;
        let filled = self.first_filled();
        let (connection, ledger) = self.keeper.books()?;
        work.closing = ledger.closing(entry.rows, entry.position.as_deref(), self.phase);
        let records = filled
            .iter()
            .map(|(target, kept)| self.own.rewriting(target, kept));
        work.closing.extend(records);
        work.closing
            .push(self.own.moving_to(&place, self.is_streaming, self.losses));
        let applied = connection.editor().apply(work).await?;
        if applied.is_ok() {
            self.place = Some(place);
            self.tables.extend(filled);
            self.filled.clear();
            self.count(entry);
        }
        Ok(applied)
    }

    /// The new records of the tables that have had no rows until now.
    fn first_filled(&self) -> Vec<(String, Kept)> {
        let records = self.filled.iter().filter_map(|table| {
            let target = self.plan.target_name(*table);
            let mut kept = self
                .tables
                .get(target)
                .filter(|it| !it.has_had_rows)?
                .clone();
            kept.has_had_rows = true;
            Some((target.to_owned(), kept))
        });
        records.collect()
    }

    fn count(&mut self, entry: &Entry) {
        let Some(last) = entry.position.clone().filter(|_| entry.rows.read > 0) else {
            return;
        };
        let unlogged = MAX_LOGGED_REJECTS.saturating_sub(self.total.rows.rejected as usize);
        for reject in entry.first_rejects.iter().take(unlogged) {
            self.note(format!("Rejected {reject}"));
        }
        self.records += entry.rows.read;
        self.open_rejects += entry.rows.rejected;
        let total = &mut self.total;
        total.rows = [total.rows, entry.rows].into_iter().sum();
        let first = total.covered.take().map_or(last.clone(), |it| it.first);
        total.covered = Some(Covered { first, last });
        (self.report)(Report::Committed {
            rows: total.rows,
            covered: total.covered.clone(),
            progress: Progress::default(),
        });
        if entry.rows.rejected > 0 {
            (self.report)(Report::Rejected);
        }
    }

    pub fn note(&self, line: String) {
        (self.report)(Report::Note(line));
    }
}

/// Asking first spares a role that may not create one.
async fn create_schema(keeper: &mut Keeper) -> Result<()> {
    let TableName {
        dialect,
        schema: Some(schema),
        ..
    } = keeper.table.clone()
    else {
        return Ok(());
    };
    let find = match dialect {
        Dialect::Postgres => "SELECT true FROM pg_namespace WHERE nspname = $1",
        _ => "SELECT 1 FROM information_schema.schemata WHERE schema_name = $1",
    };
    let (connection, _) = keeper.books()?;
    if !connection
        .query(find, vec![schema.as_str().into()])
        .await?
        .is_empty()
    {
        return Ok(());
    }
    connection.begin_alone(&schema).await?;
    let create = format!("CREATE SCHEMA IF NOT EXISTS {}", dialect.quoted(&schema));
    connection.execute(&create).await?;
    connection.commit().await
}
