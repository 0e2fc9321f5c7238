//! The row binlog of MySQL and MariaDB.
//!
//! The `reader` follows the `stream`, and holds each `transaction` until `grouping` finds its end.
//! The `delivery` then decodes its `rows`. The capture creates nothing at the source.

mod charsets;
mod check;
mod cursor;
mod definition;
mod delivery;
mod drifts;
mod event;
mod files;
mod grouping;
mod login;
mod obstacles;
mod place;
mod reader;
mod rows;
mod snapshot;
mod source;
mod stamp;
mod statements;
mod stream;
mod tail;
mod transaction;

use std::sync::Arc;

use async_trait::async_trait;
use model::Lack;

use self::definition::Definition;
use self::place::Start;
use self::source::{Link, Source};
use super::log::{Drift, Gauge, Log, Place, Snapshot, SourceTable, Subscription, Tail};
use crate::fault::Result;
use crate::sql::mysql::read::SERVER_IDENTITY;
use crate::sql::source::only_text;

/// For the tests that give the parsers damaged events.
#[doc(hidden)]
pub mod parsing {
    pub use super::delivery::{Delivery, Outlet};
    pub use super::event::Kind;
    pub use super::place::Start;
    pub use super::reader::Reader;
    pub use super::source::{Link, Source};
    pub use super::stream::Stream;
}

struct Binlog {
    source: Arc<Source>,
    link: Link,
}

pub fn open(subscription: Subscription) -> Result<Box<dyn Log>> {
    Ok(Box::new(Binlog {
        source: Arc::new(Source::new(subscription)?),
        link: Link::default(),
    }))
}

#[async_trait]
impl Log for Binlog {
    async fn check(&mut self) -> Result<Vec<Lack>> {
        let lacks = check::check(&self.source, self.link.session(&self.source).await?).await;
        self.link.done(lacks)
    }

    async fn whereabouts(&mut self) -> Result<(String, Vec<(String, String)>)> {
        let server = only_text(self.link.session(&self.source).await?, SERVER_IDENTITY).await;
        let tables = self.source.tables.iter();
        let names = tables.map(|it| (it.schema().to_owned(), it.name.name.clone()));
        Ok((self.link.done(server)?, names.collect()))
    }

    async fn begin(&mut self) -> Result<Place> {
        let (source, session) = (&self.source, self.link.session(&self.source).await?);
        let place = async {
            let end = files::end(session).await?;
            files::place_at(source, session, end).await
        };
        let place = place.await;
        self.link.done(place)
    }

    async fn attach(&mut self, place: &Place) -> Result<()> {
        let (source, start) = (&self.source, Start::of(place)?);
        let session = self.link.session(source).await?;
        let end = files::prove(source, session, (&start, place.order), source.reader_id).await;
        self.link.done(end).map(drop)
    }

    async fn table(&mut self, index: usize) -> Result<Option<SourceTable>> {
        let (source, session) = (&self.source, self.link.session(&self.source).await?);
        let table = async {
            match Definition::read(source, session, index).await? {
                Some(found) => found.table(session, &source.tables[index]).await.map(Some),
                None => Ok(None),
            }
        };
        let table = table.await;
        self.link.done(table)
    }

    async fn drift(&mut self, stamps: &[&str]) -> Result<Vec<Drift>> {
        let mut drifts = Vec::new();
        for (index, (stamp, table)) in stamps.iter().zip(&self.source.tables).enumerate() {
            let session = self.link.session(&self.source).await?;
            let now = Definition::read(&self.source, session, index).await;
            drifts.push(stamp::drift(stamp, table, self.link.done(now)?.as_deref()));
        }
        Ok(drifts)
    }

    async fn snapshot(&mut self, table: usize) -> Result<Box<dyn Snapshot>> {
        snapshot::open(self.source.clone(), table).await
    }

    async fn tail(&mut self, place: &Place) -> Result<Box<dyn Tail>> {
        let session = self.link.session(&self.source).await?;
        let tail = tail::open(self.source.clone(), session, place).await;
        self.link.done(tail)
    }

    /// The server keeps nothing for a reader, so what is held is what it must not purge.
    async fn gauge(&mut self, applied: &Place) -> Result<Option<Gauge>> {
        let measured = files::measure(self.link.session(&self.source).await?, applied.order).await;
        let (end, bytes) = self.link.done(measured)?;
        Ok(Some(Gauge {
            end,
            lag_bytes: bytes,
            held_bytes: bytes,
        }))
    }

    async fn held_bytes(&mut self) -> Result<Option<u64>> {
        Ok(None)
    }

    fn spell(&self, place: &Place) -> String {
        place::spell(place)
    }

    async fn remove(&mut self) -> Result<()> {
        Ok(())
    }

    async fn close(mut self: Box<Self>) {
        self.link.close().await;
    }
}
