//! A statement's tokens, read from the front.

use crate::sql::mysql::read_tables::unquoted;
use crate::sql::statements::{Kind, Token};

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub schema: String,
    pub name: String,
}

#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub rest: &'a [Token<'a>],
    /// The session's default.
    pub schema: &'a str,
}

impl<'a> Words<'a> {
    pub fn new(rest: &'a [Token<'a>], schema: &'a str) -> Self {
        Self { rest, schema }
    }

    pub fn next(&mut self) -> Option<&'a Token<'a>> {
        self.rest.split_off_first()
    }

    pub fn is_at(&self, any_of: &str) -> bool {
        self.rest.first().is_some_and(|it| it.is(any_of))
    }

    pub fn take(&mut self, any_of: &str) -> bool {
        self.is_at(any_of) && self.next().is_some()
    }

    /// Takes these in their order, or nothing.
    pub fn take_all(&mut self, phrase: &str) -> bool {
        let mut ahead = *self;
        let is_there = phrase.split(' ').all(|word| ahead.take(word));
        if is_there {
            *self = ahead;
        }
        is_there
    }

    pub fn skip(&mut self, any_of: &str) {
        while self.take(any_of) {}
    }

    /// `IF EXISTS` or `IF NOT EXISTS`.
    pub fn skip_condition(&mut self) {
        let _ = self.take_all("IF EXISTS") || self.take_all("IF NOT EXISTS");
    }

    /// MariaDB's limit on the wait for a lock.
    pub fn skip_wait(&mut self) {
        if !self.take("NOWAIT") && self.take("WAIT") {
            self.next();
        }
    }

    /// False if there is none, and then nothing is left.
    pub fn skip_past(&mut self, any_of: &str) -> bool {
        std::iter::from_fn(|| self.next()).any(|it| it.is(any_of))
    }

    pub fn has(mut self, any_of: &str) -> bool {
        self.skip_past(any_of)
    }

    /// What follows the first `phrase`.
    pub fn after(mut self, phrase: &str) -> Option<Self> {
        while !self.take_all(phrase) {
            self.next()?;
        }
        Some(self)
    }

    /// It is empty at the end.
    pub fn word(&mut self) -> String {
        self.next().map(unquoted).unwrap_or_default()
    }

    pub fn name(&mut self) -> Name {
        self.take(".");
        let (mut schema, mut name) = (self.schema.to_owned(), self.word());
        if self.take(".") {
            schema = std::mem::replace(&mut name, self.word());
        }
        Name { schema, name }
    }

    /// Whatever could be the name of a table or a routine.
    pub fn names(mut self) -> Vec<Name> {
        let mut names = Vec::new();
        while let Some(first) = self.rest.first() {
            match first.kind {
                Kind::Word | Kind::QuotedName => names.push(self.name()),
                _ => _ = self.next(),
            }
        }
        names
    }

    /// The parts between the commas that are in no brackets.
    pub fn list(self) -> impl Iterator<Item = Self> {
        let mut depth = 0;
        let parts = self.rest.split(move |token| {
            depth += i32::from(token.is("(")) - i32::from(token.is(")"));
            depth == 0 && token.is(",")
        });
        parts.map(move |rest| Self { rest, ..self })
    }
}
