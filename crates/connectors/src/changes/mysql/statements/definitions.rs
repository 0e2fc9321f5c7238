//! Statements that empty, replace or remove tables.

use super::words::{Name, Words};
use super::{Effect, Scope};
use crate::changes::mysql::drifts::{needs_copy, table_gone, unfollowable};

pub type Effects = Vec<(usize, Effect)>;

impl Scope<'_> {
    pub(super) fn truncate(&self, mut words: Words) -> Effects {
        words.take("TABLE");
        let name = words.name();
        match self.has_temporary_table {
            true => self.drift_of(
                &name,
                needs_copy("it or a temporary table of its name was emptied"),
            ),
            false => self.each(|it| self.is_named(it, &name), |_| Effect::Truncate),
        }
    }

    pub(super) fn create(&self, mut words: Words) -> Effects {
        let replaces = words.take_all("OR REPLACE");
        if replaces && words.take("DATABASE SCHEMA") {
            return self.drop_schema(words);
        }
        words.skip("UNIQUE");
        if words.take("INDEX") {
            return self.change_index(words);
        }
        // MySQL logs this even where the table is there. If it is not, its DROP was in the log.
        if !words.take("TABLE") || words.take_all("IF NOT EXISTS") {
            return Vec::new();
        }
        self.drift_of(&words.name(), needs_copy("it was created anew"))
    }

    pub(super) fn drop(&self, mut words: Words) -> Effects {
        if words.take("DATABASE SCHEMA") {
            return self.drop_schema(words);
        }
        if words.take("INDEX") {
            return self.change_index(words);
        }
        if !words.take("TABLE TABLES") {
            return Vec::new();
        }
        words.skip_condition();
        let each = |mut it: Words| self.drift_of(&it.name(), unfollowable("it was dropped"));
        words.list().flat_map(each).collect()
    }

    fn drop_schema(&self, mut words: Words) -> Effects {
        words.skip_condition();
        let schema = words.word();
        self.each(
            |it| self.traits.is_same_name(it.schema(), &schema),
            |_| Effect::Drift(unfollowable("its database was dropped")),
        )
    }

    /// It may be the index that names the rows.
    fn change_index(&self, mut words: Words) -> Effects {
        words.skip_past("ON");
        let name = words.name();
        self.each(|it| self.is_named(it, &name), |_| Effect::Altered)
    }

    pub(super) fn rename(&self, mut words: Words) -> Effects {
        if !words.take("TABLE TABLES") {
            return Vec::new();
        }
        words.skip_condition();
        let moves = words.list().map(|mut pair| {
            let from = pair.name();
            pair.skip_past("TO");
            (from, pair.name())
        });
        self.after_moves(&Vec::from_iter(moves))
    }

    /// Tools that alter a table on line end by putting a new one in its place.
    pub(super) fn after_moves(&self, moves: &[(Name, Name)]) -> Effects {
        let of_table = |(index, table)| {
            let drift = moves.iter().rev().find_map(|(from, to)| {
                match (self.is_named(table, from), self.is_named(table, to)) {
                    (true, true) | (false, false) => None,
                    (false, true) => Some(needs_copy("another table was put in its place")),
                    (true, false) => Some(table_gone()),
                }
            });
            Some((index, Effect::Drift(drift?)))
        };
        self.tables
            .iter()
            .enumerate()
            .filter_map(of_table)
            .collect()
    }
}
