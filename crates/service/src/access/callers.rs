//! Whom each token stands for. The answers are kept while the store's stamp stays the same, and
//! the stamp is read at most once a second.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
    time::{Duration, Instant},
};

use model::{Caller, Error, ErrorKind, Result, Revision, Secret, Timestamp};
use store::{Credential, Directory};
use tokio::sync::Notify;

use super::hash_of;
use crate::Reprise;

const TRUSTED_FOR: Duration = Duration::from_secs(1);
const USE_NOTED_EVERY: Duration = Duration::from_secs(60);

#[derive(Default)]
pub(super) struct Callers {
    memory: Mutex<Memory>,
    /// One request reads the stamp for all.
    checking: tokio::sync::Mutex<()>,
    forgotten: Notify,
}

#[derive(Default)]
struct Memory {
    /// Grows with each forgetting, so that a read that was under way cannot bring anything back.
    generation: u64,
    checked_at: Option<Instant>,
    stamp: Option<String>,
    directory: Option<Arc<Directory>>,
    by_hash: HashMap<String, Known>,
}

#[derive(Clone)]
struct Known {
    caller: Caller,
    expires_at: Option<Timestamp>,
    /// Never, for a session.
    next_note_at: Timestamp,
}

impl Callers {
    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().expect("nothing panics under this lock")
    }

    pub fn forget(&self) {
        let mut memory = self.memory();
        *memory = Memory {
            generation: memory.generation + 1,
            ..Memory::default()
        };
        self.forgotten.notify_waiters();
    }
}

fn resolve(hash: &str, credential: Credential, directory: &Directory) -> Option<Known> {
    let (name, role, user, expires_at, next_note_at) = match credential {
        Credential::Session { user, expires_at } => {
            let role = directory.active_role_of(&user)?;
            (
                user.clone(),
                role,
                Some(user),
                Some(expires_at),
                Timestamp::MAX,
            )
        }
        Credential::Token(token) => {
            // Its owner chose its name, which therefore must not pass for a user's.
            let (name, role) = match &token.owner {
                Some(owner) => (
                    format!("{owner} (token {})", token.name),
                    directory.active_role_of(owner)?.min(token.role),
                ),
                None => (token.name, token.role),
            };
            let next_note_at = token
                .last_used_at
                .map_or(Timestamp::MIN, |at| at + USE_NOTED_EVERY);
            (name, role, token.owner, token.expires_at, next_note_at)
        }
    };
    let caller = Caller {
        name,
        role,
        groups: user.iter().flat_map(|it| directory.groups_of(it)).collect(),
        user,
        token_hash: Some(hash.to_owned()),
    };
    Some(Known {
        caller,
        expires_at,
        next_note_at,
    })
}

impl Reprise {
    /// Forgets everything if another process has made an edit, unless that was within `max_age`.
    async fn catch_up(&self, max_age: Duration) -> Result<()> {
        let (callers, store) = (&self.access.callers, &self.engine.store);
        let asked_at = Instant::now();
        let is_fresh = || {
            callers
                .memory()
                .checked_at
                .is_some_and(|at| at + max_age > asked_at)
        };
        // While the store is down, those who are logged in must still be told so.
        if is_fresh() || store.outage().borrow().is_some() {
            return Ok(());
        }
        let _turn = callers.checking.lock().await;
        if is_fresh() {
            return Ok(());
        }
        let checked_at = Instant::now();
        let stamp = store.access_stamp().await?;
        if callers.memory().stamp != stamp {
            callers.forget();
        }
        let mut memory = callers.memory();
        (memory.stamp, memory.checked_at) = (stamp, Some(checked_at));
        Ok(())
    }

    /// At most a second old.
    pub(super) async fn directory(&self) -> Result<Arc<Directory>> {
        self.catch_up(TRUSTED_FOR).await?;
        let generation = {
            let memory = self.access.callers.memory();
            if let Some(directory) = &memory.directory {
                return Ok(directory.clone());
            }
            memory.generation
        };
        let directory = Arc::new(self.engine.store.directory().await?);
        let mut memory = self.access.callers.memory();
        if memory.generation == generation {
            memory.directory = Some(directory.clone());
        }
        Ok(directory)
    }

    /// For a user whom another process may have made or changed a moment ago.
    pub(super) async fn latest_directory(&self) -> Result<Arc<Directory>> {
        self.catch_up(Duration::ZERO).await?;
        self.directory().await
    }

    async fn look_up(&self, hash: &str) -> Result<Option<Known>> {
        self.catch_up(TRUSTED_FOR).await?;
        let remembered = self.access.callers.memory().by_hash.get(hash).cloned();
        let known = match remembered {
            Some(known) => Some(known),
            None => self.learn(hash).await?,
        };
        Ok(known.filter(|it| it.expires_at.is_none_or(|end| Timestamp::now() < end)))
    }

    async fn learn(&self, hash: &str) -> Result<Option<Known>> {
        let generation = self.access.callers.memory().generation;
        let Some(credential) = self.engine.store.credential(hash).await? else {
            return Ok(None);
        };
        let known = resolve(hash, credential, &*self.latest_directory().await?);
        let mut memory = self.access.callers.memory();
        if let Some(known) = known.clone().filter(|_| memory.generation == generation) {
            memory.by_hash.insert(hash.to_owned(), known);
        }
        Ok(known)
    }

    pub(crate) async fn caller_of(&self, token: &Secret) -> Result<Caller> {
        let hash = hash_of(token);
        let Some(known) = self.look_up(&hash).await? else {
            return Err(Error::new(
                ErrorKind::Unauthenticated,
                "The token is not known here, has expired, or belongs to a user without access. \
                 Make one with `reprise token create`.",
            ));
        };
        let now = Timestamp::now();
        if known.next_note_at <= now {
            if let Some(known) = self.access.callers.memory().by_hash.get_mut(&hash) {
                known.next_note_at = now + USE_NOTED_EVERY;
            }
            // The request does not wait for it, and a note that fails is made up for by the next.
            let store = self.engine.store.clone();
            tokio::spawn(async move { store.note_token_use(&hash, now).await });
        }
        Ok(known.caller)
    }

    pub(crate) async fn still_stands(&self, caller: &Caller) -> bool {
        let Some(hash) = &caller.token_hash else {
            return true;
        };
        let known = self.look_up(hash).await;
        known.is_ok_and(|known| known.is_some_and(|it| it.caller == *caller))
    }

    /// Waits for a change, for as long as the caller may hear of one.
    pub(crate) async fn change_for(&self, caller: &Caller, seen: Revision) -> Option<Revision> {
        loop {
            let forgotten = self.access.callers.forgotten.notified();
            if !self.still_stands(caller).await {
                return None;
            }
            tokio::select! {
                biased;
                () = forgotten => {}
                revision = self.engine.changed(seen) => return revision,
                () = tokio::time::sleep(TRUSTED_FOR / 2) => {}
            }
        }
    }
}
