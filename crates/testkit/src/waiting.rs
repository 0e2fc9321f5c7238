//! Waiting for a condition in place of sleeping.

use std::time::Duration;

/// Long enough for a busy machine. Only a failing test waits this long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(90);
pub(crate) const PAUSE: Duration = Duration::from_millis(20);

/// Asks `probe` until it gives a value. Panics with `what` after 90 seconds.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let asking = async {
        loop {
            if let Some(value) = probe().await {
                return value;
            }
            tokio::time::sleep(PAUSE).await;
        }
    };
    tokio::time::timeout(DEADLINE, asking)
        .await
        .unwrap_or_else(|_| panic!("waited {DEADLINE:?} in vain for: {what}"))
}
