//! The recovery, queue and mail settings, with the role that each call needs.

use async_trait::async_trait;
use model::{
    Caller, QueueSettings, RecoverySettings, Result, Role::Administrator, Settings, SmtpEdit,
    SmtpSettings,
};

use crate::{Reprise, access::require, changes};

#[async_trait]
impl Settings for Reprise {
    async fn recovery_settings(&self, _: &Caller) -> Result<RecoverySettings> {
        Ok(self.engine.recovery_settings())
    }

    async fn set_recovery_settings(
        &self,
        caller: &Caller,
        settings: RecoverySettings,
    ) -> Result<RecoverySettings> {
        require(caller, Administrator)?;
        let before = self.engine.recovery_settings();
        let saved = self.save_recovery_settings(settings).await?;
        let detail = changes::between(&before, &saved);
        self.audit(caller, "Edit settings", "recovery", detail)
            .await;
        Ok(saved)
    }

    async fn reset_recovery_settings(&self, caller: &Caller) -> Result<RecoverySettings> {
        let RecoverySettings {
            send_email_alert,
            emails_to_alert,
            ..
        } = self.engine.recovery_settings();
        let settings = RecoverySettings {
            send_email_alert,
            emails_to_alert,
            ..RecoverySettings::default()
        };
        self.set_recovery_settings(caller, settings).await
    }

    async fn queue_settings(&self, _: &Caller) -> Result<QueueSettings> {
        Ok(self.engine.queue_settings())
    }

    async fn set_queue_settings(
        &self,
        caller: &Caller,
        settings: QueueSettings,
    ) -> Result<QueueSettings> {
        require(caller, Administrator)?;
        crate::settings::checked_queue_settings(settings)?;
        let detail = changes::between(&self.engine.queue_settings(), &settings);
        self.engine.set_queue_settings(settings).await?;
        self.audit(caller, "Edit settings", "queues", detail).await;
        Ok(settings)
    }

    async fn smtp_settings(&self, _: &Caller) -> Result<SmtpSettings> {
        Ok(self.engine.mail_server().settings)
    }

    async fn set_smtp_settings(&self, caller: &Caller, edit: SmtpEdit) -> Result<SmtpSettings> {
        require(caller, Administrator)?;
        let (before, password) = (self.engine.mail_server().settings, edit.password.is_some());
        let saved = self.save_smtp_settings(edit).await?;
        let detail = changes::noting("password", password, changes::between(&before, &saved));
        self.audit(caller, "Edit settings", "SMTP", detail).await;
        Ok(saved)
    }

    async fn test_smtp(
        &self,
        caller: &Caller,
        edit: SmtpEdit,
        to: Vec<String>,
    ) -> Result<Vec<String>> {
        require(caller, Administrator)?;
        let reached = self.send_test_mail(caller, edit, to).await?;
        self.audit(caller, "Send test mail", reached.join(", "), "")
            .await;
        Ok(reached)
    }
}
