//! Messages between processes, by LISTEN and NOTIFY. Any user of the database can listen and notify,
//! so each is sealed with the store's key.

use std::{sync::Arc, time::Duration};

use serde::{Serialize, de::DeserializeOwned};
use sqlx::postgres::PgListener;

use super::Line;
use crate::{Key, OwnerId, Result, Store, rows::json};

/// A notification holds less than 8,000 bytes.
const PART_BYTES: usize = 7_900;
const LAST_PART: char = '.';

/// `None` is everybody's.
fn channel(owner: Option<OwnerId>) -> String {
    format!("reprise_{}", owner.map_or(0, |it| it.0))
}

/// It gets what is sent while it is open. After an error, open another.
pub struct Letterbox {
    listener: PgListener,
    key: Arc<Key>,
    patience: Duration,
}

impl Store {
    /// A silence of `patience` counts as a broken connection.
    pub async fn letterbox(&self, me: OwnerId, patience: Duration) -> Result<Letterbox> {
        let opening = async {
            let mut listener = PgListener::connect(self.location.session_url().as_str()).await?;
            listener.eager_reconnect(false);
            let channels = [channel(None), channel(Some(me))];
            listener.listen(&channels[0]).await?;
            listener.listen(&channels[1]).await?;
            Ok(listener)
        };
        Ok(Letterbox {
            listener: within(patience, opening).await?,
            key: self.key.clone(),
            patience,
        })
    }

    /// One transaction carries all the parts of a message, so they arrive together and in order.
    pub async fn post(
        &self,
        line: &mut Line,
        to: Option<OwnerId>,
        message: &impl Serialize,
    ) -> Result<()> {
        let channel = channel(to);
        let sealed = format!("{}{LAST_PART}", self.key.seal(&channel, &json(message)));
        let sending = sqlx::query(
            "SELECT count(pg_notify($1, substr($2, start, CAST($3 AS INT)))) \
             FROM generate_series(1, length($2), CAST($3 AS INT)) AS start",
        );
        let sending = sending.bind(channel).bind(sealed).bind(PART_BYTES as i64);
        line.with(async |it| sending.execute(it).await).await?;
        Ok(())
    }
}

async fn within<T>(patience: Duration, work: impl Future<Output = sqlx::Result<T>>) -> Result<T> {
    let outcome = tokio::time::timeout(patience, work).await;
    Ok(outcome.map_err(|elapsed| sqlx::Error::Io(elapsed.into()))??)
}

impl Letterbox {
    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T> {
        let mut sealed = String::new();
        loop {
            let part = within(self.patience, self.listener.try_recv()).await?;
            let part = part.ok_or(sqlx::Error::PoolClosed)?;
            sealed += part.payload();
            if let Some(whole) = sealed.strip_suffix(LAST_PART) {
                return Ok(serde_json::from_str(
                    &self.key.open(part.channel(), whole)?,
                )?);
            }
        }
    }
}
