//! Logging in with a password, logging out, and changing one's password.

use std::{net::IpAddr, time::Duration};

use model::{
    Caller, Error, ErrorKind, PasswordChange, Result, SESSION_SECONDS, Secret, Severity, Timestamp,
    Visitor,
};
use store::{Credential, Directory, TokenChange};

use super::{
    hash_of, passwords, random_token,
    throttle::{Guess, network_of},
};
use crate::Reprise;

const FAMILIAR_ADDRESSES: usize = 5;
/// In place of a name that no user has, which may be a password in the wrong field.
pub(super) const UNKNOWN_USER: &str = "unknown user";

fn wrong_password() -> Error {
    Error::new(
        ErrorKind::Unauthenticated,
        "The user name or the password is wrong.",
    )
}

/// Opens a session for a user who has proved who they are.
pub(super) fn admit(
    directory: &mut Directory,
    tokens: &mut Vec<TokenChange>,
    name: &str,
) -> Result<Secret> {
    let has_role = directory.role_of(name).is_some();
    let user = directory.users.get_mut(name).ok_or_else(wrong_password)?;
    if user.disabled || !has_role {
        let why = if user.disabled {
            "is disabled"
        } else {
            "has no role"
        };
        let message = format!("The user {name} {why}. Ask an administrator of Reprise for access.");
        return Err(Error::new(ErrorKind::Forbidden, message));
    }
    let (token, now) = (random_token(), Timestamp::now());
    user.last_log_in = Some(now);
    tokens.push(TokenChange::Add {
        hash: hash_of(&token),
        credential: Credential::Session {
            user: name.to_owned(),
            expires_at: now + Duration::from_secs(SESSION_SECONDS.unsigned_abs()),
        },
    });
    Ok(token)
}

impl Reprise {
    pub(super) fn address_of(&self, visitor: Visitor) -> IpAddr {
        let peer = visitor.peer.to_canonical();
        let is_proxy = peer.is_loopback() || self.access.trusted_proxies.contains(&peer);
        visitor.forwarded_for.filter(|_| is_proxy).unwrap_or(peer)
    }

    pub(super) async fn audit_log_in(&self, name: &str, from: &str, failure: Option<&Error>) {
        let (severity, command, detail) = match failure {
            None => (Severity::Info, "Log in", from.to_owned()),
            Some(error) => (
                Severity::Warning,
                "Failed log-in",
                format!("{from}: {error}"),
            ),
        };
        self.audit_access(name, severity, command, name, detail)
            .await;
    }

    pub(crate) async fn open_session(
        &self,
        name: &str,
        password: Secret,
        from: Visitor,
    ) -> Result<Secret> {
        let (name, address) = (name.trim(), self.address_of(from));
        let network = network_of(address);
        let directory = self.latest_directory().await?;
        let mut names = directory.users.keys();
        let name = names
            .find(|it| it.eq_ignore_ascii_case(name))
            .map_or(name, String::as_str);
        let user = directory.users.get(name);
        // Folded for unknown names too, or the limit would tell which names exist.
        let folded = name.to_ascii_lowercase();
        let guess = Guess {
            name: &folded,
            address: Some(network),
            is_familiar: user.is_some_and(|it| it.addresses.contains(&network)),
        };
        let hash = user.and_then(|it| it.password_hash.clone());
        let is_right = passwords::is_right(&self.access.throttle, guess, password, hash.clone());
        let outcome = if is_right.await? {
            self.edit_access(|directory, tokens| {
                // The password may have changed while it was checked.
                let user = directory
                    .users
                    .get_mut(name)
                    .filter(|it| it.password_hash == hash);
                let addresses = &mut user.ok_or_else(wrong_password)?.addresses;
                addresses.retain(|it| *it != network);
                addresses.insert(0, network);
                addresses.truncate(FAMILIAR_ADDRESSES);
                admit(directory, tokens, name)
            })
            .await
        } else {
            Err(wrong_password())
        };
        let name = user.map_or(UNKNOWN_USER, |_| name);
        self.audit_log_in(name, &format!("from {address}"), outcome.as_ref().err())
            .await;
        outcome
    }

    pub(crate) async fn close_session(&self, token: &Secret) -> Result<()> {
        let hash = hash_of(token);
        if let Some(Credential::Session { user, .. }) = self.engine.store.credential(&hash).await? {
            self.edit_access(|_, tokens| {
                tokens.push(TokenChange::EndSession { hash });
                Ok(())
            })
            .await?;
            self.audit_access(&user, Severity::Info, "Log out", &user, "")
                .await;
        }
        Ok(())
    }

    pub(crate) async fn change_own_password(
        &self,
        caller: &Caller,
        change: PasswordChange,
    ) -> Result<()> {
        let name = &self.own_user(caller).await?.name;
        let directory = self.latest_directory().await?;
        let old = directory
            .users
            .get(name)
            .and_then(|it| it.password_hash.clone());
        if old.is_none() {
            return Err(super::users::has_no_password(name));
        }
        let wrong = || Error::in_field("old_password", "This is not your present password.");
        let guess = Guess {
            name,
            address: None,
            is_familiar: true,
        };
        let throttle = &self.access.throttle;
        if !passwords::is_right(throttle, guess, change.old_password, old.clone()).await? {
            let command = "Failed password change";
            self.audit_access(&caller.name, Severity::Warning, command, name, "")
                .await;
            return Err(wrong());
        }
        let new = passwords::checked_hash("new_password", change.new_password).await?;
        self.edit_access(|directory, tokens| {
            let user = directory
                .users
                .get_mut(name)
                .filter(|it| it.password_hash == old);
            user.ok_or_else(wrong)?.password_hash = Some(new);
            tokens.push(TokenChange::EndSessions {
                user: name.clone(),
                except_hash: caller.token_hash.clone(),
            });
            Ok(())
        })
        .await?;
        self.audit_security(caller, "Change password", name, "")
            .await;
        Ok(())
    }
}
