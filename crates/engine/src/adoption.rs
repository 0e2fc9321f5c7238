//! Taking an instance over from the store, and from a dead process.

use std::sync::Arc;

use machine::Event;
use model::{
    AttemptState, Error, ErrorKind, InstanceId, InstanceState, Result, TaskKind, Timestamp,
};
use store::{Origin, OwnerId, Stored};

use crate::{
    Duty, Engine,
    admission::slot_is_kept,
    driver::{Driver, Mailbox},
    owner::Vitality,
    task,
};

impl Driver {
    pub(crate) async fn load(
        engine: Arc<Engine>,
        id: InstanceId,
        mailbox: Mailbox,
    ) -> Result<Self> {
        let stored = engine.stored(id).await?;
        let owner = stored.lease.owner;
        if owner != engine.owners.me {
            // The other process may have stored passwords.
            engine.reload_settings().await?;
        }
        if !stored.instance.state.is_live() {
            let version = engine.version(stored.instance.version).await?;
            return Ok(Self::new(engine, stored, version, mailbox));
        }
        let last_alive = match engine.owners.vitality(owner) {
            Vitality::Dead { last_alive } => last_alive,
            Vitality::Alive if owner == engine.owners.me && engine.draining.is_cancelled() => None,
            Vitality::Alive => {
                return Err(Error::refused(match engine.duty {
                    Duty::Serve => format!(
                        "Instance {id} belongs to a `reprise run` that is still going. Stop it there, with Ctrl-C."
                    ),
                    Duty::RunOne => format!("Instance {id} is live in another process."),
                }));
            }
        };
        if owner != engine.owners.me {
            sweep(&engine, owner, std::slice::from_ref(&stored)).await?;
        }
        Self::adopt(engine, stored, last_alive, mailbox).await
    }

    pub(crate) async fn adopt(
        engine: Arc<Engine>,
        stored: Stored,
        last_alive: Option<Timestamp>,
        mailbox: Mailbox,
    ) -> Result<Self> {
        let version = engine.version(stored.instance.version).await?;
        let mut driver = Self::new(engine, stored, version, mailbox);
        driver.dormant = true;
        driver.claim();
        // With no trace of the owner, the safe guess is that its attempts ran for no time at all.
        let last_alive = last_alive.unwrap_or(Timestamp::MIN);
        driver
            .apply(Event::OwnerDied { last_alive })
            .expect("a death is never refused");
        driver.recount().await;
        let is_server = driver.engine.duty == Duty::Serve;
        driver.instance.unreported = is_server && driver.version.stored.origin == Origin::Run;
        if is_server {
            driver.wake().await?;
        }
        Ok(driver)
    }

    /// Lets an adopted instance go on.
    pub(crate) async fn wake(&mut self) -> Result<()> {
        let had_slot = matches!(
            self.instance.state,
            InstanceState::Running | InstanceState::Waiting
        );
        let event = match self.version.workflow.max_running.filter(|_| had_slot) {
            Some(limit) if !slot_is_kept(&self.engine, &self.instance, limit).await? => {
                Event::Requeued
            }
            _ => Event::Tick,
        };
        self.dormant = false;
        self.claim();
        self.apply(event)
            .expect("only a person's order can be refused");
        Ok(())
    }

    /// Shuts loads that were cut off out of their targets, and brings the store's counts up to the
    /// truth there. One whose target does not answer stays marked as inexact.
    pub(crate) async fn recount(&mut self) {
        let instance = &self.instance;
        let is_in_doubt = |&position: &usize| {
            let attempt = &instance.attempts[position];
            attempt.state != AttemptState::Running && instance.counts_may_lag(&attempt.task)
        };
        for attempt in instance
            .unfinished_loads()
            .filter(is_in_doubt)
            .collect::<Vec<_>>()
        {
            if let Some(rows) = task::Checkpoint::of(self, attempt).fence().await {
                let exact = 1..self.instance.attempts[attempt].number + 1;
                self.apply(Event::Counted {
                    attempt,
                    rows,
                    exact,
                    progress: None,
                })
                .expect("a count is never refused");
            }
        }
    }
}

/// Returns once no process of these instances' commands is left.
pub(crate) async fn sweep(engine: &Engine, owner: OwnerId, instances: &[Stored]) -> Result<()> {
    let mut attempt_ids = Vec::new();
    for Stored { instance, .. } in instances {
        for (position, attempt) in instance.attempts.iter().enumerate() {
            if attempt.state == AttemptState::Running && attempt.kind == TaskKind::Command {
                attempt_ids.push(task::attempt_id(engine, instance.id, position));
            }
        }
    }
    if attempt_ids.is_empty() {
        return Ok(());
    }
    guardian::sweep(&engine.owners.guardian_lock(owner), &attempt_ids)
        .await
        .map_err(|error| {
            Error::new(
                ErrorKind::Unavailable,
                format!("The commands of a dead process could not be ended: {error}"),
            )
        })?;
    for id in attempt_ids {
        // Most commands never wrote one.
        let _ = std::fs::remove_file(engine.folder.output_file(&id));
    }
    Ok(())
}
