//! The contract of everything that rows are read from.

use std::sync::Arc;

use model::Progress;

use crate::batch::Batch;
use crate::fault::Result;
use crate::values::Conventions;

/// A place between two rows. Only the kind of source that made it can read `token`, which has a
/// version, and must still be understood by later releases.
#[derive(Debug, Clone)]
pub struct Position {
    pub token: String,
    pub progress: Progress,
    /// How the rows before it were read. The source leaves this to the conversion.
    pub conventions: Conventions,
}

impl Position {
    /// The token, then the conventions on a line of their own if there are any.
    pub fn to_text(&self) -> String {
        if self.conventions.is_empty() {
            return self.token.clone();
        }
        let conventions = serde_json::to_string(&self.conventions).expect("they are plain data");
        format!("{}\n{conventions}", self.token)
    }

    /// Text that is not understood stays in the token, which the source then refuses.
    pub fn from_text(text: &str, progress: Progress) -> Self {
        let parts = text.split_once('\n');
        let parts = parts.and_then(|(token, rest)| Some((token, serde_json::from_str(rest).ok()?)));
        let (token, conventions) = parts.unwrap_or((text, Conventions::new()));
        Self {
            token: token.to_owned(),
            progress,
            conventions,
        }
    }
}

/// The table that a source's fields are to go to.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// Says whether a field of this name has a column.
    Existing(&'a dyn Fn(&str) -> bool),
    /// It will have a column for each field that needs one.
    New,
}

/// Reads a source again from its first row, to survey it.
pub type Opener = Arc<dyn Fn() -> Result<Box<dyn Source>> + Send + Sync>;

/// Rows in an order that is the same each time. Every method may block.
pub trait Source: Send {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Distinct, and never empty.
    fn fields(&self) -> &[String];

    /// Decides what only the table can, before `resume` and `read`: which record names the fields,
    /// if that is in doubt, and which unnamed fields are read. It may be called again.
    fn fit(&mut self, destination: Destination) -> Result<()>;

    /// Whether the source made this field's name up.
    fn is_unnamed(&self, field: &str) -> bool;

    /// It gives the same fields and rows, whatever the source's name has come to stand for.
    fn opener(&self) -> Opener;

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
