//! Renews this process's lease, keeps its commands' deadlines, and declares silent peers lost.

use std::{
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use guardian::uptime;
use store::{Absence, Line, Member, Outage, OwnerId, StoreError};

use super::{joining::proof_against, news::Note};
use crate::{Duty, Engine};

/// How long the paused commands of a server with no other beside it are kept, with no word at all.
const LONE_PATIENCE: Duration = Duration::from_secs(24 * 60 * 60);

struct Heartbeat {
    engine: Arc<Engine>,
    line: Line,
    /// The runtime that all other work is on.
    main_runtime: tokio::runtime::Handle,
    /// In `uptime`: the start and the latest of an unbroken row of renewals.
    steady: Option<(Duration, Duration)>,
    pause_at: Duration,
    kill_at: Duration,
    was_stopping: bool,
}

/// It has a thread of its own, so that no amount of work can make a node look dead.
pub(super) fn spawn(engine: Arc<Engine>) -> std::io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let heartbeat = Heartbeat {
        line: engine.store.line(engine.cluster.options.lease / 2),
        main_runtime: tokio::runtime::Handle::current(),
        engine,
        steady: None,
        pause_at: Duration::ZERO,
        kill_at: Duration::ZERO,
        was_stopping: false,
    };
    let thread = std::thread::Builder::new().name("heartbeat".into());
    thread.spawn(move || runtime.block_on(heartbeat.run()))?;
    Ok(())
}

impl Heartbeat {
    async fn run(mut self) {
        let engine = self.engine.clone();
        let (cluster, beat) = (&engine.cluster, engine.cluster.options.beat());
        while !cluster.left.is_cancelled() {
            let pause = match self.beat().await {
                Ok(true) => beat,
                Ok(false) if cluster.left.is_cancelled() => return,
                Ok(false) => {
                    self.set_deadlines(Duration::ZERO, Duration::ZERO);
                    return cluster.lost.cancel();
                }
                Err(error) => {
                    self.go_without(&error);
                    beat / 4
                }
            };
            let _ = tokio::time::timeout(pause, cluster.beat_now.notified()).await;
        }
    }

    /// Returns whether the lease is still held.
    async fn beat(&mut self) -> store::Result<bool> {
        let engine = self.engine.clone();
        let (cluster, options) = (&engine.cluster, &engine.cluster.options);
        // The store counts from later than this, so the commands are gone before it gives up.
        let (asked_at, report) = (uptime(), engine.own_report());
        cluster
            .placed
            .fetch_sub(report.placed.div_ceil(2), Ordering::Relaxed);
        if !self.line.renew(engine.owners.me, report.json()).await? {
            return Ok(false);
        }
        cluster.heard_farewell.store(false, Ordering::Relaxed);
        cluster
            .store_absence
            .send_if_modified(|it| it.take().is_some());
        let is_unbroken = |(_, latest): &(_, Duration)| uptime() - *latest < options.lease / 2;
        let since = self
            .steady
            .filter(is_unbroken)
            .map_or_else(uptime, |it| it.0);
        self.steady = Some((since, uptime()));
        if std::mem::replace(&mut self.was_stopping, report.is_stopping) != report.is_stopping {
            cluster.post.send(None, Note::Roster);
        }

        let read_at = Instant::now();
        let members = self.line.members().await?;
        engine.take_in_members(members.clone(), read_at);
        let pause_at = asked_at + options.lease - options.beat();
        let has_rival = cluster.roster().alive().any(|it| it.member.serves);
        let patience = if has_rival {
            Duration::ZERO
        } else {
            LONE_PATIENCE
        };
        self.set_deadlines(pause_at, pause_at + patience);
        self.see_off(&members, asked_at.saturating_sub(since))
            .await?;
        Ok(true)
    }

    async fn see_off(&mut self, members: &[Member], store_up_for: Duration) -> store::Result<()> {
        let engine = &self.engine;
        let heir = match engine.duty {
            Duty::Serve => engine.owners.me,
            Duty::RunOne => OwnerId(0),
        };
        for member in members {
            if let Some(proof) = proof_against(member, &engine.owners, store_up_for)
                && self.line.declare_lost(member.owner, heir, proof).await?
            {
                if member.serves {
                    let news = format!(
                        "The node {} is lost: it has been silent for {}. Its instances go on elsewhere.",
                        member.name,
                        model::elapsed(member.silent_for)
                    );
                    tracing::error!("{news}");
                    let subject = format!("The node {} is lost", member.name);
                    self.main_runtime
                        .spawn(engine.clone().alert_of_nodes(subject, news));
                }
                engine.cluster.beat_now.notify_one();
                engine.cluster.post.send(None, Note::Roster);
            }
        }
        Ok(())
    }

    /// While the store is down nobody can take anything over, so commands need not end. Only the
    /// store could prove that, so they are paused all the same, and go on once the lease is renewed.
    fn go_without(&mut self, error: &StoreError) {
        self.steady = None;
        let cluster = &self.engine.cluster;
        if cluster.store_absence.borrow().is_none() {
            tracing::warn!("This node's lease cannot be renewed just now. {error}");
            let (since, cause) = (Instant::now(), error.to_string());
            cluster
                .store_absence
                .send_replace(Some(Outage { since, cause }));
        }
        let is_down = match self.line.absence(error) {
            Absence::Announced => {
                cluster.heard_farewell.store(true, Ordering::Relaxed);
                true
            }
            Absence::PortClosed => true,
            Absence::TurnedAway => cluster.heard_farewell.load(Ordering::Relaxed),
            Absence::Unknown => false,
        };
        if is_down {
            let kill_at = uptime() + cluster.options.lease - cluster.options.beat();
            self.set_deadlines(self.pause_at, self.kill_at.max(kill_at));
        }
    }

    fn set_deadlines(&mut self, pause_at: Duration, kill_at: Duration) {
        (self.pause_at, self.kill_at) = (pause_at, kill_at);
        if let Some(lease) = &self.engine.cluster.lease
            && let Err(error) = lease.set(pause_at, kill_at)
        {
            tracing::error!(
                "The deadline of this node's commands cannot be written, so they will be ended: {error}"
            );
        }
    }
}
