//! The log of an attempt whose lines Reprise writes itself.

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    sync::Arc,
};

use model::utc;
use store::{LogId, LogPiece};

use crate::Engine;

pub(super) struct Log {
    engine: Arc<Engine>,
    /// A log that cannot be written must not stop the task.
    file: Option<File>,
}

impl Log {
    pub fn open(engine: &Arc<Engine>, path: &Path) -> Self {
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        let file = folder.and_then(|()| File::options().create(true).append(true).open(path));
        Self {
            engine: engine.clone(),
            file: file
                .inspect_err(|error| tracing::warn!("{}: {error}", path.display()))
                .ok(),
        }
    }

    pub fn write(&self, text: &str) {
        if let Some(mut file) = self.file.as_ref() {
            let _ = file.write_all(line(&self.engine, text).as_bytes());
        }
    }

    /// The attempt may have run on another node.
    pub async fn add_to_ended(engine: &Arc<Engine>, log: LogId, text: &str) {
        let path = engine.log_file(&log);
        if !engine.store.is_shared() || path.exists() {
            Self::open(engine, &path).write(text);
        } else if let Ok(first_byte) = engine.store.log_size(&log).await {
            let bytes = line(engine, text).into_bytes();
            let piece = LogPiece {
                log,
                first_byte,
                bytes,
            };
            let _ = engine.store.add_log_pieces(vec![piece]).await;
        }
    }
}

fn line(engine: &Engine, text: &str) -> String {
    let mut line = format!("{}  {text}\n", utc(engine.clock.now()));
    engine.hide_secrets(&mut line);
    line
}
