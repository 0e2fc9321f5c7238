//! Rows on their way from a reader's thread.

use model::grouped;
use tokio::sync::mpsc::{Sender, UnboundedReceiver};

use crate::batch::{BatchBuffer, Grid};
use crate::fault::{Result, crashed, refused};
use crate::source::MAX_RECORD_BYTES;

/// The first chunks are small, as a preview wants no more.
const FIRST_CHUNK_ROWS: usize = 256;

#[derive(Default)]
pub struct Chunk {
    /// Its `lines` are where each row's text ends.
    pub rows: BatchBuffer,
    /// SQLite's, for each key cell of each row. See [`super::KeyValue`].
    pub stored_as_text: Vec<bool>,
    pub is_last: bool,
    taken: usize,
}

impl Chunk {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.stored_as_text.clear();
        (self.is_last, self.taken) = (false, 0);
    }

    pub fn rows_left(&self) -> usize {
        self.rows.lines.len() - self.taken
    }

    /// The next rows over just their own text, and `stored_as_text` for the last of them.
    pub fn take(&mut self, count: usize, width: usize) -> (Grid<'_>, &[bool]) {
        let BatchBuffer {
            text, cells, lines, ..
        } = &mut self.rows;
        let (first, end) = (self.taken, self.taken + count);
        self.taken = end;
        let start_of = |row: usize| row.checked_sub(1).map_or(0, |it| lines[it] as usize);
        let (cells, base) = (&mut cells[first * width..end * width], start_of(first));
        if base > 0 {
            for cell in cells.iter_mut().filter(|cell| !cell.is_null()) {
                (cell.start, cell.end) = (cell.start - base as u32, cell.end - base as u32);
            }
        }
        let text = &text[base..start_of(end)];
        let parts = self.stored_as_text.len() / lines.len().max(1);
        let of_last = &self.stored_as_text[end.saturating_sub(1) * parts..end * parts];
        (Grid { text, cells, width }, of_last)
    }
}

/// Where a reader puts its rows.
pub struct Outlet {
    pub chunk: Chunk,
    /// The source's.
    pub name: String,
    max_rows: usize,
    rows_before: u64,
    /// Where the cells of the open row start.
    whole_cells: usize,
    sender: Sender<Result<Chunk>>,
    spent: UnboundedReceiver<Chunk>,
}

impl Outlet {
    pub fn new(name: &str, sender: Sender<Result<Chunk>>, spent: UnboundedReceiver<Chunk>) -> Self {
        Self {
            chunk: Chunk::default(),
            name: name.to_owned(),
            max_rows: FIRST_CHUNK_ROWS,
            rows_before: 0,
            whole_cells: 0,
            sender,
            spent,
        }
    }

    /// Fails if the open row would be too long with so many more bytes.
    #[inline]
    pub fn admit(&self, bytes: usize) -> Result<()> {
        let rows = &self.chunk.rows;
        let so_far = rows.text.len() - rows.lines.last().map_or(0, |it| *it as usize);
        match so_far + bytes <= MAX_RECORD_BYTES {
            true => Ok(()),
            false => Err(self.too_long()),
        }
    }

    #[cold]
    fn too_long(&self) -> model::Failure {
        refused(format!(
            "{}: row {} of this reading is longer than the {} MiB that a record may have. Shorten \
             it, or leave it out with a query.",
            self.name,
            grouped(self.rows_before + self.chunk.rows.lines.len() as u64 + 1),
            MAX_RECORD_BYTES >> 20
        ))
    }

    /// Says whether it is time to [`Self::hand_over`].
    #[inline]
    pub fn end_row(&mut self) -> bool {
        let rows = &mut self.chunk.rows;
        rows.lines.push(rows.text.len() as u64);
        self.whole_cells = rows.cells.len();
        rows.is_full(self.max_rows)
    }

    /// Waits until there is room, however long the target takes.
    pub async fn hand_over(&mut self) -> Result<()> {
        let mut next = self.spent.try_recv().unwrap_or_default();
        next.clear();
        let full = std::mem::replace(&mut self.chunk, next);
        self.rows_before += full.rows.lines.len() as u64;
        (self.max_rows, self.whole_cells) = (self.max_rows.saturating_mul(8), 0);
        self.sender.send(Ok(full)).await.map_err(|_| crashed())
    }

    /// Hands over the whole rows that are left, and then the failure if there is one.
    pub async fn finish(&mut self, scanned: Result<()>) -> Result<()> {
        self.chunk.is_last = scanned.is_ok();
        self.chunk.rows.cells.truncate(self.whole_cells);
        if self.chunk.is_last || self.whole_cells > 0 {
            self.hand_over().await?;
        }
        self.rows_before = 0;
        let Err(failure) = scanned else {
            return Ok(());
        };
        let _ = self.sender.send(Err(failure.clone())).await;
        Err(failure)
    }
}
