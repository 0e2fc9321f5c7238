//! Checks, saves and tests the webhook.

use async_trait::async_trait;
use engine::{Post, Webhook};
use model::{
    Caller, Channel, Error, ErrorKind, Result, Role::Administrator, Secret, WebhookEdit,
    WebhookView, Webhooks,
};
use url::Url;

use crate::{Reprise, access::require, random_password};

const MAX_URL_BYTES: usize = 2000;
/// A shorter one could be guessed, and would be masked wherever it occurs in a log.
const SECRET_BYTES: std::ops::RangeInclusive<usize> = 16..=200;

#[async_trait]
impl Webhooks for Reprise {
    async fn webhook(&self, _: &Caller) -> Result<WebhookView> {
        let view = |webhook: Webhook| WebhookView {
            origin: origin_of(&webhook.url),
            secret_set: webhook.secret.is_some(),
            trouble: self.engine.mail_trouble(Channel::Webhook),
        };
        Ok(self.engine.webhook().map(view).unwrap_or_default())
    }

    async fn set_webhook(&self, caller: &Caller, edit: WebhookEdit) -> Result<WebhookView> {
        require(caller, Administrator)?;
        let _turn = self.turn_to_edit().await?;
        let webhook = overlay(self.engine.webhook(), edit)?;
        let origin = origin_of(&webhook.url).unwrap_or_default();
        self.engine.set_webhook(webhook).await?;
        self.audit(caller, "Set webhook", origin, "").await;
        self.webhook(caller).await
    }

    async fn remove_webhook(&self, caller: &Caller) -> Result<()> {
        require(caller, Administrator)?;
        let _turn = self.turn_to_edit().await?;
        let origin = self.webhook(caller).await?.origin;
        let origin = origin.ok_or_else(|| Error::not_found("No webhook is set up."))?;
        self.engine.remove_webhook(&caller.name).await?;
        self.audit(caller, "Remove webhook", origin, "").await;
        Ok(())
    }

    async fn test_webhook(&self, caller: &Caller, edit: WebhookEdit) -> Result<()> {
        require(caller, Administrator)?;
        let webhook = overlay(self.engine.webhook(), edit)?;
        let (name, url) = (&caller.name, &self.engine.public_url);
        let post = Post {
            id: format!("test.{}", random_password().expose()),
            subject: "[Reprise] Webhook test",
            body: &format!("Alerts can be posted here. The test was started by {name} at {url}\n"),
            instance: None,
            raised_at: self.engine.clock.now(),
        };
        let outcome = webhook.post(&post).await;
        outcome.map_err(|error| Error::new(ErrorKind::Upstream, error.to_string()))
    }
}

/// `None` unless it is a web address.
fn origin_of(url: &Secret) -> Option<String> {
    let url = Url::parse(url.expose()).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.origin().ascii_serialization())
}

fn overlay(stored: Option<Webhook>, edit: WebhookEdit) -> Result<Webhook> {
    let (stored_url, stored_secret) = stored.map(|it| (it.url, it.secret)).unzip();
    let url = edit.url.map(|url| Secret::new(url.expose().trim()));
    let is_fit = |url: &Secret| url.expose().len() <= MAX_URL_BYTES && origin_of(url).is_some();
    let url = url.or(stored_url).filter(is_fit).ok_or_else(|| {
        let advice =
            format!("Give an http:// or https:// address of at most {MAX_URL_BYTES} bytes.");
        Error::in_field("url", advice)
    })?;
    let secret = edit.secret.or(stored_secret.flatten());
    let secret = secret.filter(|it| !it.expose().is_empty());
    if secret
        .as_ref()
        .is_some_and(|it| !SECRET_BYTES.contains(&it.expose().len()))
    {
        let (least, most) = SECRET_BYTES.into_inner();
        let advice = format!("Give from {least} to {most} characters.");
        return Err(Error::in_field("secret", advice));
    }
    Ok(Webhook { url, secret })
}
