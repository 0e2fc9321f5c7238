//! The parameters and the date, which Start, Preview and schedules ask for.

use leptos::prelude::*;
use model::{Params, Result, StartRequest, WorkflowView};

use crate::{components::field::Field, web::draft::Draft};

fn field_name(parameter: &str) -> String {
    format!("params.{parameter}")
}

/// What a parameter's field first holds. A text field cannot hold line breaks.
fn prefilled(default: Option<&str>) -> String {
    default.unwrap_or_default().replace(['\r', '\n'], "")
}

pub fn defaults(workflow: &WorkflowView) -> Draft {
    with_values(workflow, &Params::new())
}

pub fn with_values(workflow: &WorkflowView, given: &Params) -> Draft {
    let mut draft = Draft::default();
    for (name, default) in &workflow.parameters {
        let value = given.get(name).or(default.as_ref());
        draft.set(field_name(name), prefilled(value.map(String::as_str)));
    }
    draft
}

/// An untouched field keeps its `given` value, or else is left to the definition.
pub fn changed(workflow: &WorkflowView, given: Option<&Params>, draft: &Draft) -> Params {
    let changed = workflow.parameters.iter().filter_map(|(name, default)| {
        let typed = draft.get(&field_name(name));
        let value = match given.and_then(|given| given.get(name)) {
            Some(given) if typed == prefilled(Some(given)) => given,
            None if typed == prefilled(default.as_deref()) => return None,
            _ => typed,
        };
        Some((name.clone(), value.to_owned()))
    });
    changed.collect()
}

pub fn request(workflow: &WorkflowView, draft: &Draft) -> Result<StartRequest> {
    Ok(StartRequest {
        params: changed(workflow, None, draft),
        date: draft.parse("date", "Write the date as YYYY-MM-DD, or leave it empty.")?,
        key: draft.filled("key").map(str::to_owned),
    })
}

pub fn fields(workflow: &WorkflowView, draft: &Draft, date_hint: &str) -> Vec<AnyView> {
    let mut fields = parameters(workflow, draft);
    fields.push(
        Field::new(draft, "date", "Business date")
            .hint(date_hint)
            .date(),
    );
    fields
}

pub fn parameters(workflow: &WorkflowView, draft: &Draft) -> Vec<AnyView> {
    let parameter = |(name, default): (&String, &Option<String>)| {
        let field = Field::new(draft, field_name(name), name);
        match default {
            Some(_) => field.text(),
            None => field.placeholder("Required").text(),
        }
    };
    let mut parameters: Vec<_> = workflow.parameters.iter().collect();
    // The required ones come first.
    parameters.sort_by_key(|(_, default)| default.is_some());
    parameters.into_iter().map(parameter).collect()
}
