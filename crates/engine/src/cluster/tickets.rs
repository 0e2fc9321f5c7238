//! A place in lines that all nodes share.

use std::{sync::Arc, time::Duration};

use model::{ConnectionKey, DEFAULT_MAX_TASKS};
use tokio::sync::watch;

use super::{RETRY_PAUSE, news::Note};
use crate::Engine;

/// News of a returned ticket normally comes first.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

#[derive(Clone)]
enum Standing {
    Drawing,
    /// Behind others, in this line.
    Behind(String),
    Troubled(String),
    Granted,
}

/// Dropping it gives the place up, as soon as the store can be told.
pub(crate) struct Ticket(watch::Receiver<Standing>);

impl Ticket {
    /// It is granted once, in each line, fewer stand before it than `limit` gives for that line.
    pub fn draw(engine: &Arc<Engine>, lines: Vec<String>, limit: fn(&Engine, &str) -> u32) -> Self {
        let (standing, ticket) = watch::channel(Standing::Drawing);
        tokio::spawn(keep(engine.clone(), lines, limit, standing));
        Self(ticket)
    }

    /// The store's first word: `Err` names a line that is full, if it could tell.
    pub async fn is_granted_at_once(&mut self) -> Result<(), Option<String>> {
        let first = self.0.wait_for(|it| !matches!(it, Standing::Drawing)).await;
        match first.as_deref() {
            Ok(Standing::Granted) => Ok(()),
            Ok(Standing::Behind(line)) => Err(Some(line.clone())),
            _ => Err(None),
        }
    }

    /// It waits out an outage of the store.
    pub async fn granted(&mut self) {
        if self
            .0
            .wait_for(|it| matches!(it, Standing::Granted))
            .await
            .is_err()
        {
            std::future::pending().await
        }
    }

    /// It gives up with the store's first error.
    pub async fn granted_or_trouble(&mut self) -> Result<(), String> {
        let is_settled = |it: &Standing| matches!(it, Standing::Granted | Standing::Troubled(_));
        match self.0.wait_for(is_settled).await.as_deref() {
            Ok(Standing::Troubled(why)) => Err(why.clone()),
            Ok(_) => Ok(()),
            Err(_) => Err("Reprise is shutting down.".into()),
        }
    }
}

impl Engine {
    /// A place in each connection's line, if other nodes could be using them.
    pub(crate) fn ticket_for(self: &Arc<Self>, connections: &[String]) -> Option<Ticket> {
        let keys = connections
            .iter()
            .map(|name| ConnectionKey::of(name).as_str().to_owned());
        let max_tasks = |engine: &Self, key: &str| {
            let all = engine.connections();
            all.get(&ConnectionKey::of(key))
                .map_or(DEFAULT_MAX_TASKS, |(it, _)| it.max_tasks)
        };
        (self.store.is_shared() && !connections.is_empty())
            .then(|| Ticket::draw(self, keys.collect(), max_tasks))
    }
}

/// One task lives the ticket's whole life, so that its return can never overtake its drawing.
async fn keep(
    engine: Arc<Engine>,
    lines: Vec<String>,
    limit: fn(&Engine, &str) -> u32,
    standing: watch::Sender<Standing>,
) {
    let (store, id) = (&engine.store, engine.ids.next(engine.clock.now()));
    let mut moved = engine.cluster.tickets_moved.subscribe();
    let mut is_drawn = false;
    while !standing.is_closed() {
        let look = async {
            if !is_drawn {
                store.draw_ticket(id, engine.owners.me, &lines).await?;
                is_drawn = true;
            }
            store.ahead_of_ticket(id).await
        };
        let is_full = |(line, ahead): &(String, i64)| *ahead >= i64::from(limit(&engine, line));
        let now = match look.await {
            // It went with the lease, or with a store that a standby has replaced.
            Ok(places) if places.is_empty() => {
                is_drawn = false;
                continue;
            }
            Ok(places) => match places.into_iter().find(is_full) {
                Some((line, _)) => Standing::Behind(line),
                None => Standing::Granted,
            },
            Err(error) => Standing::Troubled(error.to_string()),
        };
        let is_granted = matches!(now, Standing::Granted);
        standing.send_replace(now);
        tokio::select! {
            () = standing.closed() => {}
            _ = tokio::time::timeout(LOOK_AGAIN, moved.changed()), if !is_granted => {}
        }
    }
    while store.return_ticket(id).await.is_err() {
        tokio::time::sleep(RETRY_PAUSE).await;
    }
    engine.cluster.tickets_moved.send_replace(());
    if engine.cluster.roster().has_peers() {
        engine.cluster.post.send(None, Note::TicketReturned);
    }
}
