//! The `key=value` lines that a command leaves in `$REPRISE_OUTPUT`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// The most that a command may write to `$REPRISE_OUTPUT`.
pub const MAX_OUTPUT_BYTES: u64 = 64 * 1024;

/// Blank lines are passed over, and the last value of a key wins. Values are not masked, because
/// later tasks need them whole.
pub(crate) fn read(path: &Path) -> Result<BTreeMap<String, String>, String> {
    let text = match read_text(path) {
        Ok(text) => text,
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(BTreeMap::new()),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => {
            return Err(format!(
                "$REPRISE_OUTPUT is over the limit of {} KiB. \
                 Write large values to a file, and output its path.",
                MAX_OUTPUT_BYTES / 1024
            ));
        }
        Err(error) => {
            return Err(format!(
                "$REPRISE_OUTPUT cannot be read: {error}. Write key=value lines of UTF-8 to it."
            ));
        }
    };
    (text.lines().zip(1..))
        .filter(|(line, _)| !line.trim().is_empty())
        .map(|(line, number)| {
            parse_line(line).ok_or_else(|| {
                format!(
                    "$REPRISE_OUTPUT line {number} is not key=value. \
                     Write one pair on each line, with no spaces in the key and no zero bytes."
                )
            })
        })
        .collect()
}

fn read_text(path: &Path) -> io::Result<String> {
    // Not blocking, in case the command left a named pipe there.
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    if file.metadata()?.len() > MAX_OUTPUT_BYTES {
        return Err(ErrorKind::FileTooLarge.into());
    }
    io::read_to_string(file.take(MAX_OUTPUT_BYTES))
}

fn parse_line(line: &str) -> Option<(String, String)> {
    let (key, value) = line.split_once('=')?;
    let is_sound = !key.is_empty() && !key.contains(char::is_whitespace) && !line.contains('\0');
    is_sound.then(|| (key.to_owned(), value.to_owned()))
}
