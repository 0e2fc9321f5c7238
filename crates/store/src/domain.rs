//! Figures about the domain as a whole, and its services' switches.

use model::{SwitchedOff, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Result, Store, dialect::Dialect};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    On { since: Timestamp },
    Off(SwitchedOff),
}

impl Store {
    /// The file is empty text for PostgreSQL, where the size is that of Reprise's own tables.
    pub async fn file_and_size(&self) -> Result<(String, u64)> {
        let sql = match self.dialect {
            Dialect::Sqlite => {
                "SELECT file, page_count * page_size FROM pragma_database_list, pragma_page_count, \
                 pragma_page_size WHERE name = 'main'"
            }
            Dialect::Postgres => {
                "SELECT ''::text, coalesce(sum(pg_total_relation_size(oid)), 0)::bigint FROM pg_class \
                 WHERE relnamespace = 'reprise'::regnamespace AND relkind = 'r'"
            }
        };
        let (file, bytes): (String, i64) = sqlx::query_as(sql).fetch_one(&self.reads).await?;
        Ok((file, bytes.unsigned_abs()))
    }

    /// Tried or not.
    pub async fn count_waiting_mails(&self) -> Result<u64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM mails WHERE next_try_at IS NOT NULL");
        let count: i64 = query.fetch_one(&self.reads).await?;
        Ok(count.unsigned_abs())
    }
}
