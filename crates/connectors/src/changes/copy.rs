//! Copies one table from a snapshot, in one transaction of the target.

use std::sync::Arc;

use model::{CopyState, Rows, counted};
use tokio::sync::Semaphore;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio_util::task::AbortOnDropHandle;

use super::attempt::Attempt;
use super::board::Board;
use super::log::{Shape, Snapshot, SourceTable};
use super::mirror::Entry;
use super::schema::KeptShape;
use super::shaping::conversion;
use super::state::Copied;
use crate::batch::{BatchEnd, Part, Unit};
use crate::fault::{Result, crashed};
use crate::field::Field;
use crate::packet::{Origins, Packet};
use crate::sql::Insertion;
use crate::transaction::{CommitPoint, Step, Transaction};
use crate::values::{Conventions, Conversion, Encode};

/// How many batches reading may run ahead of writing.
const QUEUED_BATCHES: usize = 6;

impl Attempt<'_> {
    pub async fn copy(&mut self, table: usize) -> Result<()> {
        // A snapshot waits for its server's open transactions, so it comes before the target's.
        let snapshot = self.log.snapshot(table).await?;
        let (order, position) = (snapshot.place().order, self.log.spell(snapshot.place()));
        let SourceTable {
            shape,
            estimated_rows,
            stamp,
        } = snapshot.table().clone();
        {
            let shown = &mut self.board.shown().status.tables[table];
            (shown.state, shown.copied_rows) = (CopyState::Copying, 0);
            shown.estimated_rows = estimated_rows;
        }
        self.board.publish();
        let mirror = &mut self.mirror;
        mirror.reshape(table, KeptShape::of(&shape)).await?;
        mirror.take_over(table).await?;
        let replica = mirror.replica(table).await?;
        let insertion = Insertion {
            table: &replica.table,
            columns: &replica.columns,
            upsert_key: None,
        };
        let encode = mirror.connection()?.plan(&insertion).await?.encode;
        let (steps, received) = unbounded_channel();
        let reading = Reading {
            table,
            part: part_of(self.plan.name(table), &shape),
            fields: shape.fields.as_slice().into(),
            conversion: conversion(&shape.fields, &replica.columns),
            encode,
            records: mirror.records,
            board: self.board.clone(),
            steps,
        };
        let _reading = AbortOnDropHandle::new(tokio::spawn(reading.run(snapshot)));

        let connection = mirror.connection()?;
        connection.begin().await?;
        let empty = format!("DELETE FROM {}", replica.table.sql());
        connection.execute(&empty).await?;
        mirror.supersede_rejects(table).await?;
        let mut rows = Transaction::new(received, mirror.reject_limit().await?);
        while !rows.is_finished() {
            mirror.connection()?.insert(&mut rows).await?;
            mirror.keep_rejects(rows.take_rejects()).await?;
        }
        let copied = rows.take_commit_point()?.rows;
        let kept = mirror.kept(table);
        kept.source = self.plan.name(table).to_owned();
        kept.exclude = self.plan.tables[table].exclude.clone();
        kept.has_had_rows = copied.written > 0;
        kept.copy = Some(Copied {
            order,
            stamp,
            rows_read: copied.read,
            has_rejects: copied.rejected > 0,
        });
        let target = self.plan.target_name(table);
        mirror.save(target).await?;
        let (own, connection) = mirror.own()?;
        own.requests.break_holds(connection).await?;
        let entry = Entry {
            rows: copied,
            place: None,
            position: Some(position),
            first_rejects: rows.first_rejects().to_vec(),
        };
        let _busy = self.busy.lock().await;
        mirror.commit(entry).await?;
        let (name, count) = (self.plan.name(table), counted(copied.written, "row"));
        mirror.note(format!("Copied {count} of {name}."));
        self.board.shown().status.tables[table].state = CopyState::Copied;
        self.board.publish();
        Ok(())
    }
}

/// It names a row by its key, or else by all its values.
pub fn part_of(name: &str, shape: &Shape) -> Arc<Part> {
    let fields = shape.fields.iter().enumerate();
    let naming = fields.filter(|(index, _)| shape.key.is_empty() || shape.key.contains(index));
    let naming = naming.map(|(index, field)| (field.name.clone(), index));
    Part::new(name, Unit::Key(naming.collect()))
}

struct Reading {
    table: usize,
    part: Arc<Part>,
    fields: Arc<[Field]>,
    conversion: Conversion,
    encode: Encode,
    /// Those before the table's first row.
    records: u64,
    board: Arc<Board>,
    steps: UnboundedSender<Step>,
}

impl Reading {
    async fn run(mut self, mut snapshot: Box<dyn Snapshot>) {
        let room = Arc::new(Semaphore::new(QUEUED_BATCHES));
        let read = self.read(snapshot.as_mut(), &room).await;
        snapshot.close().await;
        let last = match (read, room.acquire_owned().await) {
            (Ok(rows), Ok(room)) => {
                let point = CommitPoint {
                    rows,
                    ..CommitPoint::default()
                };
                Step::Commit(point, room)
            }
            (read, _) => Step::Fail(read.err().unwrap_or_else(crashed)),
        };
        // Nobody listens once the copy has failed.
        let _ = self.steps.send(last);
    }

    async fn read(&mut self, snapshot: &mut dyn Snapshot, room: &Arc<Semaphore>) -> Result<Rows> {
        let mut rows = Rows::default();
        while let Some(buffer) = snapshot.next().await? {
            let room = room.clone().acquire_owned().await.map_err(|_| crashed())?;
            let batch = buffer.batch(self.fields.len(), &self.part, BatchEnd::WithinPart);
            let encoded = (self.encode)(&self.conversion, batch.grid).map_err(|_| crashed())?;
            let first = self.records + rows.read + 1;
            let origins = Origins::of(&batch, &self.fields, Conventions::new(), first, true);
            let refusals = encoded.refusals.into_iter();
            let rejects = refusals
                .map(|(row, it)| origins.reject_row(row, it))
                .collect();
            rows.read += batch.records();
            rows.written += encoded.rows.len() as u64;
            self.board.shown().status.tables[self.table].copied_rows = rows.read;
            let packet = Packet {
                bytes: encoded.bytes,
                rows: encoded.rows,
                origins,
            };
            let sent = self.steps.send(Step::Rows(packet, rejects, room));
            sent.map_err(|_| crashed())?;
        }
        Ok(rows)
    }
}
