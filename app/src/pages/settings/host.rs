//! A host's Settings → Recovery, which opens the same dialogs as the domain's.

use axum::{
    Form,
    extract::{Path, Query},
    http::HeaderMap,
    response::Response,
};
use leptos::prelude::*;
use model::{ConnectionRecovery, HostView, RecoveryOverrides, RecoverySettings, Result, Role};

use super::{Open, recovery_dialog};
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Table},
        shell::Screen,
        status::Done,
    },
    pages::hosts,
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

const COLUMNS: &[Column] = &[
    Column::Text("Setting"),
    Column::Text("Value"),
    Column::Text("From"),
];

/// Whose recovery settings a dialog edits.
pub(super) enum Owner {
    Domain,
    Host(Box<Host>),
}

pub(super) struct Host {
    view: HostView,
    domain: RecoverySettings,
}

/// The value of one field, as text.
fn value_of(field: &str, settings: &RecoverySettings) -> Option<String> {
    let mut fields = settings.fields().into_iter();
    fields.find(|it| it.0 == field).map(|it| it.2)
}

impl Host {
    async fn load(name: &str) -> Result<Box<Self>> {
        Ok(Box::new(Self {
            view: service().host(&caller(), name).await?,
            domain: service().recovery_settings(&caller()).await?,
        }))
    }

    pub fn name(&self) -> &str {
        &self.view.connection.name
    }

    /// A field follows the domain if it is empty, or if it has the domain's value and that was not
    /// the host's own already.
    pub fn own_among(&self, settings: RecoverySettings, draft: &Draft) -> RecoveryOverrides {
        let present = &self.view.recovery;
        let follows = |field: &String| {
            let typed = value_of(field, &settings);
            let is_kept =
                !present.follows_domain(field) && typed == value_of(field, &present.settings);
            draft.get(field).trim().is_empty()
                || (typed == value_of(field, &self.domain) && !is_kept)
        };
        let from_domain = recovery_dialog::field_names().filter(follows).collect();
        ConnectionRecovery {
            settings,
            from_domain,
        }
        .own()
    }
}

impl Owner {
    pub async fn settings(&self) -> Result<RecoverySettings> {
        match self {
            Self::Domain => service().recovery_settings(&caller()).await,
            Self::Host(host) => Ok(host.view.recovery.settings.clone()),
        }
    }

    pub fn edit_link(&self) -> Link {
        match self {
            Self::Domain => super::edit_link(),
            Self::Host(host) => Link::host_settings(host.name()).with("dialog", "edit"),
        }
    }

    pub fn lead(&self) -> Option<String> {
        let Self::Host(host) = self else { return None };
        let name = host.name();
        Some(format!(
            "For {name}. Empty a field, or give it the domain's value, to let it follow the domain."
        ))
    }

    /// Where a host's field has its value from.
    pub fn origin_of(&self, field: &str) -> Option<String> {
        let Self::Host(host) = self else { return None };
        Some(match host.view.recovery.follows_domain(field) {
            true => "From the domain.".to_owned(),
            false => format!(
                "This host's own. The domain has {}.",
                value_of(field, &host.domain)?
            ),
        })
    }
}

pub async fn show(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    let host = Host::load(&name).await?;
    let is_open = query.get("dialog") == "edit";
    let open = Open {
        recovery: is_open.then(|| recovery_dialog::draft_of(&host.view.recovery.settings)),
        ..Open::default()
    };
    page(host, open, query.filled("saved").is_some()).await
}

pub async fn edit(
    Path(name): Path<String>,
    headers: HeaderMap,
    Form(form): Form<Draft>,
) -> Result<Response, Failed> {
    let owner = Owner::Host(Host::load(&name).await?);
    match Open::after(form.sent_with(&headers), &owner).await? {
        // Loaded anew, as a reset changes where the values come from.
        Some(open) => page(Host::load(&name).await?, open, false).await,
        None => Ok(Link::host_settings(&name).with("saved", "yes").redirect()),
    }
}

async fn page(host: Box<Host>, open: Open, saved: bool) -> Result<Response, Failed> {
    let server = service().smtp_settings(&caller()).await?;
    let address = Link::host_settings(host.name());
    let recovery = &host.view.recovery;
    let row = |(field, label, value): (String, &'static str, String)| {
        let origin = match recovery.follows_domain(&field) {
            true => {
                view! { <a class="muted" href=Link::settings().href()>"The domain"</a> }.into_any()
            }
            false => view! { <b>"This host"</b> }.into_any(),
        };
        view! { <tr><td class="name">{label}</td><td class="file">{value}</td><td class="corner">{origin}</td></tr> }
            .into_any()
    };
    let rows = recovery.settings.fields().into_iter().map(row).collect();
    let edit = view! { <ViewButton to=address.clone().with("dialog", "edit") label="Edit" needs=Role::Administrator class="button primary" /> };
    let content = view! {
        {hosts::heading(&host.view, true, Some(edit.into_any()))}
        {saved.then(|| view! { <Done text="The recovery settings are saved." /> })}
        <div id="host-settings" class="panel"><Table label="Recovery settings" columns=COLUMNS rows /></div>
    };
    let screen = hosts::screen(
        &format!("Recovery settings of {}", host.name()),
        address,
        content.into_any(),
    );
    let screen = Screen {
        dialogs: open.view(&Owner::Host(host), &server),
        refused: open.is_refused(),
        ..screen
    };
    screen.respond().await
}
