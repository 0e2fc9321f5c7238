//! What the console says about mail.

use model::{AlertStatus, Channel, InstanceId, MailView, Result};

use crate::Reprise;

impl Reprise {
    fn sends_any_alert(&self) -> bool {
        let sends =
            |name: &str| self.engine.recovery_overrides(name).send_email_alert == Some(true);
        self.engine.recovery_settings().send_email_alert
            || self
                .engine
                .connections()
                .keys()
                .any(|key| sends(key.as_str()))
    }

    pub(crate) async fn status_of_alerts(&self) -> Result<AlertStatus> {
        let of_mail = if self.sends_any_alert() {
            self.engine.mail_trouble(Channel::Email)
        } else {
            Some("Send Email Alert is set to No.".into())
        };
        let problem = match self.engine.webhook() {
            None => of_mail,
            Some(_) => {
                let both = of_mail.zip(self.engine.mail_trouble(Channel::Webhook));
                both.map(|(of_mail, of_webhook)| {
                    let mut reasons = vec![of_webhook, of_mail];
                    reasons.dedup();
                    reasons.join(" ")
                })
            }
        };
        Ok(AlertStatus {
            problem,
            unsent: self.engine.store.count_failed_mails().await?,
        })
    }

    pub(crate) async fn mail_views(&self, instance: Option<InstanceId>) -> Result<Vec<MailView>> {
        let mails = match instance {
            Some(id) => self.engine.store.mails_of(id).await?,
            None => self.engine.store.unsent_mails().await?,
        };
        let view = |mail: store::OutboxMail| MailView {
            id: mail.id,
            kind: mail.letter.kind,
            instance: mail.instance,
            to: mail.letter.to,
            subject: mail.letter.subject,
            queued_at: mail.letter.queued_at,
            sent_at: mail.sent_at,
            tries: mail.tries,
            next_try_at: mail.next_try_at,
            error: mail.error,
        };
        let mut views = Vec::from_iter(mails.into_iter().map(view));
        for view in &mut views {
            let texts = view.error.iter_mut().chain([&mut view.subject]);
            texts.for_each(|text| self.engine.hide_secrets(text));
        }
        Ok(views)
    }
}
