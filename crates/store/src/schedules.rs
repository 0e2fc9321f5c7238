//! What a deploy does to schedules, inside its own transaction.

use sqlx::AnyConnection;

use crate::Result;

/// A file's schedule has its workflow's name for an id.
pub async fn pause_file_schedule(
    transaction: &mut AnyConnection,
    workflow: &str,
    by: &str,
) -> Result<()> {
    sqlx::query(
        "INSERT INTO schedules VALUES ($1, $1, $2, 0, '') ON CONFLICT (id) DO UPDATE \
         SET paused_by = $2, revision = schedules.revision + 1 WHERE schedules.paused_by = ''",
    )
    .bind(workflow)
    .bind(by)
    .execute(transaction)
    .await?;
    Ok(())
}

/// Removes the workflow's schedules, their histories and its ranges of dates.
pub async fn forget_schedules(transaction: &mut AnyConnection, workflow: &str) -> Result<()> {
    for sql in [
        "DELETE FROM ticks WHERE schedule_id IN (SELECT id FROM schedules WHERE workflow = $1)",
        "DELETE FROM schedules WHERE workflow = $1",
        "DELETE FROM ranges WHERE workflow = $1",
    ] {
        let delete = sqlx::query(sql).bind(workflow);
        delete.execute(&mut *transaction).await?;
    }
    Ok(())
}
