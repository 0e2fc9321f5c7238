//! The settings and secrets that the engine works by. An edit is saved first, then applies at once.

use std::{sync::Arc, time::Duration};

use model::{RecoverySettings, Result, Secret, SmtpSettings};
use store::{Setting, Store};

use crate::{
    Engine,
    secrets::{SecretName, Secrets},
};

const RELOAD_PAUSE: Duration = Duration::from_millis(250);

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
        loop {
            let smtp: Option<SmtpSettings> = store.setting(Setting::Smtp).await?;
            let secrets = Secrets::new(store.secrets().await?, store_password);
            // An edit between the two reads would pair one server with another's password.
            if smtp == store.setting(Setting::Smtp).await? {
                let recovery = store.setting(Setting::Recovery).await?.unwrap_or_default();
                return Ok(Self {
                    recovery,
                    smtp: smtp.unwrap_or_default(),
                    secrets,
                });
            }
        }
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

    pub async fn set_recovery_settings(self: &Arc<Self>, settings: RecoverySettings) -> Result<()> {
        let store = self.store.clone();
        self.edit(async move { store.set_setting(Setting::Recovery, &settings, &[]).await })
            .await?;
        self.retry_mails().await
    }

    pub async fn set_mail_server(self: &Arc<Self>, server: MailServer) -> Result<()> {
        let store = self.store.clone();
        let password = (SecretName::Smtp.key(), server.password.unwrap_or_default());
        self.edit(async move {
            store
                .set_setting(Setting::Smtp, &server.settings, &[password])
                .await
        })
        .await?;
        self.retry_mails().await
    }

    pub async fn set_secret(self: &Arc<Self>, name: &str, value: Secret) -> Result<()> {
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
        let store = self.store.clone();
        self.edit(async move { store.set_secrets(&secrets).await })
            .await
    }

    /// Saves a change and then applies it, in a task of its own: a caller that hangs up must not
    /// leave the store saying one thing and the engine doing another.
    pub(crate) async fn edit<T: Send + 'static>(
        self: &Arc<Self>,
        save: impl Future<Output = store::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        let edit = tokio::spawn(async move {
            let saved = save.await?;
            while engine.reload_settings().await.is_err() {
                tokio::time::sleep(RELOAD_PAUSE).await;
            }
            Ok(saved)
        });
        edit.await.expect("an edit does not panic")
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
