use leptos::prelude::*;
use model::{Result, Severity, StartRequest, WorkflowView};

use crate::{
    components::{dialog::Dialog, field::Field, status::Notice},
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

fn field_name(parameter: &str) -> String {
    format!("params.{parameter}")
}

/// What a parameter's field first holds. A text field cannot hold line breaks.
fn prefilled(default: Option<&str>) -> String {
    default.unwrap_or_default().replace(['\r', '\n'], "")
}

/// Starts an instance, and gives its page. An untouched field is left to the definition.
pub async fn submit(name: &str, draft: &Draft) -> Result<Link> {
    let (service, caller) = (service(), caller());
    let parameters = service.workflow(&caller, name).await?.parameters;
    let changed = parameters.into_iter().filter_map(|(parameter, default)| {
        let typed = draft.get(&field_name(&parameter));
        (typed != prefilled(default.as_deref())).then(|| (parameter, typed.to_owned()))
    });
    let request = StartRequest {
        params: changed.collect(),
        date: draft.parse("date", "Write the date as YYYY-MM-DD, or leave it empty.")?,
    };
    Ok(Link::instance(
        service.start(&caller, name, request).await?.id,
    ))
}

pub fn view(workflow: &WorkflowView, page: Link, typed: Option<Draft>) -> AnyView {
    let draft = typed.unwrap_or_else(|| {
        let mut draft = Draft::default();
        for (name, default) in &workflow.parameters {
            draft.set(field_name(name), prefilled(default.as_deref()));
        }
        draft
    });
    let parameter = |(name, default): (&String, &Option<String>)| {
        let field = Field::new(&draft, field_name(name), name);
        match default {
            Some(_) => field.text(),
            None => field.placeholder("Required").text(),
        }
    };
    let mut parameters: Vec<_> = workflow.parameters.iter().collect();
    // The required ones come first.
    parameters.sort_by_key(|(_, default)| default.is_some());
    let parameters: Vec<_> = parameters.into_iter().map(parameter).collect();
    let warning = workflow
        .latest
        .as_ref()
        .and_then(|latest| latest.warning.clone());
    let warning = warning.map(|text| view! { <Notice severity=Severity::Warning text /> });
    let date = Field::new(&draft, "date", "Business date")
        .hint("Leave it empty for today in UTC. No recovery changes it.")
        .date();
    let (title, to) = (
        format!("Start {}", workflow.name),
        page.with("start", &workflow.name),
    );
    view! { <Dialog id="start" title to draft=&draft submit="Start">{warning} {parameters} {date}</Dialog> }
        .into_any()
}
