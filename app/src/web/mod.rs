//! What lies between HTTP and the pages.

mod changes;
pub mod context;
pub mod draft;
pub mod failure;
pub mod file_in_parts;
pub mod link;
pub mod session;

use std::sync::Arc;

use axum::{
    Router, middleware,
    routing::{get, post},
};
use model::Service;

pub use context::Mount;
use link::Link;

use crate::pages::{
    bulk, causes, connections, instance, log_in, monitor, outbox, rejects, schedules, settings,
    values, workflows,
};

pub fn routes(service: Arc<dyn Service>, mount: Mount) -> Router {
    pages(&mount)
        .fallback(failure::no_such_page)
        .layer(middleware::map_response(failure::explain_too_large))
        .layer(middleware::from_fn_with_state(
            (service, mount),
            context::provide,
        ))
}

/// Every page, under the mount's base path. A form posts to the page that it is on.
pub fn pages(mount: &Mount) -> Router {
    let at = |path: &str| format!("{}{path}", mount.base_path);
    let home = get(async || Link::monitor().redirect());
    let values_of = |kind| {
        get(move |query| values::show(kind, query))
            .post(move |query, headers, form| values::act(kind, query, headers, form))
    };

    let mut router = Router::new()
        .route(&at("/monitor"), get(monitor::show))
        .route(&at("/monitor/instances.csv"), get(monitor::download))
        .route(&at("/monitor/summary"), get(crate::pages::summary::show))
        .route(&at("/reports"), get(crate::pages::reports::first))
        .route(&at("/reports/{name}"), get(crate::pages::reports::show))
        .route(
            &at("/reports/{name}/download"),
            get(crate::pages::reports::download),
        )
        .route(&at("/monitor/causes"), get(causes::show))
        .route(&at("/monitor/bulk"), get(bulk::confirm).post(bulk::act))
        .route(
            &at("/monitor/instances/{id}"),
            get(instance::show).post(instance::act),
        )
        .route(&at("/monitor/instances/{id}/log"), get(instance::whole_log))
        .route(
            &at("/monitor/approvals"),
            get(crate::pages::approvals::show).post(crate::pages::approvals::act),
        )
        .route(&at("/monitor/rejects"), get(rejects::list::show))
        .route(
            &at("/monitor/instances/{id}/rejects/{task}"),
            get(rejects::show).post(rejects::act),
        )
        .route(
            &at("/monitor/instances/{id}/rejects/{task}/download"),
            get(rejects::download),
        )
        .route(
            &at("/manage/workflows"),
            get(workflows::list).post(workflows::act_in_list),
        )
        .route(
            &at("/manage/workflows/{name}"),
            get(workflows::show).post(workflows::act),
        )
        .route(
            &at("/manage/workflows/{name}/versions"),
            get(workflows::versions::show),
        )
        .route(
            &at("/manage/connections"),
            get(connections::list).post(connections::create),
        )
        .route(
            &at("/manage/connections/{name}"),
            get(connections::show).post(connections::act),
        )
        .merge(crate::pages::services::routes(&mount.base_path))
        .merge(crate::pages::domain::routes(&mount.base_path))
        .merge(crate::pages::dependencies::routes(&mount.base_path))
        .merge(crate::pages::transfer::routes(&mount.base_path))
        .route(&at("/manage/hosts"), get(crate::pages::hosts::list))
        .route(&at("/manage/hosts/{name}"), get(crate::pages::hosts::show))
        .route(
            &at("/manage/hosts/{name}/settings/recovery"),
            get(settings::host::show).post(settings::host::edit),
        )
        .route(
            &at("/manage/captures/{id}"),
            get(crate::pages::capture::show).post(crate::pages::capture::act),
        )
        .route(
            &at("/manage/schedules"),
            get(schedules::show).post(schedules::act),
        )
        .route(
            &at("/manage/schedules/{id}"),
            get(schedules::show).post(schedules::act),
        )
        .route(&at("/manage/secrets"), values_of(values::Kind::Secret))
        .route(&at("/manage/variables"), values_of(values::Kind::Variable))
        .route(
            &at("/manage/settings/recovery"),
            get(settings::show).post(settings::edit),
        )
        .route(&at("/manage/outbox"), get(outbox::show).post(outbox::act))
        .merge(crate::pages::security::routes(&mount.base_path))
        .route(
            &at("/manage/settings/webhook"),
            get(crate::pages::webhook::show).post(crate::pages::webhook::act),
        )
        .route(
            &at("/security/preferences"),
            get(crate::pages::preferences::show).post(crate::pages::preferences::act),
        )
        .merge(crate::pages::logs::routes(&at))
        .route(&at("/changes"), get(changes::announce))
        .route_layer(middleware::from_fn(session::require))
        .route(&at("/login"), get(log_in::show).post(log_in::submit))
        .route(&at("/login/openid"), get(log_in::depart))
        .route(&at(model::OPEN_ID_CALLBACK), get(log_in::arrive))
        .route(&at("/logout"), post(log_in::log_out))
        .route(&at("/manage"), get(async || Link::workflows().redirect()))
        .route(
            &at("/manage/settings"),
            get(async || Link::settings().redirect()),
        )
        .route(&at("/monitor/instances"), home.clone())
        .route(&at("/"), home.clone());
    if !mount.base_path.is_empty() {
        router = router
            .route(&mount.base_path, home.clone())
            .route("/", home);
    }
    router
}
