//! YAML as a tree in which every node knows its place and every scalar keeps its text.

mod tree;

use std::{borrow::Cow, ops::Range, rc::Rc};

use model::{Location, Problem};
use serde_saphyr::granit_parser::{ErrorKind, Marker, Parser, ScanError};

pub const MAX_FILE_BYTES: usize = 1024 * 1024;
const START: Location = Location { line: 1, column: 1 };
const QUOTE_TEMPLATE: &str =
    "A value that starts with {{ needs quotes around it: \"{{ params.name }}\".";

pub(crate) struct Document<'a> {
    pub text: &'a str,
    pub root: Rc<Node>,
    /// In file order. What lies between them is punctuation and comments.
    pub scalars: Vec<Rc<Node>>,
}

pub(crate) struct Node {
    pub content: Content,
    pub location: Location,
    pub bytes: Range<usize>,
    /// It is a url, or may be a piece that YAML tore off one, so no message may repeat it.
    pub sensitive: bool,
    /// It is a scalar that aliases can repeat by itself.
    pub anchored: bool,
}

pub(crate) enum Content {
    Scalar {
        text: String,
        quoted: bool,
    },
    List(Vec<Rc<Node>>),
    /// Keys are scalars, and may be repeated.
    Map(Vec<(Rc<Node>, Rc<Node>)>),
}

impl Node {
    pub fn scalar(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn unquoted(&self) -> Option<&str> {
        self.scalar()
            .filter(|_| matches!(self.content, Content::Scalar { quoted: false, .. }))
    }

    pub fn is_null(&self) -> bool {
        matches!(self.unquoted(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_empty(&self) -> bool {
        self.is_null() || matches!(&self.content, Content::List(items) if items.is_empty())
    }

    /// How many times `wanted` appears under this node, with aliases written out.
    pub fn occurrences(&self, wanted: &Self) -> usize {
        match &self.content {
            Content::Scalar { .. } => usize::from(std::ptr::eq(self, wanted)),
            Content::List(items) => items.iter().map(|item| item.occurrences(wanted)).sum(),
            Content::Map(pairs) => pairs.iter().map(|(_, v)| v.occurrences(wanted)).sum(),
        }
    }

    /// The node as a message may name it.
    pub fn shown(&self) -> String {
        match self.scalar() {
            Some(text) if !self.sensitive && text.len() <= 100 && !text.contains('\n') => {
                format!("`{text}`")
            }
            _ => "What is written here".to_owned(),
        }
    }
}

pub(crate) fn problem(location: Location, message: impl Into<String>) -> Problem {
    Problem {
        field: None,
        location: Some(location),
        message: message.into(),
    }
}

/// The place of the character that follows `before`.
pub(crate) fn location_after(before: &str) -> Location {
    let last_line = before.rsplit('\n').next().unwrap_or_default();
    Location {
        line: before.matches('\n').count() as u32 + 1,
        column: last_line.chars().count() as u32 + 1,
    }
}

/// A workflow file's text.
pub fn decode(file: &[u8]) -> Result<Cow<'_, str>, Problem> {
    let too_big = || {
        let message = "The file is over the limit of 1 MiB. Move long scripts to their own files.";
        problem(START, message)
    };
    if file.len() > MAX_FILE_BYTES {
        return Err(too_big());
    }
    let (text, _, malformed) = encoding_rs::UTF_8.decode(file);
    let unreadable = |c| c == '\0' || (malformed && c == char::REPLACEMENT_CHARACTER);
    if let Some(offset) = text.find(unreadable) {
        let message = "This is not UTF-8 text. Save the file as UTF-8.";
        return Err(problem(location_after(&text[..offset]), message));
    }
    if text.len() > MAX_FILE_BYTES {
        return Err(too_big());
    }
    Ok(text)
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Problem> {
        let mut tree = tree::Tree::default();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| syntax_problem(text, &error))?;
            tree.take(event, span)
                .map_err(|message| problem(location(span.start), message))?;
        }
        let empty = "The file is empty. A workflow needs `workflow: NAME` and a list of `tasks`.";
        Ok(Self {
            text,
            root: tree.root.ok_or_else(|| problem(START, empty))?,
            scalars: tree.scalars,
        })
    }
}

fn location(marker: Marker) -> Location {
    Location {
        line: marker.line().max(1) as u32,
        column: marker.col() as u32 + 1,
    }
}

fn syntax_problem(text: &str, error: &ScanError) -> Problem {
    let location = location(*error.marker());
    let line = text.lines().nth(location.line as usize - 1).unwrap_or("");
    let line_above = text.lines().take(location.line as usize - 1).last();
    // The parser's own words can name a character, which may belong to a password.
    let cause = match error.kind() {
        ErrorKind::RecursionLimitExceeded => return problem(location, tree::TOO_DEEP),
        ErrorKind::UnexpectedCharacter { .. } => "this character cannot start a value".to_owned(),
        _ if looks_like_url(line) => "a character here has a meaning in YAML".to_owned(),
        _ => error.info(),
    };
    let advice = if line.contains(": {{") {
        QUOTE_TEMPLATE
    } else if line.contains("cron: *") {
        "Put quotes around it, as in `cron: \"*/5 * * * *\"`."
    } else if line.contains('\u{a0}') {
        "This line has a no-break space. Replace it with an ordinary one."
    } else if line_above.is_some_and(|above| above.contains(":\u{a0}")) {
        "The line above has a no-break space after its key. Replace it with an ordinary one."
    } else if line.trim_start().starts_with("```") {
        "Remove the ``` lines, which belong to Markdown."
    } else if line.trim_start_matches(' ').starts_with('\t') {
        "Indent with spaces, not tabs."
    } else {
        "Check the indentation, and put quotes around a value that holds punctuation."
    };
    problem(
        location,
        format!("This is not valid YAML: {cause}. {advice}"),
    )
}

fn looks_like_url(text: &str) -> bool {
    text.contains("://") || text.contains("password=")
}
