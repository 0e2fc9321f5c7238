//! Makes, lists and revokes API tokens.

use jiff::{Span, SpanRelativeTo};
use model::{Caller, Error, NewToken, Result, Role, Timestamp, TokenRequest, TokenView, utc};
use store::{Credential, Store, TokenChange};

use super::{MAX_NAME_BYTES, checked_line, hash_of, random_bytes, random_token, require};
use crate::Reprise;

const MAX_TOKENS_PER_USER: usize = 100;

fn expiry(text: &str, now: Timestamp) -> Result<Timestamp> {
    let after = || {
        let span: Span = text.parse().ok()?;
        now.checked_add(span.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?)
            .ok()
    };
    let at = text.parse().ok().or_else(after).filter(|at| *at > now);
    let advice = "Give a time from now, such as 12h or 90d, or a later instant, such as 2030-01-31T00:00:00Z.";
    at.ok_or_else(|| Error::in_field("expires", advice))
}

fn terms(token: &TokenView) -> String {
    let owner = token.owner.as_deref().unwrap_or("none");
    let expires = token.expires_at.map_or("never".to_owned(), utc);
    format!(
        "id: {}; owner: {owner}; role: {}; expires: {expires}",
        token.id, token.role
    )
}

/// Logged in, as opposed to using a token.
fn is_in_person(caller: &Caller) -> bool {
    caller.user.as_ref() == Some(&caller.name)
}

/// For one who may do so. It needs no server.
pub async fn create_token(
    store: &Store,
    caller: &Caller,
    request: TokenRequest,
) -> Result<NewToken> {
    // The store keeps milliseconds.
    let now =
        Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("now is a time");
    let about = TokenView {
        id: format!("{:016x}", u64::from_ne_bytes(random_bytes())),
        name: checked_line("name", &request.name, MAX_NAME_BYTES)?,
        owner: request.owner,
        role: request.role.unwrap_or(Role::Viewer),
        created_at: Some(now),
        expires_at: request
            .expires
            .map(|it| expiry(it.trim(), now))
            .transpose()?,
        last_used_at: None,
    };
    if about.owner.is_some() {
        let mut siblings = store.api_tokens().await?;
        siblings.retain(|it| it.owner == about.owner);
        if siblings.iter().any(|it| it.name == about.name) {
            return Err(Error::in_field(
                "name",
                "Its owner has a token of this name. Revoke that one, or choose another.",
            ));
        }
        if siblings.len() >= MAX_TOKENS_PER_USER {
            return Err(Error::refused(format!(
                "A user may have {MAX_TOKENS_PER_USER} tokens. Revoke some first."
            )));
        }
    }
    let token = random_token();
    store
        .edit_access(|directory, tokens| {
            if let Some(owner) = &about.owner {
                let no_user = || Error::in_field("owner", "Name an enabled user who has a role.");
                let most = directory.active_role_of(owner).ok_or_else(no_user)?;
                if about.role > most {
                    let message =
                        format!("{owner} has the role {most}, and a token cannot have more.");
                    return Err(Error::in_field("role", message));
                }
            }
            tokens.push(TokenChange::Add {
                hash: hash_of(&token),
                credential: Credential::Token(about.clone()),
            });
            Ok(())
        })
        .await?;
    super::trail::record_in_store(store, caller, "Create token", &about.name, &terms(&about))
        .await?;
    Ok(NewToken { token, about })
}

impl Reprise {
    pub(crate) async fn token_views(&self, caller: &Caller) -> Result<Vec<TokenView>> {
        let mut tokens = self.engine.store.api_tokens().await?;
        if caller.role < Role::Administrator {
            tokens.retain(|it| it.owner.is_some() && it.owner == caller.user);
        }
        Ok(tokens)
    }

    pub(crate) async fn issue_token(
        &self,
        caller: &Caller,
        mut request: TokenRequest,
    ) -> Result<NewToken> {
        request.owner = request.owner.or(caller.user.clone());
        // A token that made tokens would outlast its own expiry and revocation.
        if !is_in_person(caller) || request.owner != caller.user {
            require(caller, Role::Administrator)?;
        }
        let made = create_token(&self.engine.store, caller, request).await?;
        self.engine.announce();
        Ok(made)
    }

    pub(crate) async fn remove_token(&self, caller: &Caller, id: &str) -> Result<()> {
        let token = self
            .token_views(caller)
            .await?
            .into_iter()
            .find(|it| it.id == id);
        let token = token
            .ok_or_else(|| Error::not_found("There is no such token. See `reprise token list`."))?;
        // In person, an owner may also revoke what they made before a demotion.
        if !is_in_person(caller) {
            require(caller, token.role)?;
        }
        self.edit_access(|_, tokens| {
            tokens.push(TokenChange::Revoke { id: id.to_owned() });
            Ok(())
        })
        .await?;
        self.audit_security(caller, "Revoke token", &token.name, &terms(&token))
            .await;
        Ok(())
    }
}
