//! Lists, saves, deletes and tests named connections.

mod certificates;
mod overlay;

use std::{collections::BTreeSet, path::PathBuf, sync::Arc};

use engine::{Connection, Version};
use model::{
    ConnectionEdit, ConnectionKey, ConnectionKind, ConnectionOrigin, ConnectionTest,
    ConnectionView, Error, ErrorKind, IfUsed, PASSWORD_DROPPED, Result, SavedConnection,
};

pub(crate) use self::overlay::overlay;
use crate::{
    Reprise,
    names::{Named, workflow_names},
};

fn users<'a>(
    deployed: &'a [Arc<Version>],
    connection: &str,
) -> impl Iterator<Item = &'a Arc<Version>> {
    let key = ConnectionKey::of(connection);
    deployed.iter().filter(move |version| {
        let mut named = version.workflow.connections().into_iter();
        named.any(|name| ConnectionKey::of(name) == key)
    })
}

fn has_relative_path(url: &str) -> bool {
    let path = url.strip_prefix("sqlite:");
    path.is_some_and(|path| !path.strip_prefix("//").unwrap_or(path).starts_with('/'))
}

impl Reprise {
    fn connection_view(
        &self,
        connection: &Connection,
        origin: ConnectionOrigin,
        deployed: &[Arc<Version>],
    ) -> ConnectionView {
        let Connection { name, url, tls, .. } = connection;
        let slots = self.engine.slot_use(&ConnectionKey::of(name));
        let hold = self.engine.hold_on(std::slice::from_ref(name));
        let hold = hold.map(|hold| self.engine.hold_view(hold));
        ConnectionView {
            name: name.clone(),
            kind: ConnectionKind::of_url(url).expect("a connection's url was checked"),
            origin,
            url: url.clone(),
            password_set: connection.password.is_some(),
            tls_mode: tls.mode,
            ca_certificate: tls.ca_certificate.clone().unwrap_or_default(),
            client_certificate: tls.client_certificate.clone().unwrap_or_default(),
            client_key_set: connection.client_key.is_some(),
            max_tasks: connection.max_tasks,
            label: connection.label.clone().unwrap_or_default(),
            running: slots.running,
            waiting: slots.waiting + hold.as_ref().map_or(0, |it| it.waiting),
            hold,
            used_by: workflow_names(users(deployed, name)),
        }
    }

    pub(crate) async fn connection_views(&self) -> Result<Vec<ConnectionView>> {
        let (deployed, all) = (self.deployed_versions().await?, self.engine.connections());
        let view = |(it, origin): &_| self.connection_view(it, *origin, &deployed);
        Ok(all.values().map(view).collect())
    }

    pub(crate) async fn find_connection(&self, name: &str) -> Result<ConnectionView> {
        let (deployed, all) = (self.deployed_versions().await?, self.engine.connections());
        let found = all.get(&ConnectionKey::of(name));
        let (connection, origin) = found.ok_or_else(|| Named::Connection.missing(name))?;
        Ok(self.connection_view(connection, *origin, &deployed))
    }

    /// The stored connection, if there is one. A name that the environment has taken is refused.
    fn editable(&self, name: &str) -> Result<Option<Connection>> {
        let key = ConnectionKey::of(name);
        match self.engine.connections().get(&key) {
            Some((_, ConnectionOrigin::Environment)) => Err(Error::refused(format!(
                "The connection {name} comes from {} in the server's environment. Change that \
                 variable, and restart the server.",
                key.variable()
            ))),
            found => Ok(found.map(|(connection, _)| connection.clone())),
        }
    }

    pub(crate) async fn save_connection(
        &self,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<SavedConnection> {
        let _turn = self.turn_to_edit().await?;
        let (connection, password_dropped) = overlay(name, self.editable(name)?, edit)?;
        let deployed = self.deployed_versions().await?;
        self.engine.set_connection(connection.clone()).await?;
        Ok(SavedConnection {
            connection: self.connection_view(&connection, ConnectionOrigin::Store, &deployed),
            password_dropped,
        })
    }

    pub(crate) async fn remove_connection(&self, name: &str, if_used: IfUsed) -> Result<()> {
        let _turn = self.turn_to_edit().await?;
        self.editable(name)?;
        if self.engine.hold_on(&[name.to_owned()]).is_some() {
            return Err(Error::refused(format!(
                "The connection {name} is held. Release it first."
            )));
        }
        let used_by = self.find_connection(name).await?.used_by;
        Named::Connection.allow_delete(name, &used_by, if_used)?;
        self.engine
            .delete_connection(ConnectionKey::of(name))
            .await?;
        self.engine
            .set_recovery_overrides(name, Default::default())
            .await
    }

    pub(crate) async fn try_connection(
        &self,
        name: &str,
        edit: ConnectionEdit,
    ) -> Result<ConnectionTest> {
        let (connection, password_dropped) = match self.engine.connection(name).ok() {
            None if edit.url.is_none() => return Err(Named::Connection.missing(name)),
            stored => overlay(name, stored, edit)?,
        };
        let mut lines = Vec::new();
        let mut failed = false;
        for (dir, place) in self.places_to_test(&connection).await? {
            let outcome = engine::test_connection(&connection, dir).await;
            failed |= outcome.is_err();
            lines.push(place + &outcome.unwrap_or_else(|failure| failure.message));
        }
        lines.extend(password_dropped.then(|| PASSWORD_DROPPED.to_owned()));
        let mut message = lines.join("\n");
        self.engine.hide_secrets(&mut message);
        if failed {
            return Err(Error::new(ErrorKind::Upstream, message));
        }
        Ok(ConnectionTest { message })
    }

    /// Each folder that the url starts from, with the words that introduce its outcome.
    async fn places_to_test(&self, connection: &Connection) -> Result<Vec<(PathBuf, String)>> {
        if !has_relative_path(&connection.url) {
            return Ok(vec![Default::default()]);
        }
        let deployed = self.deployed_versions().await?;
        let dirs = users(&deployed, &connection.name).map(|version| &version.stored.dir);
        let dirs: BTreeSet<_> = dirs.collect();
        if dirs.is_empty() {
            let place = "The path starts from a workflow's folder, and no deployed workflow uses \
                         it yet. From the server's working folder: ";
            return Ok(vec![(".".into(), place.to_owned())]);
        }
        let place = |dir: &String| (dir.into(), format!("From {dir}: "));
        Ok(dirs.into_iter().map(place).collect())
    }
}
