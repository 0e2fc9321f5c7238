//! Sends what is in the outbox, and keeps trying. Nothing here can fail a workflow.

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use model::{MailId, MailKind, Result, Timestamp};
use store::OutboxMail;
use tokio::sync::Notify;

use crate::{Engine, crash_point::crash_point, data_folder::Turn};

const FIRST_DELAY: Duration = Duration::from_secs(5);
/// Short, because alerts wait behind it.
const LONGEST_SERVER_DELAY: Duration = Duration::from_secs(60);
const LONGEST_MAIL_DELAY: Duration = Duration::from_secs(15 * 60);
/// A stream of new mail must not become a stream of calls on a server that is down.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

const TRIES_BEFORE_SUSPICION: u32 = 3;
const NO_SERVER: &str = "No SMTP server is set up.";

#[derive(Default)]
pub(crate) struct Mailer {
    woken: Notify,
    /// Why the server took no mail at the last try.
    trouble: Mutex<Option<String>>,
    /// This process has been through the whole outbox, with no trouble since.
    caught_up: AtomicBool,
}

impl Mailer {
    pub fn wake(&self) {
        self.woken.notify_one();
    }

    fn trouble(&self) -> MutexGuard<'_, Option<String>> {
        self.trouble.lock().expect("nothing panics under this lock")
    }
}

/// Doubles with each try, up to `longest`.
pub fn retry_delay(tries: u32, longest: Duration) -> Duration {
    FIRST_DELAY
        .saturating_mul(2_u32.saturating_pow(tries))
        .min(longest)
}

pub(crate) async fn run(engine: Arc<Engine>) {
    while !engine.draining.is_cancelled() {
        engine.until_enabled(model::ServiceName::Mailer).await;
        let next_due = match engine.send_due_mails().await {
            Ok(()) => engine.store.next_mail_due().await.map_err(Into::into),
            Err(error) => Err(error),
        };
        let next_due = next_due.unwrap_or_else(|error| {
            tracing::debug!("The outbox cannot be read just now: {error}");
            Some(engine.clock.now() + FIRST_DELAY)
        });
        if engine.mailer.trouble().is_some() {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
        tokio::select! {
            () = engine.mailer.woken.notified() => {}
            () = engine.clock.sleep_until(next_due) => {}
        }
    }
}

impl Engine {
    /// Why no mail at all can be sent just now.
    pub fn mail_trouble(&self) -> Option<String> {
        if let Some(off) = self.switched_off(model::ServiceName::Mailer) {
            return Some(off.sentence());
        }
        if self.mail_server().settings.host.is_empty() {
            return Some(NO_SERVER.into());
        }
        self.mailer.trouble().clone()
    }

    pub async fn retry_mails(&self) -> Result<()> {
        self.store.make_mails_due(self.clock.now()).await?;
        self.mailer.wake();
        Ok(())
    }

    pub async fn discard_mail(&self, id: MailId, by: &str) -> Result<()> {
        if !self
            .store
            .discard_mail(id, &format!("Discarded by {by}."))
            .await?
        {
            return Err(model::Error::not_found(
                "That mail is no longer waiting to be sent.",
            ));
        }
        self.announce();
        Ok(())
    }

    /// Tries each due mail once, oldest first.
    pub async fn send_due_mails(&self) -> Result<()> {
        if self.store.next_mail_due().await?.is_none() {
            self.set_trouble(None);
            return Ok(());
        }
        let turn = self.folder.take(Turn::Mail).await;
        let _turn = turn
            .map_err(|error| model::Error::new(model::ErrorKind::Unavailable, error.to_string()))?;
        let now = self.clock.now();
        if self
            .store
            .next_mail_due()
            .await?
            .is_none_or(|due| due > now)
        {
            return Ok(());
        }
        // After an outage the older mails go first, so that "recovered" never overtakes "failed".
        let due = if !self.mailer.caught_up.load(Ordering::Relaxed) {
            Timestamp::MAX
        } else {
            now
        };
        let mut after = MailId(0);
        loop {
            let mails = self.store.due_mails(due, after).await?;
            let Some(last) = mails.last() else {
                self.mailer.caught_up.store(true, Ordering::Relaxed);
                self.announce();
                return Ok(());
            };
            after = last.id;
            for mail in self.store.cover_repeats(mails).await? {
                if self.switched_off(model::ServiceName::Mailer).is_some() {
                    return Ok(());
                }
                let delay = retry_delay(mail.tries, LONGEST_SERVER_DELAY);
                if let Some(trouble) = self.try_mail(mail).await? {
                    let now = self.clock.now();
                    self.store
                        .defer_due_mails(now, now + delay, &trouble)
                        .await?;
                    self.mailer.caught_up.store(false, Ordering::Relaxed);
                    self.set_trouble(Some(trouble));
                    self.announce();
                    return Ok(());
                }
                self.set_trouble(None);
                self.announce();
            }
        }
    }

    fn set_trouble(&self, trouble: Option<String>) {
        let before = std::mem::replace(&mut *self.mailer.trouble(), trouble.clone());
        if before != trouble {
            self.announce();
            if let Some(trouble) = trouble {
                tracing::warn!("Mail cannot be sent, and stays in the outbox: {trouble}");
            }
        }
    }

    /// Returns the trouble if the server takes no mail at all. Any other outcome is recorded.
    async fn try_mail(&self, mut mail: OutboxMail) -> Result<Option<String>> {
        let server = self.mail_server();
        if server.settings.host.is_empty() {
            return Ok(Some(NO_SERVER.into()));
        }
        // A server that keeps hanging up on one mail must not keep the others waiting behind it.
        let is_suspect = mail.tries >= TRIES_BEFORE_SUSPICION;
        let letter = &mut mail.letter;
        if letter.kind == MailKind::Alert {
            letter.to = self.recovery_settings_of(&letter.governors).emails_to_alert;
        }
        let message = mail::Message {
            to: letter
                .to
                .iter()
                .filter(|address| !letter.delivered.contains(address))
                .cloned()
                .collect(),
            subject: letter.subject.clone(),
            body: letter.body.clone(),
            id: format!("{}.{}", mail.message_key, self.store.domain()),
        };
        mail.error = if message.to.is_empty() {
            letter
                .delivered
                .is_empty()
                .then(|| "There are no addresses in Emails to Alert.".into())
        } else {
            match mail::send(&server.settings, server.password.as_ref(), &message).await {
                Err(error) if error.is_about_the_server() && !(error.during_data && is_suspect) => {
                    return Ok(Some(error.to_string()));
                }
                Err(error) => Some(error.to_string()),
                Ok(delivery) => {
                    letter.delivered.extend_from_slice(&delivery.accepted);
                    delivery.refusals()
                }
            }
        };
        crash_point("mail_sent");
        let now = self.clock.now();
        (mail.sent_at, mail.next_try_at) = match mail.error {
            None => (Some(now), None),
            Some(_) => (
                None,
                Some(now + retry_delay(mail.tries, LONGEST_MAIL_DELAY)),
            ),
        };
        mail.tries = mail.tries.saturating_add(1);
        self.store.update_mail(&mail).await?;
        Ok(None)
    }
}
