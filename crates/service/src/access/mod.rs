//! Who is calling, and what they may do.

mod callers;
mod groups;
mod open_id;
mod passwords;
mod sessions;
mod throttle;
mod tokens;
mod trail;
mod users;

use std::net::IpAddr;

use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use model::{Caller, Error, ErrorKind, Result, Role, Secret};
use sha2::{Digest, Sha256};
use store::{Directory, TokenChange};

pub use self::{
    tokens::create_token,
    users::{ADMIN, reset_administrator},
};
use crate::Reprise;

const MAX_NAME_BYTES: usize = 100;

#[derive(Default)]
pub(crate) struct Access {
    callers: callers::Callers,
    throttle: throttle::Throttle,
    discovery: open_id::Discovery,
    /// Besides loopback.
    trusted_proxies: Vec<IpAddr>,
}

pub(crate) fn require(caller: &Caller, role: Role) -> Result<()> {
    if caller.role >= role {
        return Ok(());
    }
    let message = format!(
        "This needs the role {role}, and {} has the role {}.",
        caller.name, caller.role
    );
    Err(Error::new(ErrorKind::Forbidden, message))
}

fn random_bytes<const BYTES: usize>() -> [u8; BYTES] {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    bytes
}

pub fn random_password() -> Secret {
    Secret::new(BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<15>()))
}

fn random_token() -> Secret {
    Secret::new(format!(
        "rp_{}",
        BASE64_URL_SAFE_NO_PAD.encode(random_bytes::<30>())
    ))
}

/// Tokens are random, so a fast hash is enough.
fn hash_of(token: &Secret) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token.expose()))
}

/// ASCII alone, so that no name can pass for another.
fn fits_a_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || ".-_@+".contains(letter)
}

/// For a new user or group.
fn check_new_name(directory: &Directory, name: &str) -> Result<()> {
    let starts_well = name.starts_with(|it: char| it.is_ascii_alphanumeric());
    let message = if !starts_well || name.len() > MAX_NAME_BYTES || !name.chars().all(fits_a_name) {
        format!(
            "Start with a letter or a digit, and use up to {MAX_NAME_BYTES} of them and of . - _ @ +"
        )
    } else if directory.is_taken(name) {
        "A user or a group has this name. Choose another.".to_owned()
    } else {
        return Ok(());
    };
    Err(Error::in_field("name", message))
}

/// One line of text, less the spaces around it.
fn checked_line(field: &str, text: &str, max_chars: usize) -> Result<String> {
    let text = text.trim();
    if text.is_empty() || text.chars().count() > max_chars || text.contains(char::is_control) {
        let message = format!("Give from 1 to {max_chars} characters, on one line.");
        return Err(Error::in_field(field, message));
    }
    Ok(text.to_owned())
}

impl Reprise {
    /// Believes what these addresses say in `X-Forwarded-For`.
    pub fn trusting(mut self, proxies: Vec<IpAddr>) -> Self {
        self.access.trusted_proxies = proxies;
        self
    }

    /// What it changes holds here at once.
    async fn edit_access<T>(
        &self,
        edit: impl FnOnce(&mut Directory, &mut Vec<TokenChange>) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.engine.store.edit_access(edit).await;
        self.access.callers.forget();
        self.engine.announce();
        outcome
    }

    /// Refuses an edit that would leave nobody to undo it.
    async fn administer<T>(
        &self,
        edit: impl FnOnce(&mut Directory, &mut Vec<TokenChange>) -> Result<T>,
    ) -> Result<T> {
        self.edit_access(|directory, tokens| {
            let had_one = directory.has_administrator();
            let outcome = edit(directory, tokens)?;
            if had_one && !directory.has_administrator() {
                return Err(Error::refused(
                    "That would leave no enabled administrator. Make another user one first.",
                ));
            }
            Ok(outcome)
        })
        .await
    }
}
