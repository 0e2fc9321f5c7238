//! The settings and secrets that the engine works by. An edit is saved first, then applies at once.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    fs,
    sync::Arc,
    time::Duration,
};

use model::{ConnectionKey, RecoverySettings, Result, Secret, SmtpSettings};
use store::{Connection, Setting, Store};

use crate::{
    Connections, DataFolder, Duty, Engine, connections,
    secrets::{SecretName, Secrets},
};

const RELOAD_PAUSE: Duration = Duration::from_millis(250);

#[derive(Clone)]
pub struct MailServer {
    pub settings: SmtpSettings,
    pub password: Option<Secret>,
}

/// What this process was started with, which is in no store.
pub(crate) struct Given {
    pub store_password: Option<Secret>,
    /// The store's url, if that is in PostgreSQL.
    pub postgres_store: Option<String>,
    pub connections: Vec<Connection>,
}

pub(crate) struct Settings {
    pub recovery: RecoverySettings,
    pub overrides: model::ConnectionOverrides,
    queues: model::QueueSettings,
    smtp: SmtpSettings,
    pub secrets: Secrets,
    pub holds: Vec<model::Hold>,
    pub switches: crate::switches::Switches,
    /// The names of the nodes that start no task.
    pub drained: BTreeSet<String>,
    pub connections: Arc<Connections>,
    pub variables: Arc<BTreeMap<String, String>>,
    /// The data folder's edit stamp, from before the rest was read.
    stamp: Option<Vec<u8>>,
}

impl Settings {
    pub async fn load(store: &Store, folder: &DataFolder, given: &Given) -> store::Result<Self> {
        let stamp = fs::read(folder.edit_stamp()).ok();
        let (smtp, secrets) = loop {
            let smtp: Option<SmtpSettings> = store.setting(Setting::Smtp).await?;
            let secrets = store.secrets().await?;
            // An edit between the two reads would pair one server with another's password.
            if smtp == store.setting(Setting::Smtp).await? {
                break (smtp.unwrap_or_default(), secrets);
            }
        };
        let stored = store.connections().await?;
        let connections = stored.iter().chain(&given.connections);
        let in_connections = connections.flat_map(|it| it.password.iter().chain(&it.client_key));
        let others: Vec<_> = in_connections.chain(&given.store_password).collect();
        let secrets = Secrets::new(secrets, &others);
        Ok(Self {
            recovery: store.setting(Setting::Recovery).await?.unwrap_or_default(),
            overrides: store.setting(Setting::Overrides).await?.unwrap_or_default(),
            queues: store.setting(Setting::Queues).await?.unwrap_or_default(),
            smtp,
            secrets,
            holds: store.setting(Setting::Holds).await?.unwrap_or_default(),
            switches: crate::switches::Switches::load(store).await?,
            drained: store.setting(Setting::Drained).await?.unwrap_or_default(),
            connections: Arc::new(connections::merge(stored, &given.connections)),
            variables: Arc::new(store.variables().await?),
            stamp,
        })
    }

    pub fn max_tasks(&self, node: &crate::NodeOptions) -> HashMap<ConnectionKey, u32> {
        let limits = self.connections.iter();
        limits
            .map(|(key, (it, _))| (key.clone(), it.max_tasks))
            .chain(
                node.max_tasks
                    .map(|it| (ConnectionKey::of(crate::slots::THIS_NODE), it)),
            )
            .collect()
    }
}

impl Engine {
    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub fn recovery_settings(&self) -> RecoverySettings {
        self.settings().recovery.clone()
    }

    /// Those of the first of these connections that has its own, or else the domain's.
    pub(crate) fn recovery_settings_of(&self, governors: &[String]) -> RecoverySettings {
        let all = self.settings();
        all.overrides.settings(governors, &all.recovery)
    }

    pub fn recovery_overrides(&self, connection: &str) -> model::RecoveryOverrides {
        self.settings()
            .overrides
            .get(connection)
            .cloned()
            .unwrap_or_default()
    }

    /// The caller lets one edit through at a time, as all connections' are saved as one.
    pub async fn set_recovery_overrides(
        self: &Arc<Self>,
        connection: &str,
        own: model::RecoveryOverrides,
    ) -> Result<()> {
        let (store, mut all) = (self.store.clone(), self.settings().overrides.clone());
        all.set(connection, own);
        self.edit(async move { store.set_setting(Setting::Overrides, &all, &[]).await })
            .await?;
        self.retry_mails().await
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

    pub fn queue_settings(&self) -> model::QueueSettings {
        self.settings().queues
    }

    pub async fn set_queue_settings(
        self: &Arc<Self>,
        settings: model::QueueSettings,
    ) -> Result<()> {
        let store = self.store.clone();
        self.edit(async move { store.set_setting(Setting::Queues, &settings, &[]).await })
            .await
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

    /// Saves a change and then applies it, in a task of its own: a caller that hangs up must not
    /// leave the store saying one thing and the engine doing another.
    pub(crate) async fn edit<T: Send + 'static>(
        self: &Arc<Self>,
        save: impl Future<Output = store::Result<T>> + Send + 'static,
    ) -> Result<T> {
        let engine = self.clone();
        let edit = tokio::spawn(async move {
            let saved = save.await?;
            // Without the stamp, other processes still see the edit within a second.
            let stamp = engine.ids.next(engine.clock.now()).to_string();
            let _ = fs::write(engine.folder.edit_stamp(), stamp);
            while engine.reload_settings().await.is_err() {
                tokio::time::sleep(RELOAD_PAUSE).await;
            }
            engine.spread_edit().await;
            Ok(saved)
        });
        edit.await.expect("an edit does not panic")
    }

    /// Has a `run` take in every edit that the server has acknowledged. The server makes them, so
    /// it is never behind.
    pub async fn catch_up(&self) {
        if self.duty == Duty::RunOne
            && fs::read(self.folder.edit_stamp()).ok() != self.settings().stamp
            && let Err(error) = Box::pin(self.reload_settings()).await
        {
            tracing::debug!("Edited settings cannot be read just now: {error}");
        }
    }

    /// Also picks up what another process on the data folder has saved.
    pub(crate) async fn reload_settings(&self) -> Result<()> {
        // One at a time, so that an older reading never replaces a newer one.
        let _turn = self.reloading.lock().await;
        let fresh = Arc::new(Settings::load(&self.store, &self.folder, &self.given).await?);
        let before = self.settings.send_replace(fresh.clone());
        self.connection_slots
            .set_limits(fresh.max_tasks(&self.cluster.options));
        if before.recovery != fresh.recovery || before.overrides != fresh.overrides {
            self.tick_all();
        }
        if before.switches != fresh.switches {
            self.follow_switches();
        }
        if before.holds != fresh.holds {
            self.tick_all();
            self.report_now();
        }
        if before.drained != fresh.drained || before.connections != fresh.connections {
            self.tick_all();
            self.report_now();
        }
        self.announce_here();
        Ok(())
    }
}
