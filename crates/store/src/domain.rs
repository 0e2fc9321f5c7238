//! Figures about the domain as a whole, and its services' switches.

use model::{SwitchedOff, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Result, Store};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Switch {
    On { since: Timestamp },
    Off(SwitchedOff),
}

impl Store {
    /// Tried or not.
    pub async fn count_waiting_mails(&self) -> Result<u64> {
        let query = sqlx::query_scalar("SELECT count(*) FROM mails WHERE next_try_at IS NOT NULL");
        let count: i64 = query.fetch_one(&self.reads).await?;
        Ok(count.unsigned_abs())
    }
}
