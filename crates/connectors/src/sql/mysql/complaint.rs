//! What the server says against a row, and the column that it means.

use model::grouped;

use super::catalogue::Rules;
use super::server::errors::{PACKET_TOO_LARGE, ROW_TOO_WIDE};
use super::server::reply_of;
use crate::reject::Refusal;
use crate::sql::Dialect;
use crate::sql::session::Row;

const NULL_REFUSED: u16 = 1048;
const DUPLICATE: u16 = 1062;
const CUT: u16 = 1265;
const CUT_FOR_INDEX: u16 = 3751;
pub const SUBQUERY_HAS_ROWS: u16 = 1242;
const BAD_CHARACTER: u16 = 1366;
const NO_PARENT: u16 = 1452;
const CHECK_FAILED: [u16; 2] = [3819, 4025];
/// Those of a trigger.
pub const SIGNALS: [u16; 2] = [1643, 1644];
/// A cut value, no partition for the row, and values that an index on an
/// expression cannot hold. Their SQLSTATE says nothing.
const ALSO_ABOUT_A_ROW: [u16; 5] = [CUT, 1526, CUT_FOR_INDEX, 3752, 3907];
/// Warnings of deprecated syntax in the table's definition, and of the binary log's format.
const ABOUT_THE_STATEMENT: [u16; 6] = [1287, 1592, 1681, 3719, 3720, 3778];

pub struct Complaint {
    pub number: u16,
    message: String,
    /// The server listed only harmless warnings, and had no room for the rest.
    pub is_crowded_out: bool,
}

impl Complaint {
    /// One that the server did not put into words.
    pub fn own(message: impl Into<String>) -> Self {
        Self::new(0, message)
    }

    fn new(number: u16, message: impl Into<String>) -> Self {
        Self {
            number,
            message: message.into(),
            is_crowded_out: false,
        }
    }

    /// The server would say so by closing the connection.
    pub fn too_large(bytes: usize) -> Self {
        Self::new(
            PACKET_TOO_LARGE,
            format!(
                "the row takes {} bytes to send, which is more than the server's \
                 max_allowed_packet. Raise that.",
                grouped(bytes as u64)
            ),
        )
    }

    /// `None` for an error that other rows would meet too, or that undid the whole transaction.
    pub fn of_error(error: &sqlx::Error) -> Option<Self> {
        let reply = reply_of(error)?;
        let (number, class) = (reply.number(), reply.code()?.get(..2)?);
        let known = [SUBQUERY_HAS_ROWS, BAD_CHARACTER, ROW_TOO_WIDE];
        let is_about_a_row = matches!(class, "22" | "23" | "45")
            || [&known[..], &CHECK_FAILED, &SIGNALS, &ALSO_ABOUT_A_ROW]
                .iter()
                .any(|numbers| numbers.contains(&number));
        is_about_a_row.then(|| Self::new(number, reply.message()))
    }

    /// From the warnings that the server lists, and its counts of them all.
    pub fn of_warnings(rows: &[Row], columns: &[String]) -> Option<Self> {
        let (counts, listed): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.0.len() == 1);
        let count: u64 = counts.iter().map(|row| row.count(0)).sum();
        let hidden = || Self {
            is_crowded_out: !listed.is_empty(),
            ..Self::own("it drew a warning, which max_error_count hides")
        };
        let shown = listed.iter().find(|row| !is_harmless(row, columns));
        let shown = shown.map(|row| Self::new(row.count(1) as u16, row.text(2)));
        shown.or_else(|| (count > listed.len() as u64).then(hidden))
    }

    /// `columns` are those that the row has values for.
    pub fn refusal(&self, rules: &Rules, columns: &[String]) -> Refusal {
        // The row's place in its statement would be taken for its place in the source.
        let mut said = self.message.trim_end_matches(" at row 1").to_owned();
        let among = |is_meant: &dyn Fn(&str) -> bool| {
            Vec::from_iter(columns.iter().filter(|it| is_meant(it)).cloned())
        };
        let meant = match self.number {
            PACKET_TOO_LARGE => return Refusal::of_row(said),
            DUPLICATE => {
                let mut indexes = rules.indexes.iter();
                let index = indexes.find(|it| ends_with_name(&said, &it.name));
                index.map(|it| it.columns.clone())
            }
            NO_PARENT => {
                let is_named = |name| said.contains(&format!("CONSTRAINT {name}"));
                let mut keys = rules.foreign_keys.iter();
                let key = keys.find(|it| is_named(Dialect::MySql.quoted(&it.name)));
                key.map(|it| it.columns.clone())
            }
            number if CHECK_FAILED.contains(&number) => {
                let check = rules.checks.iter().find(|it| names_check(&said, &it.name));
                check.map(|check| {
                    said = format!("{}: {}", said.trim_end_matches('.'), check.condition);
                    among(&|name| check.reads(name))
                })
            }
            NULL_REFUSED => {
                let name = said
                    .strip_prefix("Column '")
                    .and_then(|it| it.rsplit_once('\''));
                name.map(|(name, _)| vec![name.to_owned()])
            }
            _ if said.contains(" column ") => Some(among(&|name| ends_with_name(&said, name))),
            _ => None,
        };
        if self.number == BAD_CHARACTER && said.starts_with("Incorrect string") {
            said = format!("the column's character set lacks a character ({said})");
        }
        let meant = meant.into_iter().flatten().filter(|it| !it.is_empty());
        let column = Some(Vec::from_iter(meant).join(", "));
        Refusal::by_target(column.filter(|it| !it.is_empty()), &said)
    }
}

/// A value that the table computes for itself may be rounded, as that changes none of `columns`.
fn is_harmless(warning: &Row, columns: &[String]) -> bool {
    let is_note = warning.text(0) == "Note";
    match warning.count(1) as u16 {
        CUT if is_note => (warning.text(2).rsplit_once(" at row "))
            .is_some_and(|(said, _)| !columns.iter().any(|it| ends_with_name(said, it))),
        CUT_FOR_INDEX => is_note,
        number => ABOUT_THE_STATEMENT.contains(&number),
    }
}

/// As `'name'`, `'table.name'` or `` `table`.`name` ``.
fn ends_with_name(said: &str, name: &str) -> bool {
    let rest = said.trim_end_matches('.').strip_suffix(['\'', '`']);
    let before = rest.and_then(|rest| rest.strip_suffix(name));
    before.is_some_and(|before| before.ends_with(['\'', '`', '.']))
}

fn names_check(said: &str, name: &str) -> bool {
    let named = [" is violated.", " failed for "].map(|after| said.split_once(after));
    let mut named = named.into_iter().flatten();
    named.any(|(before, _)| ends_with_name(before, name))
}
