use std::{path::PathBuf, sync::Arc, time::Duration};

use connectors::{AttemptRows, CheckpointKey, Ended, Load, Stop, Target};
use machine::{Outcome, Urgency};
use model::{FileOptions, Rows, TaskKind};
use tokio::sync::watch;

use super::{
    RunningAttempt,
    journal::{Journal, pairs},
    supervise::{Orders, supervise},
};
use crate::{driver::Driver, secrets::SecretName};

const FENCE_TIMEOUT: Duration = Duration::from_secs(3);

/// One attempt's claim on a mapping's checkpoint.
pub(crate) struct Checkpoint {
    target: Target,
    key: CheckpointKey,
    epoch: u64,
    attempt: u32,
    /// What the store knows this attempt and earlier ones to have committed under the checkpoint.
    known: Vec<AttemptRows>,
}

impl Checkpoint {
    pub fn of(driver: &Driver, position: usize) -> Self {
        let attempt = &driver.instance.attempts[position];
        let load = attempt
            .load
            .as_ref()
            .expect("a mapping's attempt records its target before it runs");
        let secrets = &driver.engine.settings().secrets;
        let password = load
            .login
            .as_ref()
            .and_then(|login| secrets.get(&SecretName::login(&driver.version, login)));
        let known = driver.instance.attempts[..=position]
            .iter()
            .filter_map(|other| {
                let record = other.load.as_ref()?;
                (other.task == attempt.task && record.pass == load.pass).then_some(AttemptRows {
                    attempt: other.number,
                    rows: record.rows,
                })
            });
        Self {
            known: known.collect(),
            target: Target {
                url: load.url.clone(),
                password: password.cloned(),
                table: load.table.clone(),
                dir: driver.version.stored.dir.clone().into(),
            },
            key: CheckpointKey {
                domain: driver.engine.store.domain().to_owned(),
                workflow: driver.instance.workflow.clone(),
                task: attempt.task.clone(),
                scope: format!("{}/{}", driver.instance.id, load.pass),
            },
            epoch: driver.epoch(),
            attempt: attempt.number,
        }
    }

    pub(super) fn load(self, file: &str, options: FileOptions, commit_rows: Option<u64>) -> Load {
        Load {
            file: self.target.dir.join(file).components().collect::<PathBuf>(),
            options,
            target: self.target,
            commit_rows,
            checkpoint: self.key,
            epoch: self.epoch,
            attempt: self.attempt,
            earlier: self
                .known
                .into_iter()
                .filter(|it| it.attempt < self.attempt)
                .collect(),
        }
    }

    /// Shuts the attempt out, and returns each attempt's true counts if the target answers.
    pub async fn fence(self) -> Option<Vec<(u32, Rows)>> {
        let fence = connectors::fence(&self.target, &self.key, self.epoch, self.attempt);
        let mut counts = tokio::time::timeout(FENCE_TIMEOUT, fence)
            .await
            .ok()?
            .ok()?;
        // A checkpoint that was put back to an older state must not hide that from the next claim.
        counts.retain(|count| {
            let mut known = self.known.iter().filter(|it| it.attempt == count.attempt);
            known.all(|it| it.rows.written <= count.rows.written)
        });
        Some(pairs(&counts))
    }
}

pub(super) async fn run(running: RunningAttempt, load: Load, orders: Orders) -> Outcome {
    let checkpoint = Checkpoint {
        target: load.target.clone(),
        key: load.checkpoint.clone(),
        epoch: load.epoch,
        attempt: load.attempt,
        known: Vec::new(),
    };
    let journal = Arc::new(Journal::new(running, load.attempt));
    journal.write(&format!(
        "Loading {} into {} at {}.",
        load.file.display(),
        load.target.table,
        load.target.url
    ));
    let (stop, stopping) = watch::channel(Stop::No);
    let signal = |urgency| {
        stop.send_replace(match urgency {
            Urgency::Gently => Stop::AtNextCommit,
            Urgency::Now => Stop::Now,
        });
    };
    let listener = journal.clone();
    let work = connectors::load(load, stopping, move |report| listener.hear(report));
    let work = async {
        tokio::select! {
            ended = work => ended,
            never = journal.keep_publishing() => match never {},
        }
    };
    let (ended, if_stopped) =
        supervise(&journal.running, TaskKind::Mapping, orders, signal, work).await;

    journal.publish();
    // A commit whose reply never came may still have happened.
    let was_cut_off = ended.is_err() || *stop.borrow() == Stop::Now;
    if !(was_cut_off && journal.has_claimed()) {
        journal.confirm();
    } else if let Some(rows) = checkpoint.fence().await {
        journal.correct(rows);
    }
    let summary = journal.summary();
    match ended {
        Ok(Ended::Done) => {
            journal.write(&format!("Done. {summary}"));
            Outcome::Completed {
                outputs: Default::default(),
            }
        }
        Ok(Ended::Stopped) => {
            journal.write(&format!("Stopped. {summary}"));
            if_stopped
        }
        Err(failure) => {
            journal.write(&summary);
            journal.write(&format!("Failed: {failure}"));
            Outcome::Failed(failure)
        }
    }
}
