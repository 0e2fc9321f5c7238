//! ALTER TABLE. A clause that is not known to leave the rows be asks for a new copy.

use super::definitions::Effects;
use super::words::Words;
use super::{Effect, Scope};
use crate::changes::log::Drift;
use crate::changes::mysql::drifts::{self, needs_copy, unfollowable};
use crate::changes::mysql::source::Table;
use crate::sql::statements::Token;

const HARMLESS: &str = "ALGORITHM ALTER ANALYZE AUTOEXTEND_SIZE AUTO_INCREMENT AVG_ROW_LENGTH \
    CHARACTER CHARSET CHECK CHECKSUM COALESCE COLLATE COMMENT COMPRESSION DEFAULT DISABLE ENABLE \
    ENCRYPTED ENCRYPTION ENGINE FORCE KEY_BLOCK_SIZE LOCK MAX_ROWS MIN_ROWS OPTIMIZE PACK_KEYS \
    PAGE_COMPRESSED PARTITION REBUILD REMOVE REORGANIZE ROW_FORMAT STATS_AUTO_RECALC \
    STATS_PERSISTENT STATS_SAMPLE_PAGES TABLESPACE WITH WITHOUT";
const INDEXES: &str = "CHECK CONSTRAINT FOREIGN FULLTEXT INDEX KEY PRIMARY SPATIAL UNIQUE";

/// The first rule of a foreign key that changes rows, such as `ON DELETE CASCADE`.
pub fn cascade_in(tokens: &[Token]) -> Option<String> {
    let is_rule =
        |it: &[Token]| it[0].is("ON") && it[1].is("DELETE UPDATE") && it[2].is("CASCADE SET");
    let rule = &tokens[tokens.windows(3).position(is_rule)?..];
    let words = rule.iter().take(3 + usize::from(rule[2].is("SET")));
    Some(Vec::from_iter(words.map(|it| it.text.to_ascii_uppercase())).join(" "))
}

impl Scope<'_> {
    pub(super) fn alter(&self, mut words: Words) -> Effects {
        words.skip("ONLINE");
        let ignores = words.take("IGNORE");
        words.skip("ONLINE");
        if !words.take("TABLE") {
            return Vec::new();
        }
        words.skip_condition();
        let name = words.name();
        words.skip_wait();
        let mut effects = Vec::new();
        for mut clause in words.list() {
            let exchanges = clause.is_at("EXCHANGE CONVERT");
            if let Some(mut other) = clause.after("TABLE").filter(|_| exchanges) {
                let why = "its rows were exchanged with a partition's";
                effects.extend(self.drift_of(&other.name(), needs_copy(why)));
            } else if clause.take("RENAME") && !clause.is_at("COLUMN INDEX KEY") {
                clause.take("TO AS =");
                effects.extend(self.after_moves(&[(name.clone(), clause.name())]));
            }
        }
        let of_table = |table: &Table| {
            let found = words.list().filter_map(|clause| of_clause(table, clause));
            let dropped = ignores.then(|| needs_copy("ALTER IGNORE may have dropped rows from it"));
            drifts::gravest(found.chain(dropped)).map_or(Effect::Altered, Effect::Drift)
        };
        effects.extend(self.each(|it| self.is_named(it, &name), of_table));
        effects
    }
}

fn of_clause(table: &Table, mut clause: Words) -> Option<Drift> {
    if let Some(rule) = cascade_in(clause.rest) {
        return Some(unfollowable(format!(
            "it was given a foreign key with {rule}, whose changes the server does not log"
        )));
    }
    if clause.after("SYSTEM VERSIONING").is_some() {
        return Some(unfollowable("its system versioning was changed"));
    }
    if clause.after("PRIMARY KEY").is_some() {
        return Some(drifts::key_changed());
    }
    let verb = clause.next()?;
    if verb.is("ADD") {
        return of_addition(table, clause);
    }
    if verb.is("DROP TRUNCATE") && clause.is_at("PARTITION") {
        return Some(needs_copy("the rows of a partition were removed"));
    }
    // The rows of a value that is no longer listed are dropped, with no error.
    if verb.is("REORGANIZE") && clause.after("VALUES IN").is_some() {
        return Some(needs_copy("a partition was given another list of values"));
    }
    let is_of_column = match () {
        _ if verb.is("DROP") => !clause.is_at(INDEXES) && !clause.take_all("PERIOD FOR"),
        _ if verb.is("RENAME") => clause.is_at("COLUMN"),
        _ if verb.is("CHANGE MODIFY") => true,
        _ if verb.is(HARMLESS) => return of_options(verb, clause),
        _ => {
            let verb = verb.text.to_ascii_uppercase();
            return Some(needs_copy(format!("it was altered with {verb}")));
        }
    };
    clause.take("COLUMN");
    clause.skip_condition();
    let name = Some(clause.word()).filter(|it| is_of_column && !table.excludes(it))?;
    match verb.is("MODIFY") || (verb.is("CHANGE") && clause.word() == name) {
        true => Some(drifts::column_changed(&name)),
        false => Some(drifts::column_gone(&name)),
    }
}

fn of_options(first: &Token, rest: Words) -> Option<Drift> {
    let mut engine = match first.is("ENGINE") {
        true => rest,
        false => rest.after("ENGINE =")?,
    };
    engine.take("=");
    let engine = engine.word();
    let is_innodb = engine
        .trim_matches(['\'', '"'])
        .eq_ignore_ascii_case("InnoDB");
    (!is_innodb).then(|| unfollowable(format!("its engine was changed to {engine}")))
}

fn of_addition(table: &Table, mut added: Words) -> Option<Drift> {
    if added.is_at("PARTITION") || added.take_all("PERIOD FOR") {
        return None;
    }
    added.take("COLUMN");
    added.skip_condition();
    if added.take("(") {
        added.rest.split_off_last();
    }
    added.list().find_map(|mut column| {
        let is_index = column.is_at(INDEXES);
        let name = Some(column.word()).filter(|it| !is_index && !table.excludes(it))?;
        (!starts_null(column)).then(|| drifts::column_filled(&name))
    })
}

fn starts_null(column: Words) -> bool {
    // Some settings give a TIMESTAMP a default, unless it is said to take NULL.
    let may_be_stamped = column.is_at("TIMESTAMP") && !column.has("NULL");
    !may_be_stamped
        && !column.has("AS AUTO_INCREMENT GENERATED KEY SERIAL")
        && column.after("NOT NULL").is_none()
        && column.after("DEFAULT").is_none_or(|it| it.is_at("NULL"))
}
