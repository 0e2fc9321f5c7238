//! What is kept in the data folder, and opening the store that belongs to it.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use model::Secret;
use store::{Key, Location, Store, StoreError};

#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("{}: {cause}", .path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{} is not a key file. It must hold 32 or more random characters.", .0.display())]
    BadKey(PathBuf),
    #[error(
        "There is no key at {}, and this domain has one. Copy its key file there, or name that in REPRISE_KEY_FILE.",
        .0.display()
    )]
    NoKey(PathBuf),
    #[error("Another `reprise serve` is using {}. Stop it, or give this one its own --data-dir.", .0.display())]
    AlreadyServed(PathBuf),
    #[error("A live node is named {0} already. Give this one another --node, or stop that one.")]
    NameTaken(String),
    #[error("The environment variable {0} defines no connection. {1}")]
    BadConnection(String, String),
}

pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> OpenError {
    let path = path.to_owned();
    move |cause| OpenError::File { path, cause }
}

/// A job that one process at a time may do.
#[derive(Clone, Copy)]
pub(crate) enum Turn {
    Open,
    Serve,
    Admit,
    Send(model::Channel),
    StartRun,
}

impl Turn {
    pub fn name(self) -> &'static str {
        match self {
            Self::Open => "open",
            Self::Serve => "serve",
            Self::Admit => "admit",
            Self::Send(channel) => channel.as_str(),
            Self::StartRun => "run",
        }
    }
}

#[derive(Debug, Clone)]
pub struct DataFolder(PathBuf);

impl DataFolder {
    /// It need not exist.
    pub(crate) fn at(path: &Path) -> Result<Self, OpenError> {
        Ok(Self(std::path::absolute(path).map_err(at(path))?))
    }

    pub fn create(path: &Path) -> Result<Self, OpenError> {
        let folder = Self::at(path)?;
        for part in ["locks", "owners", "logs", "outgoing", "outputs", "ledgers"] {
            let mut builder = DirBuilder::new();
            builder
                .recursive(true)
                .mode(0o700)
                .create(folder.0.join(part))
                .map_err(at(path))?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.0.join("logs")
    }

    /// Logs on their way to a store in PostgreSQL.
    pub(crate) fn outgoing(&self) -> PathBuf {
        self.0.join("outgoing")
    }

    pub(crate) fn key_file(&self, named: Option<&Path>) -> PathBuf {
        named.map_or_else(|| self.0.join("secret.key"), Path::to_owned)
    }

    pub(crate) fn store_file(&self) -> PathBuf {
        self.0.join("store.db")
    }

    /// The store that was named, or else the folder's own.
    pub(crate) fn locate(&self, named: Option<Location>) -> Result<Location, OpenError> {
        let path = self.store_file();
        // SQLite gives its other files this one's permissions. Closing a second handle
        // would drop its locks, so the file is only opened while it does not exist.
        if named.is_none() && !path.exists() {
            touch(&path).map_err(at(&path))?;
        }
        Ok(named.unwrap_or_else(|| Location::sqlite(&path)))
    }

    pub(crate) fn output_file(&self, attempt_id: &str) -> PathBuf {
        self.0.join("outputs").join(attempt_id)
    }

    /// An attempt's copies of the files of its version.
    pub(crate) fn copies(&self, attempt_id: &str) -> PathBuf {
        self.0.join("files").join(attempt_id)
    }

    /// Its text changes with each edit of the settings.
    pub(crate) fn edit_stamp(&self) -> PathBuf {
        self.0.join("edit.stamp")
    }

    /// The checkpoints and rejects of loads into files, unless the store is in PostgreSQL.
    pub(crate) fn ledgers(&self) -> PathBuf {
        self.0.join("ledgers")
    }

    /// Messages that were received and are not yet in their targets.
    pub(crate) fn recovery(&self) -> PathBuf {
        self.0.join("recovery")
    }

    pub(crate) fn owners(&self) -> PathBuf {
        self.0.join("owners")
    }

    fn lock_file(&self, turn: Turn) -> io::Result<File> {
        touch(&self.0.join("locks").join(turn.name()))
    }

    /// The turn lasts until the file is dropped, or the process dies.
    pub(crate) fn try_take(&self, turn: Turn) -> io::Result<Option<File>> {
        let file = self.lock_file(turn)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    pub(crate) async fn take(&self, turn: Turn) -> io::Result<File> {
        if let Some(file) = self.try_take(turn)? {
            return Ok(file);
        }
        let file = self.lock_file(turn)?;
        tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await?
    }
}

/// A data folder with its store, open.
pub struct Domain {
    pub folder: DataFolder,
    pub store: Store,
    pub(crate) store_password: Option<Secret>,
    pub(crate) postgres_store: Option<String>,
}

impl Domain {
    pub async fn open(
        data_dir: &Path,
        store_url: Option<&str>,
        key_file: Option<&Path>,
    ) -> Result<Self, OpenError> {
        let location = store_url.map(Location::parse).transpose()?;
        let folder = DataFolder::create(data_dir)?;
        let _turn = folder.take(Turn::Open).await.map_err(at(data_dir))?;
        let (location, key_file) = (folder.locate(location)?, folder.key_file(key_file));
        // Only a new domain gets a new key. Another node must be given a copy.
        let key_is_new = !key_file.exists() && !location.is_set_up().await?;
        if key_is_new {
            read_or_create(&key_file, Key::generate_text).map_err(at(&key_file))?;
        }
        let key = read_key(&key_file)?;
        let random_name = || {
            format!(
                "{:016x}",
                getrandom::u64().expect("the system has randomness")
            )
        };
        let name =
            read_or_create(&folder.0.join("folder.id"), random_name).map_err(at(data_dir))?;
        let store = Store::open(&location, key, name.trim()).await;
        if key_is_new && matches!(store, Err(StoreError::WrongKey)) {
            // Left there, it would pass for the key that is lost.
            fs::remove_file(&key_file).map_err(at(&key_file))?;
        }
        let store = store?;
        Ok(Self {
            folder,
            store,
            store_password: location.password(),
            postgres_store: location.postgres_url(),
        })
    }
}

pub(crate) fn read_key(path: &Path) -> Result<Key, OpenError> {
    let text = fs::read_to_string(path).map_err(|cause| match cause.kind() {
        io::ErrorKind::NotFound => OpenError::NoKey(path.to_owned()),
        _ => at(path)(cause),
    })?;
    Key::from_text(&text).ok_or_else(|| OpenError::BadKey(path.to_owned()))
}

/// Opens a file that only this user may read, and creates it if need be.
pub(crate) fn touch(path: &Path) -> io::Result<File> {
    File::options()
        .write(true)
        .create(true)
        .truncate(false)
        .mode(0o600)
        .open(path)
}

/// A new file is whole and on disk before anything relies on it.
fn read_or_create(path: &Path, text: impl FnOnce() -> String) -> io::Result<String> {
    if !path.try_exists()? {
        let draft = path.with_added_extension("new");
        let mut file = touch(&draft)?;
        file.set_len(0)?;
        writeln!(file, "{}", text())?;
        file.sync_all()?;
        fs::rename(&draft, path)?;
        if let Some(folder) = std::path::absolute(path)?.parent() {
            File::open(folder)?.sync_all()?;
        }
    }
    fs::read_to_string(path)
}
