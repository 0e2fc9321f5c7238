//! Gathers the log's events into pieces, while the piece before is being written.

use std::sync::Arc;

use model::{Failure, Timestamp};

use super::log::{Drift, Event, Gulp, Place, RowAt, Tail};
use super::piece::{Boundary, Change, Piece};
use super::schema::{Fit, KeptShape};
use super::speller::Speller;

/// A larger transaction is written in several pieces.
const PIECE_BYTES: usize = 16 << 20;

/// Why no more can be taken in.
pub enum Barrier {
    Grows(usize, KeptShape),
    NeedsCopy(usize, String),
    Breaks(usize, String),
    Failed(Failure),
}

pub struct Intake<'a> {
    pub tail: &'a mut dyn Tail,
    spellers: Vec<Speller>,
    /// With the index of its next event.
    unread: Option<(Arc<Gulp>, usize)>,
    is_gulp_kept: bool,
    piece: Piece,
    boundary: Option<Boundary>,
    /// Those of the open transaction.
    order: u64,
    committed_at: Option<Timestamp>,
    /// An earlier piece has changes of the open transaction.
    is_split: bool,
    /// A row that does not fit fails the attempt, so what comes before it is committed first.
    is_strict: bool,
    has_misfit: bool,
    /// The last place that came with nothing to apply since the piece before.
    pub passed: Option<Place>,
    pub barrier: Option<Barrier>,
    /// Transactions from this order on are left unread.
    pub limit: u64,
}

impl<'a> Intake<'a> {
    pub fn new(
        tail: &'a mut dyn Tail,
        spellers: Vec<Speller>,
        from: &Place,
        is_strict: bool,
    ) -> Self {
        Self {
            tail,
            spellers,
            unread: None,
            is_gulp_kept: false,
            piece: Piece::default(),
            boundary: None,
            order: from.order,
            committed_at: None,
            is_split: false,
            is_strict,
            has_misfit: false,
            passed: None,
            barrier: None,
            limit: u64::MAX,
        }
    }

    fn is_full(&self) -> bool {
        self.piece.size_bytes() >= PIECE_BYTES
            || (self.is_strict && self.has_misfit && self.boundary.is_some())
    }

    pub fn is_at_limit(&self) -> bool {
        let next = self
            .unread
            .as_ref()
            .and_then(|(gulp, at)| gulp.events.get(*at));
        matches!(next, Some(Event::Begin { order, .. }) if *order >= self.limit)
    }

    pub fn can_pull(&self) -> bool {
        self.barrier.is_none() && !self.is_full() && !self.is_at_limit()
    }

    /// Whether it has nothing for the target, not even half a transaction.
    pub fn is_empty(&self) -> bool {
        self.piece.changes.is_empty() && self.boundary.is_none() && !self.is_split
    }

    pub fn has_piece(&self) -> bool {
        self.boundary.is_some() || self.is_full()
    }

    /// Whole transactions if there are any, or else part of one that is too large to hold.
    pub fn take(&mut self) -> Piece {
        let mut taken = std::mem::take(&mut self.piece);
        self.is_split = self.boundary.is_none();
        if let Some(boundary) = self.boundary.take() {
            self.piece = taken.split_off(boundary);
            self.piece.oldest = self.committed_at.filter(|_| !self.piece.changes.is_empty());
        }
        self.has_misfit = self.piece.changes.iter().any(|it| it.misfit.is_some());
        taken
    }

    /// Dropping the call loses nothing.
    pub async fn pull(&mut self) {
        let (gulp, mut at) = match self.unread.take() {
            Some(unread) => unread,
            None => match self.tail.next().await {
                Ok(gulp) => {
                    self.is_gulp_kept = false;
                    (Arc::new(gulp), 0)
                }
                Err(failure) => return self.barrier = Some(Barrier::Failed(failure)),
            },
        };
        while let Some(event) = gulp.events.get(at) {
            let is_held = matches!(event, Event::Begin { order, .. } if *order >= self.limit);
            if is_held || self.barrier.is_some() || self.is_full() {
                return self.unread = Some((gulp, at));
            }
            self.see(&gulp, event);
            at += 1;
        }
    }

    fn see(&mut self, gulp: &Arc<Gulp>, event: &Event) {
        match *event {
            Event::Begin {
                order,
                committed_at,
            } => (self.order, self.committed_at) = (order, Some(committed_at)),
            Event::Shape { table, ref shape } => self.spellers[table].take_shape(shape),
            Event::Insert { table, .. }
            | Event::Update { table, .. }
            | Event::Delete { table, .. }
            | Event::Truncate { table }
            | Event::Drift { table, .. }
                if self.order < self.spellers[table].copied_order => {}
            Event::Insert { table, new } => self.row(gulp, table, (None, Some(new))),
            Event::Update { table, old, new } => {
                self.row(gulp, table, (old.or(Some(new)), Some(new)));
            }
            Event::Delete { table, old } => self.row(gulp, table, (Some(old), None)),
            Event::Truncate { table } => self.push(Change {
                table,
                is_truncate: true,
                old: None,
                new: None,
                misfit: None,
                origin: None,
            }),
            Event::Drift { table, ref drift } => {
                self.barrier = match drift {
                    Drift::None | Drift::Followed(_) => None,
                    Drift::NeedsCopy(why) => Some(Barrier::NeedsCopy(table, why.clone())),
                    Drift::Unfollowable(what) => Some(Barrier::Breaks(table, what.clone())),
                }
            }
            Event::Commit { end: ref place } | Event::Idle { ref place } => {
                self.order = place.order;
                match self.is_empty() {
                    true => self.passed = Some(place.clone()),
                    false => self.boundary = Some(self.piece.boundary(place.clone())),
                }
            }
        }
    }

    fn row(&mut self, gulp: &Arc<Gulp>, table: usize, rows: (Option<RowAt>, Option<RowAt>)) {
        let speller = &mut self.spellers[table];
        match speller.fit(self.order) {
            Some(Fit::Grows(shape)) => return self.barrier = Some(Barrier::Grows(table, shape)),
            Some(Fit::Breaks(what)) => return self.barrier = Some(Barrier::Breaks(table, what)),
            Some(Fit::Until(_)) | None => {}
        }
        let change = speller.change(gulp, rows, &mut self.piece);
        if !std::mem::replace(&mut self.is_gulp_kept, true) {
            self.piece.gulp_bytes += gulp.values.text.capacity()
                + size_of::<crate::batch::Cell>() * gulp.values.cells.capacity()
                + size_of::<Event>() * gulp.events.capacity();
        }
        self.push(change);
    }

    fn push(&mut self, change: Change) {
        self.has_misfit |= change.misfit.is_some();
        self.piece.oldest = self.piece.oldest.or(self.committed_at);
        self.piece.changes.push(change);
    }
}
