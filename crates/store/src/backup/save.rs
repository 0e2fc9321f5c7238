//! Takes a backup, beside any number of running nodes.

use std::{fs::File, path::PathBuf};

use futures_util::TryStreamExt;
use model::{InstanceId, Timestamp};
use sqlx::{AnyConnection, Connection, Row};

use super::{
    BackupError, Contents, Folders, Result,
    archive::{Bytes, Header, LAYOUT, Record, Writer},
    execute, files, ledgers, tables,
};
use crate::{Location, LogId, dialect::Dialect, log_pieces, migrate, settings};

/// Its rows are files beside a store in SQLite, so they have records of their own.
const LOG_PIECES: &str = "log_pieces";
/// Their rows stand for running processes. A node that was cut off must not find its lease again.
const OF_PROCESSES: [&str; 2] = ["nodes", "tickets"];

/// The tables are as they were at one moment. The store is only read, whatever its format, and
/// what is sealed stays sealed, so no key is needed.
pub async fn save(
    location: &Location,
    folders: &Folders,
    file: &File,
    now: Timestamp,
) -> Result<Contents> {
    let dialect = location.dialect;
    if !location.is_set_up().await? {
        return Err(BackupError::NoStore);
    }
    let mut connection = location.connect_alone().await?;
    let store = &mut connection;
    let begin = match dialect {
        Dialect::Sqlite => "BEGIN",
        Dialect::Postgres => "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    };
    execute(store, begin).await?;
    let header = Header {
        reprise_backup: LAYOUT,
        store_format: migrate::format(store, dialect).await?,
        taken_at: now,
        identity: settings::identity(store).await?.unwrap_or_default(),
    };
    let mut contents = Contents {
        domain: settings::domain_in(&header.identity)?,
        taken_at: now,
        instances: 0,
        rows: 0,
        log_bytes: 0,
        ledgers: 0,
        recovery_files: 0,
    };
    let mut archive = Writer::new(file, &header)?;
    let all = tables::of_store(store, dialect).await?;
    let is_copied = |name: &str| name != LOG_PIECES && !OF_PROCESSES.contains(&name);
    for table in all.iter().filter(|it| is_copied(&it.name)) {
        let rows = table.copy_out(store, None, &mut archive).await?;
        contents.rows += rows;
        if table.name == "instances" {
            contents.instances = rows;
        }
    }
    let holds_logs = dialect == Dialect::Postgres && all.iter().any(|it| it.name == LOG_PIECES);
    if holds_logs {
        contents.log_bytes = stored_logs(store, &mut archive).await?;
        let outgoing = folders.outgoing.join(&contents.domain);
        for name in files::names_in(&outgoing)? {
            let name = name?;
            if let Some(log) = LogId::of_outgoing(&name) {
                let sent = log
                    .query(log_pieces::size_query())
                    .fetch_optional(&mut *store)
                    .await?;
                let sent: i64 = sent.map_or(Ok(0), |row| row.try_get(0))?;
                let rest = (outgoing.join(name), sent.unsigned_abs());
                contents.log_bytes += log_file(store, log, rest, &mut archive).await?;
            }
        }
    } else {
        for found in files::logs_in(&folders.logs)? {
            let (log, path) = found?;
            contents.log_bytes += log_file(store, log, (path, 0), &mut archive).await?;
        }
    }
    for name in files::names_in(&folders.recovery)? {
        let name = name?;
        files::in_pieces(&folders.recovery.join(&name), 0, |first_byte, bytes| {
            contents.recovery_files += u64::from(first_byte == 0 && name.ends_with(".dat"));
            archive.add(&Record::RecoveryFile {
                name: name.clone(),
                first_byte,
                bytes,
            })
        })?;
    }
    let whose = (folders, contents.domain.as_str());
    contents.ledgers = ledgers::copy_out(store, dialect, whose, &mut archive).await?;
    archive.finish(contents.clone())?;
    connection.close().await?;
    Ok(contents)
}

async fn stored_logs(store: &mut AnyConnection, archive: &mut Writer<'_>) -> Result<u64> {
    let sql =
        "SELECT instance_id, task, attempt, first_byte, bytes FROM log_pieces ORDER BY 1, 2, 3, 4";
    let mut pieces = sqlx::query_as::<_, (i64, String, i64, i64, Vec<u8>)>(sql).fetch(store);
    let mut total = 0;
    while let Some((instance, task, attempt, first_byte, bytes)) = pieces.try_next().await? {
        total += bytes.len() as u64;
        archive.add(&Record::Log {
            log: LogId {
                instance: InstanceId(instance),
                task,
                attempt: attempt as u32,
            },
            first_byte: first_byte.unsigned_abs(),
            bytes: Bytes(bytes),
        })?;
    }
    Ok(total)
}

/// What the file holds from a byte on.
async fn log_file(
    store: &mut AnyConnection,
    log: LogId,
    (path, from): (PathBuf, u64),
    archive: &mut Writer<'_>,
) -> Result<u64> {
    let sql = "SELECT number FROM attempts WHERE instance_id = $1 AND task = $2 AND number = $3";
    // An attempt that began after the snapshot is not in the backup.
    if log.query(sql.into()).fetch_optional(store).await?.is_none() {
        return Ok(0);
    }
    files::in_pieces(&path, from, |first_byte, bytes| {
        archive.add(&Record::Log {
            log: log.clone(),
            first_byte,
            bytes,
        })
    })
}
