//! The replication slot, which makes the source keep its log.

use std::time::Duration;

use tokio::time::sleep;

use super::control::Control;
use super::place::{Lsn, Mark, cluster_of};
use super::publication;
use crate::changes::log::position_lost;
use crate::fault::{Result, unreadable};
use crate::sql::session::{Datum, Session};

/// A new slot waits for every open transaction that has written, and keeps none of them waiting.
pub const WAIT_FOR_WRITERS: &str = "lock_timeout = '5min'";
const END_POLL: Duration = Duration::from_millis(20);
const MAX_END_POLLS: u32 = 500;
const MAX_IDLE_POLLS: u32 = 100;

/// The log's end is what has been flushed, as no more than that is decoded.
const SLOT: &str = "
    SELECT (log_end - '0/0')::int8, (log_end - restart_lsn)::int8, (confirmed_flush_lsn - '0/0')::int8,
           wal_status = 'lost' OR restart_lsn IS NULL OR to_jsonb(slot) ->> 'invalidation_reason' IS NOT NULL
    FROM pg_replication_slots slot, pg_current_wal_flush_lsn() AS log_end
    WHERE slot_name = $1 AND database = current_database()";

pub struct Slot {
    pub log_end: u64,
    pub held_bytes: u64,
    /// The server gives nothing from before it, whatever it is asked for.
    pub confirmed: u64,
    is_invalid: bool,
}

pub async fn find(control: &mut Control) -> Result<Option<Slot>> {
    Ok(control.own_row(SLOT).await?.map(|row| Slot {
        log_end: row.count(0),
        held_bytes: row.count(1),
        confirmed: row.count(2),
        is_invalid: row.flag(3),
    }))
}

/// Gives the position from which it has the log.
pub async fn create(control: &mut Control) -> Result<u64> {
    let begin = format!("BEGIN; SET LOCAL {WAIT_FOR_WRITERS}");
    control.execute(&begin).await?;
    let sql = "SELECT (lsn - '0/0')::int8 FROM pg_create_logical_replication_slot($1, 'pgoutput')";
    let created = control.sure_row(sql).await?;
    control.execute("COMMIT").await?;
    Ok(created.count(0))
}

/// Fails unless the source has every transaction from `mark` on.
pub async fn prove(control: &mut Control, mark: &Mark) -> Result<Slot> {
    if cluster_of(control).await? != mark.log.cluster {
        return Err(position_lost(
            "the source is another PostgreSQL cluster than the one that was captured",
        ));
    }
    let (name, position) = (control.name.clone(), Lsn(mark.position));
    let why = match find(control).await? {
        None => format!("the replication slot {name} no longer exists"),
        Some(slot) if slot.is_invalid => format!(
            "the source has invalidated the replication slot {name}, as it does when one holds \
             more log than max_slot_wal_keep_size"
        ),
        Some(slot) if slot.log_end < mark.position => format!(
            "the source's log ends at {}, before the capture's position {position}, so the source \
             was restored to an earlier point",
            Lsn(slot.log_end)
        ),
        Some(slot) if slot.confirmed > mark.position => format!(
            "the replication slot {name} begins at {}, after the capture's position {position}, so \
             it was created again or advanced, or the target was restored to an earlier point",
            Lsn(slot.confirmed)
        ),
        Some(slot) if publication::id(control).await? == mark.log.publication => return Ok(slot),
        Some(_) => format!("the publication {name} was dropped and created again"),
    };
    Err(position_lost(&why))
}

/// Ends the one process, or else all, that hold the capture's slot or that of a snapshot.
pub async fn end_readers(control: &mut Control, process_id: Option<i32>) -> Result<()> {
    let sql = "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots
               WHERE starts_with(slot_name::text, $1) AND active AND $2 IN (0, active_pid)";
    let process_id = Datum::Integer(process_id.unwrap_or(0).into());
    for _ in 0..MAX_END_POLLS {
        let parameters = vec![control.name.as_str().into(), process_id.clone()];
        if control.query(sql, parameters).await?.is_empty() {
            return Ok(());
        }
        sleep(END_POLL).await;
    }
    Err(unreadable(format!(
        "Another reader holds the replication slot {}, and does not end. pg_replication_slots \
         shows its process.",
        control.name
    )))
}

/// A capture's id has no hosts in it, so another Reprise with another target may have the same
/// slot. A reader that has just been killed is waited for.
pub async fn refuse_if_read(control: &mut Control) -> Result<()> {
    let sql = "SELECT true FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
               WHERE slot_name = $1";
    for _ in 0..MAX_IDLE_POLLS {
        if control.own_row(sql).await?.is_none() {
            return Ok(());
        }
        sleep(END_POLL).await;
    }
    Err(unreadable(format!(
        "The replication slot {} is being read, and this target has no place in it. If another \
         Reprise runs a workflow of this name from the same source, give this one another name, \
         and do not reset it. pg_stat_replication shows the reader.",
        control.name
    )))
}

pub async fn remove(control: &mut Control) -> Result<()> {
    end_readers(control, None).await?;
    let sql = "SELECT pg_drop_replication_slot(slot_name)::text FROM pg_replication_slots
               WHERE slot_name = $1";
    control.own_row(sql).await.map(drop)
}
