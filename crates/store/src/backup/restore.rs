//! Puts a backup in a store's place, in one transaction.

use std::{fs::File, path::Path, time::Duration};

use model::Timestamp;
use serde::Serialize;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::{
    BackupError, Contents, Folders, Result,
    archive::{Reader, Record},
    at, damaged, execute,
    files::Staging,
    ledgers, rewind,
    tables::{self, Table},
};
use crate::{Key, Location, LogPiece, dialect::Dialect, log_pieces, migrate, settings};

pub struct Restoration<'a> {
    pub file: &'a Path,
    /// Whether it may destroy what the store holds.
    pub replaces: bool,
    /// Nothing has run since the backup, so no start can be a repeat.
    pub catches_up: bool,
    pub now: Timestamp,
    /// Creates the tables of a file target's ledger, unless they exist.
    pub ledger_definition: &'a str,
}

#[derive(Debug, Serialize)]
pub struct Restored {
    #[serde(flatten)]
    pub contents: Contents,
    pub live_instances: u64,
    /// Those that start none of their ticks between the backup and the restore.
    pub schedules_passed_over: u64,
    pub ranges_canceled: u64,
}

pub async fn restore(
    location: &Location,
    key: &Key,
    folders: &Folders,
    order: &Restoration<'_>,
) -> Result<Restored> {
    let dialect = location.dialect;
    let (mut archive, header) = Reader::open(order.file)?;
    if header.store_format > migrate::latest(dialect) {
        return Err(BackupError::TooNew);
    }
    settings::prove(&header.identity, key).map_err(|_| BackupError::WrongKey)?;

    let mut connection = location.connect_alone().await?;
    let store = &mut connection;
    let _lock = begin_alone(location, store).await?;
    clear(store, dialect, order.replaces).await?;
    // The rows go into the tables that they came from, and the migrations then carry them over.
    migrate::up_to(store, dialect, header.store_format).await?;
    fill(store, dialect, &mut archive).await?;
    migrate::up_to(store, dialect, migrate::latest(dialect)).await?;
    let rewound = rewind::run(store, order).await?;

    let mut staging = Staging::new(folders)?;
    take_files(store, dialect, &mut staging, &mut archive).await?;
    let place = (folders, order.ledger_definition);
    ledgers::copy_in(store, dialect, place, &mut archive).await?;
    let Record::End(contents) = archive.next()? else {
        return Err(damaged("its records are out of order"));
    };
    staging.publish_recovery_files()?;
    execute(store, "COMMIT").await?;
    if dialect == Dialect::Sqlite {
        staging.publish_logs()?;
    }
    connection.close().await?;
    Ok(Restored {
        contents,
        live_instances: rewound.live_instances,
        schedules_passed_over: rewound.schedules,
        ranges_canceled: rewound.ranges,
    })
}

/// Begins the transaction. A process that opens the store from here on waits for its end.
async fn begin_alone(location: &Location, store: &mut AnyConnection) -> Result<Option<File>> {
    let mut lock = None;
    if let Some(database) = &location.file {
        let path = database.canonicalize().map_err(at(database))?;
        let path = path.with_added_extension("folder");
        let file = File::options().append(true).create(true).open(&path);
        let file = lock.insert(file.map_err(at(&path))?);
        file.try_lock().map_err(|_| BackupError::InUse)?;
    }
    execute(store, location.dialect.begin()).await?;
    execute(store, location.dialect.prepare_migration()).await?;
    if lock.is_some() {
        return Ok(lock);
    }
    // The sessions of a node that has just ended take a moment to go.
    for _ in 0..10 {
        execute(store, "SELECT pg_stat_clear_snapshot()").await?;
        let sessions: i64 = sqlx::query_scalar(
            "SELECT count(*) FROM pg_stat_activity \
             WHERE datname = current_database() AND application_name LIKE 'reprise store %'",
        )
        .fetch_one(&mut *store)
        .await?;
        if sessions == 0 {
            return Ok(None);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    Err(BackupError::InUse)
}

/// Removes all that the migrations have made.
async fn clear(store: &mut AnyConnection, dialect: Dialect, replaces: bool) -> Result<()> {
    migrate::format(store, dialect).await?;
    let all = tables::of_store(store, dialect).await?;
    for table in all.iter().filter(|_| !replaces) {
        let sql = format!(
            "SELECT count(*) FROM (SELECT 1 FROM {} LIMIT 1) AS one",
            table.sql()
        );
        let count = sqlx::query_scalar::<_, i64>(AssertSqlSafe(sql));
        if count.fetch_one(&mut *store).await? > 0 {
            return Err(BackupError::HoldsData);
        }
    }
    for table in all.iter().rev() {
        execute(store, &format!("DROP TABLE {}", table.sql())).await?;
    }
    for function in tables::named_after(dialect, &[["CREATE", "FUNCTION"]]) {
        execute(store, &format!("DROP FUNCTION IF EXISTS {function}")).await?;
    }
    Ok(execute(store, "DELETE FROM migrations").await?)
}

async fn fill(store: &mut AnyConnection, dialect: Dialect, archive: &mut Reader) -> Result<()> {
    let all = tables::of_store(store, dialect).await?;
    // What triggers have derived is in the backup already.
    let triggers_on = switch_triggers_off(store, dialect, &all).await?;
    loop {
        let (name, columns) = match archive.next()? {
            Record::Table { name, columns } => (name, columns),
            other => {
                archive.ahead = Some(other);
                break;
            }
        };
        let table = all.iter().find(|it| it.name == name);
        let table = table.ok_or_else(|| damaged(format!("the store has no table {name}")))?;
        execute(store, &format!("DELETE FROM {}", table.sql())).await?;
        table.copy_in(store, dialect, &columns, archive).await?;
        if dialect == Dialect::Postgres {
            table.advance_sequences(store).await?;
        }
    }
    for statement in triggers_on {
        execute(store, &statement).await?;
    }
    Ok(())
}

/// Returns the statements that switch them on again.
async fn switch_triggers_off(
    store: &mut AnyConnection,
    dialect: Dialect,
    tables: &[Table],
) -> Result<Vec<String>> {
    let switches: Vec<(String, String)> = match dialect {
        Dialect::Sqlite => {
            let sql = "SELECT 'DROP TRIGGER ' || quote(name), sql FROM sqlite_master WHERE type = 'trigger'";
            sqlx::query_as(sql).fetch_all(&mut *store).await?
        }
        Dialect::Postgres => {
            let switch =
                |table: &Table, how| format!("ALTER TABLE {} {how} TRIGGER USER", table.sql());
            Vec::from_iter(
                tables
                    .iter()
                    .map(|it| (switch(it, "DISABLE"), switch(it, "ENABLE"))),
            )
        }
    };
    for (off, _) in &switches {
        execute(store, off).await?;
    }
    Ok(switches.into_iter().map(|(_, on)| on).collect())
}

async fn take_files(
    store: &mut AnyConnection,
    dialect: Dialect,
    staging: &mut Staging<'_>,
    archive: &mut Reader,
) -> Result<()> {
    const PIECES_PER_STATEMENT: usize = 16;
    let mut pieces = Vec::new();
    loop {
        match archive.next()? {
            Record::Log {
                log,
                first_byte,
                bytes,
            } => match dialect {
                Dialect::Sqlite => staging.add_log(&log, first_byte, &bytes.0)?,
                Dialect::Postgres => pieces.push(LogPiece {
                    log,
                    first_byte,
                    bytes: bytes.0,
                }),
            },
            Record::RecoveryFile {
                name,
                first_byte,
                bytes,
            } => {
                staging.add_recovery_file(&name, first_byte, &bytes.0)?;
            }
            other => {
                archive.ahead = Some(other);
                return Ok(log_pieces::add(store, dialect, pieces).await?);
            }
        }
        if pieces.len() == PIECES_PER_STATEMENT {
            log_pieces::add(store, dialect, std::mem::take(&mut pieces)).await?;
        }
    }
}
