use leptos::prelude::*;
use model::{
    ConnectionKey, ConnectionOrigin, ConnectionView, PASSWORD_DROPPED, Role, Severity, grouped,
};

use super::edit_dialog::{self, WITHOUT_PASSWORD};
use crate::{
    components::{
        dialog::{Dialog, PostButton, ViewButton},
        layout::{Facts, Panel, fact},
        status::{Done, Notice},
        usage::{DeleteDialog, used_by},
    },
    web::{draft::Draft, link::Link},
};

fn with_dialog(connection: &ConnectionView, dialog: &str) -> Link {
    Link::connection(&connection.name).with("dialog", dialog)
}

pub fn content(connection: &ConnectionView, saved: Option<&str>) -> AnyView {
    let changes = (connection.origin == ConnectionOrigin::Store).then(|| {
        view! {
            <ViewButton to=with_dialog(connection, "delete") label="Delete" needs=Role::Administrator />
            <ViewButton to=edit_dialog::link(Some(connection)) label="Edit" needs=Role::Administrator />
        }
    });
    view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::connections().href()>"Connections"</a>
                <h1>{connection.name.clone()}</h1>
            </div>
            <div class="actions">
                {changes} {super::hold::button(connection)} <PostButton to=with_dialog(connection, "test") label="Test" needs=Role::Operator />
            </div>
        </header>
        {notice(connection, saved)}
        {super::hold::panel(connection)}
        <div id="connection" class="columns">{details(connection)} {tasks(connection)}</div>
    }
    .into_any()
}

fn notice(connection: &ConnectionView, saved: Option<&str>) -> Option<AnyView> {
    const SAVED: &str = "The connection is saved.";
    let (severity, text) = if connection.origin == ConnectionOrigin::Environment {
        let variable = ConnectionKey::of(&connection.name).variable();
        let text = format!(
            "It comes from {variable} in the server's environment, so it cannot be changed here."
        );
        (Severity::Info, text)
    } else if saved? == WITHOUT_PASSWORD {
        (Severity::Warning, format!("{SAVED} {PASSWORD_DROPPED}"))
    } else {
        return Some(view! { <Done text=SAVED /> }.into_any());
    };
    Some(view! { <Notice severity text /> }.into_any())
}

fn details(connection: &ConnectionView) -> AnyView {
    let mut facts = vec![
        fact("Kind", connection.kind.label()),
        fact("URL", view! { <code>{connection.url.clone()}</code> }),
    ];
    facts.extend(
        connection
            .log_in_facts()
            .map(|(label, text)| fact(label, text)),
    );
    let settings = Link::host_settings(&connection.name).href();
    facts.push(fact("Settings", view! { <a href=settings>"Recovery"</a> }));
    facts.push(fact("Used by", used_by(&connection.used_by)));
    view! { <Panel id="details" title="Details"><Facts facts /></Panel> }.into_any()
}

fn tasks(connection: &ConnectionView) -> AnyView {
    let counts = [
        ("Running", connection.running),
        ("Waiting", connection.waiting),
        ("Max tasks", connection.max_tasks),
    ];
    let mut facts: Vec<_> = counts
        .map(|(label, count)| fact(label, grouped(count.into())))
        .into();
    let label = &connection.label;
    facts.extend((!label.is_empty()).then(|| fact("Node label", label.clone())));
    view! { <Panel id="slots" title="Tasks"><Facts facts /></Panel> }.into_any()
}

/// A dialog, because a live update would take a notice off the page.
pub fn test_dialog(connection: &ConnectionView, draft: &Draft) -> AnyView {
    let (title, url) = (format!("Test {}", connection.name), connection.url.clone());
    let to = with_dialog(connection, "test");
    view! {
        <Dialog id="test" title to draft submit="Test again" dismiss="Close">
            <p><code>{url}</code></p>
        </Dialog>
    }
    .into_any()
}

pub fn delete_dialog(connection: &ConnectionView, draft: &Draft) -> AnyView {
    view! {
        <DeleteDialog
            name=&connection.name
            effect="Reprise forgets the url, the password and the certificates. The database is not touched."
            used_by=Some(&connection.used_by)
            to=with_dialog(connection, "delete")
            draft
            submit="Delete connection"
        />
    }
    .into_any()
}
