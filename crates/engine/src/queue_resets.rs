//! A reset discards a queue's keys, and so must discard its recovery files on every node: their
//! messages would all count as new. A node learns of it when it next reads the queue.

use std::{fs, os::unix::fs::DirBuilderExt};

use connectors::Site;
use model::{Failure, FailureClass, Result};
use store::Note;

use crate::Engine;

impl Engine {
    /// Before the keys go, so that no crash leaves a file without them.
    pub(crate) async fn announce_reset(&self, site: &Site) -> Result<()> {
        if let Some(feed) = self.shared_feed(site) {
            let stamp = self.ids.next(self.clock.now()).to_string();
            self.store.set_note(Note::Reset, &feed, &stamp).await?;
        }
        Ok(())
    }

    pub(crate) async fn follow_reset(&self, site: &Site) -> Result<(), Failure> {
        let Some(feed) = self.shared_feed(site) else {
            return Ok(());
        };
        let stamp = self.store.note::<String>(Note::Reset, &feed).await;
        let stamp =
            stamp.map_err(|it| Failure::new(FailureClass::TrackingDatabase, it.to_string()));
        let seen = site.recovery_dir.join(format!("{feed}.reset"));
        let Some(stamp) = stamp?.filter(|it| fs::read_to_string(&seen).ok().as_ref() != Some(it))
        else {
            return Ok(());
        };
        connectors::remove_recovery_files(&site.recovery_dir, &feed)?;
        let mut folder = fs::DirBuilder::new();
        let folder = folder
            .recursive(true)
            .mode(0o700)
            .create(&site.recovery_dir);
        folder
            .and_then(|()| fs::write(&seen, stamp))
            .map_err(|error| {
                let message = format!("{} cannot be written: {error}", seen.display());
                Failure::new(FailureClass::RuntimeProcess, message)
            })
    }

    fn shared_feed(&self, site: &Site) -> Option<String> {
        connectors::feed_id(site).filter(|_| self.store.is_shared())
    }
}
