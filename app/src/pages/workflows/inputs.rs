//! The parameters and the date, which Start and Preview both ask for.

use leptos::prelude::*;
use model::{Result, StartRequest, WorkflowView};

use crate::{components::field::Field, web::draft::Draft};

fn field_name(parameter: &str) -> String {
    format!("params.{parameter}")
}

/// What a parameter's field first holds. A text field cannot hold line breaks.
fn prefilled(default: Option<&str>) -> String {
    default.unwrap_or_default().replace(['\r', '\n'], "")
}

pub fn defaults(workflow: &WorkflowView) -> Draft {
    let mut draft = Draft::default();
    for (name, default) in &workflow.parameters {
        draft.set(field_name(name), prefilled(default.as_deref()));
    }
    draft
}

/// An untouched field is left to the definition.
pub fn request(workflow: &WorkflowView, draft: &Draft) -> Result<StartRequest> {
    let changed = workflow.parameters.iter().filter_map(|(name, default)| {
        let typed = draft.get(&field_name(name));
        (typed != prefilled(default.as_deref())).then(|| (name.clone(), typed.to_owned()))
    });
    Ok(StartRequest {
        params: changed.collect(),
        date: draft.parse("date", "Write the date as YYYY-MM-DD, or leave it empty.")?,
        key: draft.filled("key").map(str::to_owned),
    })
}

pub fn fields(workflow: &WorkflowView, draft: &Draft, date_hint: &str) -> Vec<AnyView> {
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
    let date = Field::new(draft, "date", "Business date").hint(date_hint);
    let parameters = parameters.into_iter().map(parameter);
    parameters.chain([date.date()]).collect()
}
