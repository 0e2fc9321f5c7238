//! Hosts, captures and the recovery settings of connections. Every role may read.

use async_trait::async_trait;
use model::{
    Caller, CaptureReset, CaptureView, Captures, ConnectionKey, ConnectionRecovery, ConnectionView,
    Error, HostView, Lack, RecoveryOverrides, Result,
    Role::{Administrator, Deployer, Operator},
};

use crate::{Reprise, access::require, changes, names::Named, settings::checked_recovery_settings};

impl Reprise {
    fn recovery_of(&self, connection: &str) -> Result<ConnectionRecovery> {
        if self.engine.connection(connection).is_err() {
            return Err(Named::Connection.missing(connection));
        }
        let own = self.engine.recovery_overrides(connection);
        Ok(ConnectionRecovery {
            settings: own.over(&self.engine.recovery_settings()),
            from_domain: own.left_to_domain(),
        })
    }

    fn host_view(&self, connection: ConnectionView, all: &[CaptureView]) -> Result<HostView> {
        let key = Some(ConnectionKey::of(&connection.name));
        let is_here =
            |capture: &&CaptureView| capture.host.as_deref().map(ConnectionKey::of) == key;
        Ok(HostView {
            captures: all.iter().filter(is_here).cloned().collect(),
            recovery: self.recovery_of(&connection.name)?,
            connection,
        })
    }
}

#[async_trait]
impl Captures for Reprise {
    async fn hosts(&self, _: &Caller) -> Result<Vec<HostView>> {
        let (deployed, captures) = (
            self.deployed_versions().await?,
            self.engine.captures(None).await?,
        );
        let sources = deployed
            .iter()
            .flat_map(|it| it.workflow.source_connections());
        let sources: Vec<_> = sources.map(ConnectionKey::of).collect();
        let mut hosts = Vec::new();
        for connection in self.connection_views().await? {
            let is_read = sources.contains(&ConnectionKey::of(&connection.name));
            let host = self.host_view(connection, &captures)?;
            if !host.captures.is_empty() || (is_read && !host.connection.kind.is_broker()) {
                hosts.push(host);
            }
        }
        Ok(hosts)
    }

    async fn host(&self, _: &Caller, name: &str) -> Result<HostView> {
        let connection = self.find_connection(name).await?;
        self.host_view(connection, &self.engine.captures(None).await?)
    }

    async fn captures(&self, _: &Caller, workflow: Option<&str>) -> Result<Vec<CaptureView>> {
        self.engine.captures(workflow).await
    }

    async fn capture(&self, _: &Caller, id: &str) -> Result<CaptureView> {
        self.engine.capture(id).await
    }

    async fn check_capture(&self, caller: &Caller, id: &str) -> Result<Vec<Lack>> {
        require(caller, Operator)?;
        self.engine.check_capture(id).await
    }

    async fn verify_capture(&self, caller: &Caller, id: &str) -> Result<CaptureView> {
        require(caller, Operator)?;
        self.engine.verify_capture(id, &caller.name).await?;
        self.audit(caller, "Verify capture", id, "").await;
        self.engine.capture(id).await
    }

    async fn copy_again(
        &self,
        caller: &Caller,
        id: &str,
        tables: Vec<String>,
    ) -> Result<CaptureView> {
        require(caller, Operator)?;
        if tables.is_empty() {
            return Err(Error::in_field("tables", "Name the tables to copy again."));
        }
        self.engine.copy_again(id, &tables, &caller.name).await?;
        self.audit(caller, "Copy tables again", id, tables.join(", "))
            .await;
        self.engine.capture(id).await
    }

    async fn reset_capture(&self, caller: &Caller, id: &str, force: bool) -> Result<CaptureReset> {
        require(caller, Deployer)?;
        let reset = self.engine.reset_capture(id, force).await?;
        let detail = if force { "forced" } else { "" };
        self.audit(caller, "Reset capture", id, detail).await;
        Ok(reset)
    }

    async fn connection_recovery(&self, _: &Caller, name: &str) -> Result<ConnectionRecovery> {
        self.recovery_of(name)
    }

    async fn set_connection_recovery(
        &self,
        caller: &Caller,
        name: &str,
        mut own: RecoveryOverrides,
    ) -> Result<ConnectionRecovery> {
        require(caller, Administrator)?;
        let _turn = self.turn_to_edit().await?;
        let before = self.recovery_of(name)?.settings;
        let in_force = checked_recovery_settings(own.over(&self.engine.recovery_settings()))?;
        own.emails_to_alert = own.emails_to_alert.and(Some(in_force.emails_to_alert));
        self.engine.set_recovery_overrides(name, own).await?;
        let saved = self.recovery_of(name)?;
        let detail = changes::between(&before, &saved.settings);
        self.audit(caller, "Edit recovery settings of connection", name, detail)
            .await;
        Ok(saved)
    }

    async fn reset_connection_recovery(
        &self,
        caller: &Caller,
        name: &str,
    ) -> Result<ConnectionRecovery> {
        let own = RecoveryOverrides {
            attempts: Default::default(),
            retry_interval_seconds: None,
            ..self.engine.recovery_overrides(name)
        };
        self.set_connection_recovery(caller, name, own).await
    }
}
