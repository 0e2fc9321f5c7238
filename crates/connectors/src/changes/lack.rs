//! What a capture lacks, as a risk, in words and as a failure.

use model::{Failure, Lack};

use crate::fault::refused;

/// The capture runs all the same.
pub fn risk(problem: impl Into<String>, fix: Option<String>) -> Lack {
    Lack {
        problem: problem.into(),
        fix,
        is_blocking: false,
    }
}

pub fn in_words(lack: &Lack) -> String {
    match &lack.fix {
        Some(fix) => format!("{} Run: {fix}", lack.problem),
        None => lack.problem.clone(),
    }
}

pub fn failure_of(lacks: &[Lack]) -> Option<Failure> {
    let blocking = Vec::from_iter(lacks.iter().filter(|it| it.is_blocking).map(in_words));
    (!blocking.is_empty())
        .then(|| refused(format!("The capture cannot start. {}", blocking.join("\n"))))
}
