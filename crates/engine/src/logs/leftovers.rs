//! Sends the logs that a process left behind when it died.

use std::{fs, io, sync::Arc, time::Duration};

use store::LogId;

use crate::Engine;

const INTERVAL: Duration = Duration::from_secs(5);

type Outcome = Result<(), Box<dyn std::error::Error + Send + Sync>>;

pub(super) async fn run(engine: Arc<Engine>) {
    while !engine.draining.is_cancelled() {
        if let Err(error) = sweep(&engine).await {
            tracing::debug!("Leftover logs cannot be sent just now: {error}");
        }
        tokio::time::sleep(INTERVAL).await;
    }
}

async fn sweep(engine: &Engine) -> Outcome {
    fs::create_dir_all(engine.outgoing_logs())?;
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
