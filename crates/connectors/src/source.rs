//! The contract of everything that rows are read from.

use std::sync::Arc;

use model::Progress;

use crate::batch::Batch;
use crate::fault::Result;
use crate::field::Field;
use crate::halt::Halt;
use crate::matching::Names;
use crate::request::Site;
use crate::values::Conventions;

/// A longer record fails the load.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// A place between two records. Only the kind of source that made it can read `token` and
/// `manifest`, which have a version, and must still be understood by later releases.
#[derive(Debug, Clone, Default)]
pub struct Position {
    /// One line of text.
    pub token: String,
    /// What is the same for a whole load, such as a glob's files. An attempt stores it only once.
    pub manifest: Option<Arc<str>>,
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
    pub fn from_text(text: &str) -> Self {
        let parts = text.split_once('\n');
        let parts = parts.and_then(|(token, rest)| Some((token, serde_json::from_str(rest).ok()?)));
        let (token, conventions) = parts.unwrap_or((text, Conventions::new()));
        Self {
            token: token.to_owned(),
            conventions,
            ..Self::default()
        }
    }
}

/// Where a source's fields are to go.
#[derive(Clone, Copy)]
pub enum Destination<'a> {
    /// A table with these columns.
    Existing(&'a Names<'a>),
    /// A table or a file that will have a column for each field that needs one.
    New,
    /// Expressions, which read the fields of these names, loosely matched, and no others.
    Picked(&'a [&'a str]),
}

impl Destination<'_> {
    /// Whether it shows these to be the right fields.
    pub fn suits(self, fields: &[Field]) -> bool {
        let mut names = fields.iter().map(|field| field.name.as_str());
        match self {
            Self::Existing(columns) => names.all(|name| columns.has(name)),
            Self::New => false,
            Self::Picked(picked) => {
                let names = Names::new(names);
                picked.iter().all(|name| names.has(name))
            }
        }
    }
}

/// Reads a source again from its first row, to survey it.
pub type Opener = Arc<dyn Fn() -> Result<Box<dyn Source>> + Send + Sync>;

/// Every method may block, and must end soon after the source's [`Halt`] is raised. Nothing that a
/// source does changes what it reads.
pub trait Source: Send {
    /// What messages call it.
    fn name(&self) -> &str;

    /// Their names are distinct. There is at least one, unless there are no records at all.
    fn fields(&self) -> &[Field];

    /// How many of them, from the first, go to the target if the mapping has no `columns`. The
    /// others are only for expressions.
    fn passed_fields(&self) -> usize {
        self.fields().len()
    }

    fn stream(&mut self) -> Option<&mut dyn crate::stream::Stream> {
        None
    }

    /// The fields that tell its rows apart, if it knows of any.
    fn key(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether its rows come in the same order each time. If not, the load is one commit.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Says, before any `read`, that only the first rows are wanted, and no position.
    fn skim(&mut self) {}

    /// Comes before `fit` in a load that will `resume`, as the manifest may say what the source is.
    fn recall(&mut self, _position: &Position) -> Result<()> {
        Ok(())
    }

    /// Decides what only the destination can, before `resume` and `read`: which record names the
    /// fields, if that is in doubt, and which unnamed fields are read. It may be called again.
    fn fit(&mut self, _destination: Destination) -> Result<()> {
        Ok(())
    }

    /// Whether the source made this field's name up.
    fn is_unnamed(&self, _field: &str) -> bool {
        false
    }

    /// It gives the same fields and rows, whatever the source's name has come to stand for.
    fn opener(&self) -> Opener;

    /// Goes to `position`, before any `read`. It must prove that this is the source from which the
    /// position was taken, and fail otherwise.
    fn resume(&mut self, position: &Position) -> Result<()>;

    /// At most `max_records`, rows and flaws together, and a bounded number of bytes. Only a batch
    /// that ends a part may be empty. The records before a fault that is no flaw are returned
    /// first, and the next call fails. A record that more input could still lengthen comes only in
    /// a part's last batch.
    fn read(&mut self, max_records: usize) -> Result<Batch<'_>>;

    /// The place just after the last batch.
    fn position(&self) -> Position;

    /// Takes what an operator should know about how the source was read.
    fn take_notes(&mut self) -> Vec<String> {
        Vec::new()
    }
}

/// It blocks. Only a stream looks at `stop`.
pub fn open(
    site: &Site,
    halt: Halt,
    stop: tokio::sync::watch::Receiver<crate::Stop>,
) -> Result<Box<dyn Source>> {
    match &site.mapping.source {
        model::Source::Queue {
            broker,
            queue,
            options,
        } => crate::queue::open(site, (broker, queue, options), halt, stop),
        model::Source::Changes { .. } => Err(crate::fault::refused(
            "Changed data has no first rows to show. Preview each table as a `table` source.",
        )),
        model::Source::Files { pattern, options } => {
            crate::file::open(site, pattern, options, halt)
        }
        model::Source::Database {
            database,
            selection,
            key,
        } => crate::sql::open_source(site, database, selection, key, halt),
    }
}
