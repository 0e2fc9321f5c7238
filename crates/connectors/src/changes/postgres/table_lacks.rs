//! What a table must have before it is captured.

use std::collections::HashMap;

use model::Lack;

use super::catalogue::{Entry, FULL_IDENTITY, PARTITIONED, PLAIN};
use super::control::WantedTable;
use crate::changes::lack::risk;
use crate::sql::Dialect;
use crate::sql::edits::blocking_lack;

/// From this release on, a published table cannot be updated if its identity has a generated column.
const STRICT_IDENTITY_VERSION: u32 = 180_000;

pub fn of_all(wanted: &[WantedTable], entries: &[Option<Entry>]) -> Vec<Lack> {
    let mut by_id = HashMap::<u32, Vec<&Entry>>::new();
    for entry in entries.iter().flatten() {
        by_id.entry(entry.id).or_default().push(entry);
    }
    let mut lacks = Vec::new();
    for (WantedTable { label, .. }, entry) in wanted.iter().zip(entries) {
        let Some(entry) = entry else {
            let problem = format!("The source has no table {label}. Check its name.");
            lacks.push(blocking_lack(problem, None));
            continue;
        };
        lacks.extend(of_table(entry));
        let listed = entry.parts.iter().filter_map(|it| by_id.get(&it.id));
        for other in listed.flatten().filter(|it| it.index != entry.index) {
            let other = &other.label;
            let problem =
                format!("The rows of {other} are rows of {label}. List only one of them.");
            lacks.push(blocking_lack(problem, None));
        }
        for (_, heir) in entry.heirs.iter().filter(|it| !by_id.contains_key(&it.0)) {
            let problem = format!(
                "The table {heir} inherits from {label}, and its rows are not captured unless it \
                 is listed too."
            );
            lacks.push(risk(problem, None));
        }
    }
    lacks
}

pub fn of_table(entry: &Entry) -> Vec<Lack> {
    if !matches!(entry.root().kind, PLAIN | PARTITIONED) {
        let problem = format!(
            "{} is not a table, so the log has no changes for it. For a view, capture the tables \
             that it reads.",
            entry.label
        );
        return vec![blocking_lack(problem, None)];
    }
    [in_the_log(entry), columns(entry), rights(entry)].concat()
}

fn in_the_log(entry: &Entry) -> Vec<Lack> {
    let (mut lacks, label) = (Vec::new(), &entry.label);
    let has_generated = entry.columns.iter().any(|it| it.is_generated);
    for part in entry.leaves() {
        let name = &part.name;
        let subject = match part.id == entry.id {
            true => format!("The table {label}"),
            false => format!("The partition {name} of {label}"),
        };
        if part.kind != PLAIN {
            let problem =
                format!("{subject} is a foreign table, whose changes are not in the log.");
            lacks.push(blocking_lack(problem, None));
            continue;
        }
        if !part.is_logged {
            let problem = format!("{subject} is unlogged, so its changes are not in the log.");
            lacks.push(blocking_lack(
                problem,
                format!("ALTER TABLE {name} SET LOGGED;"),
            ));
        }
        if !entry.names_rows_in(part) {
            let cause = match entry.root().key.is_empty() {
                true => {
                    "has no primary key that the log can name rows by (a deferrable one will not do)"
                }
                false => "has a replica identity that leaves out the key",
            };
            let problem = format!(
                "{subject} {cause}, and the source would refuse to update it while it is captured."
            );
            let fix = format!("ALTER TABLE {name} REPLICA IDENTITY FULL;");
            lacks.push(blocking_lack(problem, fix));
        }
        if part.identity == FULL_IDENTITY
            && has_generated
            && entry.version >= STRICT_IDENTITY_VERSION
        {
            let problem = format!(
                "{subject} has a generated column and a full replica identity, and the source \
                 would refuse to update it while it is captured. Give it a primary key."
            );
            let fix = format!("ALTER TABLE {name} REPLICA IDENTITY DEFAULT;");
            lacks.push(blocking_lack(problem, fix));
        }
    }
    if entry.root().kind == PARTITIONED && entry.root().key.is_empty() {
        let problem = format!(
            "The table {label} has partitions and no primary key. Give each new partition REPLICA \
             IDENTITY FULL in the transaction that creates it, or the source will refuse to update it."
        );
        lacks.push(risk(problem, None));
    }
    lacks
}

fn columns(entry: &Entry) -> Vec<Lack> {
    let (mut problems, label, key) = (Vec::new(), &entry.label, &entry.root().key);
    for name in &entry.exclude {
        if entry.column(name).is_none() {
            problems.push(format!(
                "The table {label} has no column {name} to exclude. Check its spelling and case."
            ));
        } else if key.contains(name) {
            problems.push(format!(
                "The column {name} is in the key of {label}, so it cannot be excluded."
            ));
        }
    }
    for column in entry.included().filter(|it| it.is_generated) {
        let cure = match key.contains(&column.name) {
            true => "Give the table a key without it",
            false => "List it under exclude",
        };
        problems.push(format!(
            "The column {} of {label} is generated, so the log does not have its values. {cure}.",
            column.name
        ));
    }
    if entry.included().next().is_none() {
        problems.push(format!("The table {label} has no column to capture."));
    }
    problems
        .into_iter()
        .map(|it| blocking_lack(it, None))
        .collect()
}

fn rights(entry: &Entry) -> Vec<Lack> {
    let (label, role, table) = (&entry.label, &entry.role, entry.name().sql());
    let schema = Dialect::Postgres.quoted(&entry.schema);
    // An owner loses its rights with the table. A superuser does not, and is no role to grant.
    let to_own = match &entry.ordinary_owner {
        Some(owner) => format!("GRANT {owner} TO {role};"),
        None => format!("ALTER TABLE {table} OWNER TO {role};"),
    };
    let needs = [
        (
            !entry.may_use_schema,
            format!("may not use the schema of {label}"),
            format!("GRANT USAGE ON SCHEMA {schema} TO {role};"),
        ),
        (
            entry.captured().any(|it| !it.may_select),
            format!("may not read {label}"),
            format!("GRANT SELECT ON {table} TO {role};"),
        ),
        (
            !entry.is_owned && entry.membership.is_none(),
            format!("must own {label}, or be a member of the role that does, to publish it"),
            to_own,
        ),
        (
            entry.hides_rows,
            format!("is subject to the row security of {label}, so a copy would miss rows"),
            format!("ALTER ROLE {role} BYPASSRLS;"),
        ),
    ];
    let unmet = needs.into_iter().filter(|(is_unmet, ..)| *is_unmet);
    unmet
        .map(|(_, problem, fix)| blocking_lack(format!("The role {role} {problem}."), fix))
        .collect()
}
