//! Sends what is in the outbox, and keeps trying. Nothing here can fail a workflow.

mod delivery;
mod of_nodes;
mod unstored;

use std::{
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use futures_util::future::join_all;
use model::{Channel, MailId, Result, Timestamp};
use store::OutboxMail;
use tokio::sync::Notify;

use self::delivery::Unsent;
pub(crate) use self::unstored::alert_of_outages;
use crate::{Engine, crash_point::crash_point, data_folder::Turn};

const FIRST_DELAY: Duration = Duration::from_secs(5);
/// Short, because alerts wait behind it.
const LONGEST_SERVER_DELAY: Duration = Duration::from_secs(60);
const LONGEST_MAIL_DELAY: Duration = Duration::from_secs(15 * 60);
/// A stream of new mail must not become a stream of calls on a server that is down.
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);

const NO_SERVER: &str = "No SMTP server is set up.";
const NO_WEBHOOK: &str = "No webhook is set up.";

/// Each channel has a lane of its own, so that one that is down holds up no other.
#[derive(Default)]
pub(crate) struct Mailer([Lane; Channel::ALL.len()]);

#[derive(Default)]
struct Lane {
    woken: Notify,
    /// Why the server took no mail at the last try.
    trouble: Mutex<Option<String>>,
    /// This process has been through the whole outbox, with no trouble since.
    caught_up: AtomicBool,
}

impl Mailer {
    pub fn wake(&self) {
        self.0.iter().for_each(|lane| lane.woken.notify_one());
    }

    fn lane(&self, channel: Channel) -> &Lane {
        &self.0[channel as usize]
    }
}

impl Lane {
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
    join_all(Channel::ALL.iter().map(|it| keep_sending(&engine, *it))).await;
}

async fn keep_sending(engine: &Engine, channel: Channel) {
    let lane = engine.mailer.lane(channel);
    while !engine.draining.is_cancelled() {
        engine.until_enabled(model::ServiceName::Mailer).await;
        let next_due = match engine.send_due(channel).await {
            Ok(()) => engine
                .store
                .next_mail_due(channel)
                .await
                .map_err(Into::into),
            Err(error) => Err(error),
        };
        let next_due = next_due.unwrap_or_else(|error| {
            tracing::debug!("The outbox cannot be read just now: {error}");
            Some(engine.clock.now() + FIRST_DELAY)
        });
        if lane.trouble().is_some() {
            tokio::time::sleep(PAUSE_AFTER_FAILURE).await;
        }
        tokio::select! {
            () = lane.woken.notified() => {}
            () = engine.clock.sleep_until(next_due) => {}
        }
    }
}

impl Engine {
    /// Why nothing at all can be sent by this channel just now.
    pub fn mail_trouble(&self, channel: Channel) -> Option<String> {
        if let Some(off) = self.switched_off(model::ServiceName::Mailer) {
            return Some(off.sentence());
        }
        match channel {
            Channel::Email if self.mail_server().settings.host.is_empty() => Some(NO_SERVER.into()),
            Channel::Webhook if self.webhook().is_none() => Some(NO_WEBHOOK.into()),
            _ => self.mailer.lane(channel).trouble().clone(),
        }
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
        let outcomes = join_all(Channel::ALL.iter().map(|it| self.send_due(*it))).await;
        outcomes.into_iter().collect()
    }

    async fn send_due(&self, channel: Channel) -> Result<()> {
        let lane = self.mailer.lane(channel);
        if self.store.next_mail_due(channel).await?.is_none() {
            self.set_trouble(channel, None);
            return Ok(());
        }
        let _turn = self.take_turn(Turn::Send(channel)).await?;
        let now = self.clock.now();
        if self
            .store
            .next_mail_due(channel)
            .await?
            .is_none_or(|due| due > now)
        {
            return Ok(());
        }
        // After an outage the older mails go first, so that "recovered" never overtakes "failed".
        let due = if !lane.caught_up.load(Ordering::Relaxed) {
            Timestamp::MAX
        } else {
            now
        };
        let mut after = MailId(0);
        loop {
            let mails = self.store.due_mails(channel, due, after).await?;
            let Some(last) = mails.last() else {
                lane.caught_up.store(true, Ordering::Relaxed);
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
                        .defer_due_mails(channel, now, now + delay, &trouble)
                        .await?;
                    lane.caught_up.store(false, Ordering::Relaxed);
                    self.set_trouble(channel, Some(trouble));
                    self.announce();
                    return Ok(());
                }
                self.set_trouble(channel, None);
                self.announce();
            }
        }
    }

    fn set_trouble(&self, channel: Channel, trouble: Option<String>) {
        let before = std::mem::replace(&mut *self.mailer.lane(channel).trouble(), trouble.clone());
        if before != trouble {
            self.announce();
            if let Some(trouble) = trouble {
                let stuck = match channel {
                    Channel::Email => "Mail cannot be sent, and stays",
                    Channel::Webhook => "Alerts cannot be posted, and stay",
                };
                tracing::warn!("{stuck} in the outbox: {trouble}");
            }
        }
    }

    /// Returns the trouble if the channel takes nothing at all. Any other outcome is recorded.
    async fn try_mail(&self, mut mail: OutboxMail) -> Result<Option<String>> {
        mail.error = match self.deliver(&mut mail).await {
            Ok(()) => None,
            Err(Unsent::Refused(error)) => Some(error),
            Err(Unsent::ChannelDown(trouble)) => return Ok(Some(trouble)),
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
