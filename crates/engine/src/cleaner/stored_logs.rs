//! Cleans the logs that a store in PostgreSQL holds. They go by the same rule as those in files.

use model::{InstanceId, Result};

use super::pass::{INSTANCES_PER_BATCH, MAX_INSTANCES_PREVIEWED, Mode, Pass};
use crate::ids::Ids;

impl Pass<'_> {
    pub(super) async fn stored_logs(&mut self) -> Result<()> {
        let (store, cutoff) = (&self.engine.store, self.cutoff(self.days.logs_days));
        let before = InstanceId(Ids::least_at(
            cutoff.max(self.cutoff(self.days.history_days)),
        ));
        let (mut after, mut seen) = (InstanceId(0), 0);
        loop {
            let ids = store
                .instances_with_logs(after, before, INSTANCES_PER_BATCH)
                .await?;
            let Some(last) = ids.last() else {
                return Ok(());
            };
            if self.mode == Mode::Preview && seen >= MAX_INSTANCES_PREVIEWED {
                self.removed.is_partial = true;
                return Ok(());
            }
            (after, seen) = (*last, seen + ids.len());
            let mut spare = ids.clone();
            for stored in store.instances_by_id(&ids).await? {
                let instance = &stored.instance;
                if !self.doomed.contains(&instance.id)
                    && !self.needs.has_spare_logs(instance, cutoff).await?
                {
                    spare.retain(|id| *id != instance.id);
                }
            }
            let (logs, bytes) = store.measure_logs(&spare).await?;
            if self.mode == Mode::Remove {
                store.note_cleaned_logs(&spare).await?;
                store.remove_logs(&spare).await?;
            }
            self.removed.log_files += logs;
            self.removed.log_bytes += bytes;
            self.pace.rest().await?;
        }
    }
}
