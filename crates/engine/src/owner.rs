//! Which processes of this data folder are alive. Each holds a lock on a file of its own for as long as it runs.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::PathBuf,
};

use model::Timestamp;
use store::OwnerId;

use crate::{
    DataFolder,
    data_folder::touch,
    ids::{Ids, SLOTS},
};

const EXTENSION: &str = "owner";

pub(crate) enum Vitality {
    Alive,
    /// `last_alive` is unknown if the owner left no file.
    Dead {
        last_alive: Option<Timestamp>,
    },
}

/// This process, and its view of the others.
pub(crate) struct Owners {
    folder: PathBuf,
    pub me: OwnerId,
    lock: File,
}

impl Owners {
    /// Also returns the source of ids, on a slot that no other process has, here or `elsewhere`.
    pub fn join(
        folder: &DataFolder,
        elsewhere: &[OwnerId],
        greatest_id: i64,
        now: Timestamp,
    ) -> io::Result<(Self, Ids)> {
        let folder = folder.owners();
        let taken: Vec<_> = list(&folder)?
            .iter()
            .chain(elsewhere)
            .map(|owner| Ids::slot_of(owner.0))
            .collect();
        // Starting from the process id keeps two that join at the same moment apart.
        let mut slots = (0..SLOTS).map(|step| (i64::from(std::process::id()) + step) % SLOTS);
        let slot = slots.find(|slot| !taken.contains(slot));
        let ids = Ids::new(
            slot.ok_or_else(|| io::Error::other("too many Reprise processes"))?,
            greatest_id,
        );
        let me = OwnerId(ids.next(now));
        // Locked under another name first, so that nobody takes it for a dead owner's.
        let draft = folder.join(format!("{}.new", me.0));
        let lock = touch(&draft)?;
        lock.lock()?;
        let owners = Self { folder, me, lock };
        fs::rename(draft, owners.file(me))?;
        Ok((owners, ids))
    }

    fn file(&self, owner: OwnerId) -> PathBuf {
        self.folder.join(format!("{}.{EXTENSION}", owner.0))
    }

    pub fn guardian_lock(&self, owner: OwnerId) -> PathBuf {
        self.folder.join(format!("{}.guardian", owner.0))
    }

    pub fn lease_file(&self, owner: OwnerId) -> PathBuf {
        self.folder.join(format!("{}.lease", owner.0))
    }

    /// Leaves the time on the file, so that an attempt that a crash cuts short has a true end.
    pub fn beat(&self, now: Timestamp) -> io::Result<()> {
        self.lock
            .set_modified(now.try_into().map_err(io::Error::other)?)
    }

    pub fn others(&self) -> io::Result<Vec<OwnerId>> {
        let mut owners = list(&self.folder)?;
        owners.retain(|owner| *owner != self.me);
        Ok(owners)
    }

    /// An owner whose file cannot be checked counts as alive: waiting is safer than running twice.
    pub fn vitality(&self, owner: OwnerId) -> Vitality {
        match File::open(self.file(owner)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                Vitality::Dead { last_alive: None }
            }
            Err(_) => Vitality::Alive,
            Ok(file) => match file.try_lock_shared() {
                Err(TryLockError::WouldBlock | TryLockError::Error(_)) => Vitality::Alive,
                Ok(()) => {
                    let modified = file.metadata().and_then(|metadata| metadata.modified());
                    Vitality::Dead {
                        last_alive: modified.ok().and_then(|time| time.try_into().ok()),
                    }
                }
            },
        }
    }

    /// `Some` only for an owner that has died on this data folder.
    pub fn last_beat(&self, owner: OwnerId) -> Option<Timestamp> {
        match self.vitality(owner) {
            Vitality::Dead { last_alive } => last_alive,
            Vitality::Alive => None,
        }
    }

    pub fn is_alive(&self, owner: OwnerId) -> bool {
        matches!(self.vitality(owner), Vitality::Alive)
    }

    /// Removes the files of a dead owner that has no live instance left. No process removes its
    /// own, so that a server learns even of one that came and went between two looks.
    pub fn forget(&self, owner: OwnerId) {
        // Any may be gone already, and one that stays is only tried again.
        let _ = fs::remove_file(self.lease_file(owner));
        let _ = fs::remove_file(self.guardian_lock(owner));
        let _ = fs::remove_file(self.file(owner));
    }
}

fn list(folder: &std::path::Path) -> io::Result<Vec<OwnerId>> {
    let mut owners = Vec::new();
    for entry in fs::read_dir(folder)? {
        let name = entry?.file_name();
        let id = name.to_str().and_then(|name| {
            name.strip_suffix(EXTENSION)?
                .strip_suffix('.')?
                .parse()
                .ok()
        });
        owners.extend(id.map(OwnerId));
    }
    Ok(owners)
}
