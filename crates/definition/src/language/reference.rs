//! The names that a template or an expression uses.

use std::{collections::HashSet, fmt};

use minijinja::tests::{is_filter, is_test};

use super::{
    environment::FOR_TEXT,
    token::{Kind, Token, word_at},
};

/// A path such as `tasks.load.written`, as far as it is written out.
#[derive(Debug, Clone)]
pub(crate) struct Reference {
    pub path: Vec<String>,
    pub written: String,
    pub used: Use,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Use {
    Plain,
    /// Before `| default` or `is defined`, so it may be missing.
    Optional,
    /// Beside a sign of arithmetic, other than a `+` with quoted text on its other side.
    Arithmetic,
}

impl Reference {
    pub fn segment(&self, index: usize) -> Option<&str> {
        self.path.get(index).map(String::as_str)
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

/// `free` holds the names that the source does not define itself, as `for` and `set` do.
pub(super) fn find(source: &str, tokens: &[Token<'_>], free: &HashSet<String>) -> Vec<Reference> {
    let is_function = |name: &str| matches!(name, "range" | "dict" | "namespace");
    // minijinja counts a name as free when it is set inside an `if` and read after it.
    let pairs = tokens.windows(2).filter(|pair| pair[0].text == "set");
    let assigned: HashSet<_> = pairs.map(|pair| pair[1].text).collect();
    let mut references = Vec::new();
    for (first, token) in tokens.iter().enumerate() {
        let starts_path = token.kind == Kind::Name
            && !matches!(word_at(tokens, first.checked_sub(1)), "." | "|" | "is");
        let is_free = free.contains(token.text) && !assigned.contains(token.text);
        if !starts_path || !is_free || is_function(token.text) {
            continue;
        }
        let mut path = vec![token.text.to_owned()];
        let mut end = first + 1;
        while let Some((segment, length)) = segment(&tokens[end..]) {
            path.push(segment.to_owned());
            end += length;
        }
        references.push(Reference {
            path,
            written: source[token.start..tokens[end - 1].end()].to_owned(),
            used: used(tokens, first, end),
        });
    }
    references
}

/// Reads `.name` or `["name"]`, and says how many tokens that took.
fn segment<'a>(tokens: &[Token<'a>]) -> Option<(&'a str, usize)> {
    match tokens {
        [dot, name, ..] if dot.text == "." && name.kind == Kind::Name => Some((name.text, 2)),
        [open, name, close, ..] if (open.text, close.text) == ("[", "]") => {
            Some((name.inside_quotes()?, 3))
        }
        _ => None,
    }
}

fn used(tokens: &[Token<'_>], first: usize, end: usize) -> Use {
    let after = |distance| word_at(tokens, Some(end + distance));
    let sides = [
        (word_at(tokens, first.checked_sub(1)), first.checked_sub(2)),
        (after(0), Some(end + 1)),
    ];
    let is_quoted = |at: Option<usize>| {
        at.and_then(|at| tokens.get(at))
            .is_some_and(|token| token.kind == Kind::Quoted)
    };
    let is_arithmetic = |(sign, other_side)| match sign {
        "+" => !is_quoted(other_side),
        _ => matches!(sign, "-" | "*" | "/" | "//" | "%" | "**"),
    };
    match (after(0), after(1), after(2)) {
        ("|", "default" | "d", _) | ("is", "defined" | "undefined", _) | ("is", _, "defined") => {
            Use::Optional
        }
        ("|" | "is" | "[" | ".", ..) => Use::Plain,
        _ if sides.into_iter().any(is_arithmetic) => Use::Arithmetic,
        _ => Use::Plain,
    }
}

/// minijinja looks filters, tests and methods up only when it runs them.
pub(super) fn check_calls(tokens: &[Token<'_>]) -> Result<(), String> {
    let state = FOR_TEXT.empty_state();
    for (index, token) in tokens.iter().enumerate() {
        let name = token.text;
        let before = |distance| word_at(tokens, index.checked_sub(distance));
        let is_called = word_at(tokens, Some(index + 1)) == "(";
        let (noun, such_as) = match (before(2), before(1)) {
            _ if token.kind != Kind::Name || name == "not" => continue,
            (_, "|") if !is_filter(&state, name) => (
                "filter",
                "`| int`, `| upper` or `| default`, or for dates `| add_days(-1)` or \
                 `| format_date('%Y%m%d')`",
            ),
            (_, "|") => {
                super::dates::check_call(tokens, index)?;
                continue;
            }
            (_, "is") | ("is", "not") if !is_test(&state, name) => {
                ("test", "`is defined`, `is none` or `==`")
            }
            (owner, ".") if is_called && owner != "loop" => (
                "method",
                "a filter like `| upper` or `| replace(\"-\", \"\")`",
            ),
            _ => continue,
        };
        return Err(format!(
            "There is no {noun} `{name}`. Use one of minijinja's built-ins, such as {such_as}."
        ));
    }
    Ok(())
}
