//! Reads the event log, and writes the audit trail.

use std::{sync::Arc, time::Duration};

use model::{EventFilter, EventId, EventPage, Result, Since};
use store::{Audit, EventSearch};

use crate::{Engine, domain_log::ALREADY_KEPT, ids::Ids};

/// How many rows of each table one search looks through.
const REACH: u32 = 100_000;
/// An event's id is made before its commit, so a follower must look back a little.
const COMMIT_LAG: Duration = Duration::from_secs(2);
const RETRY_PAUSE: Duration = Duration::from_millis(500);

impl Engine {
    pub async fn event_page(
        &self,
        filter: &EventFilter,
        limit: u32,
        sees_access: bool,
    ) -> Result<EventPage> {
        let now = self.clock.now();
        let outage = self
            .store
            .outage()
            .borrow()
            .as_ref()
            .map(|it| it.since.elapsed());
        let lag = self.clock.passing(COMMIT_LAG + outage.unwrap_or_default());
        let id_at = |time: &Since| Ids::least_at(time.at(now));
        let after = filter.since.as_ref().map(|it| id_at(it) - 1);
        let before = filter.until.as_ref().map(id_at).into_iter();
        let search = EventSearch {
            filter,
            after: after.max(filter.after.map(|id| id.0)).unwrap_or(-1),
            before: before
                .chain(filter.cursor.map(|id| id.0))
                .min()
                .unwrap_or(i64::MAX),
            sees_access,
            limit,
            reach: REACH,
            time_of: Ids::time_of,
        };
        let mut found = self.store.search_events(&search).await?;
        // A value may have become a secret since it was written.
        for event in &mut found.events {
            let parts = event
                .action
                .iter_mut()
                .flat_map(|it| [&mut it.subject, &mut it.detail]);
            parts
                .chain([&mut event.message])
                .for_each(|text| self.hide_secrets(text));
        }
        let end_of_reach = found.next.filter(|_| found.is_cut_short);
        Ok(EventPage {
            items: found.events,
            next: found.next,
            searched_to: end_of_reach.map(|id| Ids::time_of(id.0)),
            follow: EventId(Ids::least_at(now.checked_sub(lag).unwrap_or(now))),
        })
    }

    /// Returns once the entry is durable. Like a save, it waits for a store that is away.
    pub async fn audit(self: &Arc<Self>, audit: Audit) {
        let said = audit.action.to_string();
        tracing::info!(target: ALREADY_KEPT, "{}", said.replace(char::is_control, " "));
        let (engine, key) = (self.clone(), self.ids.next(self.clock.now()));
        // The change stands even if its caller hangs up, and so must its entry.
        let written = tokio::spawn(async move {
            let mut has_failed = false;
            while let Err(error) = engine.store.add_audit(key, &audit).await {
                if !std::mem::replace(&mut has_failed, true) {
                    tracing::warn!(
                        "The audit trail cannot be written, and Reprise keeps trying: {error}"
                    );
                }
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            engine.announce();
        });
        let _ = written.await;
    }
}
