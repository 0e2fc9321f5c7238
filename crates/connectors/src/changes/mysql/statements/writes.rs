//! Changes of rows that a session with another `binlog_format` has logged as statements.

use std::collections::{HashMap, HashSet};

use super::definitions::Effects;
use super::words::{Name, Words};
use super::{Effect, Scope};
use crate::changes::mysql::drifts::{needs_copy, unfollowable};
use crate::changes::mysql::source::{Table, is_same_word};
use crate::fault::Result;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::mysql::statements::syntax_of;
use crate::sql::session::Session;
use crate::sql::statements::{Token, tokens};

/// For each name that runs code when it is used, that code. It is empty if the user may not see it.
const CODE: &str = "SELECT event_object_table, action_statement
        FROM information_schema.triggers WHERE event_object_schema = $1
    UNION ALL SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = $1
    UNION ALL SELECT routine_name, routine_definition
        FROM information_schema.routines WHERE routine_schema = $1";

pub struct Write {
    /// What it may have written to by itself.
    targets: Vec<Name>,
    /// What it called, as far as brackets show.
    calls: Vec<Name>,
    /// It is logged only because a routine changed something.
    is_by_routine: bool,
}

impl Write {
    pub fn of(verb: &Token, mut words: Words) -> Self {
        let before_brackets = words.rest.split_inclusive(|it| it.is("("));
        let calls = before_brackets
            .filter(|it| it[it.len() - 1].is("("))
            .filter_map(|rest| {
                let rest = &rest[rest.len().saturating_sub(4)..];
                Words { rest, ..words }.names().pop()
            });
        let calls = Vec::from_iter(calls.collect::<HashSet<_>>());
        let targets = if verb.is("LOAD") {
            words
                .after("INTO TABLE")
                .map(|mut it| it.name())
                .into_iter()
                .collect()
        } else if verb.is("INSERT REPLACE") {
            words.skip("LOW_PRIORITY DELAYED HIGH_PRIORITY IGNORE INTO");
            vec![words.name()]
        } else {
            words.names()
        };
        Self {
            targets,
            calls,
            is_by_routine: verb.is("SELECT DO CALL"),
        }
    }
}

pub async fn effects_of_write(
    scope: &Scope<'_>,
    session: &mut MySqlSession,
    write: Write,
) -> Result<Effects> {
    let (reached, unseen) = reach(scope, session, &write).await?;
    let is_among = |table: &Table, names: &[Name]| names.iter().any(|it| scope.is_named(table, it));
    let is_meant = |table: &Table| {
        is_among(table, &reached)
            || unseen
                .iter()
                .any(|it| scope.traits.is_same_name(it, table.schema()))
    };
    Ok(scope.each(is_meant, |table| {
        Effect::Drift(match is_among(table, &write.targets) {
            true => unfollowable(
                "a session whose binlog_format is not ROW logged a change to it as a statement",
            ),
            false => needs_copy(
                "a session whose binlog_format is not ROW logged a statement that may have changed \
                 it through a trigger, a view or a routine",
            ),
        })
    }))
}

/// The names that it may have written to, and the schemas in which it may have run hidden code.
async fn reach(
    scope: &Scope<'_>,
    session: &mut MySqlSession,
    write: &Write,
) -> Result<(Vec<Name>, Vec<String>)> {
    let grants = session.fetch_unless(&[], "SHOW GRANTS".to_owned()).await?;
    let grants = Vec::from_iter(grants.iter().flatten().map(|row| row.text(0)));
    let (mut reached, mut unseen) = (HashSet::new(), Vec::new());
    let mut code = HashMap::new();
    let mut names = [&write.targets[..], &write.calls].concat();
    while let Some(name) = names.pop() {
        if !reached.insert(name.clone()) {
            continue;
        }
        if !code.contains_key(&name.schema) {
            let rows = session
                .query(CODE, vec![name.schema.as_str().into()])
                .await?;
            code.insert(name.schema.clone(), rows);
        }
        // A routine's name has no case.
        let mut its_code = code[&name.schema]
            .iter()
            .filter(|it| is_same_word(it.text(0), &name.name));
        let is_all_seen = its_code.all(|row| {
            let tokens = tokens(row.text(1), syntax_of(&[])).unwrap_or_default();
            names.extend(Words::new(&tokens, &name.schema).names());
            !tokens.is_empty()
        });
        let is_written = write.targets.contains(&name);
        let may_hide = write.is_by_routine || !sees_triggers(&grants, &name.schema);
        if !is_all_seen || (is_written && may_hide) {
            unseen.push(name.schema);
        }
    }
    let is_captured = |name: &Name| scope.tables.iter().any(|it| scope.is_named(it, name));
    Ok((reached.into_iter().filter(is_captured).collect(), unseen))
}

fn sees_triggers(grants: &[&str], schema: &str) -> bool {
    let whole = format!("`{schema}`.*");
    let mut granted = grants.iter().filter_map(|it| it.split_once(" ON "));
    granted.any(|(rights, on)| {
        (rights.contains("TRIGGER") || rights.contains("ALL PRIVILEGES"))
            && (on.starts_with("*.*") || on.replace('\\', "").starts_with(&whole))
    })
}
