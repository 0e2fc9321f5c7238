//! Hashes and checks passwords.

use argon2::{
    Argon2,
    password_hash::{PasswordHasher, PasswordVerifier, phc::PasswordHash},
};
use model::{Error, PASSWORD_CHARS, Result, Secret};
use tokio::sync::Semaphore;

use super::throttle::{Guess, Throttle};

/// Each hash takes 19 MiB and a core.
static HASHERS: Semaphore = Semaphore::const_new(2);

/// Runs `work` off the runtime, if `admit` still agrees once it is its turn.
async fn in_turn<T: Send + 'static>(
    admit: impl FnOnce() -> Result<()>,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T> {
    let turn = HASHERS.acquire().await.expect("it is never closed");
    admit()?;
    let done = tokio::task::spawn_blocking(move || (work(), turn).0);
    Ok(done.await.expect("hashing does not panic"))
}

fn hash_now(password: &Secret) -> Secret {
    let hash = Argon2::default().hash_password(password.expose().as_bytes());
    Secret::new(hash.expect("any text under 4 GiB has a hash").to_string())
}

pub(super) async fn hash(password: Secret) -> Result<Secret> {
    in_turn(|| Ok(()), move || hash_now(&password)).await
}

/// Refuses a new password that is too short or too long.
pub(super) async fn checked_hash(field: &str, password: Secret) -> Result<Secret> {
    if !PASSWORD_CHARS.contains(&password.expose().chars().count()) {
        let (least, most) = PASSWORD_CHARS.into_inner();
        let message = format!("Give from {least} to {most} characters. A few words will do.");
        return Err(Error::in_field(field, message));
    }
    hash(password).await
}

/// With no `stored` hash it takes just as long, so that the time does not tell who exists.
pub(super) async fn is_right(
    throttle: &Throttle,
    guess: Guess<'_>,
    password: Secret,
    stored: Option<Secret>,
) -> Result<bool> {
    let verify = move || match stored.and_then(|it| PasswordHash::new(it.expose()).ok()) {
        Some(hash) => Argon2::default()
            .verify_password(password.expose().as_bytes(), &hash)
            .is_ok(),
        None => {
            std::hint::black_box(hash_now(&password));
            false
        }
    };
    let is_right = in_turn(|| throttle.charge(guess), verify).await?;
    if is_right {
        throttle.refund(guess);
    }
    Ok(is_right)
}
