//! Checks the words that a person leaves with an order, and hides the secrets in them.

use model::{Error, MAX_NOTE_CHARS, Result, grouped};

use crate::Reprise;

const MAX_REASON_CHARACTERS: usize = 500;

impl Reprise {
    pub(crate) fn checked_note(&self, note: &str) -> Result<String> {
        let mut note = note.trim().to_owned();
        if note.chars().count() > MAX_NOTE_CHARS || note.contains('\0') {
            let most = grouped(MAX_NOTE_CHARS as u64);
            return Err(Error::in_field(
                "note",
                format!("Give up to {most} characters, with no NUL among them."),
            ));
        }
        self.engine.hide_secrets(&mut note);
        Ok(note)
    }

    pub(crate) fn checked_reason(&self, reason: &str) -> Result<String> {
        let mut reason = reason.trim().to_owned();
        let is_line = !reason.contains(char::is_control);
        if !is_line || !(1..=MAX_REASON_CHARACTERS).contains(&reason.chars().count()) {
            let message = format!(
                "Say why, on one line of up to {MAX_REASON_CHARACTERS} characters. Whoever tries \
                 to start the workflow is told."
            );
            return Err(Error::in_field("reason", message));
        }
        self.engine.hide_secrets(&mut reason);
        Ok(reason)
    }
}
