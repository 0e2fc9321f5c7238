//! The files of the binary log, and the proof that a place is among them.

use std::time::Duration;

use xxhash_rust::xxh3::xxh3_64;

use super::place::{FIRST_OFFSET, LogFile, Start, order_of};
use super::source::{Source, reader_id};
use super::stream::Stream;
use crate::changes::log::{Place, position_lost};
use crate::fault::{Result, crashed, refused};
use crate::sql::mysql::session::MySqlSession;
use crate::sql::session::{Row, Session};
use crate::sql::source::only_text;

/// It outlasts a restart. MariaDB has no id of its own.
const IDENTITY: &str =
    "SELECT concat_ws(' ', '' /*!80000 , @@server_uuid */ /*M! , @@server_id, @@datadir */)";

/// A file's name, and an offset in it.
pub struct Position(pub String, pub u64);

impl Position {
    fn of(row: &Row) -> Self {
        Self(row.text(0).to_owned(), row.count(1))
    }

    pub fn order(&self) -> Result<u64> {
        order_of(&self.0, self.1)
    }
}

/// Whether the server is this release of its kind, or a later one.
pub fn is_at_least(session: &MySqlSession, release: [u32; 3]) -> bool {
    let numbers = session
        .version
        .split(['.', '-'])
        .map_while(|it| it.parse::<u32>().ok());
    numbers.ge(release)
}

pub fn show_status(session: &MySqlSession) -> String {
    match !session.is_mariadb && is_at_least(session, [8, 2, 0]) {
        true => "SHOW BINARY LOG STATUS".to_owned(),
        false => "SHOW MASTER STATUS".to_owned(),
    }
}

pub async fn end(session: &mut MySqlSession) -> Result<Position> {
    let rows = session.fetch_unless(&[], show_status(session)).await?;
    let end = rows.iter().flatten().next().map(Position::of);
    end.ok_or_else(|| refused("The source keeps no binary log. Start it with log_bin."))
}

/// The end of each file, oldest first.
pub async fn list(session: &mut MySqlSession) -> Result<Vec<Position>> {
    let rows = session
        .fetch_unless(&[], "SHOW BINARY LOGS".to_owned())
        .await?;
    Ok(rows.iter().flatten().map(Position::of).collect())
}

/// The order of the log's end, and the bytes from `order` to it.
pub async fn measure(session: &mut MySqlSession, order: u64) -> Result<(u64, u64)> {
    let end = end(session).await?;
    let after = |file: &Position| Ok(file.order()?.saturating_sub(order).min(file.1));
    let mut bytes = after(&end)?;
    // The list is long on a busy server, and is needed only if a whole file lies between.
    if order < order_of(&end.0, 0)? {
        let files = list(session).await?;
        let earlier = files.iter().take_while(|file| file.0 != end.0);
        bytes += earlier.map(after).sum::<Result<u64>>()?;
    }
    Ok((end.order()?, bytes))
}

async fn identity(session: &mut MySqlSession) -> Result<u64> {
    Ok(xxh3_64(only_text(session, IDENTITY).await?.as_bytes()))
}

/// It leaves the capture's own reader be.
pub fn passing_id() -> u32 {
    reader_id(fastrand::u64(..))
}

pub async fn place_at(source: &Source, session: &mut MySqlSession, at: Position) -> Result<Place> {
    let created_at = Stream::creation_of(source, passing_id(), &at.0).await?;
    let now = session
        .query("SELECT CAST(unix_timestamp() AS SIGNED)", Vec::new())
        .await?;
    if now.first().ok_or_else(crashed)?.count(0) == u64::from(created_at) {
        // A reset within this second would make a file that looks the same.
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    let order = at.order()?;
    let file = LogFile {
        name: at.0,
        server: identity(session).await?,
        created_at,
    };
    let proof = file.proof(None);
    Ok(Place { order, proof })
}

/// Proves that the log is whole from `start` to `order`, and gives the order of its end.
pub async fn prove(
    source: &Source,
    session: &mut MySqlSession,
    (start, order): (&Start, u64),
    reader_id: u32,
) -> Result<u64> {
    let name = &start.file.name;
    if identity(session).await? != start.file.server {
        return Err(position_lost(
            "the source is not the server that was captured",
        ));
    }
    let (end, files) = (end(session).await?.order()?, list(session).await?);
    let Some(file) = files.iter().find(|file| file.0 == *name) else {
        return Err(position_lost(&match order_of(name, FIRST_OFFSET)? > end {
            true => format!("the source's binary log was reset, and has no {name}"),
            false => format!("{name} was purged from the source's binary log"),
        }));
    };
    if Stream::creation_of(source, reader_id, name).await? != start.file.created_at {
        return Err(position_lost(&format!(
            "the source's binary log was reset, and {name} is another file than it was"
        )));
    }
    if file.1 < start.offset || end < order {
        return Err(position_lost(&format!(
            "the place is past the end of {name}, so the source has lost changes that the target has"
        )));
    }
    Ok(end)
}
