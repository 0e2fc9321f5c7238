//! Finds in the catalogue what has changed a table's rows without a trace in the log.

use serde::{Deserialize, Serialize};

use super::catalogue::{self, Entry, Part};
use super::control::Control;
use super::publication;
use crate::changes::log::Drift;
use crate::fault::Result;
use crate::sql::session::Session;

pub const PARTITION_IS_GONE: &str = "a partition was detached or dropped";
/// Beyond this many transactions, their ids no longer tell which came first.
const MAX_AGE: u64 = 1 << 30;

/// What an [`Entry`] was when its table's copy was last known to be right.
#[derive(Serialize, Deserialize)]
pub struct Stamp {
    horizon: u64,
    pub table: TableStamp,
}

#[derive(Serialize, Deserialize, PartialEq)]
pub struct TableStamp {
    id: u32,
    membership: Option<String>,
    key: Vec<String>,
    last_column: i16,
    columns: Vec<ColumnStamp>,
    /// The id, link and file of each.
    parts: Vec<(u32, String, u32)>,
}

#[derive(Serialize, Deserialize, PartialEq)]
struct ColumnStamp {
    number: i16,
    name: String,
    type_id: u32,
    edition: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    labels: Vec<String>,
}

impl Stamp {
    pub fn of(entry: &Entry) -> Self {
        let columns = entry.included().map(|it| ColumnStamp {
            number: it.number,
            name: it.name.clone(),
            type_id: it.type_id,
            edition: it.edition.clone(),
            labels: it.labels.clone(),
        });
        let parts = entry.parts.iter();
        Self {
            horizon: entry.horizon,
            table: TableStamp {
                id: entry.id,
                membership: entry.membership.clone(),
                key: entry.root().key.clone(),
                last_column: entry.last_column,
                columns: columns.collect(),
                parts: parts.map(|it| (it.id, it.link.clone(), it.file)).collect(),
            },
        }
    }

    pub fn to_text(&self) -> String {
        serde_json::to_string(self).unwrap_or_default()
    }
}

pub async fn of_all(control: &mut Control, stamps: &[&str]) -> Result<Vec<Drift>> {
    let entries = catalogue::entries(control).await?;
    let mut drifts = Vec::new();
    for (entry, stamp) in entries.iter().zip(stamps) {
        if let Some(entry) = entry {
            publication::spare(control, entry).await?;
        }
        drifts.push(match (serde_json::from_str(stamp), entry) {
            _ if stamp.is_empty() => Drift::None,
            (_, None) => Drift::Unfollowable("it was dropped or renamed".into()),
            (Err(_), _) => Drift::NeedsCopy("the record of its copy cannot be read".into()),
            (Ok(old), Some(entry)) => of_table(control, &old, entry).await?,
        });
    }
    Ok(drifts)
}

async fn of_table(control: &mut Control, stamp: &Stamp, now: &Entry) -> Result<Drift> {
    let (old, new) = (&stamp.table, Stamp::of(now));
    if let Some(what) = unfollowable(old, now) {
        return Ok(Drift::Unfollowable(what));
    }
    if *old == new.table {
        return Ok(Drift::None);
    }
    // A part that has never been rewritten has the file of its own id.
    let file_of = |part: &Part| {
        let known = old.parts.iter().find(|it| it.0 == part.id);
        known.map_or(part.id, |it| it.2)
    };
    let rewritten = Vec::from_iter(now.leaves().filter(|it| it.file != file_of(it)));
    let why = (old.id != now.id)
        .then(|| "another table has taken its name".to_owned())
        .or_else(|| changed_columns(old, now, !rewritten.is_empty()))
        .or_else(|| changed_partitions(old, now));
    if let Some(why) = why {
        return Ok(Drift::NeedsCopy(why));
    }
    if old.membership != now.membership {
        publication::id(control).await?;
        let why = "the publication left out its changes for a time";
        return Ok(Drift::NeedsCopy(why.into()));
    }
    // The log tells of a TRUNCATE of the table, but not of one of its partitions.
    for part in rewritten.into_iter().filter(|it| it.id != now.id) {
        if !has_rows_from_before(control, part, stamp.horizon, now.horizon).await? {
            let why = format!("its partition {} may have been truncated", part.name);
            return Ok(Drift::NeedsCopy(why));
        }
    }
    Ok(Drift::Followed(new.to_text()))
}

fn unfollowable(old: &TableStamp, now: &Entry) -> Option<String> {
    if let Some(part) = now.leaves().find(|it| !now.names_rows_in(it)) {
        return Some(format!(
            "{} no longer has a replica identity that names its rows",
            part.name
        ));
    }
    if let Some(part) = now.leaves().find(|it| !it.is_logged) {
        return Some(format!("{} is unlogged", part.name));
    }
    if let Some(column) = now.included().find(|it| it.is_generated) {
        let name = &column.name;
        return Some(format!("its column {name} is generated, and not excluded"));
    }
    let is_same_table = old.id == now.id;
    for column in old
        .columns
        .iter()
        .filter(|it| now.column(&it.name).is_none())
    {
        let (name, mut columns) = (&column.name, now.columns.iter());
        return Some(
            match columns.find(|it| is_same_table && it.number == column.number) {
                Some(renamed) => format!("its column {name} was renamed to {}", renamed.name),
                None if now.exclude.contains(name) => continue,
                None => format!("its column {name} was dropped"),
            },
        );
    }
    let has_new = now.included().any(|it| old.column(&it.name).is_none());
    let gone = now.exclude.iter().find(|it| now.column(it).is_none());
    if let Some(name) = gone.filter(|_| has_new) {
        return Some(excluded_is_gone(name));
    }
    let key = &now.root().key;
    (old.key != *key).then(|| {
        let (old, new) = (old.key.join(", "), key.join(", "));
        format!("its key changed from ({old}) to ({new})")
    })
}

/// Its values must not reach the target under another name.
pub fn excluded_is_gone(name: &str) -> String {
    format!("its excluded column {name} may have been renamed")
}

fn changed_columns(old: &TableStamp, now: &Entry, was_rewritten: bool) -> Option<String> {
    let is_dropped = |number| now.columns.iter().all(|it| it.number != number);
    // The log names columns, so it may give the values of this one for any that came after it.
    let passing = (old.last_column + 1..=now.last_column).find(|it| is_dropped(*it));
    now.included().find_map(|column| {
        let what = match old.column(&column.name) {
            None if column.number <= old.last_column => "is no longer excluded",
            None if column.fills_old_rows => "was added with a default",
            None if was_rewritten => "was added, and its rows were rewritten",
            None if passing.is_some_and(|it| it < column.number) => {
                "may have been added, dropped and added again"
            }
            None => return None,
            Some(old) if old.number != column.number => "was replaced by another of that name",
            Some(old) if old.type_id != column.type_id => "has another type",
            Some(old) if was_rewritten && old.edition != column.edition => {
                "was altered, and its rows were rewritten"
            }
            Some(old) if old.labels.iter().any(|it| !column.labels.contains(it)) => {
                "has an enum whose value was renamed"
            }
            Some(_) => return None,
        };
        Some(format!("its column {} {what}", column.name))
    })
}

fn changed_partitions(old: &TableStamp, now: &Entry) -> Option<String> {
    let has = |id| now.parts.iter().any(|it| it.id == id);
    if !old.parts.iter().all(|it| has(it.0)) {
        return Some(PARTITION_IS_GONE.into());
    }
    let was_attached = |part: &&Part| match old.parts.iter().find(|it| it.0 == part.id) {
        Some((_, link, _)) => *link != part.link,
        None => !part.was_created_in_place,
    };
    let attached = now.parts.iter().find(was_attached)?;
    Some(format!("its partition {} was attached", attached.name))
}

/// VACUUM FULL and CLUSTER keep each row's transaction id, and no old one outlasts a TRUNCATE.
async fn has_rows_from_before(
    control: &mut Control,
    part: &Part,
    horizon: u64,
    horizon_now: u64,
) -> Result<bool> {
    if part.may_select != Some(true) || horizon_now.saturating_sub(horizon) > MAX_AGE {
        return Ok(false);
    }
    let sql = format!(
        "SELECT true FROM (SELECT xmin FROM {} LIMIT 10000) AS first_rows
         WHERE age(xmin) > age($1::text::xid) LIMIT 1",
        part.name
    );
    let horizon = (horizon as u32).to_string();
    let found = control.query(&sql, vec![horizon.as_str().into()]).await?;
    Ok(!found.is_empty())
}

impl TableStamp {
    fn column(&self, name: &str) -> Option<&ColumnStamp> {
        self.columns.iter().find(|it| it.name == name)
    }
}
