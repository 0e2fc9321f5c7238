//! Lines that all nodes share. A ticket counts for as long as its owner's lease, so it outlasts a
//! restart of the store, which an advisory lock would not.

use crate::{OwnerId, Result, Store, rows::json};

impl Store {
    /// Joins the end of each of these lines. It is safe to repeat.
    pub async fn draw_ticket(&self, id: i64, owner: OwnerId, lines: &[String]) -> Result<()> {
        // Under the lock places are committed in their order, so none appears ahead of one that was counted.
        sqlx::query(
            "WITH turn AS MATERIALIZED (SELECT pg_advisory_xact_lock(hashtext('reprise tickets'))) \
             INSERT INTO tickets (id, line, owner) \
             SELECT $1, line, $2 FROM turn, json_array_elements_text(CAST($3 AS JSON)) AS line \
             ON CONFLICT DO NOTHING",
        )
        .bind(id)
        .bind(owner.0)
        .bind(json(&lines))
        .execute(&self.writes)
        .await?;
        Ok(())
    }

    /// For each of the ticket's lines, how many stand before it. Empty if the store does not have it.
    pub async fn ahead_of_ticket(&self, id: i64) -> Result<Vec<(String, i64)>> {
        let counts = sqlx::query_as(
            "SELECT line, (SELECT count(*) FROM tickets earlier JOIN nodes USING (owner) \
             WHERE earlier.line = mine.line AND earlier.place < mine.place AND state = 'alive') \
             FROM tickets mine WHERE id = $1",
        );
        Ok(counts.bind(id).fetch_all(&self.reads).await?)
    }

    pub async fn return_ticket(&self, id: i64) -> Result<()> {
        let deletion = sqlx::query("DELETE FROM tickets WHERE id = $1").bind(id);
        deletion.execute(&self.writes).await?;
        Ok(())
    }
}
