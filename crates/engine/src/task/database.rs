//! From a database as a workflow names it to its address and password.

use std::path::Path;

use connectors::{CheckpointKey, Database};
use machine::Instance;
use model::{Bindings, ConnectionKind, DatabaseName, Failure, Secret};
use url::Url;

use crate::{Engine, Version, connections, secrets::SecretName};

/// The options of a url that choose its server or its database.
const PLACE_OPTIONS: &[&str] = &["host", "hostaddr", "port", "dbname", "socket"];

impl Engine {
    /// `password_of` takes the log-in of a url that is written in the workflow.
    pub(super) fn database(
        &self,
        name: &DatabaseName,
        dir: &Path,
        password_of: &dyn Fn(&str) -> Option<Secret>,
    ) -> Result<Database, Failure> {
        let dir = dir.to_owned();
        Ok(match name {
            DatabaseName::Url { url, login } => Database {
                url: url.clone(),
                password: login.as_deref().and_then(password_of),
                dir,
                ..Database::default()
            },
            DatabaseName::Connection(name) => connections::database(self.connection(name)?, dir),
        })
    }

    pub(super) fn password_in(&self, version: &Version, login: &str) -> Option<Secret> {
        let name = SecretName::login(version, login);
        self.settings().secrets.get(&name).cloned()
    }

    pub(super) fn checkpoint_key(
        &self,
        instance: &Instance,
        task: &str,
        pass: u32,
    ) -> CheckpointKey {
        CheckpointKey {
            domain: self.store.domain().to_owned(),
            workflow: instance.workflow.clone(),
            task: task.to_owned(),
            scope: format!("{}/{pass}", instance.id),
        }
    }

    pub(crate) fn address_of(&self, connection: &str) -> Option<String> {
        Some(address(&self.connection(connection).ok()?.url))
    }
}

/// Where a url leads. Its log-in and its TLS options play no part.
pub(crate) fn address(text: &str) -> String {
    let default_port = ConnectionKind::of_url(text).and_then(ConnectionKind::default_port);
    let Some((url, default_port)) = Url::parse(text).ok().zip(default_port) else {
        return text.split('?').next().unwrap_or_default().to_owned();
    };
    let host = url.host_str().unwrap_or_default().to_ascii_lowercase();
    let mut address = format!(
        "{host}:{}{}",
        url.port().unwrap_or(default_port),
        url.path()
    );
    for (name, value) in url.query_pairs() {
        if PLACE_OPTIONS.contains(&&*name) {
            address += &format!(" {name}={value}");
        }
    }
    address
}

/// For a log: a connection with the url that it has now, or a url alone.
pub(super) fn whereabouts(name: &DatabaseName, database: &Database) -> String {
    match name {
        DatabaseName::Connection(name) => format!("{name} ({})", database.url),
        DatabaseName::Url { url, .. } => url.clone(),
    }
}

/// For a log: a line for each.
pub(super) fn bound_values(with: &Bindings) -> impl Iterator<Item = String> {
    with.iter()
        .map(|(name, value)| format!(":{name} is {value}."))
}
