//! What happens to a request whose caller has gone.

use axum::{extract::Request, middleware::Next, response::Response};
use tokio_util::sync::CancellationToken;

tokio::task_local! {
    static HUNG_UP: CancellationToken;
}

/// A request that may change something runs to its end, so that no change is left half made or
/// without its entry in the audit trail.
pub async fn finish_changes(request: Request, next: Next) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let hung_up = CancellationToken::new();
    let _on_hang_up = hung_up.clone().drop_guard();
    let finished = tokio::spawn(HUNG_UP.scope(hung_up, next.run(request))).await;
    finished.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// For a wait that only serves the caller, and may have no end.
pub async fn unless_hung_up<T>(wait: impl Future<Output = T>) -> Option<T> {
    match HUNG_UP.try_get() {
        Ok(hung_up) => hung_up.run_until_cancelled(wait).await,
        Err(_) => Some(wait.await),
    }
}
