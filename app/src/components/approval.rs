//! What a `human` task asks, with its buttons and their dialogs.

use leptos::prelude::*;
use model::{DecisionRequest, InstanceId, InstanceView, PendingApproval, Result, Verdict};

use super::{
    dialog::{Dialog, ViewButton},
    field::{Field, hidden},
    status::capitalized,
    time::shown,
};
use crate::web::{
    context::{caller, service},
    draft::Draft,
    link::Link,
};

fn word(verdict: Verdict) -> (&'static str, &'static str) {
    match verdict {
        Verdict::Approved => ("approve", "Approve"),
        Verdict::Rejected => ("reject", "Reject"),
    }
}

fn dialog_link(page: &Link, task: &str, verdict: Verdict) -> Link {
    page.clone()
        .with("dialog", word(verdict).0)
        .with("task", task)
}

/// One item of a `<ul class="entries">`. Its dialogs open on `page`.
pub fn entry(pending: &PendingApproval, title: AnyView, page: &Link) -> AnyView {
    let PendingApproval { task, approval, .. } = pending;
    let button = |verdict, class| {
        let (to, label) = (dialog_link(page, task, verdict), word(verdict).1);
        view! { <ViewButton to label about=task.clone() class /> }
    };
    let buttons = approval.is_open_to(&caller()).then(|| {
        view! {
            <div class="actions">
                {button(Verdict::Rejected, "button")} {button(Verdict::Approved, "button primary")}
            </div>
        }
    });
    let limit = pending
        .until
        .map(|until| format!(", until {}", shown(until)));
    let terms = format!(
        "Asked at {}. {} may decide{}.",
        shown(pending.asked_at),
        match approval.approvers.is_empty() {
            true => capitalized(&approval.deciders()),
            false => format!("Only {}", approval.deciders()),
        },
        limit.unwrap_or_default()
    );
    view! {
        <li id=format!("approval-{}-{task}", pending.instance) class="approval">
            <div>
                <p>{title}</p>
                <p class="prose question">{approval.message.clone()}</p>
                <p class="muted">{terms}</p>
            </div>
            {buttons}
        </li>
    }
    .into_any()
}

/// `None` once the task is no longer asking, unless that is news to whoever sent the form.
pub fn dialog(
    instance: &InstanceView,
    task: Option<&str>,
    verdict: Verdict,
    page: &Link,
    draft: &Draft,
) -> Option<AnyView> {
    let mut attempts = instance.attempts.iter();
    let asked = attempts.rfind(|it| it.approval.is_some() && Some(it.task.as_str()) == task)?;
    if !asked.state.is_live() && !draft.is_refused() {
        return None;
    }
    let (id, submit) = word(verdict);
    let title = format!("{submit} {} of {}?", asked.task, instance.workflow);
    let to = dialog_link(page, &asked.task, verdict);
    let message = asked.approval.as_ref().map(|it| it.message.clone());
    let effect = match verdict {
        Verdict::Approved => "The tasks that follow it start at once.",
        Verdict::Rejected => {
            "The task fails, and nothing that follows it runs. A recovery asks again."
        }
    };
    let destructive = verdict == Verdict::Rejected;
    let attempt = hidden("attempt", &asked.attempt.to_string());
    let note =
        Field::new(draft, "note", "Note").hint("Optional. It is kept with your name and the time.");
    let note = note.lines();
    let dialog = view! {
        <Dialog id title to draft submit destructive>
            <p class="prose question">{message}</p>
            <p>{effect}</p>
            {attempt}
            {note}
        </Dialog>
    };
    Some(dialog.into_any())
}

/// Passes a dialog's form on to the service.
pub async fn decide(
    id: InstanceId,
    task: Option<&str>,
    verdict: Verdict,
    draft: &Draft,
) -> Result<InstanceView> {
    let request = DecisionRequest {
        task: task.map(str::to_owned),
        attempt: draft.parse("attempt", "This is not an attempt's number.")?,
        note: Some(draft.lines("note")),
    };
    service().decide(&caller(), id, verdict, request).await
}
