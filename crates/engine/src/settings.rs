//! The settings and secrets that the engine works by. An edit is saved first, then applies at once.

use std::sync::Arc;

use model::{RecoverySettings, Result, Secret, SmtpSettings};
use store::{Setting, Store};

use crate::{
    Engine,
    secrets::{SecretName, Secrets},
};

#[derive(Clone)]
pub struct MailServer {
    pub settings: SmtpSettings,
    pub password: Option<Secret>,
}

pub(crate) struct Settings {
    pub recovery: RecoverySettings,
    smtp: SmtpSettings,
    pub secrets: Secrets,
}

impl Settings {
    pub async fn load(store: &Store, store_password: Option<&Secret>) -> store::Result<Self> {
        Ok(Self {
            recovery: store.setting(Setting::Recovery).await?.unwrap_or_default(),
            smtp: store.setting(Setting::Smtp).await?.unwrap_or_default(),
            secrets: Secrets::new(store.secrets().await?, store_password),
        })
    }
}

impl Engine {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub fn recovery_settings(&self) -> RecoverySettings {
        self.settings().recovery.clone()
    }

    pub fn mail_server(&self) -> MailServer {
        let all = self.settings();
        MailServer {
            settings: all.smtp.clone(),
            password: all.secrets.get(&SecretName::Smtp).cloned(),
        }
    }

    /// Replaces every known secret in `text`.
    pub fn hide_secrets(&self, text: &mut String) {
        self.settings().secrets.hide(text);
    }

    pub async fn set_recovery_settings(&self, settings: &RecoverySettings) -> Result<()> {
        self.store
            .set_setting(Setting::Recovery, settings, &[])
            .await?;
        self.reload_settings().await?;
        self.retry_mails().await
    }

    pub async fn set_mail_server(&self, server: MailServer) -> Result<()> {
        let password = (SecretName::Smtp.key(), server.password.unwrap_or_default());
        self.store
            .set_setting(Setting::Smtp, &server.settings, &[password])
            .await?;
        self.reload_settings().await?;
        self.retry_mails().await
    }

    pub async fn set_secret(&self, name: &str, value: Secret) -> Result<()> {
        let name = SecretName::Named(name);
        let replaced = self
            .settings()
            .secrets
            .get(&name)
            .filter(|old| **old != value)
            .cloned();
        let retired = replaced.map(|old| {
            (
                SecretName::Retired(self.ids.next(self.clock.now())).key(),
                old,
            )
        });
        let secrets: Vec<_> = retired.into_iter().chain([(name.key(), value)]).collect();
        self.store.set_secrets(&secrets).await?;
        self.reload_settings().await
    }

    /// Also picks up what another process on the data folder has saved.
    pub(crate) async fn reload_settings(&self) -> Result<()> {
        // One at a time, so that an older reading never replaces a newer one.
        let _turn = self.reloading.lock().await;
        let fresh = Arc::new(Settings::load(&self.store, self.store_password.as_ref()).await?);
        let before = self.settings.send_replace(fresh.clone());
        if before.recovery != fresh.recovery {
            self.tick_all();
        }
        self.announce();
        Ok(())
    }
}
