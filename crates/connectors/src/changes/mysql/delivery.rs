//! Decodes committed transactions into gulps.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use model::Timestamp;
use tokio::sync::mpsc::Sender;

use super::cursor::Cursor;
use super::definition::Definition;
use super::drifts;
use super::event::{Change, Kind, Rows, RowsFormat};
use super::rows::{Image, Layout, TableMap};
use super::source::{Link, Source, Traits};
use super::statements::Effect;
use super::transaction::Transaction;
use crate::changes::log::{Drift, Event, Gulp, Place};
use crate::fault::{Result, crashed};
use crate::source::MAX_RECORD_BYTES;

const GULP_BYTES: usize = 768 << 10;

pub struct Delivery<'a> {
    source: &'a Source,
    traits: &'a Traits,
    pub link: Link,
    tables: Vec<Followed>,
    pub outlet: Outlet,
}

#[derive(Default)]
struct Followed {
    /// `None` if it is to be read again.
    definition: Option<Arc<Definition>>,
    /// The latest table map, and what was made of it.
    mapped: Option<(Vec<u8>, std::result::Result<Layout, Drift>)>,
    /// The order of the last transaction in which it drifted.
    drifted_in: u64,
}

pub struct Outlet {
    pub gulp: Gulp,
    pub sender: Sender<Result<Gulp>>,
    pub is_behind: Arc<AtomicBool>,
}

impl Outlet {
    pub fn is_full(&self) -> bool {
        let Gulp { events, values, .. } = &self.gulp;
        size_of_val(&events[..]) + size_of_val(&values.cells[..]) + values.text.len() >= GULP_BYTES
    }

    /// Waits for room, however long the target takes.
    pub async fn send(&mut self, is_behind: bool) -> Result<()> {
        if self.gulp.events.is_empty() {
            self.is_behind.store(is_behind, Ordering::Release);
            return Ok(());
        }
        let room = self.sender.reserve().await.map_err(|_| crashed())?;
        self.is_behind.store(is_behind, Ordering::Release);
        room.send(Ok(std::mem::take(&mut self.gulp)));
        Ok(())
    }
}

impl<'a> Delivery<'a> {
    pub fn new(source: &'a Source, traits: &'a Traits, link: Link, outlet: Outlet) -> Self {
        // What was read before the tail began decodes the last rows of a table that is then dropped.
        let known = source
            .definitions
            .lock()
            .map(|it| it.clone())
            .unwrap_or_default();
        let tables = (0..source.tables.len()).map(|table| Followed {
            definition: known.get(&table).cloned(),
            ..Followed::default()
        });
        Self {
            source,
            traits,
            link,
            tables: tables.collect(),
            outlet,
        }
    }

    fn push(&mut self, event: Event) {
        self.outlet.gulp.events.push(event);
    }

    pub async fn deliver(
        &mut self,
        mut done: Transaction,
        at: Timestamp,
        end: Place,
    ) -> Result<()> {
        let (order, committed_at) = (done.order, done.committed_at.unwrap_or(at));
        self.push(Event::Begin {
            order,
            committed_at,
        });
        for (table, effect) in std::mem::take(&mut done.effects) {
            match effect {
                Effect::Truncate => self.push(Event::Truncate { table }),
                Effect::Altered => self.forget(table),
                Effect::Drift(drift) => {
                    self.forget(table);
                    self.drift(table, drift, order);
                }
            }
        }
        let (mut kept, mut event) = (done.into_events()?, Vec::new());
        while let Some((table, code)) = kept.next(&mut event)? {
            let drift = match Kind::of(code) {
                _ if self.tables[table].drifted_in == order => None,
                Kind::Rows(format) => self.decode(table, format, &event).await?,
                _ => self.map(table, &event).await.map(|()| None)?,
            };
            if let Some(drift) = drift {
                self.drift(table, drift, order);
            }
        }
        self.push(Event::Commit { end });
        Ok(())
    }

    fn forget(&mut self, table: usize) {
        let followed = &mut self.tables[table];
        (followed.definition, followed.mapped) = (None, None);
    }

    fn drift(&mut self, table: usize, drift: Drift, order: u64) {
        if std::mem::replace(&mut self.tables[table].drifted_in, order) != order {
            self.push(Event::Drift { table, drift });
        }
    }

    async fn map(&mut self, table: usize, map: &[u8]) -> Result<()> {
        if (self.tables[table].mapped.as_ref()).is_some_and(|it| it.0 == map) {
            return Ok(());
        }
        let mut layout = self.layout(table, map);
        if layout.is_err() {
            let session = self.link.session(self.source).await?;
            let read = Definition::read(self.source, session, table).await;
            self.tables[table].definition = self.link.done(read)?;
            layout = self.layout(table, map);
        }
        if let Ok(Layout { shape, .. }) = &layout {
            let shape = shape.clone();
            self.push(Event::Shape { table, shape });
        }
        self.tables[table].mapped = Some((map.to_vec(), layout));
        Ok(())
    }

    fn layout(&self, table: usize, map: &[u8]) -> std::result::Result<Layout, Drift> {
        let definition = self.tables[table].definition.as_ref();
        let definition = definition.ok_or_else(drifts::table_gone)?;
        definition.obstacle().map_or(Ok(()), Err)?;
        let map = TableMap::parse(map, self.traits.is_mariadb).ok_or_else(|| {
            drifts::unfollowable("it has a column of a type that cannot be read from the log")
        })?;
        Layout::new(
            &map,
            &self.source.tables[table],
            definition,
            &self.traits.charsets,
        )
    }

    /// Gives what kept it from decoding them all.
    async fn decode(
        &mut self,
        table: usize,
        format: RowsFormat,
        event: &[u8],
    ) -> Result<Option<Drift>> {
        let undecoded = || {
            Some(drifts::unfollowable(
                "the log has rows of it that cannot be decoded",
            ))
        };
        let (layout, rows) = match (
            &self.tables[table].mapped,
            Rows::parse(Cursor(event), format),
        ) {
            (Some((_, Ok(layout))), Some(rows)) => (layout, rows),
            (Some((_, Err(drift))), _) => return Ok(Some(drift.clone())),
            _ => return Ok(undecoded()),
        };
        let change = format.change;
        let first = layout.image(rows.present[0], change != Change::Insert);
        let second = layout.image(rows.present[1], change == Change::Delete);
        let Some(images) = first
            .zip(second)
            .filter(|_| change != Change::PartialUpdate)
        else {
            return Ok(Some(drifts::partial_rows()));
        };
        let mut rest = Cursor(&rows.images);
        while !rest.is_empty() {
            let gulp = &mut self.outlet.gulp;
            let before = gulp.values.text.len();
            let Some(event) = row(table, change, (layout, images), &mut rest, gulp) else {
                return Ok(undecoded());
            };
            if gulp.values.text.len() - before > MAX_RECORD_BYTES {
                return Ok(Some(drifts::unfollowable(format!(
                    "one of its rows is longer than the {} MiB that a record may have",
                    MAX_RECORD_BYTES >> 20
                ))));
            }
            gulp.events.push(event);
            if self.outlet.is_full() {
                self.outlet.send(true).await?;
            }
        }
        Ok(None)
    }
}

#[inline(always)]
fn row(
    table: usize,
    change: Change,
    (layout, (first, second)): (&Layout, (Image, Image)),
    rest: &mut Cursor,
    gulp: &mut Gulp,
) -> Option<Event> {
    let row = layout.read(first, rest, &mut gulp.values)?;
    Some(match change {
        Change::Insert => Event::Insert { table, new: row },
        Change::Delete => Event::Delete { table, old: row },
        _ => Event::Update {
            table,
            old: Some(row),
            new: layout.read(second, rest, &mut gulp.values)?,
        },
    })
}
