//! Reads a value that must not be in the arguments, where other users could see it.

use std::io::{self, IsTerminal, Read};

use anyhow::Context;

use super::print::note;

pub fn read_stdin(what: &str) -> anyhow::Result<String> {
    if io::stdin().is_terminal() {
        note(&format!("Type {what}, then press Enter and Ctrl-D."));
    }
    read_value(io::stdin()).with_context(|| format!("Stdin, with {what}, cannot be read"))
}

/// The text less its last line end. What is cut short here is too long for the server as well.
pub fn read_value(source: impl Read) -> io::Result<String> {
    let text = io::read_to_string(source.take(definition::MAX_FILE_BYTES as u64))?;
    let value = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    Ok(value.unwrap_or(&text).to_owned())
}
