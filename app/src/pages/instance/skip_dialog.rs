//! Skip: what stays of the task's work, and the note that says why.

use leptos::prelude::*;
use model::{InstanceView, Result, Severity, SkipPlan, SkipRequest};

use super::{Selection, recover_dialog};
use crate::{
    components::{dialog::Dialog, field::Field, status::Notice},
    web::{
        context::{caller, service},
        draft::Draft,
        link::Link,
    },
};

pub fn request(selection: &Selection, draft: &Draft) -> SkipRequest {
    SkipRequest {
        task: selection.task.clone().unwrap_or_default(),
        note: draft.lines("note"),
        how: recover_dialog::request(draft),
    }
}

pub async fn view(
    instance: &InstanceView,
    selection: &Selection,
    page: &Link,
    draft: &Draft,
) -> Result<AnyView> {
    let request = request(selection, draft);
    let title = format!("Skip the task {}?", request.task);
    let to = page
        .clone()
        .with("dialog", "skip")
        .with("task", &request.task);
    let SkipPlan { plan, leaves } = service().plan_skip(&caller(), instance.id, request).await?;
    let difference = recover_dialog::difference(&plan).await?;
    let (refusal, draft) = recover_dialog::objections(&plan, draft);
    let draft = &draft;
    let note = Field::new(draft, "note", "Note")
        .hint("Why it is skipped. This is kept with the instance, with your name and the time.")
        .required(true)
        .focused(true);
    let body = view! {
        <p>"Its followers run without it, and the instance is flagged. Other tasks that have failed stay as they are."</p>
        {leaves.map(|text| view! { <Notice severity=Severity::Warning text /> })}
        {note.lines()}
        {recover_dialog::definition(&plan, draft)}
        {difference}
        {recover_dialog::order(&plan, draft)}
        {refusal}
    }
    .into_any();
    Ok(view! { <Dialog id="skip" title to draft submit="Skip task" dismiss="Close" destructive=true>{body}</Dialog> }.into_any())
}
