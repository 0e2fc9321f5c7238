//! The document around every page.

use axum::{
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use leptos::prelude::*;
use model::{AlertStatus, counted};

use super::navigator::{Place, Tab};
use crate::{
    islands::live_updates::LiveUpdates,
    web::{
        context::{caller, preferences, service},
        failure::Failed,
        link::Link,
    },
};

/// A page behind the log-in.
pub struct Screen {
    pub title: String,
    pub place: Place,
    /// Its address with no dialog open.
    pub address: Link,
    pub content: AnyView,
    pub dialogs: Option<AnyView>,
    /// It answers a form that was refused.
    pub refused: bool,
}

impl Screen {
    pub async fn respond(self) -> Result<Response, Failed> {
        let alerts = service().alert_status(&caller()).await?;
        let approvals = service().count_approvals(&caller()).await?;
        let holds = service().holds(&caller()).await?;
        let disabled = service().disabled_services(&caller()).await?;
        let body = view! {
            <div id="page" data-theme=preferences().theme.as_str()>
                <a id="skip" class="button" href="#main">"Skip to content"</a>
                <TopBar current=self.place.tab() />
                <AlertNotice alerts=&alerts />
                {super::holds::banner(&holds)}
                {super::services::banner(&disabled)}
                <div id="workspace">
                    {self.place.navigator(alerts.unsent, approvals)} <main id="main">{self.content}</main>
                </div>
            </div>
            <div id="dialogs" data-address-when-closed=self.address.href()>{self.dialogs}</div>
            {super::shortcuts::sheet()}
            <LiveUpdates changes=Link::changes().href() />
            <script type="module" src=Link::asset("start.js").href()></script>
        };
        Ok((status(self.refused), document(&self.title, body.into_any())).into_response())
    }
}

pub fn status(refused: bool) -> StatusCode {
    if use_context::<crate::web::draft::Forbidden>().is_some() {
        StatusCode::FORBIDDEN
    } else if refused {
        StatusCode::UNPROCESSABLE_ENTITY
    } else {
        StatusCode::OK
    }
}

/// A page that needs no log-in: one card, and no script.
pub fn lone_card(title: &str, content: AnyView) -> Html<String> {
    let body = view! {
        <main class="lone">
            <p class="brand">"Reprise"</p>
            <div class="card">{content}</div>
        </main>
    };
    document(title, body.into_any())
}

fn document(title: &str, body: AnyView) -> Html<String> {
    let html = view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{format!("{title} · Reprise")}</title>
                <link rel="icon" href=Link::asset("icon.svg").href() />
                <link rel="stylesheet" href=Link::asset("console.css").href() />
            </head>
            <body>{body}</body>
        </html>
    };
    Html(html.to_html())
}

#[component]
fn TopBar(current: Tab) -> AnyView {
    let tabs = Tab::ALL.map(|tab| {
        let (label, to) = tab.entrance();
        view! { <a href=to.href() aria-current=(tab == current).then_some("true")>{label}</a> }
    });
    view! {
        <header id="top">
            <a class="brand" href=Link::monitor().href()>"Reprise"</a>
            <nav class="tabs" aria-label="Tabs">{tabs}</nav>
            <form class="account" method="post" action=Link::log_out().href()>
                <a href=Link::preferences().href()>{caller().name}</a>
                {super::shortcuts::button()}
                <button class="button quiet">"Log out"</button>
            </form>
        </header>
    }
    .into_any()
}

#[component]
fn AlertNotice<'a>(alerts: &'a AlertStatus) -> AnyView {
    let problem = alerts.problem.clone().map(|problem| {
        view! {
            <p id="no-alerts">
                <strong>"No alert can be sent."</strong>
                <span title=problem.clone()>{problem.clone()}</span>
                <a href=Link::settings().href()>"Alert settings"</a>
            </p>
        }
        .into_any()
    });
    let unsent = (alerts.unsent > 0).then(|| {
        let count = counted(alerts.unsent, "unsent message");
        view! { <a id="unsent" href=Link::outbox().href()>{count}</a> }.into_any()
    });
    (problem.is_some() || unsent.is_some())
        .then(|| view! { <aside id="alerts" aria-label="Alerts">{problem} {unsent}</aside> })
        .into_any()
}
