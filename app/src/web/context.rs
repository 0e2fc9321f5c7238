//! Each request runs under a Leptos owner of its own, which holds what every page needs.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::Response,
};
use leptos::{prelude::*, reactive::computed::ScopedFuture};
use model::{Caller, Preferences, Role, Service};

/// Where the console is served.
#[derive(Debug, Clone)]
pub struct Mount {
    /// Empty, or like `/etl`.
    pub base_path: String,
    /// The folder of scripts and styles, below the base path.
    pub assets_path: String,
    /// Browsers reach it over HTTPS.
    pub secure: bool,
}

pub async fn provide(
    State((service, mount)): State<(Arc<dyn Service>, Mount)>,
    request: Request,
    next: Next,
) -> Response {
    let scoped = Owner::new().with(|| {
        provide_context(service);
        provide_context(mount);
        ScopedFuture::new(next.run(request))
    });
    scoped.await
}

pub fn service() -> Arc<dyn Service> {
    expect_context()
}

pub fn mount() -> Mount {
    expect_context()
}

/// The user, on any page behind [`require`](super::session::require).
pub fn caller() -> Caller {
    expect_context()
}

/// The user's, or the defaults on a page that needs no log-in.
pub fn preferences() -> Preferences {
    use_context().unwrap_or_default()
}

/// Whether to offer an operator's buttons. The service still checks each call.
pub fn may_operate() -> bool {
    caller().role >= Role::Operator
}

pub fn may_deploy() -> bool {
    caller().role >= Role::Deployer
}

pub fn may_administer() -> bool {
    caller().role >= Role::Administrator
}
