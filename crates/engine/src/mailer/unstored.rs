//! The alert that the store is away, which cannot wait in the store's outbox.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use model::{MailId, ServiceName, elapsed};
use store::OutboxMail;

use super::delivery::Unsent;
use crate::{Duty, Engine};

const RETRY_PAUSE: Duration = Duration::from_secs(5);
/// For the word that it is back. The alert itself is tried for as long as the store is away.
const LAST_TRIES: u32 = 3;
/// Long enough for a restart of the store to make only one alert.
const JUNIORS_LEASES: u32 = 5;

/// Nodes that have no store cannot agree on anything, so the one that was the oldest speaks first.
/// The others speak too if the outage lasts, since the oldest may have gone with the store.
pub(crate) async fn alert_of_outages(engine: Arc<Engine>) {
    if engine.duty != Duty::Serve {
        return;
    }
    let mut absence = engine.cluster.store_absence.subscribe();
    loop {
        let begun = absence.wait_for(Option::is_some).await.map(|it| it.clone());
        let Ok(Some(outage)) = begun else { return };
        let mut back = absence.clone();
        let mut is_back = async || drop(back.wait_for(Option::is_none).await);
        let leases = if engine.is_senior() {
            1
        } else {
            JUNIORS_LEASES
        };
        let patience = engine.cluster.options.lease * leases;
        if tokio::time::timeout(patience, is_back()).await.is_ok() {
            continue;
        }
        let news = format!(
            "The node {} has not reached Reprise's store for {} (On Tracking Database Connection Failure). \
             It starts no task, takes no order, and keeps trying. If only this node is cut off, \
             the others report it as lost, and it joins again without another alert.\n\n{}",
            engine.node,
            elapsed(outage.since.elapsed()),
            outage.cause
        );
        let mut unsent = engine.alert_without_store("The store cannot be reached", news);
        let raised = unsent.len();
        loop {
            unsent = engine.try_without_store(unsent).await;
            if tokio::time::timeout(RETRY_PAUSE, is_back()).await.is_ok() {
                break;
            }
        }
        if unsent.len() == raised {
            continue;
        }
        let away = elapsed(outage.since.elapsed());
        let news = format!(
            "The node {} reaches Reprise's store again, after {away}.",
            engine.node
        );
        let mut unsent = engine.alert_without_store("The store is back", news);
        for _ in 0..LAST_TRIES {
            unsent = engine.try_without_store(unsent).await;
            if unsent.is_empty() {
                break;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
    }
}

impl Engine {
    fn alert_without_store(&self, subject: &str, news: String) -> Vec<OutboxMail> {
        let letter = self.letter_about_nodes(subject, news);
        let mail = |(message_key, letter)| OutboxMail {
            id: MailId(0),
            message_key,
            instance: None,
            letter,
            next_try_at: None,
            sent_at: None,
            tries: 0,
            error: None,
            covers_others: false,
        };
        let is_on = self.switched_off(ServiceName::Mailer).is_none();
        self.addressed(letter)
            .into_iter()
            .filter(|_| is_on)
            .map(mail)
            .collect()
    }

    /// Returns those that did not go out.
    async fn try_without_store(&self, mails: Vec<OutboxMail>) -> Vec<OutboxMail> {
        let tries = mails.into_iter().map(async |mut mail| {
            let outcome = self.deliver(&mut mail).await;
            let (Unsent::ChannelDown(why) | Unsent::Refused(why)) = outcome.err()?;
            if mail.error.as_ref() != Some(&why) {
                tracing::warn!("The alert about the store cannot be sent: {why}");
            }
            mail.error = Some(why);
            Some(mail)
        });
        join_all(tries).await.into_iter().flatten().collect()
    }
}
