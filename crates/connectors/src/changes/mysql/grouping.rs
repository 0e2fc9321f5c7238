//! Groups events into transactions, and decides which of them were committed.

use model::Timestamp;
use mysql_async::binlog::events::Event;

use super::cursor::Cursor;
use super::drifts::needs_copy;
use super::event::{Announcement, Kind, Query, is_ignorable};
use super::place::offset_of;
use super::reader::Reader;
use super::rows::names_of;
use super::statements::{Effect, Meaning, Scope, effects_of_write};
use super::transaction::Transaction;
use crate::fault::{Result, refused};
use crate::sql::session::Datum;

const TABLE_ID_BYTES: usize = 6;
/// A flag of MariaDB's GTID event.
const STANDALONE: u8 = 1;
/// A flag of a statement's event.
const USES_TEMPORARY_TABLE: u16 = 4;
/// The driver unpacks a compressed transaction whole.
const MAX_UNPACKED_BYTES: u64 = 512 << 20;
/// Nothing that takes less of the log can unpack to more than that.
const SURELY_SMALL_BYTES: usize = 16 << 10;
/// Asking takes a round trip, which most sources would pay for nothing.
pub const FIRST_UNASKED_BYTES: usize = 256 << 10;

impl Reader<'_> {
    /// `start` is the order at which the event begins.
    pub async fn interpret(&mut self, kind: Kind, event: &Event, start: u64) -> Result<()> {
        let (code, data) = (event.header().event_type_raw(), Cursor(event.data()));
        match kind {
            Kind::Gtid => {
                let announced = Announcement::parse(event).ok_or_else(|| self.cut_short())?;
                let at = Timestamp::from_microsecond(announced.committed_micros as i64);
                self.begin(start, true)?.committed_at = at.ok();
                if announced.bytes > self.unasked_bytes {
                    self.refuse_if_too_large().await?;
                }
            }
            Kind::CompressedTransaction => self.unasked_bytes = SURELY_SMALL_BYTES,
            Kind::MariaDbGtid => {
                let flags = event.data().get(12).ok_or_else(|| self.cut_short())?;
                self.begin(start, flags & STANDALONE != 0)?;
            }
            Kind::TableMap => self.keep_map(code, data)?,
            Kind::Rows(_) => {
                let (id, rows) = self.of_table(data)?;
                if !self.current()?.keep(id, code, rows.0)? {
                    return Err(self.bad("rows of a table that it does not name"));
                }
            }
            Kind::Query | Kind::CompressedQuery | Kind::LoadQuery => {
                let query = Query::parse(data, &kind).ok_or_else(|| self.cut_short())?;
                self.open
                    .get_or_insert_with(|| Transaction::new(start, true));
                self.take_statement(&query, event).await?;
            }
            Kind::Commit => self.commit(event).await?,
            // The first byte says that it is committed in one phase.
            Kind::XaPrepare if event.data().first() == Some(&1) => self.commit(event).await?,
            Kind::XaPrepare => {
                let file = self.file.clone();
                self.prepared.extend(self.open.take().map(|it| (it, file)));
            }
            Kind::Incident => {
                let open = self
                    .open
                    .get_or_insert_with(|| Transaction::new(start, true));
                let is_alone = open.is_one_statement;
                self.doubt_all("the source logged an incident, so its log may lack changes");
                if is_alone {
                    self.commit(event).await?;
                }
            }
            Kind::Unknown if is_ignorable(event) => {}
            Kind::Unknown => return Err(self.bad(&format!("an event of the unknown type {code}"))),
            Kind::Harmless | Kind::Format | Kind::Rotate | Kind::Heartbeat => {}
        }
        Ok(())
    }

    fn cut_short(&self) -> model::Failure {
        self.bad("an event that is cut short")
    }

    fn begin(&mut self, order: u64, is_one_statement: bool) -> Result<&mut Transaction> {
        match self.open {
            Some(_) => Err(self.bad("a transaction with no end")),
            None => Ok(self.open.insert(Transaction::new(order, is_one_statement))),
        }
    }

    fn current(&mut self) -> Result<&mut Transaction> {
        match self.open {
            Some(ref mut open) => Ok(open),
            None => Err(self.bad("a change outside any transaction")),
        }
    }

    fn of_table<'e>(&self, mut event: Cursor<'e>) -> Result<(u64, Cursor<'e>)> {
        let id = event
            .number(TABLE_ID_BYTES)
            .ok_or_else(|| self.cut_short())?;
        Ok((id, event))
    }

    fn keep_map(&mut self, code: u8, event: Cursor) -> Result<()> {
        let (id, mut event) = self.of_table(event)?;
        let names = event.take(2).and_then(|_| names_of(event));
        let (schema, name, columns) = names.ok_or_else(|| self.cut_short())?;
        let [schema, name] = [schema, name].map(String::from_utf8_lossy);
        let (source, traits, open) = (self.source, self.traits, self.current()?);
        open.ids.retain(|it| it.0 != id);
        open.ids.push((id, None));
        let tables = source.tables.iter().enumerate();
        let captured = tables.filter(|it| traits.is_table(it.1, &schema, &name));
        open.ids.extend(captured.map(|it| (id, Some(it.0))));
        open.keep(id, code, columns).map(drop)
    }

    async fn take_statement(&mut self, query: &Query<'_>, event: &Event) -> Result<()> {
        let scope = Scope {
            tables: &self.source.tables,
            traits: self.traits,
            has_temporary_table: event.header().flags_raw() & USES_TEMPORARY_TABLE != 0,
        };
        let (meaning, open) = (scope.meaning_of(query), self.current()?);
        match meaning {
            Meaning::Begin => open.is_one_statement = false,
            Meaning::Commit => open.is_one_statement = true,
            Meaning::Rollback => self.open = None,
            Meaning::Savepoint(name) => open.set_savepoint(name),
            Meaning::RollbackTo(name) => open.roll_back_to(&name)?,
            Meaning::XaEnd(xid) => open.xid = xid,
            Meaning::XaRollback(xid) => {
                self.prepared.retain(|it| it.0.xid != xid);
                self.open = None;
            }
            Meaning::XaCommit(xid) => self.take_prepared(&xid)?,
            Meaning::Effects(effects) => open.effects.extend(effects),
            Meaning::Write(write) => {
                let link = &mut self.delivery.link;
                let effects =
                    effects_of_write(&scope, link.session(self.source).await?, write).await;
                let effects = link.done(effects)?;
                self.current()?.effects.extend(effects);
            }
        }
        match self.open.as_ref().is_some_and(|it| it.is_one_statement) {
            true => self.commit(event).await,
            false => Ok(()),
        }
    }

    /// Its changes take effect at the place of its commit.
    fn take_prepared(&mut self, xid: &str) -> Result<()> {
        let index = self.prepared.iter().position(|it| it.0.xid == xid);
        let (prepared, open) = (index.map(|it| self.prepared.remove(it).0), self.current()?);
        match prepared {
            Some(mut prepared) => {
                (prepared.order, prepared.committed_at) = (open.order, open.committed_at);
                prepared.is_one_statement = true;
                *open = prepared;
            }
            None => {
                self.doubt_all("an XA transaction that is older than the capture was committed")
            }
        }
        Ok(())
    }

    pub fn doubt_all(&mut self, why: &str) {
        let each = (0..self.source.tables.len()).map(|it| (it, Effect::Drift(needs_copy(why))));
        if let Some(open) = &mut self.open {
            open.effects.extend(each);
        }
    }

    async fn commit(&mut self, last: &Event) -> Result<()> {
        let done = self.open.take();
        let Some(done) = done.filter(|it| !it.is_empty() && it.order >= self.backlog.start) else {
            return Ok(());
        };
        let at = Timestamp::from_second(last.header().timestamp().into()).unwrap_or_default();
        self.idle = None;
        let end = self.place();
        self.delivery.deliver(done, at, end).await
    }

    /// A transaction that is open at the end of a file was cut short by a crash. The tables may
    /// have it all the same, if the log was not synced, so they are copied again.
    pub async fn end_torn(&mut self, format: &Event) -> Result<()> {
        if let Some(torn) = &mut self.open {
            let why = "a crash of the source cut one of its transactions short in the log";
            let tables = torn.take_tables().into_iter();
            torn.effects
                .extend(tables.map(|it| (it, Effect::Drift(needs_copy(why)))));
        }
        self.commit(format).await
    }

    /// Asks what the next event unpacks to, before the driver reads it.
    async fn refuse_if_too_large(&mut self) -> Result<()> {
        let (file, offset) = (self.file.name.replace('\'', "''"), offset_of(self.order));
        let show = format!("SHOW BINLOG EVENTS IN '{file}' FROM {offset} LIMIT 1");
        let link = &mut self.delivery.link;
        let shown = link
            .session(self.source)
            .await?
            .fetch_unless(&[], show)
            .await;
        let about = link.done(shown)?.and_then(|mut rows| rows.pop()?.0.pop());
        let bytes = match &about {
            Some(Datum::Text(about)) if about.starts_with("compression=") => {
                (about.split(['=', ' '])).find_map(|word| word.parse::<u64>().ok())
            }
            _ => None,
        };
        match bytes.filter(|it| *it > MAX_UNPACKED_BYTES) {
            None => Ok(()),
            Some(bytes) => Err(refused(format!(
                "The compressed transaction at {} unpacks to {} MiB, and the limit is {} MiB. Turn \
                 binlog_transaction_compression off for such transactions, and run `reprise reset` \
                 on the workflow to copy the tables again.",
                self.spell(self.order),
                bytes >> 20,
                MAX_UNPACKED_BYTES >> 20
            ))),
        }
    }
}
