//! Files as sources, and in `target` as targets.
//!
//! `files` is the source. It goes through a `listing`, and reads each file as a `member`, with the
//! reader of its `format`.

mod content;
mod csv;
mod cursor;
mod files;
mod format;
mod glob;
mod handle;
mod header;
mod json;
mod limits;
mod listing;
mod member;
mod parquet;
mod plan;
mod shaping;
mod target;
mod text;
mod title;
mod token;
mod totals;
mod xlsx;

use model::FileOptions;

use self::files::Files;
pub use self::glob::{has_wildcards, matching_files};
use self::listing::{Listing, join};
pub use self::target::FileSink;
use crate::fault::Result;
use crate::halt::Halt;
use crate::request::Site;
use crate::source::Source;

pub fn open(
    site: &Site,
    pattern: &str,
    options: &FileOptions,
    halt: Halt,
) -> Result<Box<dyn Source>> {
    let name = join(&site.dir, pattern).display().to_string();
    let listing = Listing::find(&site.dir, pattern, options, halt)?;
    let filter = site.mapping.rules.filter.as_deref();
    Ok(Box::new(Files::open(name, listing, filter)?))
}
