//! The capture's side of a hold, which keeps the target at one place while a comparison begins.

use std::time::Duration;

use tokio::time::Instant;

use super::mirror::Mirror;
use super::requests::{Ask, Request};
use crate::fault::Result;

/// Whoever asked for a hold may have died.
const MAX_PAUSE: Duration = Duration::from_secs(20);
const POLL: Duration = Duration::from_millis(500);
/// For as long as the next table's hold may follow.
const BRISK_POLL: Duration = Duration::from_millis(10);
const BRISK_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Holds {
    /// The one that is being served, and since when it is as it is.
    current: Option<(Request, Instant)>,
    last_seen: Option<Instant>,
}

impl Holds {
    /// Serves one of the holds among the requests. No transaction is open.
    pub async fn serve(&mut self, mirror: &mut Mirror<'_>, requests: Vec<Request>) -> Result<()> {
        let before = self.current.take();
        let Some(mut hold) = requests.into_iter().min_by_key(|it| it.ask == Ask::Pause) else {
            return Ok(());
        };
        let (own, connection) = mirror.own()?;
        if hold.ask == Ask::Pause {
            hold.ask = Ask::Paused;
            own.requests
                .turn(connection, &hold.id, hold.ask, "")
                .await?;
        }
        let since = before.filter(|it| it.0 == hold).map(|it| it.1);
        self.last_seen = Some(Instant::now());
        if hold.ask != Ask::Advance && since.is_some_and(|it| it.elapsed() > MAX_PAUSE) {
            return own.requests.remove(connection, &hold.id).await;
        }
        self.current = Some((hold, since.unwrap_or_else(Instant::now)));
        Ok(())
    }

    pub fn poll_interval(&self) -> Duration {
        match self.last_seen.is_some_and(|it| it.elapsed() < BRISK_TIME) {
            true => BRISK_POLL,
            false => POLL,
        }
    }

    pub fn is_held(&self) -> bool {
        self.current.is_some()
    }

    pub fn is_paused(&self) -> bool {
        self.is_held() && self.goal().is_none()
    }

    /// The order before which transactions are to be applied, and no others.
    pub fn goal(&self) -> Option<u64> {
        let (hold, _) = self
            .current
            .as_ref()
            .filter(|it| it.0.ask == Ask::Advance)?;
        hold.subject.parse().ok()
    }

    pub async fn arrive(&mut self, mirror: &mut Mirror<'_>) -> Result<()> {
        let Some((hold, since)) = &mut self.current else {
            return Ok(());
        };
        (hold.ask, *since) = (Ask::Arrived, Instant::now());
        let (own, connection) = mirror.own()?;
        own.requests
            .turn(connection, &hold.id, hold.ask, &hold.subject)
            .await
    }
}
