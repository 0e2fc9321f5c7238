//! Finds what an export must go without, and whether a domain has it.

use model::{ConnectionKey, ImportAction, ImportedKind, Result, Withheld, WithheldKind};

use super::{parts::SMTP, plan::Plan};
use crate::Reprise;

/// What a password starts with when it is only a place for one, or is empty.
const PLACEHOLDERS: &[u8] = b"${%<*@\"'";

/// As in a script's `curl https://ann:pass@host`, which no deploy takes out.
fn has_url_password(word: &str) -> bool {
    let concealed = definition::conceal_passwords(word);
    let mut pairs = word.bytes().zip(concealed.bytes());
    let first_hidden = pairs.find(|(plain, hidden)| plain != hidden);
    first_hidden.is_some_and(|(plain, _)| !PLACEHOLDERS.contains(&plain))
}

impl Reprise {
    pub(super) fn holds_secret(&self, text: &str) -> bool {
        let mut masked = text.to_owned();
        self.engine.hide_secrets(&mut masked);
        let mut urls = text.split_whitespace().filter(|it| it.contains("://"));
        masked != text || urls.any(has_url_password)
    }

    /// `None` if the domain has nothing that it could belong to.
    pub(super) async fn has(&self, item: &Withheld) -> Result<Option<bool>> {
        let (engine, name) = (&self.engine, &item.name);
        let connection = || engine.connection(name).ok();
        Ok(match item.kind {
            WithheldKind::Secret => Some(engine.secret_names().contains(name)),
            WithheldKind::ConnectionPassword => connection().map(|it| it.password.is_some()),
            WithheldKind::ClientCertificate => connection().map(|it| it.client_key.is_some()),
            WithheldKind::SmtpPassword => {
                let server = engine.mail_server();
                (server.settings.host == *name).then_some(server.password.is_some())
            }
            WithheldKind::UrlPassword => {
                let login = item.login.as_deref().unwrap_or_default();
                let version = engine.current_version(name).await?;
                let uses =
                    version.is_some_and(|it| it.workflow.uses.iter().any(|it| it.name == login));
                uses.then(|| engine.has_password(name, login))
            }
            WithheldKind::Workflow => Some(engine.current_version(name).await?.is_some()),
            WithheldKind::Schedule => Some(engine.schedule(name).await.is_ok()),
            WithheldKind::Variable => Some(engine.variables().contains_key(name)),
        })
    }

    /// Whether the domain needs it and lacks it, once the plan is carried out.
    pub(super) async fn would_lack(&self, item: &Withheld, plan: &Plan<'_>) -> Result<bool> {
        let (name, key) = (item.name.as_str(), ConnectionKey::of(&item.name));
        let mut connections = plan.imported.connections.iter();
        let connection = connections.find(|it| ConnectionKey::of(&it.name) == key);
        let owner = match (item.kind, connection) {
            (WithheldKind::ConnectionPassword, Some(it)) => return Ok(it.password.is_none()),
            (WithheldKind::ClientCertificate, Some(it)) => return Ok(it.client_key.is_none()),
            (WithheldKind::ConnectionPassword | WithheldKind::ClientCertificate, None) => {
                plan.action(ImportedKind::Connection, name)
            }
            (WithheldKind::SmtpPassword, _) => plan.action(ImportedKind::Setting, SMTP),
            (WithheldKind::UrlPassword, _) => plan.action(ImportedKind::Workflow, name),
            _ => None,
        };
        let has = self.has(item).await?;
        Ok(match owner {
            Some(ImportAction::Add | ImportAction::Replace) => has != Some(true),
            Some(ImportAction::Skip | ImportAction::Conflict) => false,
            Some(ImportAction::Unchanged) | None => has == Some(false),
        })
    }
}
