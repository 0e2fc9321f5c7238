//! The address of every page.

use axum::{
    Router,
    extract::DefaultBodyLimit,
    middleware,
    routing::{get, post},
};

use super::{Mount, changes, link::Link, session};
use crate::{
    components::navigator::Tab,
    pages::{
        approvals, bulk, capture, causes, connections, dependencies, domain, hosts, instance,
        log_in, logs, monitor, outbox, preferences, rejects, reports, schedules, security,
        services, settings, summary, transfer, values, webhook, workflows,
    },
};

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
        .route(&at("/monitor/summary"), get(summary::show))
        .route(&at("/monitor/causes"), get(causes::show))
        .route(&at("/monitor/bulk"), get(bulk::confirm).post(bulk::act))
        .route(
            &at("/monitor/approvals"),
            get(approvals::show).post(approvals::act),
        )
        .route(&at("/monitor/rejects"), get(rejects::list::show))
        .route(
            &at("/monitor/instances/{id}"),
            get(instance::show).post(instance::act),
        )
        .route(&at("/monitor/instances/{id}/log"), get(instance::whole_log))
        .route(&at("/monitor/instances/{id}/bundle"), get(logs::bundle))
        .route(
            &at("/monitor/instances/{id}/rejects/{task}"),
            get(rejects::show).post(rejects::act),
        )
        .route(
            &at("/monitor/instances/{id}/rejects/{task}/download"),
            get(rejects::download),
        )
        .route(&at("/manage/domain"), get(domain::show))
        .route(&at("/manage/dependencies"), get(dependencies::show))
        .route(
            &at("/manage/services"),
            get(services::show).post(services::act),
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
            &at("/manage/schedules"),
            get(schedules::show).post(schedules::act),
        )
        .route(
            &at("/manage/schedules/{id}"),
            get(schedules::show).post(schedules::act),
        )
        .route(
            &at("/manage/connections"),
            get(connections::list).post(connections::create),
        )
        .route(
            &at("/manage/connections/{name}"),
            get(connections::show).post(connections::act),
        )
        .route(&at("/manage/hosts"), get(hosts::list))
        .route(&at("/manage/hosts/{name}"), get(hosts::show))
        .route(
            &at("/manage/hosts/{name}/settings/recovery"),
            get(settings::host::show).post(settings::host::edit),
        )
        .route(
            &at("/manage/captures/{id}"),
            get(capture::show).post(capture::act),
        )
        .route(&at("/manage/secrets"), values_of(values::Kind::Secret))
        .route(&at("/manage/variables"), values_of(values::Kind::Variable))
        .route(&at("/manage/outbox"), get(outbox::show).post(outbox::act))
        .route(
            &at("/manage/transfer"),
            get(transfer::show)
                .post(transfer::import)
                .layer(DefaultBodyLimit::max(transfer::MAX_FORM_BYTES)),
        )
        .route(&at("/manage/transfer/export"), get(transfer::download))
        .route(
            &at("/manage/settings/recovery"),
            get(settings::show).post(settings::edit),
        )
        .route(
            &at("/manage/settings/webhook"),
            get(webhook::show).post(webhook::act),
        )
        .route(
            &at("/manage/settings/retention"),
            get(logs::retention::show).post(logs::retention::act),
        )
        .route(&at("/logs"), get(logs::events::show))
        .route(&at("/reports"), get(reports::first))
        .route(&at("/reports/{name}"), get(reports::show))
        .route(&at("/reports/{name}/download"), get(reports::download))
        .route(
            &at("/security"),
            get(async || Tab::Security.entrance().1.redirect()),
        )
        .route(
            &at("/security/users"),
            get(security::users::show).post(security::users::act),
        )
        .route(
            &at("/security/groups"),
            get(security::groups::show).post(security::groups::act),
        )
        .route(
            &at("/security/tokens"),
            get(security::tokens::show).post(security::tokens::act),
        )
        .route(
            &at("/security/openid"),
            get(security::open_id::show).post(security::open_id::act),
        )
        .route(
            &at("/security/account"),
            get(security::account::show).post(security::account::act),
        )
        .route(&at("/security/audit"), get(logs::audit::show))
        .route(&at("/security/audit/download"), get(logs::audit::download))
        .route(
            &at("/security/preferences"),
            get(preferences::show).post(preferences::act),
        )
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
