//! PostgreSQL's log, through logical replication with `pgoutput`.
//!
//! A capture keeps a publication and a slot of one name at the source. Catalogues and snapshots are
//! read on ordinary sessions, and the log on a replication connection (`client`).

mod catalogue;
mod client;
mod control;
mod decoder;
mod drift;
mod frames;
mod message;
mod place;
mod publication;
mod relations;
mod reservation;
mod rows;
mod server_lacks;
mod slot;
mod snapshot;
mod socket;
mod table_lacks;
mod tail;
mod values;

use async_trait::async_trait;
use model::Lack;

use self::control::Control;
use self::place::{Lsn, Mark};
use super::log::{Drift, Gauge, Log, Place, Snapshot, SourceTable, Subscription, Tail};
use crate::fault::Result;
use crate::sql::postgres::read::SERVER_IDENTITY;
use crate::sql::source::only_text;

/// For the tests that give the parsers damaged messages.
#[doc(hidden)]
pub mod parsing {
    pub use super::control::Control;
    pub use super::decoder::Decoder;
    pub use super::message::Message;
    pub use super::place::Mark;
    pub use super::relations::Relations;
}

struct PostgresLog {
    control: Control,
    /// The server's process for the last tail, which outlives a tail that was dropped.
    last_reader: Option<i32>,
}

pub fn open(subscription: Subscription) -> Result<Box<dyn Log>> {
    Ok(Box::new(PostgresLog {
        control: Control::new(subscription)?,
        last_reader: None,
    }))
}

#[async_trait]
impl Log for PostgresLog {
    async fn check(&mut self) -> Result<Vec<Lack>> {
        server_lacks::check(&mut self.control).await
    }

    async fn whereabouts(&mut self) -> Result<(String, Vec<(String, String)>)> {
        let entries = catalogue::entries(&mut self.control).await?;
        let names = entries.into_iter().zip(self.control.tables.iter());
        let names = Vec::from_iter(names.map(|(entry, wanted)| {
            let name = entry.map_or_else(|| wanted.name.clone(), |it| it.name());
            (name.schema.unwrap_or_default(), name.name)
        }));
        Ok((only_text(&mut self.control, SERVER_IDENTITY).await?, names))
    }

    async fn refuse_unless_for(&mut self, target: &str) -> Result<()> {
        reservation::refuse_unless_for(&mut self.control, target).await
    }

    async fn reserve_for(&mut self, target: &str) -> Result<()> {
        reservation::reserve_for(&mut self.control, target).await
    }

    async fn begin(&mut self) -> Result<Place> {
        let control = &mut self.control;
        slot::refuse_if_read(control).await?;
        slot::remove(control).await?;
        // The log is decoded with the catalogue of its own time, so the publication comes first.
        publication::create(control).await?;
        publication::cover_exactly(control).await?;
        let log = place::log_of(control).await?;
        Ok(Mark::at(log, slot::create(control).await?).place())
    }

    async fn attach(&mut self, place: &Place) -> Result<()> {
        let mark = Mark::of(place)?;
        slot::prove(&mut self.control, &mark).await?;
        slot::end_readers(&mut self.control, None).await?;
        publication::cover_exactly(&mut self.control).await
    }

    async fn table(&mut self, table: usize) -> Result<Option<SourceTable>> {
        let Some(entry) = catalogue::entry(&mut self.control, table).await? else {
            return Ok(None);
        };
        let (columns, _) = entry.typed_columns(&mut self.control).await?;
        Ok(Some(entry.source_table(&columns)))
    }

    async fn drift(&mut self, stamps: &[&str]) -> Result<Vec<Drift>> {
        drift::of_all(&mut self.control, stamps).await
    }

    async fn snapshot(&mut self, table: usize) -> Result<Box<dyn Snapshot>> {
        snapshot::take(&mut self.control, table).await
    }

    async fn tail(&mut self, place: &Place) -> Result<Box<dyn Tail>> {
        if let Some(process_id) = self.last_reader {
            slot::end_readers(&mut self.control, Some(process_id)).await?;
        }
        tail::start(&mut self.control, Mark::of(place)?, &mut self.last_reader).await
    }

    async fn gauge(&mut self, applied: &Place) -> Result<Option<Gauge>> {
        Ok(slot::find(&mut self.control).await?.map(|slot| Gauge {
            end: slot.log_end,
            lag_bytes: slot.log_end.saturating_sub(applied.order),
            held_bytes: slot.held_bytes,
        }))
    }

    async fn held_bytes(&mut self) -> Result<Option<u64>> {
        Ok(slot::find(&mut self.control).await?.map(|it| it.held_bytes))
    }

    fn spell(&self, place: &Place) -> String {
        Lsn(place.order).to_string()
    }

    async fn remove(&mut self) -> Result<()> {
        slot::remove(&mut self.control).await?;
        publication::remove(&mut self.control).await
    }

    async fn close(self: Box<Self>) {
        self.control.close().await;
    }
}
