//! One try at one mail, by its channel.

use model::{Channel, MailKind};
use store::OutboxMail;

use super::{NO_SERVER, NO_WEBHOOK};
use crate::{Engine, Post};

const TRIES_BEFORE_SUSPICION: u32 = 3;

pub(super) enum Unsent {
    /// Nothing else would get through either.
    ChannelDown(String),
    Refused(String),
}

/// A server that keeps failing on one mail must not keep the others waiting behind it.
fn is_suspect(mail: &OutboxMail) -> bool {
    mail.tries >= TRIES_BEFORE_SUSPICION
}

impl Engine {
    pub(super) async fn deliver(&self, mail: &mut OutboxMail) -> Result<(), Unsent> {
        let id = format!("{}.{}", mail.message_key, self.store.domain());
        match mail.letter.kind.channel() {
            Channel::Email => self.send_by_smtp(mail, id).await,
            Channel::Webhook => self.send_to_webhook(mail, id).await,
        }
    }

    async fn send_by_smtp(&self, mail: &mut OutboxMail, id: String) -> Result<(), Unsent> {
        let server = self.mail_server();
        if server.settings.host.is_empty() {
            return Err(Unsent::ChannelDown(NO_SERVER.into()));
        }
        let is_suspect = is_suspect(mail);
        let letter = &mut mail.letter;
        if letter.kind == MailKind::Alert {
            letter.to = self.recovery_settings_of(&letter.governors).emails_to_alert;
        }
        let lacking = letter.to.iter().filter(|it| !letter.delivered.contains(it));
        let message = mail::Message {
            to: lacking.cloned().collect(),
            subject: letter.subject.clone(),
            body: letter.body.clone(),
            id,
        };
        let refusal = if message.to.is_empty() {
            let nobody = "There are no addresses in Emails to Alert.";
            letter.delivered.is_empty().then(|| nobody.into())
        } else {
            match mail::send(&server.settings, server.password.as_ref(), &message).await {
                Err(error) if error.is_about_the_server() && !(error.during_data && is_suspect) => {
                    return Err(Unsent::ChannelDown(error.to_string()));
                }
                Err(error) => Some(error.to_string()),
                Ok(delivery) => {
                    letter.delivered.extend_from_slice(&delivery.accepted);
                    delivery.refusals()
                }
            }
        };
        refusal.map(Unsent::Refused).map_or(Ok(()), Err)
    }

    async fn send_to_webhook(&self, mail: &OutboxMail, id: String) -> Result<(), Unsent> {
        let webhook = self.webhook();
        let webhook = webhook.ok_or_else(|| Unsent::ChannelDown(NO_WEBHOOK.into()))?;
        let post = Post {
            id,
            subject: &mail.letter.subject,
            body: &mail.letter.body,
            instance: mail.instance,
            raised_at: mail.letter.queued_at,
        };
        webhook.post(&post).await.map_err(|error| {
            if error.is_about_the_post() || (error.may_be_about_the_post() && is_suspect(mail)) {
                Unsent::Refused(error.to_string())
            } else {
                Unsent::ChannelDown(error.to_string())
            }
        })
    }
}
