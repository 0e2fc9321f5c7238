//! What a statement in the log does to its transaction, and to the captured tables.

mod alter;
mod definitions;
mod words;
mod writes;

pub use self::alter::cascade_in;
use self::words::{Name, Words};
use self::writes::Write;
pub use self::writes::effects_of_write;
use super::drifts::needs_copy;
use super::event::Query;
use super::source::{Table, Traits};
use crate::changes::log::Drift;
use crate::sql::Dialect;
use crate::sql::statements::{Kind, Syntax, tokens};

/// Bits of `sql_mode`.
const ANSI_QUOTES: u64 = 1 << 2;
const NO_BACKSLASH_ESCAPES: u64 = 1 << 20;

pub enum Effect {
    Truncate,
    /// Its definition may be another, and its rows are as they were.
    Altered,
    Drift(Drift),
}

pub enum Meaning {
    Begin,
    Commit,
    Rollback,
    Savepoint(String),
    RollbackTo(String),
    XaEnd(String),
    XaCommit(String),
    XaRollback(String),
    /// Each with its table.
    Effects(Vec<(usize, Effect)>),
    /// It changed rows that the log does not have.
    Write(Write),
}

pub struct Scope<'a> {
    pub tables: &'a [Table],
    pub traits: &'a Traits,
    /// The statement used one, which may hide a captured table of its name.
    pub has_temporary_table: bool,
}

impl Scope<'_> {
    pub fn meaning_of(&self, query: &Query) -> Meaning {
        if *query.text == *b"BEGIN" {
            return Meaning::Begin;
        }
        let charsets = &self.traits.charsets;
        let charset = (query.collation).and_then(|it| charsets.named(charsets.name_of(it)?));
        let mut decoded = Vec::new();
        match &charset {
            Some(charset) => charset.write(&mut decoded, &query.text),
            None => decoded.extend_from_slice(&query.text),
        }
        let [text, schema] = [&decoded[..], query.schema].map(String::from_utf8_lossy);
        let syntax = Syntax {
            dialect: Dialect::MySql,
            has_backslash_escapes: query.sql_mode & NO_BACKSLASH_ESCAPES == 0,
            has_double_quoted_strings: query.sql_mode & ANSI_QUOTES == 0,
        };
        // In a character set that is not known, only ASCII can be read.
        let is_legible = charset.is_some() || text.is_ascii();
        let is_missed = |table: &Table| !is_legible && !table.name.sql().is_ascii();
        let Ok(mut tokens) = tokens(&text, syntax) else {
            return self.doubt(|table| is_missed(table) || text.contains(&table.name.name));
        };
        tokens.retain(|it| it.kind != Kind::Hint && !it.is(";"));
        match self.of_words(Words::new(&tokens, &schema)) {
            Meaning::Effects(_) | Meaning::Write(_) if self.tables.iter().any(is_missed) => {
                self.doubt(|_| true)
            }
            meaning => meaning,
        }
    }

    fn of_words(&self, mut words: Words) -> Meaning {
        if words.take_all("SET STATEMENT") {
            words.skip_past("FOR");
        }
        let Some(verb) = words.next() else {
            return Meaning::Effects(Vec::new());
        };
        match verb.text.to_ascii_uppercase().as_str() {
            "BEGIN" => Meaning::Begin,
            "COMMIT" => Meaning::Commit,
            "ROLLBACK" if words.take("TO") => {
                if words.rest.len() > 1 {
                    words.take("SAVEPOINT");
                }
                Meaning::RollbackTo(words.word())
            }
            "ROLLBACK" => Meaning::Rollback,
            "SAVEPOINT" => Meaning::Savepoint(words.word()),
            "XA" => {
                let step = words.word().to_ascii_uppercase();
                let xid = words.rest.iter().map(|it| it.text).collect();
                match step.as_str() {
                    "END" => Meaning::XaEnd(xid),
                    "COMMIT" => Meaning::XaCommit(xid),
                    "ROLLBACK" => Meaning::XaRollback(xid),
                    _ => Meaning::Begin,
                }
            }
            "TRUNCATE" => Meaning::Effects(self.truncate(words)),
            "ALTER" => Meaning::Effects(self.alter(words)),
            "CREATE" => Meaning::Effects(self.create(words)),
            "DROP" => Meaning::Effects(self.drop(words)),
            "RENAME" => Meaning::Effects(self.rename(words)),
            "ANALYZE" if !words.take("TABLE TABLES") => Meaning::Write(Write::of(verb, words)),
            "ANALYZE" | "FLUSH" | "GRANT" | "INSTALL" | "OPTIMIZE" | "RELEASE" | "REPAIR"
            | "REVOKE" | "SET" | "UNINSTALL" => Meaning::Effects(Vec::new()),
            _ => Meaning::Write(Write::of(verb, words)),
        }
    }

    fn doubt(&self, is_meant: impl Fn(&Table) -> bool) -> Meaning {
        let why = "a statement that cannot be read may have changed it";
        Meaning::Effects(self.each(is_meant, |_| Effect::Drift(needs_copy(why))))
    }

    fn each(
        &self,
        is_meant: impl Fn(&Table) -> bool,
        effect: impl Fn(&Table) -> Effect,
    ) -> Vec<(usize, Effect)> {
        let meant = self.tables.iter().enumerate().filter(|it| is_meant(it.1));
        meant.map(|(index, table)| (index, effect(table))).collect()
    }

    fn is_named(&self, table: &Table, name: &Name) -> bool {
        self.traits.is_table(table, &name.schema, &name.name)
    }

    fn drift_of(&self, name: &Name, drift: Drift) -> Vec<(usize, Effect)> {
        self.each(
            |it| self.is_named(it, name),
            |_| Effect::Drift(drift.clone()),
        )
    }
}
