//! An attempt's log: masked, written as it comes, and never a reason for a command to fail.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::Path;

use crate::mask::{Mask, Masking};

const MAX_LAST_LINE_CHARS: usize = 300;
/// Enough to tell that a line has more characters than that.
const MAX_LAST_LINE_BYTES: usize = (MAX_LAST_LINE_CHARS + 1) * 4;

pub(crate) struct Log<'a> {
    path: &'a Path,
    file: Option<File>,
    masking: Masking<'a>,
    last_line: LastLine,
    error: Option<io::Error>,
}

impl<'a> Log<'a> {
    pub fn new(path: &'a Path, mask: &'a Mask) -> Self {
        Self {
            path,
            file: None,
            masking: Masking::new(mask),
            last_line: LastLine::default(),
            error: None,
        }
    }

    pub fn write(&mut self, printed: &[u8]) {
        let masked = self.masking.push(printed);
        self.record(&masked);
    }

    /// Gives the last line, and the reason if anything could not be written.
    pub fn close(mut self) -> (Option<String>, Option<String>) {
        let rest = self.masking.finish();
        self.record(&rest);
        let path = self.path.display();
        let error = self.error.map(|error| format!("{path}: {error}"));
        (self.last_line.shortened(), error)
    }

    fn record(&mut self, masked: &[u8]) {
        if masked.is_empty() {
            return;
        }
        self.last_line.follow(masked);
        if let Err(error) = self.append(masked) {
            self.error = Some(error);
        }
    }

    fn append(&mut self, masked: &[u8]) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(create(self.path)?),
        };
        file.write_all(masked)
    }
}

fn create(path: &Path) -> io::Result<File> {
    if let Some(folder) = path.parent() {
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
    }
    File::options()
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
}

/// The start of the last line that is not blank.
#[derive(Default)]
struct LastLine {
    start: Vec<u8>,
    is_open: bool,
}

impl LastLine {
    fn follow(&mut self, bytes: &[u8]) {
        let is_break = |byte: &u8| matches!(byte, b'\n' | b'\r');
        for (index, mut piece) in bytes.split(is_break).enumerate() {
            self.is_open &= index == 0;
            if !self.is_open {
                piece = piece.trim_ascii_start();
                if piece.is_empty() {
                    continue;
                }
                self.start.clear();
                self.is_open = true;
            }
            let room = MAX_LAST_LINE_BYTES - self.start.len();
            self.start.extend(&piece[..piece.len().min(room)]);
        }
    }

    fn shortened(&self) -> Option<String> {
        let line = String::from_utf8_lossy(&self.start).replace(char::is_control, " ");
        let line = line.trim();
        match line.char_indices().nth(MAX_LAST_LINE_CHARS) {
            Some((end, _)) => Some(format!("{}…", &line[..end])),
            None => (!line.is_empty()).then(|| line.to_owned()),
        }
    }
}
