//! Turns the messages of `pgoutput`, in version 1 of its protocol, into events.

use std::collections::BTreeMap;

use model::{Failure, Timestamp};

use super::drift::PARTITION_IS_GONE;
use super::message::{EPOCH_MICROS, Message};
use super::place::{Lsn, Mark, Witness};
use super::relations::{Description, Relation, Relations};
use super::rows;
use crate::changes::log::{Drift, Event, Gulp, position_lost};
use crate::fault::{Result, refused};

/// What a transaction is still to give.
#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// It has had no change to a captured table.
    Empty,
    Begun,
    /// It is from before the tail's place.
    Repeated,
}

pub struct Decoder {
    pub gulp: Gulp,
    /// Everything before it has been decoded.
    pub mark: Mark,
    relations: Relations,
    by_id: BTreeMap<u32, Option<Relation>>,
    /// For each table, the relation whose shape was given last.
    shaped: Vec<Option<u32>>,
    /// The relation and the table of the last description in this transaction.
    last_described: Option<(u32, usize)>,
    transaction: Option<(Witness, Phase)>,
    /// The log is read from the mark's witness on, which has not come yet.
    awaits_witness: bool,
}

impl Decoder {
    /// `start` is where the server begins, which is no later than `mark`.
    pub fn new(relations: Relations, tables: usize, mark: Mark, start: u64) -> Self {
        Self {
            gulp: Gulp::default(),
            mark,
            relations,
            by_id: BTreeMap::new(),
            shaped: vec![None; tables],
            last_described: None,
            transaction: None,
            awaits_witness: mark.witness.committed_at != 0 && start <= mark.witness.position,
        }
    }

    /// When the open transaction was committed, by the server's clock.
    pub fn open_since(&self) -> Option<u64> {
        self.transaction.map(|(it, _)| it.committed_at)
    }

    /// The server has sent every transaction that commits before `position`.
    pub fn reach(&mut self, position: u64) -> Result<()> {
        if self.transaction.is_some() || position < self.mark.position {
            return Ok(());
        }
        if self.awaits_witness {
            return Err(self.diverged());
        }
        self.mark.position = position;
        Ok(())
    }

    /// A description must go to [`Self::learn`] before the next message.
    #[inline]
    pub fn decode(&mut self, mut message: Message, is_cut: bool) -> Result<Option<Description>> {
        let kind = message.u8().unwrap_or(0);
        let decoded = match kind {
            b'I' | b'U' | b'D' => self.change(kind, message, is_cut),
            b'B' => match (message.u64(), message.u64()) {
                (Some(position), Some(committed_at)) => Some(self.begin(Witness {
                    position,
                    committed_at,
                })?),
                _ => None,
            },
            b'C' => self.commit(message),
            b'T' => self.truncate(message),
            b'R' if let Some(description) = Description::parse(message) => {
                return Ok(Some(description));
            }
            b'Y' => self.base_type(message),
            // The server that a transaction first ran on.
            b'O' => Some(()),
            _ => None,
        };
        decoded.map(|()| None).ok_or_else(|| self.unknown(kind))
    }

    pub async fn learn(&mut self, description: Description) -> Result<()> {
        let relation = self.relations.relation(&description).await?;
        match (&relation, self.last_described.take()) {
            (Some(relation), _) => {
                self.shaped[relation.table] = None;
                self.last_described = Some((description.id, relation.table));
            }
            // A partition is described right after its root. The catalogue has no trace of one
            // that has come and gone, as while the capture was stopped.
            (None, Some((root, table))) => {
                if self.relations.has_lost(table, description.id).await?
                    && let Some(Some((_, gulp))) = self.introduce(root)
                {
                    let drift = Drift::NeedsCopy(PARTITION_IS_GONE.into());
                    gulp.events.push(Event::Drift { table, drift });
                }
            }
            (None, None) => {}
        }
        self.relations.rest().await;
        self.by_id.insert(description.id, relation);
        Ok(())
    }

    pub fn unknown(&self, kind: u8) -> Failure {
        refused(format!(
            "After {}, the source's log has a message of type '{}' that Reprise cannot read, so the \
             capture stops before it. Check that this release of PostgreSQL is supported.",
            Lsn(self.mark.position),
            kind.escape_ascii()
        ))
    }

    fn begin(&mut self, transaction: Witness) -> Result<()> {
        let is_repeated = transaction.position < self.mark.position;
        match is_repeated {
            true if transaction == self.mark.witness => self.awaits_witness = false,
            false if !self.awaits_witness => {}
            _ => return Err(self.diverged()),
        }
        let phase = if is_repeated {
            Phase::Repeated
        } else {
            Phase::Empty
        };
        (self.transaction, self.last_described) = (Some((transaction, phase)), None);
        Ok(())
    }

    fn commit(&mut self, mut message: Message) -> Option<()> {
        let (_flags, _position, end) = (message.u8()?, message.u64()?, message.u64()?);
        let (transaction, phase) = self.transaction.take()?;
        if phase != Phase::Repeated {
            (self.mark.position, self.mark.witness) = (end, transaction);
        }
        if phase == Phase::Begun {
            let end = self.mark.place();
            self.gulp.events.push(Event::Commit { end });
        }
        Some(())
    }

    #[inline]
    fn change(&mut self, kind: u8, mut message: Message, is_cut: bool) -> Option<()> {
        match self.introduce(message.u32()?)? {
            Some((relation, gulp)) if is_cut => gulp.events.push(rows::too_long(relation.table)),
            Some((relation, gulp)) => rows::push(kind, relation, message, gulp)?,
            None => {}
        }
        Some(())
    }

    fn truncate(&mut self, mut message: Message) -> Option<()> {
        let (count, _options) = (message.u32()?, message.u8()?);
        for _ in 0..count {
            if let Some((&Relation { table, .. }, gulp)) = self.introduce(message.u32()?)? {
                gulp.events.push(Event::Truncate { table });
            }
        }
        Some(())
    }

    /// Gives the events that come before a change. The inner `None` is a change that is not wanted.
    #[inline(always)]
    fn introduce(&mut self, id: u32) -> Option<Option<(&Relation, &mut Gulp)>> {
        let (transaction, phase) = self.transaction.as_mut()?;
        let relation = self.by_id.get(&id)?.as_ref();
        let Some(relation) = relation.filter(|_| *phase != Phase::Repeated) else {
            return Some(None);
        };
        let (table, events) = (relation.table, &mut self.gulp.events);
        if std::mem::replace(phase, Phase::Begun) == Phase::Empty {
            let micros = (transaction.committed_at as i64).saturating_add(EPOCH_MICROS);
            events.push(Event::Begin {
                order: transaction.position,
                committed_at: Timestamp::from_microsecond(micros).ok()?,
            });
        }
        match &relation.shape {
            Ok(shape) if self.shaped[table].replace(id) != Some(id) => {
                let shape = shape.clone();
                events.push(Event::Shape { table, shape });
            }
            Ok(_) => {}
            Err(drift) => {
                let drift = drift.clone();
                events.push(Event::Drift { table, drift });
                return Some(None);
            }
        }
        Some(Some((relation, &mut self.gulp)))
    }

    fn base_type(&mut self, mut message: Message) -> Option<()> {
        let (id, schema, name) = (message.u32()?, message.text()?, message.text()?);
        if schema.is_empty() {
            self.relations.base_types.insert(id, name);
        }
        Some(())
    }

    fn diverged(&self) -> Failure {
        position_lost(&format!(
            "the source's log before {} is not the one that was captured, so the source was \
             restored to an earlier point",
            Lsn(self.mark.position)
        ))
    }
}
