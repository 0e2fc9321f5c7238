//! Alerts that are about nodes, and belong to no instance.

use std::sync::Arc;

use store::Letter;

use crate::Engine;

impl Engine {
    pub(crate) async fn alert_of_nodes(self: Arc<Self>, subject: String, news: String) {
        let alerts = self.addressed(self.letter_about_nodes(&subject, news));
        match self.store.add_mails(&alerts).await {
            Ok(()) => self.mailer.wake(),
            Err(error) => tracing::error!("An alert about a node cannot be saved: {error}"),
        }
    }

    pub(super) fn letter_about_nodes(&self, subject: &str, mut news: String) -> Letter {
        self.hide_secrets(&mut news);
        let body = format!("{news}\n\n{}/manage/services\n", self.public_url);
        Letter::alert(subject, body, self.clock.now())
    }
}
