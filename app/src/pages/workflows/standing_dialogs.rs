//! Disable and Delete.

use leptos::prelude::*;
use model::{DeployOptions, Severity, WorkflowChange};

use crate::{
    components::{dialog::Dialog, field::Field, status::Notice},
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

pub fn disable(name: &str, draft: &Draft) -> AnyView {
    let reason = Field::new(draft, "reason", "Reason").hint("Whoever tries to start it is told.");
    let reason = reason.required(true).text();
    let (title, to) = (
        format!("Disable {name}"),
        Link::workflow(name).with("dialog", "disable"),
    );
    view! {
        <Dialog id="disable" title to draft submit="Disable">
            <p>"No person, schedule or other workflow can start it. Its instances go on, and can be recovered."</p>
            {reason}
        </Dialog>
    }
    .into_any()
}

pub async fn delete(name: &str, draft: &Draft) -> AnyView {
    let options = DeployOptions {
        dry_run: true,
        ..DeployOptions::default()
    };
    let effects = match service().delete_workflow(&caller(), name, options).await {
        Ok(change) => effects(&change),
        // The dialog's foot has the same words.
        Err(_) if draft.is_refused() => ().into_any(),
        Err(error) => view! { <Notice severity=Severity::Error text=error.message /> }.into_any(),
    };
    let (title, to) = (
        format!("Delete {name}?"),
        Link::workflow(name).with("dialog", "delete"),
    );
    view! {
        <Dialog id="delete" title to draft submit="Delete workflow" dismiss="Keep it" destructive=true>
            <div id="effects" class="stack" data-live>{effects}</div>
        </Dialog>
    }
    .into_any()
}

fn effects(change: &WorkflowChange) -> AnyView {
    let destroyed = change
        .destroys
        .iter()
        .map(|it| view! { <li>{it.clone()}</li> });
    let lost = change.lost_recoveries();
    view! {
        <p>"Its instances, logs and versions stay, and so do the rows that it loaded. This is destroyed:"</p>
        <ul class="destroyed">{destroyed.collect_view().into_any()}</ul>
        {lost.map(|text| view! { <Notice severity=Severity::Warning text /> })}
    }
    .into_any()
}
