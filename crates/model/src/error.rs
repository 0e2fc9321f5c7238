use std::fmt;

use serde::{Deserialize, Serialize};

use crate::word::words;

words! {
    ErrorKind {
        Invalid = "invalid",
        Unauthenticated = "unauthenticated",
        Forbidden = "forbidden",
        NotFound = "not_found",
        /// Well formed, but not allowed in the present state.
        Refused = "refused",
        TooManyTries = "too_many_tries",
        /// The mail server or a database failed a test.
        Upstream = "upstream",
        /// The store cannot be reached, or the server is shutting down.
        Unavailable = "unavailable",
    }
}

/// Why a call to the service did nothing.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub kind: ErrorKind,
    /// What happened, where, and what to do. It covers all of `problems`.
    pub message: String,
    pub problems: Vec<Problem>,
}

/// One thing wrong with the input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    /// A path in the API's names, such as `retry_interval_seconds` or `params.region`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Where in a workflow file.
    #[serde(flatten)]
    pub location: Option<Location>,
    pub message: String,
}

/// Both count from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Location {
    pub line: u32,
    pub column: u32,
}

impl Problem {
    pub fn in_field(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            field: Some(field.into()),
            location: None,
            message: message.into(),
        }
    }

    /// As `file:line:column: message`.
    pub fn in_file(&self, file: &str) -> String {
        match self.location {
            Some(Location { line, column }) => format!("{file}:{line}:{column}: {}", self.message),
            None => format!("{file}: {}", self.message),
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.location, &self.field) {
            (Some(Location { line, column }), _) => write!(f, "line {line}, column {column}: ")?,
            (None, Some(field)) => write!(f, "{field}: ")?,
            (None, None) => {}
        }
        f.write_str(&self.message)
    }
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self {
            kind,
            message: message.into(),
            problems: Vec::new(),
        }
    }

    pub fn invalid(problems: Vec<Problem>) -> Self {
        let lines: Vec<_> = problems.iter().map(Problem::to_string).collect();
        Self {
            problems,
            ..Self::new(ErrorKind::Invalid, lines.join("\n"))
        }
    }

    pub fn in_field(field: impl Into<String>, message: impl Into<String>) -> Self {
        Self::invalid(vec![Problem::in_field(field, message)])
    }

    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// `Ok` when there are no problems.
    pub fn if_any(problems: Vec<Problem>) -> Result<()> {
        if problems.is_empty() {
            Ok(())
        } else {
            Err(Self::invalid(problems))
        }
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;
