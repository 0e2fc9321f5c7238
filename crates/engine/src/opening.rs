//! Opens the store that belongs to a data folder, with its key.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use model::Secret;
use store::{Key, Location, Store, StoreError};

use crate::data_folder::{DataFolder, Turn, touch};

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
            read_or_create(&folder.path().join("folder.id"), random_name).map_err(at(data_dir))?;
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
