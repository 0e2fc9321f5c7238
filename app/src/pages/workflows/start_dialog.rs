use leptos::prelude::*;
use model::{Result, Severity, Timestamp, WorkflowView};

use super::inputs;
use crate::{
    components::{dialog::Dialog, field::hidden, status::Notice},
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

/// Starts an instance, and gives its page.
pub async fn submit(name: &str, draft: &Draft) -> Result<Link> {
    let (service, caller) = (service(), caller());
    let request = inputs::request(&service.workflow(&caller, name).await?, draft)?;
    Ok(Link::instance(
        service.start(&caller, name, request).await?.id,
    ))
}

pub fn view(workflow: &WorkflowView, page: Link, typed: Option<Draft>) -> AnyView {
    const DATE_HINT: &str = "Leave it empty for today in UTC. No recovery changes it.";
    let draft = typed.unwrap_or_else(|| inputs::defaults(workflow));
    let fields = inputs::fields(workflow, &draft, DATE_HINT);
    // However often this form is sent, it starts one instance.
    let key = format!(
        "console {} {}",
        caller().name,
        Timestamp::now().as_nanosecond()
    );
    let key = hidden("key", &key);
    let warning = workflow
        .latest
        .as_ref()
        .and_then(|latest| latest.warning.clone());
    let warning = warning.map(|text| view! { <Notice severity=Severity::Warning text /> });
    let (title, to) = (
        format!("Start {}", workflow.name),
        page.with("start", &workflow.name),
    );
    view! { <Dialog id="start" title to draft=&draft submit="Start">{warning} {fields} {key}</Dialog> }
        .into_any()
}
