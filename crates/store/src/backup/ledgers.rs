//! The checkpoints and rejects of loads into files. Beside a store in SQLite each has a file of its
//! own. In PostgreSQL they share the tables of the default schema, as if that were their target.

use model::InstanceId;
use serde::{Deserialize, Serialize};
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use super::{
    Folders, Result,
    archive::{Reader, Record, Writer},
    damaged, execute, files,
    tables::{Table, next_rows},
};
use crate::{Location, dialect::Dialect};

const CHECKPOINTS: &str = "reprise_checkpoints";
/// Loads into tables of the store's own database have their checkpoints there too.
const OF_FILES: &str = r#"domain = $1 AND target_position LIKE '{"file%'"#;
const ENTER_DEFAULT_SCHEMA: &str = "SET LOCAL search_path TO DEFAULT";

/// Each table, and how to pick one checkpoint's rows. A very long reject goes on in further rows.
const TABLES: [(&str, &str); 4] = [
    (CHECKPOINTS, "WHERE id = $1"),
    ("reprise_attempts", "WHERE checkpoint_id = $1"),
    ("reprise_sources", "WHERE checkpoint_id = $1"),
    (
        "reprise_rejects",
        "WHERE checkpoint_id IN (SELECT CAST($1 AS TEXT) UNION \
         SELECT checkpoint_id || '+' || number FROM reprise_rejects WHERE checkpoint_id = $1)",
    ),
];

/// It only grows, so of two copies of a ledger, the later has the greater.
type Progress = (i64, i64, i64, i64, i64);

#[derive(Serialize, Deserialize)]
pub struct Ledger {
    id: String,
    file_name: String,
    progress: Progress,
}

async fn progress(connection: &mut AnyConnection, id: &str) -> Result<Option<Progress>> {
    let query = sqlx::query_as(
        "SELECT epoch, attempt,
            (SELECT CAST(coalesce(sum(rows_read), 0) AS BIGINT) FROM reprise_attempts WHERE checkpoint_id = $1),
            CAST(CASE state WHEN 'done' THEN 2 WHEN 'publishing' THEN 1 ELSE 0 END AS BIGINT),
            (SELECT CAST(coalesce(sum(revision + CASE WHEN resolved_by IS NULL THEN 0 ELSE 1 END), 0) AS BIGINT)
             FROM reprise_rejects WHERE checkpoint_id = $1)
         FROM reprise_checkpoints WHERE id = $1",
    );
    Ok(query.bind(id).fetch_optional(connection).await?)
}

/// Returns how many there were. On PostgreSQL, the store's own tables are then out of sight.
pub async fn copy_out(
    store: &mut AnyConnection,
    dialect: Dialect,
    (folders, domain): (&Folders, &str),
    archive: &mut Writer<'_>,
) -> Result<u64> {
    if dialect == Dialect::Postgres {
        execute(store, ENTER_DEFAULT_SCHEMA).await?;
        return copy_all_of(store, dialect, domain, archive).await;
    }
    let mut count = 0;
    for name in files::names_in(&folders.ledgers)? {
        let path = folders.ledgers.join(name?);
        if path.extension().is_some_and(|it| it == "db") && path.exists() {
            let mut file = Location::sqlite(&path).connect_alone().await?;
            execute(&mut file, "BEGIN").await?;
            count += copy_all_of(&mut file, dialect, domain, archive).await?;
            file.close().await?;
        }
    }
    Ok(count)
}

async fn copy_all_of(
    connection: &mut AnyConnection,
    dialect: Dialect,
    domain: &str,
    archive: &mut Writer<'_>,
) -> Result<u64> {
    let mut tables = Vec::new();
    for (name, filter) in TABLES {
        match Table::find(connection, dialect, name).await? {
            Some(table) => tables.push((table, filter)),
            None => return Ok(0),
        }
    }
    let (mut last, mut count) = (String::new(), 0);
    loop {
        let sql = format!(
            "SELECT id, task, scope FROM {CHECKPOINTS} WHERE {OF_FILES} AND id > $2 ORDER BY id LIMIT 1000"
        );
        let page = sqlx::query_as(AssertSqlSafe(sql)).bind(domain).bind(&last);
        let page: Vec<(String, String, String)> = page.fetch_all(&mut *connection).await?;
        if page.is_empty() {
            return Ok(count);
        }
        for (id, task, scope) in page {
            let (instance, pass) = scope.split_once('/').unwrap_or_default();
            archive.add(&Record::Ledger(Ledger {
                file_name: format!("{instance}.{task}.{pass}.db"),
                progress: progress(connection, &id).await?.unwrap_or_default(),
                id: id.clone(),
            }))?;
            for (table, filter) in &tables {
                let filter = Some((*filter, id.as_str()));
                table.copy_out(connection, filter, archive).await?;
            }
            (last, count) = (id, count + 1);
        }
    }
}

/// Takes the ledgers that come next in the archive. `definition` creates their tables.
pub async fn copy_in(
    store: &mut AnyConnection,
    dialect: Dialect,
    (folders, definition): (&Folders, &str),
    archive: &mut Reader,
) -> Result<()> {
    let mut is_ready = false;
    loop {
        let ledger = match archive.next()? {
            Record::Ledger(ledger) => ledger,
            other => {
                archive.ahead = Some(other);
                return Ok(());
            }
        };
        if dialect == Dialect::Sqlite {
            let path = files::within(&folders.ledgers, &ledger.file_name)?;
            let mut file = Location::sqlite(&path).connect_alone().await?;
            execute(&mut file, &format!("BEGIN IMMEDIATE; {definition}")).await?;
            ledger.copy_in(&mut file, dialect, archive).await?;
            execute(&mut file, "COMMIT").await?;
            file.close().await?;
            continue;
        }
        if !std::mem::replace(&mut is_ready, true) {
            execute(store, &format!("{ENTER_DEFAULT_SCHEMA}; {definition}")).await?;
        }
        ledger.copy_in(store, dialect, archive).await?;
    }
}

impl Ledger {
    /// One that has got further stays, like a checkpoint in a target: it is what matches the files.
    async fn copy_in(
        &self,
        connection: &mut AnyConnection,
        dialect: Dialect,
        archive: &mut Reader,
    ) -> Result<()> {
        let is_news = progress(connection, &self.id).await? < Some(self.progress);
        if is_news {
            delete(connection, &self.id).await?;
        }
        for (expected, _) in TABLES {
            let table = Table::find(connection, dialect, expected).await?;
            match (archive.next()?, table) {
                (Record::Table { .. }, _) if !is_news => while !next_rows(archive)?.is_empty() {},
                (Record::Table { name, columns }, Some(table)) if name == expected => {
                    table
                        .copy_in(connection, dialect, &columns, archive)
                        .await?;
                }
                _ => return Err(damaged("a ledger lacks a table")),
            }
        }
        Ok(())
    }
}

async fn delete(connection: &mut AnyConnection, id: &str) -> sqlx::Result<()> {
    for (table, filter) in TABLES {
        let delete = sqlx::query(AssertSqlSafe(format!("DELETE FROM {table} {filter}")));
        delete.bind(id).execute(&mut *connection).await?;
    }
    Ok(())
}

/// Within a transaction on PostgreSQL, and as its last work.
pub async fn discard(
    store: &mut AnyConnection,
    domain: &str,
    instances: &[InstanceId],
) -> sqlx::Result<()> {
    execute(store, ENTER_DEFAULT_SCHEMA).await?;
    let exists = sqlx::query_scalar("SELECT count(to_regclass($1))").bind(CHECKPOINTS);
    let tables: i64 = exists.fetch_one(&mut *store).await?;
    if tables == 0 {
        return Ok(());
    }
    let sql = format!(
        "SELECT id FROM {CHECKPOINTS} WHERE {OF_FILES} \
         AND split_part(scope, '/', 1) = ANY (string_to_array($2, ' '))"
    );
    let instances = Vec::from_iter(instances.iter().map(InstanceId::to_string)).join(" ");
    let find = sqlx::query_scalar(AssertSqlSafe(sql));
    let find = find.bind(domain).bind(instances);
    let ids: Vec<String> = find.fetch_all(&mut *store).await?;
    for id in ids {
        delete(store, &id).await?;
    }
    Ok(())
}
