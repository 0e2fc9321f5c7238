//! Blocking work, kept off the runtime's threads and told when nobody waits for it any more.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::fault::{Result, crashed, refused};

#[derive(Clone, Default)]
pub struct Halt(Arc<AtomicBool>);

impl Halt {
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_raised() {
            return Err(refused("The load was stopped."));
        }
        Ok(())
    }
}

/// Raises its [`Halt`] when it is dropped.
#[derive(Default)]
pub struct HaltOnDrop(Halt);

impl HaltOnDrop {
    pub fn halt(&self) -> Halt {
        self.0.clone()
    }
}

impl Drop for HaltOnDrop {
    fn drop(&mut self) {
        self.0.0.store(true, Ordering::Relaxed);
    }
}

pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let ended = tokio::task::spawn_blocking(work).await;
    ended.map_err(|_| crashed())?
}
