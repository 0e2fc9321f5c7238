//! The classes of failure that connectors give. They never retry; the engine does.

use model::{Failure, FailureClass};

pub type Result<T> = std::result::Result<T, Failure>;

const MAX_SHOWN_CHARS: usize = 80;

/// Trying again will not help until somebody changes something.
pub fn refused(message: impl Into<String>) -> Failure {
    Failure::new(FailureClass::Other, message)
}

pub fn target_lost(message: impl Into<String>) -> Failure {
    Failure::new(FailureClass::TargetConnection, message)
}

pub fn unreadable(message: impl Into<String>) -> Failure {
    Failure::new(FailureClass::ReadAudit, message)
}

pub fn crashed() -> Failure {
    let message = "A thread of the load crashed. Committed rows are safe: recover the instance.";
    Failure::new(FailureClass::RuntimeProcess, message)
}

/// A value as a message shows it: quoted, on one line, and not too long.
pub fn shown(value: &[u8]) -> String {
    let text = String::from_utf8_lossy(&value[..value.len().min(4 * MAX_SHOWN_CHARS + 4)]);
    match text.char_indices().nth(MAX_SHOWN_CHARS) {
        Some((cut, _)) => format!("{:?}…", &text[..cut]),
        None => format!("{text:?}"),
    }
}
