//! The publication, which says whose changes the log gives.
//!
//! PostgreSQL refuses to update or delete in a published table whose rows the log cannot name, so
//! no such table is ever added, and one that becomes such is taken out.

use std::collections::{HashMap, HashSet};

use super::catalogue::{self, Entry};
use super::control::Control;
use super::table_lacks;
use crate::changes::lack::in_words;
use crate::changes::log::position_lost;
use crate::fault::{Result, refused};
use crate::sql::session::Session;

const OPTIONS: &str =
    "(publish = 'insert, update, delete, truncate', publish_via_partition_root = true)";

/// The last column is for releases in which a transaction that is open while its table is added
/// can make the server leave out that table's later changes.
const PUBLICATION: &str = "
    SELECT oid::int8, pubinsert AND pubupdate AND pubdelete AND pubtruncate AND pubviaroot,
           version % 10000 < coalesce((ARRAY[21, 18, 13, 9, 5])[version / 10000 - 12], 0)
    FROM pg_publication, CAST(current_setting('server_version_num') AS int) AS version WHERE pubname = $1";

const MEMBERS: &str = "
    SELECT prrelid::int8, prrelid::regclass::text,
           coalesce(to_jsonb(member) ->> 'prqual', to_jsonb(member) ->> 'prattrs') IS NOT NULL
    FROM pg_publication_rel member JOIN pg_publication own ON own.oid = prpubid WHERE pubname = $1";

struct Publication {
    id: u64,
    has_its_options: bool,
    must_lock_out_writers: bool,
}

async fn find(control: &mut Control) -> Result<Publication> {
    let row = control.own_row(PUBLICATION).await?;
    let gone = || position_lost(&format!("the publication {} was dropped", control.name));
    let row = row.ok_or_else(gone)?;
    Ok(Publication {
        id: row.count(0),
        has_its_options: row.flag(1),
        must_lock_out_writers: row.flag(2),
    })
}

/// Fails if it is gone.
pub async fn id(control: &mut Control) -> Result<u64> {
    Ok(find(control).await?.id)
}

pub async fn create(control: &mut Control) -> Result<()> {
    if control.own_row(PUBLICATION).await?.is_some() {
        return Ok(());
    }
    for entry in catalogue::entries(control).await?.iter().flatten() {
        admit(entry)?;
    }
    let sql = format!("CREATE PUBLICATION {} WITH {OPTIONS}", control.name);
    control.execute(&sql).await
}

pub async fn remove(control: &mut Control) -> Result<()> {
    let sql = format!("DROP PUBLICATION IF EXISTS {}", control.name);
    control.execute(&sql).await
}

pub async fn cover_exactly(control: &mut Control) -> Result<()> {
    cover(control, None).await
}

/// Makes it give all changes of the one table, or else of all that exist and of no others.
pub async fn cover(control: &mut Control, only: Option<usize>) -> Result<()> {
    let (publication, name) = (find(control).await?, control.name.clone());
    if !publication.has_its_options {
        let sql = format!("ALTER PUBLICATION {name} SET {OPTIONS}");
        control.execute(&sql).await?;
    }
    let entries = match only {
        Some(table) => vec![catalogue::entry(control, table).await?],
        None => catalogue::entries(control).await?,
    };
    let entries = Vec::from_iter(entries.into_iter().flatten());
    let by_id: HashMap<_, _> = entries.iter().map(|it| (it.id, it)).collect();
    let mut covered = HashSet::new();
    for member in control.query(MEMBERS, vec![name.as_str().into()]).await? {
        let (id, is_filtered) = (member.count(0) as u32, member.flag(2));
        match by_id.get(&id) {
            Some(entry) if !is_filtered && entry.names_its_rows() => {
                covered.insert(id);
            }
            None if only.is_some() => {}
            _ => withdraw(control, member.text(1)).await?,
        }
    }
    for entry in entries.iter().filter(|it| !covered.contains(&it.id)) {
        add(control, entry, &publication).await?;
    }
    Ok(())
}

/// `table` is SQL text.
async fn withdraw(control: &mut Control, table: &str) -> Result<()> {
    let sql = format!("ALTER PUBLICATION {} DROP TABLE ONLY {table}", control.name);
    control.execute(&sql).await
}

async fn add(control: &mut Control, entry: &Entry, publication: &Publication) -> Result<()> {
    admit(entry)?;
    let (name, table) = (&control.name, entry.name().sql());
    let lock = match publication.must_lock_out_writers {
        true => format!("SET LOCAL lock_timeout = '2s'; LOCK {table} IN SHARE ROW EXCLUSIVE MODE;"),
        false => String::new(),
    };
    let sql = format!("BEGIN; {lock} ALTER PUBLICATION {name} ADD TABLE ONLY {table}");
    control.execute(&sql).await?;
    // Only now is the table locked against the loss of its key.
    let locked = catalogue::entry(control, entry.index).await?;
    let admitted = locked.as_ref().map_or(Ok(()), admit);
    let end = admitted.as_ref().map_or("ROLLBACK", |()| "COMMIT");
    control.execute(end).await?;
    admitted
}

/// Fails with the first thing that the table lacks.
pub fn admit(entry: &Entry) -> Result<()> {
    let mut lacks = table_lacks::of_table(entry).into_iter();
    let first = lacks.find(|it| it.is_blocking);
    first.map_or(Ok(()), |lack| Err(refused(in_words(&lack))))
}

/// Takes out a table that has lost its key, so that the source can update it again.
pub async fn spare(control: &mut Control, entry: &Entry) -> Result<()> {
    match entry.membership.is_some() && !entry.names_its_rows() {
        true => withdraw(control, &entry.name().sql()).await,
        false => Ok(()),
    }
}
