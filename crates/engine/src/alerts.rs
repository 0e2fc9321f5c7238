//! Which channels a letter goes out by.

use model::MailKind;
use store::Letter;

use crate::Engine;

impl Engine {
    /// The rows that `letter` becomes in the outbox, each with its key. An alert may become none.
    pub(crate) fn addressed(&self, letter: Letter) -> Vec<(i64, Letter)> {
        let is_alert = letter.kind == MailKind::Alert;
        let post = (is_alert && self.webhook().is_some()).then(|| {
            let mut post = letter.clone();
            post.kind = MailKind::Webhook;
            // A mail that tells of an outage has told the webhook nothing.
            post.outage.iter_mut().for_each(|it| it.key = !it.key);
            post
        });
        let is_mailed = !is_alert
            || self
                .recovery_settings_of(&letter.governors)
                .send_email_alert;
        let letters = is_mailed.then_some(letter).into_iter().chain(post);
        letters
            .map(|it| (self.ids.next(it.queued_at), it))
            .collect()
    }
}
