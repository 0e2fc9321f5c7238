//! The statements for sets of changes. Each ends in a semicolon.

use super::session::STATEMENT_BYTES;
use crate::sql::edits::{Action, Edit, Replica, Span, joined};
use crate::values::{ColumnType, Narrow};

/// With more, the servers give up looking each key up, and read the whole table.
const MAX_KEYS: usize = 900;
/// It ends an IF, and fails the script where the condition is false.
const OR_FAIL: &str = ", 0, (SELECT 1 UNION ALL SELECT 1));";

pub struct Script<'a> {
    pub text: Vec<u8>,
    bytes: &'a [u8],
    is_mariadb: bool,
    script_bytes: usize,
}

impl<'a> Script<'a> {
    pub fn new(bytes: &'a [u8], is_mariadb: bool, script_bytes: usize) -> Self {
        Self {
            text: Vec::new(),
            bytes,
            is_mariadb,
            script_bytes,
        }
    }

    pub fn put(&mut self, text: &str) {
        self.text.extend_from_slice(text.as_bytes());
    }

    /// Ends a statement that must match so many rows.
    pub fn end_counted(&mut self, count: usize) {
        self.put(&format!(
            "; SET @reprise = IF(row_count() = {count}{OR_FAIL}"
        ));
    }

    /// Writes the edit for some of the first rows, and says how many.
    pub fn edit(&mut self, edit: &Edit, rows: &[&[Span]]) -> usize {
        let replica = &*edit.replica;
        let (table, named) = (replica.table.sql(), replica.naming.len());
        let rows = match &edit.action {
            Action::Clear => {
                self.put(&format!("DELETE FROM {table};"));
                return 0;
            }
            Action::Insert => {
                let rows = self.fitting(rows, usize::MAX);
                self.insert(replica, &edit.columns(), rows);
                self.put(";");
                return rows.len();
            }
            Action::Delete if replica.is_keyless => {
                let copies = rows.iter().take_while(|it| **it == rows[0]).count();
                self.put(&format!("DELETE FROM {table} WHERE "));
                self.named(replica, &rows[..1]);
                self.put(&format!(" LIMIT {copies}"));
                &rows[..copies]
            }
            Action::Delete => {
                let rows = self.fitting(rows, MAX_KEYS);
                self.put(&format!("DELETE FROM {table} WHERE "));
                self.named(replica, rows);
                rows
            }
            Action::Update(set) if rows.len() > 1 && is_whole_in_place(replica, set) => {
                let rows = self.fitting(rows, MAX_KEYS);
                self.overwrite(edit, set, rows);
                return rows.len();
            }
            Action::Update(set) => {
                self.put(&format!("UPDATE {table} SET "));
                for (column, span) in set.iter().zip(&rows[0][named..]) {
                    self.put(&replica.quoted(*column));
                    self.put("=");
                    self.value(*span);
                    self.put(",");
                }
                self.text.pop();
                self.put(" WHERE ");
                self.named(replica, &rows[..1]);
                &rows[..1]
            }
        };
        self.end_counted(rows.len());
        rows.len()
    }

    fn fitting<'r>(&self, rows: &'r [&'r [Span]], max_rows: usize) -> &'r [&'r [Span]] {
        let mut size = 0;
        let fitting = rows.iter().take(max_rows).take_while(|row| {
            let lengths = row
                .iter()
                .map(|it| it.of(self.bytes).map_or(4, <[u8]>::len));
            size += lengths.sum::<usize>() + row.len() + 2;
            size <= STATEMENT_BYTES.min(self.script_bytes / 2)
        });
        &rows[..fitting.count().max(1)]
    }

    #[inline]
    fn value(&mut self, span: Span) {
        let value = span.of(self.bytes).unwrap_or(b"NULL");
        self.text.extend_from_slice(value);
    }

    fn insert(&mut self, replica: &Replica, columns: &[usize], rows: &[&[Span]]) {
        let names = joined(columns.iter().map(|it| replica.quoted(*it)), ",");
        self.put(&format!(
            "INSERT INTO {} ({names}) VALUES ",
            replica.table.sql()
        ));
        for row in rows {
            self.text.push(b'(');
            for span in *row {
                self.value(*span);
                self.text.push(b',');
            }
            self.text.pop();
            self.put("),");
        }
        self.text.pop();
    }

    /// The one statement that updates many rows would add those that are missing, so they are
    /// counted first.
    fn overwrite(&mut self, edit: &Edit, set: &[usize], rows: &[&[Span]]) {
        let replica = &*edit.replica;
        let table = replica.table.sql();
        self.put(&format!(
            "SET @reprise = IF((SELECT count(*) FROM {table} WHERE "
        ));
        self.named(replica, rows);
        self.put(&format!(") = {}{OR_FAIL}", rows.len()));
        self.insert(replica, &edit.columns(), rows);
        let is_mariadb = self.is_mariadb;
        let assignments = set
            .iter()
            .map(|it| match (replica.quoted(*it), is_mariadb) {
                (name, true) => format!("{name} = VALUES({name})"),
                (name, false) => format!("{name} = reprise_new.{name}"),
            });
        self.put(&format!(
            "{} ON DUPLICATE KEY UPDATE {};",
            if is_mariadb { "" } else { " AS reprise_new" },
            joined(assignments, ",")
        ));
    }

    /// The condition for just these rows. Text is compared by its bytes too, as a collation may take
    /// one row for another.
    fn named(&mut self, replica: &Replica, rows: &[&[Span]]) {
        let kind = |column: usize| match replica.columns[column].kind {
            ColumnType::Narrow(narrow) => Some(narrow),
            _ => None,
        };
        let names = Vec::from_iter(replica.naming.iter().map(|it| replica.quoted(*it)));
        if let ([only], false) = (&replica.naming[..], replica.is_keyless)
            && !matches!(kind(*only), Some(Narrow::Text { .. }))
        {
            self.put(&format!("{} IN (", names[0]));
            for row in rows {
                self.value(row[0]);
                self.put(",");
            }
            self.text.pop();
            return self.put(")");
        }
        for (index, row) in rows.iter().enumerate() {
            self.put(if index == 0 { "" } else { " OR " });
            for (at, (column, name)) in replica.naming.iter().zip(&names).enumerate() {
                self.put(if at == 0 { "" } else { " AND " });
                self.put(name);
                let (before, after) = match kind(*column) {
                    _ if !row[at].is_value() => (" IS ", ""),
                    Some(Narrow::BinaryJson) => ("=CAST(", " AS JSON)"),
                    Some(Narrow::Text { .. }) => {
                        self.put("=");
                        self.value(row[at]);
                        self.put(" AND CAST(CONVERT(");
                        self.put(name);
                        (" USING utf8mb4) AS BINARY)=", "")
                    }
                    _ => ("=", ""),
                };
                self.put(before);
                self.value(row[at]);
                self.put(after);
            }
        }
    }
}

/// The rows have a value for each column, once, and the primary key is the first to find them.
fn is_whole_in_place(replica: &Replica, set: &[usize]) -> bool {
    replica.is_named_by_primary_key
        && replica.naming.len() + set.len() == replica.columns.len()
        && !set.iter().any(|it| replica.naming.contains(it))
}
