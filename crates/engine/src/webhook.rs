//! Posts alerts to the domain's webhook.

use std::{error::Error, sync::Arc, time::Duration};

use hmac::{Hmac, KeyInit, Mac};
use model::{Channel, InstanceId, Result, Secret, Timestamp};
use reqwest::{StatusCode, header::CONTENT_TYPE};
use serde_json::json;
use sha2::Sha256;

use crate::{Engine, secrets::SecretName, settings::Settings};

const TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Webhook {
    pub url: Secret,
    pub secret: Option<Secret>,
}

pub struct Post<'a> {
    /// The same in each try, so that a receiver can drop a repeat.
    pub id: String,
    pub subject: &'a str,
    pub body: &'a str,
    pub instance: Option<InstanceId>,
    pub raised_at: Timestamp,
}

#[derive(Debug, thiserror::Error)]
pub enum PostError {
    #[error("The webhook did not answer within {} s.", TIMEOUT.as_secs())]
    Silent,
    #[error("The webhook cannot be reached: {cause}.")]
    Unreachable { cause: String, has_hung_up: bool },
    #[error("The webhook answered {0}. Give the address that it leads to.")]
    Moved(StatusCode),
    #[error("The webhook answered {0}.")]
    Refused(StatusCode),
}

impl PostError {
    /// Another post may well be taken.
    pub(crate) fn is_about_the_post(&self) -> bool {
        matches!(self, Self::Refused(status) if matches!(status.as_u16(), 400 | 409 | 413 | 422))
    }

    /// A receiver may do this to one post that it chokes on, and also to all.
    pub(crate) fn may_be_about_the_post(&self) -> bool {
        match self {
            Self::Silent => true,
            Self::Unreachable { has_hung_up, .. } => *has_hung_up,
            Self::Moved(_) => false,
            Self::Refused(status) => !matches!(status.as_u16(), 401 | 404 | 410 | 429 | 503),
        }
    }
}

impl From<reqwest::Error> for PostError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Silent;
        }
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn Error), |&it| it.source());
        Self::Unreachable {
            cause: causes.last().unwrap_or(&error).to_string(),
            has_hung_up: error.is_request() && !error.is_connect(),
        }
    }
}

impl Webhook {
    pub async fn post(&self, post: &Post<'_>) -> Result<(), PostError> {
        let body = json!({
            "id": post.id,
            "subject": post.subject,
            "body": post.body,
            "instance": post.instance,
            "raised_at": post.raised_at,
            "text": for_chat(&format!("{}\n\n{}", post.subject, post.body)),
        })
        .to_string();
        let client = reqwest::Client::builder()
            .timeout(TIMEOUT)
            .redirect(reqwest::redirect::Policy::none())
            .user_agent(concat!("Reprise/", env!("CARGO_PKG_VERSION")))
            .build()?;
        let mut request = client
            .post(self.url.expose())
            .header(CONTENT_TYPE, "application/json")
            .header("idempotency-key", &post.id);
        if let Some(secret) = &self.secret {
            request = request.header("reprise-signature", signature(secret, &body));
        }
        match request.body(body).send().await?.status() {
            status if status.is_success() => Ok(()),
            status if status.is_redirection() => Err(PostError::Moved(status)),
            status => Err(PostError::Refused(status)),
        }
    }
}

/// Chat servers read `text`, where `<!channel>` in a command's error would call everybody.
fn for_chat(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}

fn signature(secret: &Secret, body: &str) -> String {
    let mac = Hmac::<Sha256>::new_from_slice(secret.expose().as_bytes());
    let mac = mac.expect("a key may have any length").chain_update(body);
    format!("sha256={}", hex::encode(mac.finalize().into_bytes()))
}

impl Settings {
    pub fn webhook(&self) -> Option<Webhook> {
        Some(Webhook {
            url: self.secrets.get(&SecretName::WebhookUrl)?.clone(),
            secret: self.secrets.get(&SecretName::WebhookSecret).cloned(),
        })
    }
}

impl Engine {
    pub fn webhook(&self) -> Option<Webhook> {
        self.settings().webhook()
    }

    pub async fn set_webhook(self: &Arc<Self>, webhook: Webhook) -> Result<()> {
        self.seal_webhook(webhook.url, webhook.secret).await?;
        self.retry_mails().await
    }

    pub async fn remove_webhook(self: &Arc<Self>, by: &str) -> Result<()> {
        self.seal_webhook(Secret::default(), None).await?;
        let note = format!("Discarded, as {by} removed the webhook.");
        self.store
            .discard_all_mails(Channel::Webhook, &note)
            .await?;
        self.mailer.wake();
        self.announce();
        Ok(())
    }

    async fn seal_webhook(self: &Arc<Self>, url: Secret, secret: Option<Secret>) -> Result<()> {
        let store = self.store.clone();
        let secrets = [
            (SecretName::WebhookUrl.key(), url),
            (SecretName::WebhookSecret.key(), secret.unwrap_or_default()),
        ];
        self.edit(async move { store.set_secrets(&secrets).await })
            .await
    }
}
