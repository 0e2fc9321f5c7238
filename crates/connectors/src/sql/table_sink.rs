//! A table of any database as a sink, in each mode.

use async_trait::async_trait;
use model::{Mode, TableTarget};

use super::connection::{Connection, Insertion};
use super::keeper::Keeper;
use super::ledger::checkpoint_id;
use super::name::TableName;
use super::stage::Stage;
use super::table_writer::TableWriter;
use crate::fault::{Result, refused};
use crate::matching::Names;
use crate::request::Database;
use crate::sink::{
    Checkpoint, Claimant, Column, NewTable, Nulls, Order, Phase, Plan, Sink, Sketch, Table, Writer,
};

/// With less to load, a second connection costs more than it saves.
const MIN_BYTES_FOR_TWO_WRITERS: u64 = 8 << 20;

pub struct TableSink {
    keeper: Keeper,
    mode: Mode,
    key: Vec<String>,
    /// The name of the table in which `replace` gathers its rows.
    stage: String,
    twin: Option<Box<dyn Connection>>,
}

impl TableSink {
    pub fn new(target: &TableTarget<Database>, claimant: Claimant) -> Result<Self> {
        Ok(Self {
            stage: format!("reprise_stage_{}", &checkpoint_id(&claimant.key)[..16]),
            keeper: Keeper::beside(&target.database, &target.table, claimant)?,
            mode: target.mode,
            key: target.key.clone(),
            twin: None,
        })
    }

    fn stage(&self) -> Stage {
        let table = self.keeper.table.clone();
        let name = table.beside(&self.stage);
        Stage { table, name }
    }

    /// The columns of the unique index that an upsert goes by.
    fn upsert_key(&self, table: &Table) -> Result<Option<Vec<String>>> {
        if self.mode != Mode::Upsert {
            return Ok(None);
        }
        let name = &self.keeper.table;
        if self.key.is_empty() {
            let primary = table.unique_keys.first().filter(|_| table.has_primary_key);
            return primary.cloned().map(Some).ok_or_else(|| {
                refused(format!(
                    "The table {} has no primary key for upsert to match by. Set key on the target.",
                    name.name
                ))
            });
        }
        let names = Names::of_columns(&table.columns);
        let find = |column: &String| match names.find(column) {
            Ok(index) => Ok(table.columns[index].name.clone()),
            Err(_) => Err(refused(format!(
                "key: the table {} has no column {column}. {}",
                name.name,
                names.hint(column, "columns")
            ))),
        };
        let key = self.key.iter().map(find).collect::<Result<Vec<_>>>()?;
        let is_it = |unique: &Vec<String>| {
            unique.iter().all(|it| key.contains(it)) && key.iter().all(|it| unique.contains(it))
        };
        if !table.unique_keys.iter().any(is_it) {
            return Err(refused(format!(
                "upsert needs a unique index on its key, and the table {} has none. Run this, then \
                 recover: CREATE UNIQUE INDEX {} ON {} ({});",
                name.name,
                name.dialect.quoted(&format!("{}_key", name.name)),
                name.sql(),
                name.list(&key)
            )));
        }
        Ok(Some(key))
    }

    /// Gets the table ready to be replaced. There is a note if the rows go to the stage.
    async fn prepare_replace(&mut self, order: &Order<'_>) -> Result<Option<String>> {
        if order.checkpoint.phase == Phase::Done {
            return Ok(None);
        }
        let stage = self.stage();
        let (connection, _) = self.keeper.books()?;
        if order.resend.is_none() {
            connection.check_replaceable(&stage.table).await?;
        }
        if order.checkpoint.position.is_some() {
            return stage.resume(connection, order).await.map(Some);
        }
        stage.remove(connection).await?;
        if order.is_one_commit && !connection.is_referenced(&stage.table).await? {
            return Ok(None);
        }
        stage.create(connection, order.columns).await.map(Some)
    }
}

#[async_trait]
impl Sink for TableSink {
    fn keeper(&mut self) -> &mut Keeper {
        &mut self.keeper
    }

    /// Dropping a stage locks the tables that it refers to, and the source may read those.
    async fn claim_before_source(&mut self) -> Result<Option<Checkpoint>> {
        if self.mode != Mode::Replace || !self.keeper.connect(false).await? {
            return Ok(None);
        }
        let stage = self.stage();
        if !self.keeper.books()?.0.exists(&stage.name).await? {
            return Ok(None);
        }
        let checkpoint = self.keeper.claim().await?;
        if checkpoint.phase == Phase::Loading && checkpoint.position.is_none() {
            stage.remove(self.keeper.books()?.0).await?;
        }
        Ok(Some(checkpoint))
    }

    async fn table(&mut self, _: &Checkpoint) -> Result<Option<Table>> {
        if !self.keeper.connect(false).await? {
            return Ok(None);
        }
        let table = self.keeper.table.clone();
        self.keeper.books()?.0.table(&table).await
    }

    async fn holds_rows(&mut self, _: &Checkpoint) -> Result<bool> {
        let table = match self.mode {
            Mode::Replace => self.stage().name,
            _ => self.keeper.table.clone(),
        };
        let (connection, _) = self.keeper.books()?;
        Ok(connection.exists(&table).await? && connection.has_rows(&table).await?)
    }

    fn needs_digits(&self) -> bool {
        self.keeper.table.dialect.needs_digits()
    }

    fn sketch(&self, new: &NewTable) -> Result<Sketch> {
        sketch(&self.keeper.table, new)
    }

    async fn create(&mut self, new: &NewTable) -> Result<(Table, Option<String>)> {
        let name = self.keeper.table.clone();
        let statement = self.sketch(new)?.statement;
        let (connection, _) = self.keeper.books()?;
        connection.begin_alone(&name.sql()).await?;
        let is_missing = !connection.exists(&name).await?;
        let statement = statement.filter(|_| is_missing);
        if let Some(statement) = &statement {
            connection.execute(statement).await?;
        }
        connection.commit().await?;
        let table = connection.table(&name).await?.ok_or_else(|| {
            let name = &name.name;
            refused(format!(
                "The table {name} was dropped just after it was created. Try again."
            ))
        })?;
        Ok((table, statement))
    }

    fn adapt(&self, table: &Table, columns: &mut [Column]) -> Result<()> {
        let key = if columns.is_empty() {
            None
        } else {
            self.upsert_key(table)?
        };
        for name in key.unwrap_or_default() {
            let column = columns.iter_mut().find(|column| column.name == name);
            column.map(|column| column.nulls = Nulls::InKey).ok_or_else(|| {
                refused(format!(
                    "upsert matches rows by the column {name}, and the load gives it no value. Add \
                     it to the source or to columns, or set another key."
                ))
            })?;
        }
        Ok(())
    }

    async fn plan(&mut self, order: Order<'_>) -> Result<Plan<'_>> {
        if order.table.columns.is_empty() {
            let (connection, ledger) = self.keeper.books()?;
            let books = order.resend.unwrap_or_else(|| ledger.clone());
            return Ok(super::rejects_only::plan(connection, books));
        }
        let stage_note = match self.mode {
            Mode::Replace => self.prepare_replace(&order).await?,
            _ => None,
        };
        let is_staged = stage_note.is_some();
        let Stage { table, name: stage } = self.stage();
        let upsert_key = self.upsert_key(order.table)?;
        let insertion = Insertion {
            table: if is_staged { &stage } else { &table },
            columns: order.columns,
            upsert_key: upsert_key.as_deref(),
        };
        let (connection, ledger) = self.keeper.books()?;
        let plan = connection.plan(&insertion).await?;
        if !order.is_one_commit && order.source_bytes >= Some(MIN_BYTES_FOR_TWO_WRITERS) {
            self.twin = connection.twin(&insertion).await?;
        }
        let empties = self.mode == Mode::Replace && !is_staged && order.resend.is_none();
        let stage_note = stage_note.filter(|_| order.resend.is_none());
        let books = order.resend.unwrap_or_else(|| ledger.clone());
        let connections = [connection].into_iter().chain(self.twin.as_deref_mut());
        let writers = connections.map(|connection| {
            Box::new(TableWriter {
                connection,
                books: books.clone(),

                replaced: empties.then(|| (table.clone(), ledger.clone())),
                names: (table.name.clone(), stage.name.clone()),
                stage_note: stage_note.clone(),
            }) as Box<dyn Writer>
        });
        Ok(Plan {
            encode: plan.encode,
            commit_bytes: plan.commit_bytes,
            writers: writers.collect(),
            is_staged,
        })
    }

    async fn publish(&mut self) -> Result<()> {
        let stage = self.stage();
        let (connection, ledger) = self.keeper.books()?;
        stage.publish(connection, ledger).await
    }

    async fn tidy(&mut self) -> Result<()> {
        match self.mode {
            Mode::Replace => self.stage().remove(self.keeper.books()?.0).await,
            _ => Ok(()),
        }
    }

    async fn close(&mut self) {
        let twin =
            futures_util::future::OptionFuture::from(self.twin.take().map(Connection::close));
        tokio::join!(self.keeper.close(), twin);
    }
}

pub fn sketch(table: &TableName, new: &NewTable) -> Result<Sketch> {
    let dialect = table.dialect;
    let declared = dialect.declare(new)?;
    let columns = new.columns.iter().zip(&declared).map(|(column, declared)| {
        let not_null = if new.key.contains(&column.name) {
            " NOT NULL"
        } else {
            ""
        };
        format!("{} {declared}{not_null}", dialect.quoted(&column.name))
    });
    let key = (!new.key.is_empty()).then(|| format!("PRIMARY KEY ({})", table.list(&new.key)));
    let parts = columns.chain(key).collect::<Vec<_>>().join(", ");
    let statement = format!(
        "CREATE TABLE {} ({parts}){}",
        table.sql(),
        dialect.table_options()
    );
    Ok(Sketch {
        statement: Some(statement),
        declared,
    })
}
