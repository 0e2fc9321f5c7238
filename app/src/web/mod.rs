//! What lies between HTTP and the pages.

mod changes;
pub mod context;
pub mod draft;
pub mod failure;
pub mod file_in_parts;
pub mod link;
mod route_table;
pub mod session;

use std::sync::Arc;

use axum::{Router, middleware};
use model::Service;

pub use context::Mount;
pub use route_table::pages;

pub fn routes(service: Arc<dyn Service>, mount: Mount) -> Router {
    pages(&mount)
        .fallback(failure::no_such_page)
        .layer(middleware::map_response(failure::explain_too_large))
        .layer(middleware::from_fn_with_state(
            (service, mount),
            context::provide,
        ))
}
