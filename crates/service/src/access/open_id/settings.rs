//! Checks and saves which provider is trusted.

use model::{Caller, Error, OpenIdEdit, OpenIdSettings, Result};
use store::Provider;
use url::Url;

use super::{http::is_safe, protocol::discover};
use crate::{Reprise, access::checked_line, changes};

const MAX_CHARS: usize = 500;
const MAX_SECRET_BYTES: usize = 4096;
const MAX_SCOPES: usize = 20;

fn blank() -> Provider {
    Provider {
        issuer: String::new(),
        client_id: String::new(),
        client_secret: None,
        scopes: vec!["profile".into(), "email".into()],
        groups_claim: "groups".into(),
        default_role: None,
    }
}

fn overlay(old: Option<Provider>, edit: OpenIdEdit) -> Result<Provider> {
    let old = old.unwrap_or_else(blank);
    let line = |field, new: Option<String>, old: &str| {
        checked_line(field, new.as_deref().unwrap_or(old), MAX_CHARS)
    };
    let issuer = line("issuer", edit.issuer, &old.issuer)?;
    let is_plain =
        |it: &Url| it.query().is_none() && it.fragment().is_none() && !it.authority().contains('@');
    if !Url::parse(&issuer).is_ok_and(|it| is_safe(&it, &it) && is_plain(&it)) {
        return Err(Error::in_field(
            "issuer",
            "Give an https address with no query, such as https://id.example.com. Only loopback may use http.",
        ));
    }
    let client_id = line("client_id", edit.client_id, &old.client_id)?;
    let is_same_client = issuer == old.issuer && client_id == old.client_id;
    let client_secret = edit
        .client_secret
        .or(old.client_secret.filter(|_| is_same_client));
    if client_secret
        .as_ref()
        .is_some_and(|it| it.expose().len() > MAX_SECRET_BYTES)
    {
        return Err(Error::in_field("client_secret", "Give up to 4 KiB."));
    }
    let mut scopes = edit.scopes.unwrap_or(old.scopes);
    scopes.retain(|it| it != "openid");
    let is_word = |it: &String| {
        (1..=MAX_CHARS).contains(&it.len()) && it.chars().all(|it| it.is_ascii_graphic())
    };
    if scopes.len() > MAX_SCOPES || !scopes.iter().all(is_word) {
        return Err(Error::in_field(
            "scopes",
            format!("Give up to {MAX_SCOPES} scopes, each one word."),
        ));
    }
    Ok(Provider {
        issuer,
        client_id,
        client_secret: client_secret.filter(|it| !it.expose().is_empty()),
        scopes,
        groups_claim: line("groups_claim", edit.groups_claim, &old.groups_claim)?,
        default_role: edit.default_role.unwrap_or(old.default_role),
    })
}

impl Reprise {
    fn provider_view(&self, provider: Option<Provider>) -> OpenIdSettings {
        let provider = provider.unwrap_or_else(blank);
        OpenIdSettings {
            issuer: provider.issuer,
            client_id: provider.client_id,
            client_secret_set: provider.client_secret.is_some(),
            scopes: provider.scopes,
            groups_claim: provider.groups_claim,
            default_role: provider.default_role,
            redirect_uri: self.redirect_uri(),
        }
    }

    pub(crate) async fn provider_settings(&self) -> Result<OpenIdSettings> {
        Ok(self.provider_view(self.latest_directory().await?.provider.clone()))
    }

    pub(crate) async fn save_provider(
        &self,
        caller: &Caller,
        edit: OpenIdEdit,
    ) -> Result<OpenIdSettings> {
        let old = self.latest_directory().await?.provider.clone();
        let issuer = overlay(old.clone(), edit.clone())?.issuer;
        // A provider that is down must not keep anyone from lowering its default role.
        if old.is_none_or(|it| it.issuer != issuer) {
            discover(&issuer)
                .await
                .map_err(|error| Error::in_field("issuer", error.message))?;
        }
        let has_new_secret = edit.client_secret.is_some();
        let (before, after) = self
            .administer(|directory, _| {
                let new = overlay(directory.provider.clone(), edit)?;
                let old = directory.provider.replace(new.clone());
                Ok((self.provider_view(old), self.provider_view(Some(new))))
            })
            .await?;
        let detail = changes::noting(
            "client_secret",
            has_new_secret,
            changes::between(&before, &after),
        );
        self.audit_security(caller, "Edit OpenID Connect", &issuer, &detail)
            .await;
        Ok(after)
    }

    pub(crate) async fn remove_provider(&self, caller: &Caller) -> Result<()> {
        if let Some(old) = self
            .administer(|directory, _| Ok(directory.provider.take()))
            .await?
        {
            self.audit_security(caller, "Turn off OpenID Connect", &old.issuer, "")
                .await;
        }
        Ok(())
    }
}
