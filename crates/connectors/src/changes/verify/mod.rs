//! Compares each table with its source, as both were at one place of the log.
//!
//! The capture is paused, the source's snapshot is taken, and the capture goes on to just that
//! place. It waits there until the reading of the target has begun.

mod canonical;
mod tally;

use std::time::Duration;

use model::{FailureClass, TableComparison};
use tokio::time::{Instant, sleep};

use self::canonical::Digester;
use self::tally::{Side, Tally};
use super::log::{Log, Snapshot};
use super::manage::state_tables;
use super::plan::Plan;
use super::requests::Ask;
use super::state::StateTables;
use crate::fault::{Result, refused};
use crate::halt::{Halt, HaltOnDrop, blocking};
use crate::matching::columns_for;
use crate::request::Site;
use crate::sql::name::TableName;
use crate::sql::source::WholeTable;
use crate::sql::{Connection, Dialect};

const POLL: Duration = Duration::from_millis(10);
/// A capture that has neither answered nor committed for this long is taken to be stopped.
const MAX_SILENCE: Duration = Duration::from_secs(10);
const MAX_WAIT: Duration = Duration::from_secs(120);

/// One comparison for each table, in their order.
pub async fn verify(site: &Site) -> Result<Vec<TableComparison>> {
    let plan = Plan::of(site)?;
    let (mut log, mut keeper) = (plan.open_log()?, plan.keeper(0, 0)?);
    let reading = HaltOnDrop::default();
    let compared = async {
        let Some(own) = state_tables(&plan, &mut keeper).await? else {
            let each = (0..plan.tables.len()).map(|it| uncompared(&plan, it, NOT_COPIED));
            return Ok(each.collect());
        };
        let mut verifier = Verifier {
            plan: &plan,
            log: log.as_mut(),
            beside: keeper.table.clone(),
            target: keeper.books()?.0,
            own,
            halt: reading.halt(),
            hold: None,
            is_answering: true,
        };
        verifier.all().await
    };
    let compared = compared.await;
    tokio::join!(log.close(), keeper.close());
    compared
}

const NOT_COPIED: &str = "The capture has not copied it yet.";

fn uncompared(plan: &Plan, table: usize, problem: &str) -> TableComparison {
    TableComparison {
        problem: Some(problem.to_owned()),
        ..tally::blank(plan.name(table), plan.target_name(table))
    }
}

struct Verifier<'a> {
    plan: &'a Plan<'a>,
    log: &'a mut dyn Log,
    beside: TableName,
    target: &'a mut (dyn Connection + 'static),
    own: StateTables,
    halt: Halt,
    /// The id of its request, while that may stand.
    hold: Option<String>,
    is_answering: bool,
}

impl Verifier<'_> {
    async fn all(&mut self) -> Result<Vec<TableComparison>> {
        let mut comparisons = Vec::new();
        for table in 0..self.plan.tables.len() {
            let compared = self.table(table).await;
            let lifted = self.lift().await;
            comparisons.push(match compared {
                Err(it) if it.class == FailureClass::Other => {
                    uncompared(self.plan, table, &it.message)
                }
                compared => compared?,
            });
            lifted?;
        }
        Ok(comparisons)
    }

    async fn table(&mut self, table: usize) -> Result<TableComparison> {
        let (plan, state) = (self.plan, self.own.read(self.target).await?);
        let kept = state.tables.get(plan.target_name(table));
        if state.place.is_none() || kept.is_none_or(|it| it.copy.is_none()) {
            return Err(refused(NOT_COPIED));
        }
        if state.is_streaming && self.is_answering {
            self.hold = Some(self.own.requests.add(self.target, Ask::Pause, "").await?);
            self.wait_for(Ask::Paused).await?;
        }
        let snapshot = self.log.snapshot(table).await?;
        if let Some(id) = &self.hold {
            let (requests, order) = (&self.own.requests, snapshot.place().order.to_string());
            requests.turn(self.target, id, Ask::Advance, &order).await?;
            self.wait_for(Ask::Arrived).await?;
        }
        let (mut comparison, is_exact) = self.compare(table, snapshot).await?;
        if comparison.differing_rows > 0 && !is_exact {
            let problem = "The capture is not running, or is far behind, so these differences may \
                           be changes that it has yet to apply.";
            comparison.problem = Some(problem.to_owned());
        }
        Ok(comparison)
    }

    /// Also says whether the target was read at just the snapshot's place.
    async fn compare(
        &mut self,
        table: usize,
        mut snapshot: Box<dyn Snapshot>,
    ) -> Result<(TableComparison, bool)> {
        let (plan, shape) = (self.plan, snapshot.table().shape.clone());
        let name = self.beside.beside(plan.target_name(table));
        let name = self.target.resolve(&name).await?;
        let found = self.target.table(&name).await?;
        let found = found.ok_or_else(|| refused("Its table in the target is gone."))?;
        let columns = columns_for(plan.name(table), &shape.fields, &found, &name.name)?;
        let place_before = self.own.read_place(self.target).await?.place;

        let (database, halt) = (plan.target.database.clone(), self.halt.clone());
        let schema = String::from_iter(name.schema.iter().map(|it| format!("{it}.")));
        let whole = blocking(move || WholeTable::open(&database, schema + &name.name, &halt));
        let whole = whole.await?;
        // The capture removes a hold before it passes it. One that is stopped at the place needs none.
        let place = self.own.read_place(self.target).await?.place;
        let is_still_there =
            place == place_before && place.is_some_and(|it| it.order == snapshot.place().order);
        let is_exact = is_still_there || self.standing().await? == Some(Ask::Arrived);
        // There the reading may keep writers out.
        if self.beside.dialect != Dialect::Sqlite {
            self.lift().await?;
        }
        let of_target = Digester::new(&shape, &columns).picking(&whole.fields)?;
        let of_source = Digester::new(&shape, &columns);
        let tally = blocking(move || {
            let (mut tally, mut digester) = (Tally::default(), of_target);
            whole.read(|grid| digester.digest(grid, Side::Target, &mut tally))?;
            Ok(tally)
        });
        let mut tally = tally.await?;
        self.lift().await?;

        let blank = tally::blank(plan.name(table), plan.target_name(table));
        let halt = self.halt.clone();
        let comparison = blocking(move || {
            let mut digester = of_source;
            while let Some(rows) = halt.block_on(snapshot.next())? {
                digester.digest(rows.grid(shape.fields.len()), Side::Source, &mut tally)?;
            }
            tokio::runtime::Handle::current().block_on(snapshot.close());
            tally.compare(blank, &halt)
        });
        Ok((comparison.await?, is_exact))
    }

    /// How far its hold has come.
    async fn standing(&mut self) -> Result<Option<Ask>> {
        let requests = self.own.requests.read(self.target).await?;
        let own = requests
            .iter()
            .find(|it| Some(&it.id) == self.hold.as_ref());
        Ok(own.map(|it| it.ask))
    }

    /// It gives the hold up if the capture does not come.
    async fn wait_for(&mut self, ask: Ask) -> Result<()> {
        let (began, mut moved, mut place) = (Instant::now(), Instant::now(), None);
        loop {
            let standing = self.standing().await?;
            if standing == Some(ask) {
                return Ok(());
            }
            let state = self.own.read_place(self.target).await?;
            if state.place != place {
                (moved, place) = (Instant::now(), state.place);
            }
            self.is_answering = moved.elapsed() < MAX_SILENCE && began.elapsed() < MAX_WAIT;
            if !(self.is_answering && state.is_streaming && standing.is_some()) {
                return self.lift().await;
            }
            sleep(POLL).await;
        }
    }

    async fn lift(&mut self) -> Result<()> {
        match self.hold.take() {
            Some(id) => self.own.requests.remove(self.target, &id).await,
            None => Ok(()),
        }
    }
}
