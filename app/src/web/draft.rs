//! A form's fields as they were typed, with what the server had to say about them.

use std::{collections::BTreeMap, fmt::Display, str::FromStr};

use axum::http::HeaderMap;
use leptos::prelude::provide_context;
use model::{Error, ErrorKind, Problem, Result, Secret};
use serde::Deserialize;

use crate::IN_PLACE_HEADER;

/// In the request's context once a form was refused for the user's role, so that its page is a 403.
#[derive(Clone)]
pub struct Forbidden;

/// Before a field's name, it names the value that the field had when its dialog opened.
const OPENED: &str = "opened.";

/// Fields have the API's names, so that each of the service's problems finds its field.
#[derive(Clone, Default, Deserialize)]
#[serde(from = "BTreeMap<String, String>")]
pub struct Draft {
    values: BTreeMap<String, String>,
    error: Option<Error>,
    /// What was done, when the dialog stays open after a success.
    pub done: Option<String>,
    /// The page is loaded anew, which empties the write-only fields.
    pub reloaded: bool,
}

impl From<BTreeMap<String, String>> for Draft {
    fn from(values: BTreeMap<String, String>) -> Self {
        Self {
            values,
            ..Self::default()
        }
    }
}

impl Draft {
    pub fn sent_with(mut self, headers: &HeaderMap) -> Self {
        self.reloaded = !headers.contains_key(IN_PLACE_HEADER);
        self
    }

    pub fn get(&self, name: &str) -> &str {
        self.values.get(name).map_or("", String::as_str)
    }

    /// The field's text, unless it is missing or empty.
    pub fn filled(&self, name: &str) -> Option<&str> {
        Some(self.get(name)).filter(|text| !text.is_empty())
    }

    /// A text area's text, which browsers may send with CRLF line ends.
    pub fn lines(&self, name: &str) -> String {
        self.get(name).replace("\r\n", "\n")
    }

    /// What a stored password's fields say: `None` keeps it, and empty text removes it.
    pub fn password(&self) -> Option<Secret> {
        let removed = self.filled("remove_password").map(|_| "");
        self.filled("password").or(removed).map(Secret::new)
    }

    pub fn set(&mut self, name: impl Into<String>, value: impl Display) {
        self.values.insert(name.into(), value.to_string());
    }

    /// Fills in a field of an edit dialog, so that Save can tell whether the user changed it.
    pub fn set_stored(&mut self, name: impl Into<String>, value: impl Display) {
        let name = name.into();
        self.set(format!("{OPENED}{name}"), &value);
        self.set(name, value);
    }

    /// The stored value that the dialog opened with.
    pub fn opened_with(&self, name: &str) -> Option<&str> {
        let value = self.values.get(&format!("{OPENED}{name}"));
        value.map(String::as_str)
    }

    /// What a dialog sends along unseen for [`Self::opened_with`].
    pub fn opening_values(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values().filter(|(name, _)| name.starts_with(OPENED))
    }

    pub fn is_changed(&self, name: &str) -> bool {
        self.opened_with(name)
            .is_none_or(|opened| !opened.trim().lines().eq(self.get(name).trim().lines()))
    }

    /// The user's changes, laid over what is stored now. A field that was left alone must not undo
    /// what somebody else has saved since the dialog opened.
    pub fn over(&self, stored: &Self) -> Self {
        let mut merged = self.clone();
        for (name, value) in stored.values().filter(|(name, _)| !self.is_changed(name)) {
            merged.set(name, value);
        }
        merged
    }

    /// Moves the named fields into a draft of their own.
    pub fn split_off(&mut self, names: impl IntoIterator<Item = String>) -> Self {
        let take = |name: String| self.values.remove_entry(&name);
        Self::from(
            names
                .into_iter()
                .flat_map(|name| [format!("{OPENED}{name}"), name])
                .filter_map(take)
                .collect::<BTreeMap<_, _>>(),
        )
    }

    pub fn values(&self) -> impl Iterator<Item = (&String, &String)> {
        self.values.iter()
    }

    /// Parses a field that may be left empty. `advice` is the problem if it does not parse.
    pub fn parse<T: FromStr>(&self, name: &str, advice: &str) -> Result<Option<T>> {
        let parsed = self.filled(name).map(|text| text.trim().parse());
        parsed
            .transpose()
            .map_err(|_| Error::in_field(name, advice))
    }

    pub fn refused(mut self, error: Error) -> Self {
        if error.kind == ErrorKind::Forbidden {
            provide_context(Forbidden);
        }
        self.error = Some(error);
        self
    }

    pub fn is_refused(&self) -> bool {
        self.error.is_some()
    }

    /// What is wrong with one field.
    pub fn problem(&self, name: &str) -> Option<String> {
        let problems = self.error.iter().flat_map(|error| &error.problems);
        sentences(problems.filter(|problem| field_of(problem) == Some(name)))
    }

    /// What is wrong that belongs beside no field.
    pub fn general_problem(&self) -> Option<String> {
        let error = self.error.as_ref()?;
        if error.problems.is_empty() {
            return Some(error.message.clone());
        }
        let has_field = |problem| field_of(problem).is_some_and(|it| self.values.contains_key(it));
        sentences(error.problems.iter().filter(|problem| !has_field(problem)))
    }
}

/// A problem with `emails_to_alert[2]` belongs beside the whole list.
fn field_of(problem: &Problem) -> Option<&str> {
    problem.field.as_deref()?.split('[').next()
}

fn sentences<'a>(problems: impl Iterator<Item = &'a Problem>) -> Option<String> {
    let messages: Vec<_> = problems.map(|it| it.message.as_str()).collect();
    (!messages.is_empty()).then(|| messages.join("\n"))
}
