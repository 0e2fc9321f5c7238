//! Finds instances by filter, and groups those that have failed by cause.

use model::{CauseGroup, Error, InstanceFilter, MAX_CAUSES, Result};
use store::Search;

use crate::Engine;

impl Engine {
    pub fn search<'a>(&self, filter: &'a InstanceFilter, limit: u32) -> Search<'a> {
        Search::new(filter, self.clock.now(), limit)
    }

    /// The store has only the causes' ids, so that no error is kept beside its sealed attempt.
    pub async fn causes(&self, filter: &InstanceFilter) -> Result<Vec<CauseGroup>> {
        if filter.text().is_some() {
            let message = "Causes cannot be searched for text. Search the list of instances.";
            return Err(Error::in_field("search", message));
        }
        let counts = self.store.causes(&self.search(filter, MAX_CAUSES)).await?;
        let ids: Vec<_> = counts.iter().map(|(_, _, latest)| *latest).collect();
        let examples = self.store.instances_by_id(&ids).await?;
        let mut groups = Vec::new();
        for (id, instances, latest) in counts {
            let Some(example) = examples.iter().find(|it| it.instance.id == latest) else {
                continue;
            };
            let version = self.version(example.instance.version).await?;
            let trouble = machine::trouble(&example.instance, &version.workflow);
            // It may have been recovered between the two reads.
            let Some((mut cause, latest_at)) = trouble.and_then(|it| it.cause.zip(it.at)) else {
                continue;
            };
            self.hide_secrets(&mut cause.error);
            cause
                .database
                .iter_mut()
                .for_each(|it| self.hide_secrets(it));
            groups.push(CauseGroup {
                id,
                class: cause.class,
                error: cause.pattern(),
                connection: cause.database,
                instances,
                latest,
                latest_error: cause.error,
                latest_at,
            });
        }
        Ok(groups)
    }
}
