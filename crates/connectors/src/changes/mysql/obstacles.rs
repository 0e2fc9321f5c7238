//! What keeps one table's changes from being captured.

use model::Lack;

use super::charsets::Charsets;
use super::definition::Definition;
use super::source::Table;
use super::statements::cascade_in;
use crate::sql::Dialect;
use crate::sql::edits::blocking_lack;
use crate::sql::mysql::statements::syntax_of;
use crate::sql::statements::{Token, tokens};

/// `text` is what SHOW CREATE TABLE gives. The catalogue's tables hide foreign keys from a user who
/// may only read.
pub fn of_table(table: &Table, text: &str) -> Vec<Lack> {
    let (name, sql) = (&table.name.name, table.name.sql());
    let tokens = tokens(text, syntax_of(&[])).unwrap_or_default();
    let pair = |first, second| (tokens.windows(3)).find(|it| it[0].is(first) && it[1].is(second));
    if !tokens.get(1).is_some_and(|it| it.is("TABLE")) {
        let problem = format!("{name} is a view. Capture the tables that it reads.");
        return vec![blocking_lack(problem, None)];
    }
    let mut lacks = Vec::new();
    if let Some([.., engine]) = pair("ENGINE", "=").filter(|it| !it[2].is("InnoDB")) {
        let problem = format!(
            "{name} is a {} table, which gives no consistent copy. It must be InnoDB.",
            engine.text
        );
        lacks.push(blocking_lack(
            problem,
            format!("ALTER TABLE {sql} ENGINE = InnoDB;"),
        ));
    }
    if pair("WITH", "SYSTEM").is_some() || text.ends_with("WITH SYSTEM VERSIONING") {
        let problem = format!(
            "{name} is system-versioned, so the log mixes its rows with their history. Leave it \
             out, or drop that history."
        );
        lacks.push(blocking_lack(
            problem,
            format!("ALTER TABLE {sql} DROP SYSTEM VERSIONING;"),
        ));
    }
    let constraints = tokens.split(|it| it.is("CONSTRAINT")).skip(1);
    lacks.extend(constraints.filter_map(|it| of_constraint(table, it, text)));
    lacks
}

fn of_constraint(table: &Table, tokens: &[Token], text: &str) -> Option<Lack> {
    let (rule, key, sql) = (cascade_in(tokens)?, tokens.first()?, table.name.sql());
    let plain = &text[key.start..tokens.iter().find(|it| it.is("ON"))?.start];
    let problem = format!(
        "{} has the foreign key {} with {rule}. The server does not log the rows that this \
         changes, so the target would miss them. Leave the table out, or drop the rule and have \
         the application change those rows.",
        table.name.name, key.text
    );
    let fix = format!(
        "ALTER TABLE {sql} DROP FOREIGN KEY {}; ALTER TABLE {sql} ADD CONSTRAINT {};",
        key.text,
        plain.trim_end()
    );
    Some(blocking_lack(problem, fix))
}

/// `all` still has the columns that are left out.
pub fn of_columns(table: &Table, all: &Definition, charsets: &Charsets) -> Vec<Lack> {
    let (name, sql) = (&table.name.name, table.name.sql());
    let mut lacks = Vec::new();
    for excluded in &table.exclude {
        let problem = match all.column(excluded) {
            None => format!("exclude: {name} has no column {excluded}."),
            Some(column) if all.key.contains(&column.field.name) => {
                format!("exclude: {excluded} is in the key of {name}, so it cannot be left out.")
            }
            Some(_) => continue,
        };
        lacks.push(blocking_lack(problem, None));
    }
    if all.columns.iter().all(|it| table.excludes(&it.field.name)) {
        lacks.push(blocking_lack(
            format!("exclude: no column of {name} is left."),
            None,
        ));
    }
    for column in &all.columns {
        let (column_name, declared) = (&column.field.name, &column.declared);
        let this = format!("The column {column_name} of {name}");
        let unknown_charset = column
            .charset
            .as_ref()
            .filter(|_| charsets.of(column).is_none());
        lacks.push(if declared.ends_with("/* mariadb-5.3 */") {
            let problem = format!("{this} is in an old format, which the log does not describe.");
            blocking_lack(problem, format!("ALTER TABLE {sql} FORCE;"))
        } else if table.excludes(column_name) {
            continue;
        } else if let Some(charset) = unknown_charset {
            let problem = format!(
                "{this} is in the character set {charset}, which cannot be read from the log. \
                 Exclude it, or convert it."
            );
            blocking_lack(
                problem,
                format!("ALTER TABLE {sql} CONVERT TO CHARACTER SET utf8mb4;"),
            )
        } else if declared.ends_with("COMPRESSED*/") || declared == "year(2)" {
            let problem = format!(
                "{this} is {declared}, which cannot be read from the log. Exclude it, or give it a \
                 plain type."
            );
            let plain = declared
                .split(" /*")
                .next()
                .unwrap_or_default()
                .replace("year(2)", "year");
            let quoted = Dialect::MySql.quoted(column_name);
            blocking_lack(
                problem,
                format!("ALTER TABLE {sql} MODIFY {quoted} {plain};"),
            )
        } else {
            continue;
        });
    }
    lacks
}
