//! Who is calling, and what they may do.

use std::{
    collections::HashMap,
    sync::{Mutex, MutexGuard},
    time::{Duration, Instant},
};

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use base64::{Engine as _, prelude::BASE64_URL_SAFE_NO_PAD};
use model::{Caller, Error, ErrorKind, Result, Role, SESSION_SECONDS, Secret, Timestamp};
use sha2::{Digest, Sha256};
use store::Store;

use crate::Reprise;

const ADMIN: &str = "admin";
const MAX_WRONG_PASSWORDS: usize = 20;
const WRONG_PASSWORD_MEMORY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(crate) struct Access {
    /// By hash, so that a request needs no trip to the store.
    tokens: Mutex<HashMap<String, (Caller, Option<Timestamp>)>>,
    /// When passwords were wrong. The lock also bounds the memory that hashing takes.
    wrong_passwords: tokio::sync::Mutex<Vec<Instant>>,
}

impl Access {
    fn tokens(&self) -> MutexGuard<'_, HashMap<String, (Caller, Option<Timestamp>)>> {
        self.tokens.lock().expect("nothing panics under this lock")
    }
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

fn random_text<const BYTES: usize>() -> String {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).expect("the system has randomness");
    BASE64_URL_SAFE_NO_PAD.encode(bytes)
}

pub fn random_password() -> Secret {
    Secret::new(random_text::<15>())
}

fn random_token() -> Secret {
    Secret::new(format!("rp_{}", random_text::<30>()))
}

/// Tokens are random, so a fast hash is enough.
fn hash_of(token: &Secret) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(token.expose()))
}

pub async fn create_token(store: &Store, role: Role, name: Option<String>) -> Result<Secret> {
    let caller = Caller {
        role,
        ..Caller::local(name.unwrap_or_else(|| format!("{role} token")))
    };
    let token = random_token();
    store.add_token(&hash_of(&token), &caller, None).await?;
    Ok(token)
}

async fn off_the_runtime<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .expect("hashing does not panic")
}

impl Reprise {
    pub async fn has_admin(&self) -> Result<bool> {
        Ok(self.engine.store.user(ADMIN).await?.is_some())
    }

    pub async fn create_admin(&self, password: Secret) -> Result<()> {
        let hash =
            off_the_runtime(move || Argon2::default().hash_password(password.expose().as_bytes()))
                .await;
        let hash = hash.map_err(|error| Error::in_field("password", error.to_string()))?;
        Ok(self
            .engine
            .store
            .set_user(ADMIN, Role::Administrator, &hash.to_string())
            .await?)
    }

    pub(crate) async fn open_session(&self, user: &str, password: Secret) -> Result<Secret> {
        let mut wrong = self.access.wrong_passwords.lock().await;
        wrong.retain(|at| at.elapsed() < WRONG_PASSWORD_MEMORY);
        if wrong.len() >= MAX_WRONG_PASSWORDS {
            return Err(Error::new(
                ErrorKind::TooManyTries,
                "Too many wrong passwords. Try again in a minute.",
            ));
        }
        let name = user.trim().replace('\0', "");
        let found = self.engine.store.user(&name).await?;
        let role = off_the_runtime(move || {
            let (role, hash) = found?;
            let hash = PasswordHash::new(&hash).ok()?;
            Argon2::default()
                .verify_password(password.expose().as_bytes(), &hash)
                .ok()
                .map(|()| role)
        });
        let Some(role) = role.await else {
            wrong.push(Instant::now());
            return Err(Error::new(
                ErrorKind::Unauthenticated,
                "The user name or the password is wrong.",
            ));
        };
        let token = random_token();
        let now = Timestamp::now();
        self.engine.store.remove_expired_tokens(now).await?;
        self.access
            .tokens()
            .retain(|_, (_, expires_at)| expires_at.is_none_or(|end| now < end));
        let expires_at = now + Duration::from_secs(SESSION_SECONDS.unsigned_abs());
        self.engine
            .store
            .add_token(
                &hash_of(&token),
                &Caller {
                    role,
                    ..Caller::local(name)
                },
                Some(expires_at),
            )
            .await?;
        Ok(token)
    }

    pub(crate) async fn close_session(&self, token: &Secret) -> Result<()> {
        let hash = hash_of(token);
        self.engine.store.end_session(&hash).await?;
        // Marked as expired, not removed, so that a look-up that is under way cannot bring it back.
        if let Some((_, expires_at @ Some(_))) = self.access.tokens().get_mut(&hash) {
            *expires_at = Some(Timestamp::MIN);
        }
        Ok(())
    }

    pub(crate) async fn caller_of(&self, token: &Secret) -> Result<Caller> {
        let hash = hash_of(token);
        let mut known = self.access.tokens().get(&hash).cloned();
        if known.is_none() {
            let stored = self.engine.store.token(&hash).await?;
            known = stored.map(|stored| self.access.tokens().entry(hash).or_insert(stored).clone());
        }
        match known {
            Some((caller, expires_at)) if expires_at.is_none_or(|end| Timestamp::now() < end) => {
                Ok(caller)
            }
            _ => Err(Error::new(
                ErrorKind::Unauthenticated,
                "The token is not known here, or has expired. Make one with `reprise token create`.",
            )),
        }
    }
}
