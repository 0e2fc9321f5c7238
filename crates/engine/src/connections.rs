//! Named connections: the stored ones, and those of this process's environment.

use std::{collections::BTreeMap, path::PathBuf, sync::Arc};

use model::{
    CONNECTION_VARIABLE_PREFIX, ConnectionKey, ConnectionOrigin, DEFAULT_MAX_TASKS, Failure,
    FailureClass, Result, TlsOptions,
};
use store::Connection;

use crate::{Engine, OpenError};

pub type Connections = BTreeMap<ConnectionKey, (Connection, ConnectionOrigin)>;

/// Reads each `REPRISE_CONNECTION_<NAME>`. An empty one counts as not set.
pub(crate) fn in_environment() -> Result<Vec<Connection>, OpenError> {
    let mut found: Vec<Connection> = Vec::new();
    for (variable, url) in std::env::vars_os().filter(|(_, url)| !url.is_empty()) {
        let variable = variable.to_string_lossy();
        let Some(name) = variable.strip_prefix(CONNECTION_VARIABLE_PREFIX) else {
            continue;
        };
        let bad = |why: String| OpenError::BadConnection(variable.to_string(), why);
        let key = ConnectionKey::of(name);
        if name.is_empty() {
            return Err(bad("Add the connection's name to the variable's.".into()));
        }
        if found.iter().any(|it| ConnectionKey::of(&it.name) == key) {
            let why = "Another variable spells the same name in another way. Keep only one.";
            return Err(bad(why.into()));
        }
        let url = url.to_str().ok_or_else(|| bad("It is not UTF-8.".into()))?;
        let (url, password) = definition::split_url(url).map_err(bad)?;
        found.push(Connection {
            name: name.to_ascii_lowercase(),
            url,
            password: password.filter(|password| !password.expose().is_empty()),
            tls: TlsOptions::default(),
            client_key: None,
            max_tasks: DEFAULT_MAX_TASKS,
            label: None,
        });
    }
    Ok(found)
}

/// The environment's win.
pub(crate) fn merge(stored: Vec<Connection>, environment: &[Connection]) -> Connections {
    let entry = |origin| move |it: Connection| (ConnectionKey::of(&it.name), (it, origin));
    let mut all: Connections = stored
        .into_iter()
        .map(entry(ConnectionOrigin::Store))
        .collect();
    let environment = environment.iter().cloned();
    all.extend(environment.map(entry(ConnectionOrigin::Environment)));
    all
}

/// `dir` is where a relative SQLite path starts.
pub(crate) fn database(connection: Connection, dir: PathBuf) -> connectors::Database {
    connectors::Database {
        url: connection.url,
        password: connection.password,
        tls: connection.tls,
        client_key: connection.client_key,
        dir,
    }
}

/// Connects, and says what answered. It takes no slot, so a busy connection can be tested too.
pub async fn test_connection(connection: &Connection, dir: PathBuf) -> Result<String, Failure> {
    connectors::test_connection(&database(connection.clone(), dir)).await
}

impl Engine {
    pub fn connections(&self) -> Arc<Connections> {
        self.settings().connections.clone()
    }

    /// The connection as it is now, for one attempt.
    pub fn connection(&self, name: &str) -> Result<Connection, Failure> {
        let key = ConnectionKey::of(name);
        let found = self.connections().get(&key).map(|(it, _)| it.clone());
        found.ok_or_else(|| {
            let message = format!(
                "the connection \"{name}\" is not defined. Define it under Manage → Connections, \
                 with `reprise connection set {name}`, or as {}=URL",
                key.variable()
            );
            Failure::new(FailureClass::Other, message)
        })
    }

    pub async fn set_connection(self: &Arc<Self>, connection: Connection) -> Result<()> {
        let store = self.store.clone();
        self.edit(async move { store.set_connection(&connection).await })
            .await
    }

    pub async fn delete_connection(self: &Arc<Self>, key: ConnectionKey) -> Result<()> {
        let store = self.store.clone();
        self.edit(async move { store.delete_connection(&key).await })
            .await
    }
}
