//! Taking an instance over from the store, and from a dead process.

use std::sync::Arc;

use futures_util::future::join_all;
use machine::{Count, Event};
use model::{
    AttemptState, Error, ErrorKind, InstanceId, InstanceState, Result, TaskKind, Timestamp,
};
use store::{Origin, OwnerId, Stored};

use crate::{
    Duty, Engine,
    admission::Holders,
    driver::{Driver, Mailbox},
    owner::Vitality,
    task,
};

pub(crate) enum Loaded {
    Here(Box<Driver>),
    /// It is live on this other node.
    Elsewhere(OwnerId),
}

impl Driver {
    pub(crate) async fn load(
        engine: Arc<Engine>,
        id: InstanceId,
        mailbox: Mailbox,
    ) -> Result<Loaded> {
        let stored = engine.stored(id).await?;
        let (owner, is_shared) = (stored.lease.owner, engine.store.is_shared());
        let is_server = || {
            let roster = engine.cluster.roster();
            roster.find(owner).is_some_and(|it| it.member.serves)
        };
        if owner != engine.owners.me && !is_server() {
            // A `run` may have stored passwords.
            engine.reload_settings().await?;
        }
        if !stored.instance.state.is_live() {
            let version = engine.version(stored.instance.version).await?;
            return Ok(Loaded::Here(Box::new(Self::new(
                engine, stored, version, mailbox,
            ))));
        }
        let last_alive = match engine.vitality(owner).await? {
            Vitality::Dead { last_alive } => last_alive,
            Vitality::Alive if owner == engine.owners.me && engine.draining.is_cancelled() => None,
            // Another node has handed it over.
            Vitality::Alive if owner == engine.owners.me && is_shared => None,
            Vitality::Alive if engine.duty == Duty::Serve && is_server() => {
                return Ok(Loaded::Elsewhere(owner));
            }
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
        let driver = Self::adopt(engine, stored, last_alive, &Holders::default(), mailbox).await?;
        Ok(Loaded::Here(Box::new(driver)))
    }

    pub(crate) async fn adopt(
        engine: Arc<Engine>,
        stored: Stored,
        last_alive: Option<Timestamp>,
        holders: &Holders,
        mailbox: Mailbox,
    ) -> Result<Self> {
        let version = engine.version(stored.instance.version).await?;
        let owner = stored.lease.owner;
        if owner == engine.owners.me {
            engine.note_placed();
        }
        // What a node left on this very folder goes on here, beside its files.
        let is_new_here = owner != engine.owners.me && engine.owners.last_beat(owner).is_none();
        let mut driver = Self::new(engine, stored, version, mailbox);
        driver.dormant = true;
        driver.claim();
        // With no trace of the owner, the safe guess is that its attempts ran for no time at all.
        let last_alive = last_alive.unwrap_or(Timestamp::MIN);
        let (counts, ()) = tokio::join!(driver.ask_targets(|_| true), driver.fence_sql_tasks());
        // A halt that names this node has come as an errand too, and may have had its answer.
        if owner != driver.engine.owners.me {
            let halts = &driver.engine.cluster.halts;
            for halt in halts.unanswered(driver.instance.id, owner) {
                // Whoever gave it asks again, and hears of a refusal then.
                let _ = Box::pin(driver.obey(halt)).await;
            }
        }
        driver.note(Event::OwnerDied { last_alive, counts });
        let is_server = driver.engine.duty == Duty::Serve;
        driver.instance.unreported = is_server && driver.version.stored.origin == Origin::Run;
        if is_server && !driver.move_if_better(is_new_here) {
            driver.wake(holders).await?;
        }
        Ok(driver)
    }

    /// Lets an adopted instance go on.
    pub(crate) async fn wake(&mut self, holders: &Holders) -> Result<()> {
        let had_slot = matches!(
            self.instance.state,
            InstanceState::Running | InstanceState::Waiting
        );
        let event = match self.engine.max_running(&self.version).filter(|_| had_slot) {
            Some(limit)
                if !holders
                    .leave_room_for(&self.engine, &self.instance, limit)
                    .await? =>
            {
                Event::Requeued
            }
            _ => Event::Tick,
        };
        self.dormant = false;
        self.claim();
        self.note(event);
        Ok(())
    }

    /// Brings the store's counts up to the truth in the targets of loads that were cut off.
    pub(crate) async fn recount(&mut self) {
        for count in self
            .ask_targets(|state| state != AttemptState::Running)
            .await
        {
            self.note(Event::Counted(count));
        }
    }

    /// On SQLite a dead owner's process is gone, and its sessions with it.
    async fn fence_sql_tasks(&self) {
        let attempts = self.instance.attempts.iter().enumerate();
        let running = attempts.filter(|(_, it)| {
            self.engine.store.is_shared() && it.sql.is_some() && it.state == AttemptState::Running
        });
        let positions = Vec::from_iter(running.map(|(position, _)| position));
        join_all(positions.into_iter().map(|it| task::fence_sql(self, it))).await;
    }

    /// Shuts loads whose counts are in doubt out of their targets, if their attempt `has_ended`.
    /// A target that does not answer gives no count.
    async fn ask_targets(&self, has_ended: fn(AttemptState) -> bool) -> Vec<Count> {
        let attempts = &self.instance.attempts;
        let passes = self.instance.latest_passes();
        let in_doubt = passes.iter().filter(|pass| !pass.is_exact());
        let checkpoints = in_doubt.filter_map(|pass| {
            // One that waits for a connection has yet to claim, so it must not be shut out.
            let mut positions = pass.positions().iter().copied();
            let position = positions.rfind(|it| attempts[*it].state != AttemptState::Waiting)?;
            let checkpoint = task::Checkpoint::of(self, position).ok();
            checkpoint.filter(|_| has_ended(attempts[position].state))
        });
        let checkpoints: Vec<_> = checkpoints.collect();
        let counts = join_all(checkpoints.iter().map(task::Checkpoint::recount)).await;
        counts.into_iter().flatten().collect()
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
        let _ = std::fs::remove_dir_all(engine.folder.copies(&id));
    }
    Ok(())
}
