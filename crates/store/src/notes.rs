//! What one node has learnt of a capture or a queue, for the others to read.

use model::Rate;
use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Result, Store,
    rows::{Cell, Statement, json},
    time_from,
};

/// How far back a capture's rates go.
const RATE_SECONDS: i64 = 600;

const ADD_RATES: Statement = Statement {
    head: "INSERT INTO capture_rates (capture_id, slot, at, changes_per_second)",
    columns: 4,
    tail: "ON CONFLICT (capture_id, slot) DO UPDATE SET at = excluded.at, \
        changes_per_second = excluded.changes_per_second",
};

#[derive(Debug, Clone, Copy)]
pub enum Note {
    HeldLog,
    Verification,
    /// The last reset of a queue's feed.
    Reset,
}

impl Note {
    fn name(self) -> &'static str {
        match self {
            Self::HeldLog => "held_log",
            Self::Verification => "verification",
            Self::Reset => "reset",
        }
    }

    fn purpose(self, subject: &str) -> String {
        format!("notes/{}/{subject}", self.name())
    }
}

impl Store {
    pub async fn note<T: DeserializeOwned>(&self, kind: Note, subject: &str) -> Result<Option<T>> {
        let sql = "SELECT sealed FROM notes WHERE subject = $1 AND kind = $2";
        let query = sqlx::query_scalar(sql).bind(subject).bind(kind.name());
        let sealed: Option<String> = query.fetch_optional(&self.reads).await?;
        let open = |sealed: String| {
            let body = self.key.open(&kind.purpose(subject), &sealed)?;
            Ok(serde_json::from_str(&body)?)
        };
        sealed.map(open).transpose()
    }

    pub async fn set_note(&self, kind: Note, subject: &str, value: &impl Serialize) -> Result<()> {
        sqlx::query(
            "INSERT INTO notes (subject, kind, sealed) VALUES ($1, $2, $3) \
             ON CONFLICT (subject, kind) DO UPDATE SET sealed = excluded.sealed",
        )
        .bind(subject)
        .bind(kind.name())
        .bind(self.key.seal(&kind.purpose(subject), &json(value)))
        .execute(&self.writes)
        .await?;
        Ok(())
    }

    /// Of two in one second, the greater is kept.
    pub async fn add_rates(&self, capture: &str, rates: &[Rate]) -> Result<()> {
        let mut slots = std::collections::BTreeMap::new();
        for second in rates.chunk_by(|one, next| one.at.as_second() == next.at.as_second()) {
            let rate = second.iter().max_by_key(|it| it.changes_per_second);
            slots.extend(rate.map(|it| (it.at.as_second() % RATE_SECONDS, it)));
        }
        let cells = slots.into_iter().flat_map(|(slot, rate)| {
            [
                Cell::Text(capture.to_owned()),
                Cell::Integer(slot),
                Cell::Integer(rate.at.as_millisecond()),
                Cell::Integer(rate.changes_per_second as i64),
            ]
        });
        let cells: Vec<Cell> = cells.collect();
        let mut connection = self.writes.acquire().await?;
        ADD_RATES
            .run(&mut connection, self.dialect, &Vec::from_iter(&cells))
            .await?;
        Ok(())
    }

    /// Oldest first.
    pub async fn rates(&self, capture: &str) -> Result<Vec<Rate>> {
        let rows: Vec<(i64, i64)> = sqlx::query_as(
            "SELECT at, changes_per_second FROM capture_rates WHERE capture_id = $1 \
             AND at > (SELECT max(at) FROM capture_rates WHERE capture_id = $1) - $2 ORDER BY at",
        )
        .bind(capture)
        .bind(RATE_SECONDS * 1000)
        .fetch_all(&self.reads)
        .await?;
        let rate = |(at, changes): (i64, i64)| {
            Ok(Rate {
                at: time_from(at)?,
                changes_per_second: changes.unsigned_abs(),
            })
        };
        rows.into_iter().map(rate).collect()
    }

    /// Removes its notes and its rates.
    pub async fn forget_notes(&self, capture: &str) -> Result<()> {
        for sql in [
            "DELETE FROM notes WHERE subject = $1",
            "DELETE FROM capture_rates WHERE capture_id = $1",
        ] {
            sqlx::query(sql).bind(capture).execute(&self.writes).await?;
        }
        Ok(())
    }
}
