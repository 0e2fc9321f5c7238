//! Which target a slot is for. A capture's id has no hosts in it, so another Reprise may have the
//! same one. A slot takes no comment, so its publication has it.

use super::control::Control;
use crate::fault::{Result, refused};
use crate::sql::session::Session;

const PREFIX: &str = "Reprise keeps its slot for the target ";
const COMMENT: &str = "
    SELECT obj_description(own.oid, 'pg_publication'), pg_has_role(pubowner, 'USAGE')
    FROM pg_publication own JOIN pg_replication_slots ON slot_name = pubname WHERE pubname = $1";

pub async fn refuse_unless_for(control: &mut Control, target: &str) -> Result<()> {
    let row = control.own_row(COMMENT).await?;
    let holder = row.as_ref().and_then(|it| it.text(0).strip_prefix(PREFIX));
    if holder.is_none_or(|it| it == target) {
        return Ok(());
    }
    let name = &control.name;
    Err(refused(format!(
        "The replication slot {name} is kept for another target, so it is left alone. If another \
         Reprise runs a workflow of this name from the same source, give this one another name. If \
         this target takes the other's place, run this at the source, and try again: COMMENT ON \
         PUBLICATION {name} IS NULL;"
    )))
}

/// Only the publication's owner may.
pub async fn reserve_for(control: &mut Control, target: &str) -> Result<()> {
    let (row, comment) = (control.own_row(COMMENT).await?, format!("{PREFIX}{target}"));
    if !row.is_some_and(|it| it.flag(1) && it.text(0) != comment) {
        return Ok(());
    }
    let sql = format!("COMMENT ON PUBLICATION {} IS '{comment}'", control.name);
    control.execute(&sql).await
}
