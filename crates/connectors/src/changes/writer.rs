//! Writes pieces to the target. Where it does not take one whole, the piece is halved until a change
//! stands alone, which also gives back the source's order where a unique index needs it.

use std::ops::Range;
use std::sync::Arc;

use super::mirror::{Entry, Mirror};
use super::net::net;
use super::piece::{Change, Piece, incomplete};
use crate::fault::{Result, refused};
use crate::reject::{Refusal, Reject};
use crate::sql::edits::{Action, Applied, Edit, Replica, Setback, Span, Work};
use crate::transaction::{MAX_LOGGED_REJECTS, RejectLimit};

const REJECTS_PER_STORE: usize = 100;

pub struct Writer {
    replicas: Vec<Arc<Replica>>,
    /// For each table, whether it has been given a row.
    is_filled: Vec<bool>,
    /// What the open transaction has so far.
    open: Option<(Entry, Arc<RejectLimit>)>,
}

/// A piece on its way into an open transaction.
struct Writing<'a, 'm> {
    mirror: &'a mut Mirror<'m>,
    replicas: &'a [Arc<Replica>],
    piece: &'a Piece,
    bytes: Arc<Vec<u8>>,
    entry: &'a mut Entry,
    limit: &'a RejectLimit,
    rejects: Vec<Reject>,
    /// The tables that have them.
    rejecting: Vec<usize>,
}

impl Writer {
    pub fn new(replicas: Vec<Arc<Replica>>) -> Self {
        Self {
            is_filled: vec![false; replicas.len()],
            replicas,
            open: None,
        }
    }

    pub fn is_open(&self) -> bool {
        self.open.is_some()
    }

    pub async fn roll_back(&mut self, mirror: &mut Mirror<'_>) -> Result<()> {
        match self.open.take() {
            Some(_) => mirror.connection()?.execute("ROLLBACK").await,
            None => Ok(()),
        }
    }

    /// Commits if the piece ends with a source transaction, and then says how many changes that was.
    pub async fn write(
        &mut self,
        mirror: &mut Mirror<'_>,
        mut piece: Piece,
        position: Option<String>,
    ) -> Result<Option<u64>> {
        let bytes = Arc::new(std::mem::take(&mut piece.bytes));
        let count = piece.changes.len() as u64;
        for change in piece.changes.iter().filter(|it| it.new.is_some()) {
            if !std::mem::replace(&mut self.is_filled[change.table], true) {
                mirror.filled.push(change.table);
            }
        }
        if !self.is_open() && piece.end.is_some() && piece.changes.iter().all(fits) {
            let mut entry = Entry {
                place: piece.end.clone(),
                position: position.clone(),
                ..Entry::default()
            };
            (entry.rows.read, entry.rows.written) = (count, count);
            let work = Work {
                begins: true,
                bytes: bytes.clone(),
                edits: net(&piece.changes, &piece.spans, &self.replicas),
                closing: Vec::new(),
            };
            if mirror.try_commit(work, &entry).await?.is_ok() {
                return Ok(Some(count));
            }
            // A script that was too large to send has begun nothing, which is no error here.
            mirror.connection()?.execute("ROLLBACK").await?;
        }
        let (mut entry, limit) = match self.open.take() {
            Some(open) => open,
            None => {
                let begin = Work {
                    begins: true,
                    ..Work::default()
                };
                mirror.connection()?.editor().apply(begin).await?.ok();
                (Entry::default(), mirror.reject_limit().await?)
            }
        };
        let writing = Writing {
            mirror,
            replicas: &self.replicas,
            piece: &piece,
            bytes,
            entry: &mut entry,
            limit: &limit,
            rejects: Vec::new(),
            rejecting: Vec::new(),
        };
        writing.run().await?;
        entry.rows.read += count;
        entry.rows.written = entry.rows.read - entry.rows.rejected;
        if piece.end.is_none() {
            self.open = Some((entry, limit));
            return Ok(None);
        }
        let changes = entry.rows.read;
        (entry.place, entry.position) = (piece.end, position);
        mirror.commit(entry).await.map(|()| Some(changes))
    }
}

fn fits(change: &Change) -> bool {
    change.misfit.is_none()
}

impl Writing<'_, '_> {
    async fn run(mut self) -> Result<()> {
        let piece = self.piece;
        for (index, change) in piece.changes.iter().enumerate() {
            if let Some(refusal) = &change.misfit {
                self.reject(index, Refusal::clone(refusal)).await?;
            }
        }
        let mut left: Vec<Range<usize>> = Vec::new();
        left.push(0..piece.changes.len());
        while let Some(run) = left.pop() {
            let edits = net(&piece.changes[run.clone()], &piece.spans, self.replicas);
            match self.try_edits(edits).await? {
                Ok(()) => {}
                Err(setback) if run.len() == 1 => self.settle(run.start, setback).await?,
                Err(_) => {
                    let middle = run.start.midpoint(run.end);
                    left.extend([middle..run.end, run.start..middle]);
                }
            }
        }
        self.mirror.keep_rejects(self.rejects).await?;
        for table in self.rejecting {
            self.mirror
                .save(self.mirror.plan.target_name(table))
                .await?;
        }
        Ok(())
    }

    /// Applies all of them or none.
    async fn try_edits(&mut self, edits: Vec<Edit>) -> Result<Applied> {
        if edits.is_empty() {
            return Ok(Ok(()));
        }
        let work = Work {
            bytes: self.bytes.clone(),
            edits,
            ..Work::default()
        };
        let connection = self.mirror.connection()?;
        connection.execute("SAVEPOINT changes").await?;
        let applied = connection.editor().apply(work).await?;
        let ending = match applied {
            Ok(()) => "RELEASE SAVEPOINT changes",
            Err(_) => "ROLLBACK TO SAVEPOINT changes; RELEASE SAVEPOINT changes",
        };
        connection.execute(ending).await.map(|()| applied)
    }

    /// A rejected row is left out of the target, so that no older version passes for the current one.
    async fn settle(&mut self, index: usize, setback: Setback) -> Result<()> {
        let (piece, replicas) = (self.piece, self.replicas);
        let change = &piece.changes[index];
        let replica = &replicas[change.table];
        let edit = |action, spans: Vec<Span>| {
            let replica = replica.clone();
            vec![Edit {
                replica,
                action,
                spans,
            }]
        };
        let new = (change.new).map(|it| &piece.spans[it.at as usize..][..replica.columns.len()]);
        let old = (change.old).map(|it| &piece.spans[it.at as usize..][..replica.naming.len()]);
        let copy = self.mirror.kept(change.table).copy.as_ref();
        let may_lack_rows = copy.is_some_and(|it| it.has_rejects);
        let refusal = match (setback, new) {
            (Setback::Missing, _) if !may_lack_rows => return Err(self.no_such_row(change)),
            // A key that the target cannot even read is of a row that it never had.
            (Setback::Refused(_), None) if may_lack_rows && !change.is_truncate => return Ok(()),
            (Setback::Missing, None) => return Ok(()),
            (Setback::Refused(refusal) | Setback::Vetoed(refusal), None) => {
                return Err(self.undeletable(change, refusal));
            }
            (Setback::Refused(refusal) | Setback::Vetoed(refusal), Some(_)) => refusal,
            (Setback::Missing, Some(row)) if row.contains(&Span::UNCHANGED) => incomplete(),
            (Setback::Missing, Some(row)) => {
                match self.try_edits(edit(Action::Insert, row.to_vec())).await? {
                    Ok(()) => return Ok(()),
                    Err(Setback::Refused(refusal) | Setback::Vetoed(refusal)) => refusal,
                    Err(Setback::Missing) => return Err(self.no_such_row(change)),
                }
            }
        };
        self.reject(index, refusal).await?;
        let new_key = new.filter(|_| !replica.is_keyless);
        let new_key = new_key.map(|row| replica.naming.iter().map(|it| row[*it]).collect());
        for stale in old.map(<[_]>::to_vec).into_iter().chain(new_key) {
            // There may be no such row.
            let deleted = self.try_edits(edit(Action::Delete, stale)).await?;
            if let Err(Setback::Vetoed(refusal)) = deleted {
                return Err(self.undeletable(change, refusal));
            }
        }
        Ok(())
    }

    fn undeletable(&self, change: &Change, refusal: Refusal) -> model::Failure {
        let reject = change.reject(self.mirror.plan.name(change.table), 0, refusal);
        refused(format!("It cannot be deleted: {reject}"))
    }

    fn no_such_row(&self, change: &Change) -> model::Failure {
        let plan = self.mirror.plan;
        refused(format!(
            "{}: the source changed this row, and the target does not have it, so something else \
             has written to the table. Run {}, and recover.",
            change.place(plan.name(change.table)),
            plan.recopy_command(change.table)
        ))
    }

    async fn reject(&mut self, index: usize, refusal: Refusal) -> Result<()> {
        let (change, plan) = (&self.piece.changes[index], self.mirror.plan);
        let number = self.mirror.records + self.entry.rows.read + index as u64 + 1;
        let reject = change.reject(plan.name(change.table), number, refusal);
        let words = reject.to_string();
        self.entry.rows.rejected += 1;
        self.limit
            .check(self.entry.rows.rejected, &words)
            .map_err(|failure| {
                refused(format!(
                    "{failure} The log keeps this version of the row, so after mending it at the \
                 source, run {} too.",
                    plan.recopy_command(change.table)
                ))
            })?;
        if self.entry.first_rejects.len() < MAX_LOGGED_REJECTS {
            self.entry.first_rejects.push(words);
        }
        if let Some(copy) = &mut self.mirror.kept(change.table).copy {
            copy.has_rejects = true;
        }
        if !self.rejecting.contains(&change.table) {
            self.rejecting.push(change.table);
        }
        self.rejects.push(reject);
        if self.rejects.len() >= REJECTS_PER_STORE {
            let rejects = std::mem::take(&mut self.rejects);
            self.mirror.keep_rejects(rejects).await?;
        }
        Ok(())
    }
}
