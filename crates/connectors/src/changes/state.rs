//! What a target keeps of a capture from one instance to the next: its place, and how each table stands.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use super::log::Place;
use super::requests::RequestTable;
use super::schema::KeptShape;
use crate::fault::{Result, refused};
use crate::sql::name::TableName;
use crate::sql::session::{Datum, Session};
use crate::sql::{CHECKPOINTS, Connection, id_of};

/// Of the rows of all three tables. A release reads every format up to its own.
const FORMAT: u64 = 1;

/// A target table that the capture has made or filled, and whose rows it may therefore replace.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kept {
    /// The capture's workflow and task, for as long as it lists the table.
    pub filler: Option<String>,
    pub source: String,
    pub exclude: Vec<String>,
    /// The capture made it, and so may alter it freely.
    pub is_created: bool,
    /// `None` until the table has been seen.
    pub identity: Option<Identity>,
    /// In its copy or since.
    pub has_had_rows: bool,
    pub shape: KeptShape,
    /// `None` if the log cannot keep its rows right, so that it must be copied.
    pub copy: Option<Copied>,
}

impl Kept {
    fn to_text(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Copied {
    /// That of its snapshot.
    pub order: u64,
    pub stamp: String,
    pub rows_read: u64,
    /// It may lack rows that were rejected.
    pub has_rejects: bool,
}

#[derive(Default)]
pub struct State {
    /// `None` before the first start, and after a reset.
    pub place: Option<Place>,
    /// An attempt began to read the log, and has not said that it stopped.
    pub is_streaming: bool,
    /// How often another capture has taken one of its tables.
    pub losses: u64,
    /// By their names in the target.
    pub tables: HashMap<String, Kept>,
}

/// Another capture that fills a table.
pub struct Rival {
    pub name: String,
    pub is_streaming: bool,
}

#[derive(Clone)]
pub struct StateTables {
    id: String,
    captures: TableName,
    pub tables: TableName,
    pub requests: RequestTable,
}

impl StateTables {
    pub fn new(beside: &TableName, capture_id: &str) -> Self {
        Self {
            id: capture_id.to_owned(),
            captures: beside.beside("reprise_captures"),
            tables: beside.beside("reprise_capture_tables"),
            requests: RequestTable::new(beside, capture_id),
        }
    }

    pub async fn exist(&self, connection: &mut dyn Connection) -> Result<bool> {
        let all = [&self.captures, &self.tables, &self.requests.table];
        connection.has_own_tables(&all.map(Clone::clone)).await
    }

    pub async fn create(&self, connection: &mut dyn Connection) -> Result<()> {
        if self.exist(connection).await? {
            return Ok(());
        }
        let dialect = self.captures.dialect;
        let ((id, text), options) = (dialect.own_types(), dialect.table_options());
        let script = format!(
            "CREATE TABLE IF NOT EXISTS {} (
                id {id} NOT NULL PRIMARY KEY, format BIGINT NOT NULL, is_streaming BIGINT NOT NULL,
                place_order BIGINT NOT NULL, place_proof {text} NOT NULL, losses BIGINT NOT NULL){options};
             CREATE TABLE IF NOT EXISTS {} (
                capture_id {id} NOT NULL, id {id} NOT NULL, target {text} NOT NULL, state {text} NOT NULL,
                PRIMARY KEY (capture_id, id)){options};
             {}",
            self.captures.sql(),
            self.tables.sql(),
            self.requests.definition()
        );
        connection.begin_alone(CHECKPOINTS).await?;
        connection.execute(&script).await?;
        connection.commit().await
    }

    /// In whatever format.
    pub async fn has_place(&self, session: &mut dyn Session) -> Result<bool> {
        let sql = format!("SELECT id FROM {} WHERE id = $1", self.captures.sql());
        Ok(!session.query(&sql, self.as_id()).await?.is_empty())
    }

    /// Without the tables.
    pub async fn read_place(&self, session: &mut dyn Session) -> Result<State> {
        let sql = format!(
            "SELECT format, is_streaming, place_order, place_proof, losses FROM {} WHERE id = $1",
            self.captures.sql()
        );
        let Some(row) = session.query(&sql, self.as_id()).await?.pop() else {
            return Ok(State::default());
        };
        if row.count(0) > FORMAT {
            return Err(refused(
                "A later release of Reprise wrote this capture's place. Upgrade, then recover.",
            ));
        }
        Ok(State {
            place: Some(Place {
                order: row.count(2),
                proof: row.text(3).into(),
            }),
            is_streaming: row.flag(1),
            losses: row.count(4),
            tables: HashMap::new(),
        })
    }

    pub async fn read(&self, session: &mut dyn Session) -> Result<State> {
        let mut state = self.read_place(session).await?;
        let tables = self.tables.sql();
        let sql = format!("SELECT target, state FROM {tables} WHERE capture_id = $1");
        for row in session.query(&sql, self.as_id()).await? {
            let kept = serde_json::from_str(row.text(1)).map_err(|error| {
                refused(format!(
                    "A row of {tables} is not as Reprise wrote it: {error}."
                ))
            })?;
            state.tables.insert(row.text(0).to_owned(), kept);
        }
        Ok(state)
    }

    /// Adds the capture's row, which [`Self::moving_to`] must fill in the same transaction.
    pub async fn add(&self, session: &mut dyn Session) -> Result<()> {
        let sql = format!(
            "INSERT INTO {} (id, format, is_streaming, place_order, place_proof, losses) VALUES ($1, {FORMAT}, 0, 0, '', 0)",
            self.captures.sql()
        );
        session.change(&sql, self.as_id()).await.map(drop)
    }

    /// A statement that matches no row if the capture has been reset, or has lost another table.
    pub fn moving_to(&self, place: &Place, is_streaming: bool, losses: u64) -> String {
        format!(
            "UPDATE {} SET is_streaming = {}, place_order = {}, place_proof = {} WHERE id = '{}' AND losses = {losses}",
            self.captures.sql(),
            u8::from(is_streaming),
            place.order,
            self.captures.dialect.literal(&place.proof),
            self.id
        )
    }

    /// A statement that matches the table's record, if it has one.
    pub fn rewriting(&self, target: &str, kept: &Kept) -> String {
        format!(
            "UPDATE {} SET state = {} WHERE capture_id = '{}' AND id = '{}'",
            self.tables.sql(),
            self.tables.dialect.literal(&kept.to_text()),
            self.id,
            id_of(&[target])
        )
    }

    pub async fn save(&self, session: &mut dyn Session, target: &str, kept: &Kept) -> Result<()> {
        let tables = self.tables.sql();
        let state = kept.to_text();
        let row = [&self.id, &id_of(&[target]), target, &state].map(Datum::from);
        let forget = format!("DELETE FROM {tables} WHERE capture_id = $1 AND id = $2");
        session.change(&forget, row[..2].to_vec()).await?;
        let sql =
            format!("INSERT INTO {tables} (capture_id, id, target, state) VALUES ($1, $2, $3, $4)");
        session.change(&sql, row.into()).await.map(drop)
    }

    /// By the names of their tables.
    pub async fn rivals(&self, session: &mut dyn Session) -> Result<HashMap<String, Rival>> {
        let sql = format!(
            "SELECT target, state, is_streaming FROM {} kept LEFT JOIN {} other ON other.id = capture_id
             WHERE capture_id <> $1",
            self.tables.sql(),
            self.captures.sql()
        );
        let rows = session.query(&sql, self.as_id()).await?;
        let rivals = rows.iter().filter_map(|row| {
            let (name, is_streaming) = (filler_in(row.text(1))?, row.flag(2));
            Some((row.text(0).to_owned(), Rival { name, is_streaming }))
        });
        Ok(rivals.collect())
    }

    /// Other captures' records of the table no longer tell what its rows are, and their attempts
    /// commit nothing more.
    pub async fn take_over(&self, session: &mut dyn Session, target: &str) -> Result<()> {
        let (tables, id) = (self.tables.sql(), id_of(&[target]));
        let row = |capture: &str| vec![capture.into(), id.as_str().into()];
        // One DELETE for them all would lock every capture's records on MySQL.
        let others =
            format!("SELECT capture_id, state FROM {tables} WHERE capture_id <> $1 AND id = $2");
        let forget = format!("DELETE FROM {tables} WHERE capture_id = $1 AND id = $2");
        let captures = self.captures.sql();
        let fence = format!("UPDATE {captures} SET losses = losses + 1 WHERE id = $1");
        for other in session.query(&others, row(&self.id)).await? {
            if filler_in(other.text(1)).is_some() {
                session.change(&fence, vec![other.text(0).into()]).await?;
            }
            session.change(&forget, row(other.text(0))).await?;
        }
        Ok(())
    }

    /// The tables' records stay, so that the next start may replace their rows.
    pub async fn forget_place(&self, session: &mut dyn Session) -> Result<()> {
        let sql = format!("DELETE FROM {} WHERE id = $1", self.captures.sql());
        session.change(&sql, self.as_id()).await.map(drop)
    }

    fn as_id(&self) -> Vec<Datum> {
        vec![self.id.as_str().into()]
    }
}

fn filler_in(record: &str) -> Option<String> {
    serde_json::from_str::<Kept>(record).ok()?.filler
}
