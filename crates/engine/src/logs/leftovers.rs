//! Sends the logs that no attempt is sending: those of a process that died, and those from a
//! release that kept all logs in the data folder.

use std::{fs, io, sync::Arc, time::Duration};

use store::LogId;

use crate::Engine;

const INTERVAL: Duration = Duration::from_secs(5);
/// Marks that the folder's `logs` have been gone through.
const ADOPTED: &str = "adopted";

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

pub(super) async fn run(engine: Arc<Engine>) {
    while !engine.draining.is_cancelled() {
        for outcome in [adopt(&engine).await, sweep(&engine).await] {
            if let Err(error) = outcome {
                tracing::debug!("Leftover logs cannot be sent just now: {error}");
            }
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

/// The originals stay, as they may belong to a store in SQLite as well.
async fn adopt(engine: &Engine) -> Outcome {
    let mark = engine.outgoing_logs().join(ADOPTED);
    if mark.exists() {
        return Ok(());
    }
    fs::create_dir_all(engine.outgoing_logs())?;
    for found in store::backup::logs_in(&engine.folder.logs())? {
        let (log, path) = found?;
        let attempt = engine.store.attempt(log.instance, &log.task, log.attempt);
        if attempt.await?.is_some() && engine.store.log_size(&log).await? == 0 {
            let outgoing = engine.log_file(&log);
            if !outgoing.exists() {
                fs::hard_link(&path, &outgoing).or_else(|_| fs::copy(path, outgoing).map(drop))?;
            }
        }
    }
    Ok(fs::write(mark, "")?)
}

async fn sweep(engine: &Engine) -> Outcome {
    let entries: io::Result<Vec<_>> = engine.outgoing_logs().read_dir()?.collect();
    for entry in entries? {
        let log = entry.file_name().to_str().and_then(LogId::of_outgoing);
        let Some(log) = log.filter(|it| !engine.shipments.has(it)) else {
            continue;
        };
        match engine
            .store
            .attempt(log.instance, &log.task, log.attempt)
            .await?
        {
            // Its instance has been cleaned away.
            None => fs::remove_file(entry.path())?,
            // Another process of this folder may be writing it.
            Some(attempt) if attempt.state.is_live() => {}
            Some(_) => {
                let sent = engine.store.log_size(&log).await?;
                engine.shipments.open(log.clone(), sent);
                drop(engine.shipments.close(&log));
            }
        }
    }
    Ok(())
}
