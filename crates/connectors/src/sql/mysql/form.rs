//! The statements that a load's rows are put into.

use super::catalogue::{OF_TABLE, Rules, by_name};
use super::server::errors::DATABASE_DENIED;
use super::session::MySqlSession;
use crate::fault::{Result, refused};
use crate::sql::Dialect;
use crate::sql::connection::Insertion;
use crate::sql::edits::joined;
use crate::sql::name::TableName;
use crate::sql::session::Session;

/// A value that was changed on its way in shows only as a warning.
const WARNINGS: &str = "; SHOW WARNINGS; SHOW COUNT(*) WARNINGS";
const SCRATCH: &str = "reprise_scratch";

/// A script with room for rows.
#[derive(Clone)]
pub struct Form {
    pub head: String,
    pub tail: String,
}

pub struct Forms {
    /// What the load's mode does.
    pub usual: Form,
    /// A plain INSERT. `None` if the table needs a value that the load does not give.
    pub plain: Option<Form>,
    /// For an upsert: like `plain`, but it passes over the rows that exist.
    pub missing: Option<Form>,
}

/// A column that the load does not fill, and that the server does not compute.
pub struct Unfilled {
    pub name: String,
    pub is_required: bool,
}

pub async fn unfilled(
    session: &mut MySqlSession,
    table: &TableName,
    filled: &[&str],
) -> Result<Vec<Unfilled>> {
    let sql = format!(
        "SELECT column_name, is_nullable = 'NO' AND column_default IS NULL AND data_type <> 'enum'
         FROM information_schema.columns
         WHERE {OF_TABLE} AND extra NOT LIKE '%auto_increment%' AND extra NOT LIKE '% GENERATED%'"
    );
    let rows = session.query(&sql, by_name(table)).await?;
    let others = rows.iter().filter(|row| !filled.contains(&row.text(0)));
    Ok(Vec::from_iter(others.map(|row| Unfilled {
        name: row.text(0).to_owned(),
        is_required: row.flag(1),
    })))
}

impl Forms {
    pub async fn of(
        session: &mut MySqlSession,
        insertion: &Insertion<'_>,
        rules: &Rules,
    ) -> Result<Self> {
        let Insertion { table, columns, .. } = *insertion;
        let form = |clause: &str| Form {
            head: format!("INSERT INTO {} VALUES ", table.with_columns(columns)),
            tail: format!("{clause}{WARNINGS}"),
        };
        let Some(key) = insertion.upsert_key.filter(|_| !columns.is_empty()) else {
            return Ok(Self {
                usual: form(""),
                plain: Some(form("")),
                missing: None,
            });
        };
        let upsert = Upsert {
            table,
            key,
            columns: columns.iter().map(|it| it.name.as_str()).collect(),
            is_mariadb: session.is_mariadb,
        };
        let mut unfilled = unfilled(session, table, &upsert.columns).await?;
        unfilled.retain(|it| it.is_required || rules.is_unique_or_checked(&it.name));
        let usual = match (unfilled.is_empty(), session.is_mariadb) {
            (true, true) => form(&upsert.clause()),
            (true, false) => form(&format!(" AS reprise_new{}", upsert.clause())),
            (false, _) => {
                upsert.create_scratch(session).await?;
                upsert.through_scratch(&unfilled)
            }
        };
        let can_insert = !unfilled.iter().any(|it| it.is_required);
        let pass_over = format!(" ON DUPLICATE KEY UPDATE {0} = {0}", quoted(&key[0]));
        Ok(Self {
            usual,
            plain: can_insert.then(|| form("")),
            missing: can_insert.then(|| form(&pass_over)),
        })
    }
}

fn quoted(name: &str) -> String {
    Dialect::MySql.quoted(name)
}

/// What follows the name of a new table that numbers its rows, and has these columns of `table`
/// with no constraints. The join takes away their NOT NULL.
pub fn numbered_copy<'a>(table: &TableName, columns: impl Iterator<Item = &'a str>) -> String {
    let columns = columns.map(|it| format!("reprise_old.{}", quoted(it)));
    format!(
        "(reprise_row BIGINT AUTO_INCREMENT PRIMARY KEY) ENGINE = InnoDB
         SELECT {} FROM (SELECT 1) AS one LEFT JOIN {} AS reprise_old ON true LIMIT 0",
        joined(columns, ", "),
        table.sql()
    )
}

struct Upsert<'a> {
    table: &'a TableName,
    key: &'a [String],
    columns: Vec<&'a str>,
    is_mariadb: bool,
}

impl Upsert<'_> {
    /// It updates the row that any unique index finds. So its first assignment checks that row's
    /// key, and otherwise fails the statement with a subquery of two rows.
    fn clause(&self) -> String {
        let old = |name: &str| format!("{}.{}", quoted(&self.table.name), quoted(name));
        let new = |name: &str| match self.is_mariadb {
            true => format!("VALUES({})", quoted(name)),
            false => format!("reprise_new.{}", quoted(name)),
        };
        let same = self
            .key
            .iter()
            .map(|it| format!("{} <=> {}", old(it), new(it)));
        // The key is set too, as its collation may match another spelling.
        let assignments = self
            .columns
            .iter()
            .map(|it| format!("{} = {}", old(it), new(it)));
        format!(
            " ON DUPLICATE KEY UPDATE {first} = IF({} OR (SELECT 1 UNION ALL SELECT 1), {first}, {first}), {}",
            joined(same, " AND "),
            joined(assignments, ", "),
            first = old(&self.key[0])
        )
    }

    async fn create_scratch(&self, session: &mut MySqlSession) -> Result<()> {
        let create = format!(
            "DROP TEMPORARY TABLE IF EXISTS {scratch}; CREATE TEMPORARY TABLE {scratch} {}",
            numbered_copy(self.table, self.columns.iter().copied()),
            scratch = self.table.beside(SCRATCH).sql()
        );
        let created = session.fetch_unless(&[DATABASE_DENIED], create).await?;
        created.map(drop).ok_or_else(|| {
            refused(format!(
                "This upsert fills only some columns of the table {}, which takes a temporary \
                 table. Grant the user CREATE TEMPORARY TABLES on the database, then recover.",
                self.table.name
            ))
        })
    }

    /// The server checks a row as a new one, with defaults in its other columns, before it finds
    /// that the row exists. So rows that exist are first joined to the values that they have there.
    fn through_scratch(&self, unfilled: &[Unfilled]) -> Form {
        let (table, scratch) = (self.table, self.table.beside(SCRATCH).sql());
        let columns = table.list(&self.columns);
        let values = self
            .columns
            .iter()
            .map(|it| format!("reprise_new.{}", quoted(it)));
        let values = joined(values, ", ");
        let same = self.key.iter().map(|it| quoted(it));
        let same = joined(
            same.map(|it| format!("reprise_old.{it} = reprise_new.{it}")),
            " AND ",
        );
        // A new row gets NULL where a value is required, for the table to refuse or a trigger to fill.
        let copy = |exists: bool| {
            let more = unfilled.iter().filter(|it| exists || it.is_required);
            let more = Vec::from_iter(more.map(|it| quoted(&it.name)));
            format!(
                "INSERT INTO {name} ({columns}{}) SELECT {values}{}
                 FROM {scratch} AS reprise_new LEFT JOIN {name} AS reprise_old ON {same}
                 WHERE reprise_row >= @reprise_first AND (reprise_old.{} IS NOT NULL) = {exists}
                 ORDER BY reprise_row{}{WARNINGS}",
                String::from_iter(more.iter().map(|it| format!(", {it}"))),
                String::from_iter(more.iter().map(|it| format!(", reprise_old.{it}"))),
                quoted(&self.key[0]),
                self.clause(),
                name = table.sql()
            )
        };
        // Deleted rows stay in the way of a scan until the commit, so each scan starts after them.
        Form {
            head: format!("INSERT INTO {scratch} ({columns}) VALUES "),
            tail: format!(
                "{WARNINGS}; SET @reprise_first = last_insert_id(); {}; {};
                 DELETE FROM {scratch} WHERE reprise_row >= @reprise_first",
                copy(true),
                copy(false)
            ),
        }
    }
}
