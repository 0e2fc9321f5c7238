//! What a mapping asks of a capture, and the names that follow from it.

use model::{CaptureOptions, CapturedTable, DatabaseTarget, Failure, Mode, Source};
use model::{TableTarget, Target};

use super::log::{Log, Subscription};
use crate::fault::{Result, refused};
use crate::queue::path_of;
use crate::request::{Database, Site};
use crate::sink::Claimant;
use crate::sql::{CHECKPOINTS, Dialect, Keeper, id_of};

pub struct Plan<'a> {
    pub site: &'a Site,
    pub id: String,
    pub source: &'a Database,
    pub tables: &'a [CapturedTable],
    pub options: &'a CaptureOptions,
    pub target: &'a DatabaseTarget<Database>,
}

/// Names a capture's place, whatever its tables and its hosts are. It is stored at the source and
/// in the target, so it can never change.
pub fn capture_id(site: &Site) -> Option<String> {
    Plan::of(site).ok().map(|plan| plan.id)
}

/// A load into this table has its checkpoint and its rejects where a capture has them.
pub(crate) fn ledger_of(target: &DatabaseTarget<Database>) -> TableTarget<Database> {
    let schema = target.schema.iter().map(|it| format!("{it}."));
    TableTarget {
        database: target.database.clone(),
        table: String::from_iter(schema) + CHECKPOINTS,
        mode: Mode::Append,
        key: Vec::new(),
        allow_empty: false,
    }
}

impl<'a> Plan<'a> {
    pub fn of(site: &'a Site) -> Result<Self> {
        let (
            Source::Changes {
                database,
                tables,
                options,
            },
            Target::Database(target),
        ) = (&site.mapping.source, &site.mapping.target)
        else {
            return Err(refused("The mapping does not capture changes."));
        };
        let key = &site.checkpoint;
        let id = id_of(&[
            &key.domain,
            &key.workflow,
            &key.task,
            path_of(&database.url),
            path_of(&target.database.url),
            target.schema.as_deref().unwrap_or_default(),
        ]);
        Ok(Self {
            site,
            id,
            source: database,
            tables,
            options,
            target,
        })
    }

    pub fn open_log(&self) -> Result<Box<dyn Log>> {
        let subscription = Subscription {
            database: self.source.clone(),
            tables: self.tables.to_vec(),
            id: self.id.clone(),
        };
        match Dialect::of(self.source)? {
            Dialect::Postgres => super::postgres::open(subscription),
            Dialect::MySql => super::mysql::open(subscription),
            Dialect::Sqlite => Err(refused(
                "SQLite has no change log. Capture changes from PostgreSQL, MySQL or MariaDB.",
            )),
        }
    }

    /// Attempt 0 claims nothing.
    pub fn keeper(&self, epoch: u64, attempt: u32) -> Result<Keeper> {
        let claimant = Claimant {
            key: self.site.checkpoint.clone(),
            epoch,
            attempt,
            feed_id: Some(self.id.clone()),
        };
        if let Some(schema) = self.target.schema.as_ref().filter(|it| *it != "main")
            && Dialect::of(&self.target.database)? == Dialect::Sqlite
        {
            return Err(refused(format!(
                "SQLite has no schemas. Remove `schema: {schema}` from the target."
            )));
        }
        let ledger = ledger_of(self.target);
        Keeper::beside(&ledger.database, &ledger.table, claimant)
    }

    /// The capture's own name, for people.
    pub fn title(&self) -> String {
        let key = &self.site.checkpoint;
        format!("{} / {}", key.workflow, key.task)
    }

    pub fn name(&self, table: usize) -> &'a str {
        &self.tables[table].table
    }

    pub fn target_name(&self, table: usize) -> &'a str {
        let CapturedTable { table, renamed, .. } = &self.tables[table];
        let own = table.split_once('.').map_or(&table[..], |(_, name)| name);
        renamed.as_deref().unwrap_or(own)
    }

    pub fn recopy_command(&self, table: usize) -> String {
        let workflow = &self.site.checkpoint.workflow;
        format!("`reprise recopy {workflow} {}`", self.name(table))
    }

    /// `what` is a clause, such as `its column x was dropped`.
    pub fn cannot_follow(&self, table: usize, what: &str) -> Failure {
        refused(format!(
            "The table {} changed at the source in a way that cannot be followed: {}. To make the \
             target like the source as it is now, run {}, and recover. Or take the table out of \
             changes.",
            self.name(table),
            what.trim_end_matches('.'),
            self.recopy_command(table)
        ))
    }
}
