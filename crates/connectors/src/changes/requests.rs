//! What other processes ask of a capture, through a table in its target.

use crate::fault::Result;
use crate::sql::name::TableName;
use crate::sql::session::{Datum, Session};

/// A hold goes through the kinds after `Copy` in their order, and is lifted by deleting it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ask {
    /// Of the target table that is its subject.
    Copy,
    /// The capture is to stop committing.
    Pause,
    /// It has, so any snapshot from now on is at or after its place.
    Paused,
    /// It is to go on as far as the order that is the subject.
    Advance,
    /// It is there, and commits nothing while the hold stands.
    Arrived,
}

impl Ask {
    const WORDS: [(Self, &str); 5] = [
        (Self::Copy, "copy"),
        (Self::Pause, "pause"),
        (Self::Paused, "paused"),
        (Self::Advance, "advance"),
        (Self::Arrived, "arrived"),
    ];

    fn word(self) -> &'static str {
        Self::WORDS[self as usize].1
    }
}

#[derive(Clone, PartialEq, Eq)]
pub struct Request {
    pub id: String,
    pub ask: Ask,
    pub subject: String,
}

#[derive(Clone)]
pub struct RequestTable {
    pub table: TableName,
    capture_id: String,
}

impl RequestTable {
    pub fn new(beside: &TableName, capture_id: &str) -> Self {
        Self {
            table: beside.beside("reprise_capture_requests"),
            capture_id: capture_id.to_owned(),
        }
    }

    pub fn definition(&self) -> String {
        let (id, text) = self.table.dialect.own_types();
        format!(
            "CREATE TABLE IF NOT EXISTS {} (
                capture_id {id} NOT NULL, id {id} NOT NULL, ask {id} NOT NULL, subject {text} NOT NULL,
                PRIMARY KEY (capture_id, id)){}",
            self.table.sql(),
            self.table.dialect.table_options()
        )
    }

    /// Gives the new request's id.
    pub async fn add(&self, session: &mut dyn Session, ask: Ask, subject: &str) -> Result<String> {
        let id = format!("{:032x}", fastrand::u128(..));
        let sql = format!(
            "INSERT INTO {} (capture_id, id, ask, subject) VALUES ($1, $2, $3, $4)",
            self.table.sql()
        );
        let row = self.parameters(&[&id, ask.word(), subject]);
        session.change(&sql, row).await.map(|_| id)
    }

    pub async fn read(&self, session: &mut dyn Session) -> Result<Vec<Request>> {
        let table = self.table.sql();
        let sql = format!("SELECT id, ask, subject FROM {table} WHERE capture_id = $1");
        let rows = session.query(&sql, self.parameters(&[])).await?;
        let requests = rows.iter().filter_map(|row| {
            Some(Request {
                id: row.text(0).to_owned(),
                ask: Ask::WORDS.iter().find(|it| it.1 == row.text(1))?.0,
                subject: row.text(2).to_owned(),
            })
        });
        Ok(requests.collect())
    }

    /// It does nothing to a request that is gone.
    pub async fn turn(
        &self,
        session: &mut dyn Session,
        id: &str,
        ask: Ask,
        subject: &str,
    ) -> Result<()> {
        let table = self.table.sql();
        let sql =
            format!("UPDATE {table} SET ask = $3, subject = $4 WHERE capture_id = $1 AND id = $2");
        let parameters = self.parameters(&[id, ask.word(), subject]);
        session.change(&sql, parameters).await.map(drop)
    }

    pub async fn remove(&self, session: &mut dyn Session, id: &str) -> Result<()> {
        let table = self.table.sql();
        let sql = format!("DELETE FROM {table} WHERE capture_id = $1 AND id = $2");
        session.change(&sql, self.parameters(&[id])).await.map(drop)
    }

    /// Lifts the holds that were granted, for a commit that cannot keep to them.
    pub async fn break_holds(&self, session: &mut dyn Session) -> Result<()> {
        let table = self.table.sql();
        let sql = format!("DELETE FROM {table} WHERE capture_id = $1 AND ask NOT IN ($2, $3)");
        let parameters = self.parameters(&[Ask::Copy.word(), Ask::Pause.word()]);
        session.change(&sql, parameters).await.map(drop)
    }

    fn parameters(&self, more: &[&str]) -> Vec<Datum> {
        let all = [&[self.capture_id.as_str()], more].concat();
        all.into_iter().map(Datum::from).collect()
    }
}
