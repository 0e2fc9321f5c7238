//! Attempts' logs, where several nodes share the store.

use model::InstanceId;
use sqlx::{Any, AnyConnection, AssertSqlSafe, any::AnyArguments, query::Query};

use crate::{
    Result, Store,
    cleaning::{list, once},
    dialect::Dialect,
    rows::{Cell, Statement},
};

const OF_LOG: &str = "instance_id = $1 AND task = $2 AND attempt = $3";

/// A piece that is sent again, because a reply was lost, may have grown.
const ADD: Statement = Statement {
    head: "INSERT INTO log_pieces (instance_id, task, attempt, first_byte, bytes)",
    columns: 5,
    tail: "ON CONFLICT (instance_id, task, attempt, first_byte) DO UPDATE SET bytes = excluded.bytes \
        WHERE length(excluded.bytes) > length(log_pieces.bytes)",
};

#[derive(Debug, Clone, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
pub struct LogId {
    pub instance: InstanceId,
    pub task: String,
    pub attempt: u32,
}

impl LogId {
    /// Within its instance's folder.
    pub fn file_name(&self) -> String {
        format!("{}.{}.log", self.task, self.attempt)
    }

    pub fn of_file(instance: &str, file_name: &str) -> Option<Self> {
        let (task, attempt) = file_name.strip_suffix(".log")?.rsplit_once('.')?;
        Some(Self {
            instance: instance.parse().ok()?,
            task: task.to_owned(),
            attempt: attempt.parse().ok()?,
        })
    }

    /// Of a file on its way to the store, whose name begins with its instance.
    pub fn of_outgoing(file_name: &str) -> Option<Self> {
        let (instance, rest) = file_name.split_once('.')?;
        Self::of_file(instance, rest)
    }

    /// Takes `$1` to `$3`.
    pub(crate) fn query(&self, sql: String) -> Query<'static, Any, AnyArguments> {
        sqlx::query(AssertSqlSafe(sql))
            .bind(self.instance.0)
            .bind(self.task.clone())
            .bind(i64::from(self.attempt))
    }
}

pub struct LogPiece {
    pub log: LogId,
    pub first_byte: u64,
    pub bytes: Vec<u8>,
}

/// Some of a log.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct LogBytes {
    pub start: u64,
    pub bytes: Vec<u8>,
    /// How many bytes just after these were not kept.
    pub left_out: u64,
    pub size: u64,
}

/// What stands in a log's text for the bytes that were not kept.
pub fn left_out_line(bytes: u64) -> String {
    format!(
        "\n[{} left out here. The node that ran the attempt has the whole log.]\n",
        model::size(bytes)
    )
}

pub(crate) fn size_query() -> String {
    format!(
        "SELECT first_byte + length(bytes) FROM log_pieces WHERE {OF_LOG} \
         ORDER BY first_byte DESC LIMIT 1"
    )
}

pub(crate) async fn add(
    connection: &mut AnyConnection,
    dialect: Dialect,
    pieces: Vec<LogPiece>,
) -> Result<()> {
    let cells = pieces.into_iter().flat_map(|piece| {
        [
            Cell::Integer(piece.log.instance.0),
            Cell::Text(piece.log.task),
            Cell::Integer(piece.log.attempt.into()),
            Cell::Integer(piece.first_byte as i64),
            Cell::Bytes(piece.bytes),
        ]
    });
    let cells: Vec<Cell> = cells.collect();
    ADD.run(connection, dialect, &Vec::from_iter(&cells))
        .await?;
    Ok(())
}

impl Store {
    /// It keeps off the writer's connection, so that no log holds a save up.
    pub async fn add_log_pieces(&self, pieces: Vec<LogPiece>) -> Result<()> {
        add(&mut *self.reads.acquire().await?, self.dialect, pieces).await
    }

    /// Up to the end of its last piece.
    pub async fn log_size(&self, log: &LogId) -> Result<u64> {
        Ok(self.offset(log.query(size_query())).await?.unwrap_or(0))
    }

    /// With no `from`, the log's end.
    pub async fn log_bytes(&self, log: &LogId, from: Option<u64>, most: u64) -> Result<LogBytes> {
        let size = self.log_size(log).await?;
        let start = from.unwrap_or(size.saturating_sub(most)).min(size);
        let mut found = self.unbroken_bytes(log, start, most, size).await?;
        while from.is_none() && found.left_out > 0 {
            let after = found.start + found.bytes.len() as u64 + found.left_out;
            found = self.unbroken_bytes(log, after, most, size).await?;
        }
        Ok(found)
    }

    async fn unbroken_bytes(
        &self,
        log: &LogId,
        start: u64,
        most: u64,
        size: u64,
    ) -> Result<LogBytes> {
        use sqlx::Row;
        let end = start.saturating_add(most).min(size);
        let sql = format!(
            "SELECT first_byte, bytes FROM log_pieces WHERE {OF_LOG} AND first_byte < $5 AND first_byte >= \
             (SELECT coalesce(max(first_byte), 0) FROM log_pieces WHERE {OF_LOG} AND first_byte <= $4) \
             ORDER BY first_byte"
        );
        let pieces = log.query(sql).bind(start as i64).bind(end as i64);
        let (mut bytes, mut reached) = (Vec::new(), start);
        for row in pieces.fetch_all(&self.reads).await? {
            let Some(known) = reached.checked_sub(row.try_get::<i64, _>(0)? as u64) else {
                break;
            };
            let piece: Vec<u8> = row.try_get(1)?;
            bytes.extend(piece.get(known as usize..).unwrap_or_default());
            bytes.truncate((end - start) as usize);
            reached = start + bytes.len() as u64;
        }
        let mut next = None;
        if reached < end {
            let sql = format!(
                "SELECT first_byte FROM log_pieces WHERE {OF_LOG} AND first_byte > $4 \
                 ORDER BY first_byte LIMIT 1"
            );
            next = self.offset(log.query(sql).bind(reached as i64)).await?;
        }
        Ok(LogBytes {
            start,
            bytes,
            left_out: next.map_or(0, |next| next.min(size) - reached),
            size,
        })
    }

    async fn offset(&self, query: Query<'static, Any, AnyArguments>) -> Result<Option<u64>> {
        use sqlx::Row;
        let row = query.fetch_optional(&self.reads).await?;
        let offset = row.map(|row| row.try_get::<i64, _>(0)).transpose()?;
        Ok(offset.map(i64::unsigned_abs))
    }

    /// Removes the pieces that lie wholly within these bytes.
    pub async fn trim_log(&self, log: &LogId, bytes: std::ops::Range<u64>) -> Result<()> {
        let sql = format!(
            "DELETE FROM log_pieces WHERE {OF_LOG} AND first_byte >= $4 AND first_byte < $5 \
             AND first_byte + length(bytes) <= $5"
        );
        let trim = log
            .query(sql)
            .bind(bytes.start as i64)
            .bind(bytes.end as i64);
        trim.execute(&self.reads).await?;
        Ok(())
    }

    /// The first between two ids, in order.
    pub async fn instances_with_logs(
        &self,
        after: InstanceId,
        before: InstanceId,
        limit: u32,
    ) -> Result<Vec<InstanceId>> {
        let query = sqlx::query_scalar(
            "SELECT DISTINCT instance_id FROM log_pieces WHERE instance_id > $1 AND instance_id < $2 \
             ORDER BY instance_id LIMIT $3",
        );
        let query = query.bind(after.0).bind(before.0).bind(i64::from(limit));
        let ids = query.fetch_all(&self.reads).await?;
        Ok(ids.into_iter().map(InstanceId).collect())
    }

    /// How many logs these instances have, and their bytes.
    pub async fn measure_logs(&self, instances: &[InstanceId]) -> Result<(u64, u64)> {
        let sql = format!(
            "SELECT count(CASE WHEN first_byte = 0 THEN 1 END), coalesce(sum(length(bytes)), 0) \
             FROM log_pieces WHERE instance_id IN {}",
            list(instances.iter().map(|id| id.0))
        );
        let query = sqlx::query_as::<_, (i64, i64)>(AssertSqlSafe(sql)).persistent(false);
        let (logs, bytes) = query.fetch_one(&self.reads).await?;
        Ok((logs.unsigned_abs(), bytes.unsigned_abs()))
    }

    pub async fn remove_logs(&self, instances: &[InstanceId]) -> Result<()> {
        let ids = list(instances.iter().map(|id| id.0));
        let delete = once(format!("DELETE FROM log_pieces WHERE instance_id IN {ids}"));
        delete.execute(&self.reads).await?;
        Ok(())
    }
}
