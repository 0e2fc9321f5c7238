//! What the domain's page and an import need from the engine.

use model::{ConnectionKind, ConnectionOverrides, StoreView};
use store::{Imported, Setting};

use crate::{Engine, MailServer, secrets::SecretName};

impl Engine {
    /// It has no size while the store cannot be read.
    pub async fn store_view(&self) -> StoreView {
        let (file, bytes) = self.store.file_and_size().await.ok().unzip();
        let (kind, place) = match &self.given.postgres_store {
            // An option may be a key's passphrase.
            Some(url) => (
                ConnectionKind::Postgres,
                url.split('?').next().map(str::to_owned),
            ),
            None => (ConnectionKind::Sqlite, file),
        };
        StoreView { kind, place, bytes }
    }

    pub fn all_recovery_overrides(&self) -> ConnectionOverrides {
        self.settings().overrides.clone()
    }
}

impl MailServer {
    pub fn add_to(self, imported: &mut Imported) {
        imported.set(Setting::Smtp, &self.settings);
        let password = self.password.unwrap_or_default();
        imported.secrets.push((SecretName::Smtp.key(), password));
    }
}
