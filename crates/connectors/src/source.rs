//! The contract of everything that rows are read from.

use std::sync::Arc;

use model::Progress;

use crate::batch::Batch;
use crate::fault::Result;

/// A place between two rows. Only the kind of source that made it can read `token`, which has a
/// version, and must still be understood by later releases.
#[derive(Debug, Clone)]
pub struct Position {
    pub token: String,
    pub progress: Progress,
}

/// Opens the source at its first row. A load may do so more than once, to survey it.
pub type Opener = Arc<dyn Fn() -> Result<Box<dyn Source>> + Send + Sync>;

/// Rows in an order that is the same each time. Every method may block.
pub trait Source: Send {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Distinct, and never empty.
    fn fields(&self) -> &[String];

    /// Whether `1.234` might be over a thousand.
    fn may_use_decimal_commas(&self) -> bool;

    /// Goes to `position`, before any `read`. It must prove that all that lies before it is what
    /// was read when the position was taken, and fail otherwise.
    fn resume(&mut self, position: &Position) -> Result<()>;

    /// At most `max_rows`, and a bounded number of bytes. Only the last batch may be empty. The
    /// rows before a bad one are returned first, and the next call fails. A row that more input
    /// could still lengthen comes only in the last batch.
    fn read(&mut self, max_rows: usize) -> Result<Batch<'_>>;

    /// The place just after the last batch.
    fn position(&self) -> Position;

    /// Takes what an operator should know about how the source was read.
    fn take_notes(&mut self) -> Vec<String>;
}
