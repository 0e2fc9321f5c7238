//! Attempts' logs. Each is written to a file. A store in PostgreSQL, which other nodes may share,
//! is sent the file as it grows, and the file then goes.

mod leftovers;
mod shipping;

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
    sync::Arc,
};

use model::{Error, ErrorKind, InstanceId, Result};
use store::{LogBytes, LogId};

pub(crate) use self::shipping::Shipments;
use crate::Engine;

pub(crate) fn spawn_duties(engine: &Arc<Engine>) {
    if engine.store.is_shared() {
        tokio::spawn(shipping::run(engine.clone()));
        if engine.duty == crate::Duty::Serve {
            tokio::spawn(leftovers::run(engine.clone()));
        }
    }
}

pub(crate) fn log_of(instance: InstanceId, attempt: &machine::Attempt) -> LogId {
    LogId {
        instance,
        task: attempt.task.clone(),
        attempt: attempt.number,
    }
}

impl Engine {
    /// Where the attempt writes, if it runs here.
    pub(crate) fn log_file(&self, log: &LogId) -> PathBuf {
        let (instance, name) = (log.instance, log.file_name());
        match self.store.is_shared() {
            true => self.outgoing_logs().join(format!("{instance}.{name}")),
            false => self.kept_log(log),
        }
    }

    /// Beside a store that holds logs, only one that is too long for it is kept.
    fn kept_log(&self, log: &LogId) -> PathBuf {
        let folder = self.folder.logs().join(log.instance.to_string());
        folder.join(log.file_name())
    }

    async fn stored_bytes(&self, log: &LogId, from: Option<u64>, most: u64) -> Result<LogBytes> {
        let stored = self.store.log_bytes(log, from, most).await?;
        if stored.left_out == 0 {
            return Ok(stored);
        }
        let path = self.kept_log(log);
        let whole = blocking(move || read(&path, from, most)).await.ok();
        Ok(whole.filter(|it| it.size == stored.size).unwrap_or(stored))
    }

    /// By domain, so that one store never takes another's for its own leftovers.
    fn outgoing_logs(&self) -> PathBuf {
        self.folder.outgoing().join(self.store.domain())
    }

    /// Up to `most` bytes, whichever node ran the attempt. With no `from`, the log's end.
    pub async fn log_bytes(
        &self,
        instance: InstanceId,
        attempt: &machine::Attempt,
        from: Option<u64>,
        most: u64,
    ) -> Result<LogBytes> {
        let log = log_of(instance, attempt);
        let path = self.log_file(&log);
        match blocking(move || read(&path, from, most)).await {
            Ok(found) => Ok(found),
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(Error::new(
                ErrorKind::Unavailable,
                format!("The log cannot be read: {error}"),
            )),
            Err(_) if self.store.is_shared() => self.stored_bytes(&log, from, most).await,
            // An attempt that printed nothing has no file.
            Err(_) => Ok(LogBytes::default()),
        }
    }
}

async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

fn read(path: &Path, from: Option<u64>, most: u64) -> io::Result<LogBytes> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    let start = from.unwrap_or(size.saturating_sub(most)).min(size);
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(start))?;
    file.take(most.min(size - start)).read_to_end(&mut bytes)?;
    Ok(LogBytes {
        start,
        bytes,
        left_out: 0,
        size,
    })
}
