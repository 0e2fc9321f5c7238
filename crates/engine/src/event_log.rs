//! Reads the event log, and writes the audit trail.

use std::{sync::Arc, time::Duration};

use model::{EventFilter, EventId, EventPage, LogEvent, Result, Since};
use store::{Audit, EventSearch};

use crate::{Engine, domain_log::ALREADY_KEPT, ids::Ids};

/// How many rows of each table one search looks through.
const REACH: u32 = 100_000;
/// How many matches are read for a page, once some turn out to match only inside a secret.
const WIDE_LIMIT: u32 = 2_000;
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
        if self.hide_in_events(&mut found.events, filter) {
            // A short page with a cursor would still tell of the match.
            let wide = EventSearch {
                limit: WIDE_LIMIT.max(limit),
                ..search
            };
            found = self.store.search_events(&wide).await?;
            self.hide_in_events(&mut found.events, filter);
            if found.events.len() > limit as usize {
                found.events.truncate(limit as usize);
                found.next = found.events.last().map(|event| event.id);
                found.is_cut_short = false;
            }
        }
        let end_of_reach = found.next.filter(|_| found.is_cut_short);
        Ok(EventPage {
            items: found.events,
            next: found.next,
            searched_to: end_of_reach.map(|id| Ids::time_of(id.0)),
            follow: EventId(Ids::least_at(now.checked_sub(lag).unwrap_or(now))),
        })
    }

    /// A value may have become a secret since it was written. An event that `filter` finds only by
    /// that value is dropped, or searches could spell it out. Returns whether any was.
    fn hide_in_events(&self, events: &mut Vec<LogEvent>, filter: &EventFilter) -> bool {
        let count = events.len();
        events.retain_mut(|event| {
            let as_stored = (event.message.clone(), event.action.clone());
            let action = event.action.iter_mut();
            let parts = action.flat_map(|it| [&mut it.subject, &mut it.detail]);
            parts
                .chain([&mut event.message])
                .for_each(|text| self.hide_secrets(text));
            (&as_stored.0, &as_stored.1) == (&event.message, &event.action) || shows(event, filter)
        });
        events.len() < count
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

/// Whether what is shown of the event has the filter's words and subject.
fn shows(event: &LogEvent, filter: &EventFilter) -> bool {
    let texts = [&event.task, &event.workflow].into_iter().flatten();
    let texts = Vec::from_iter(texts.chain([&event.message]).map(|it| it.to_lowercase()));
    let text = filter.text.as_deref().unwrap_or_default().to_lowercase();
    let mut words = text.split_whitespace();
    let subject = event.action.as_ref().map(|it| &it.subject);
    words.all(|word| texts.iter().any(|it| it.contains(word)))
        && filter.subject.as_ref().is_none_or(|it| Some(it) == subject)
}
