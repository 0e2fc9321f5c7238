//! The instance's approvals, its parent and its children.

use leptos::prelude::*;
use model::{AttemptView, InstanceView, PendingApproval, Relative};

use crate::{
    components::{approval, layout::Panel, status::capitalized, time::shown},
    web::link::Link,
};

pub fn approvals(instance: &InstanceView, page: &Link) -> Option<AnyView> {
    let entry = |pending: PendingApproval| {
        approval::entry(
            &pending,
            view! { <b>{pending.task.clone()}</b> }.into_any(),
            page,
        )
    };
    let entries: Vec<_> = instance.pending_approvals().map(entry).collect();
    (!entries.is_empty()).then(|| {
        view! { <Panel id="approvals" title="Approval needed"><ul class="entries">{entries}</ul></Panel> }
            .into_any()
    })
}

fn link(Relative { id, workflow }: &Relative) -> AnyView {
    view! { <a href=Link::instance(*id).href()>{format!("{workflow} {id}")}</a> }.into_any()
}

/// For the summary: the parent, and the children that have not completed.
pub fn relatives(instance: &InstanceView) -> Option<AnyView> {
    let line = |lead: String, relative| view! { <p>{lead} {link(relative)} "."</p> }.into_any();
    let parent = instance.parent.iter();
    let mut lines = Vec::from_iter(parent.map(|it| line("It is a task of ".into(), it)));
    let attempts = instance.attempts.iter().rev();
    let mut seen = std::collections::HashSet::new();
    let latest = attempts.filter(|it| seen.insert(&it.task) && !it.state.is_finished());
    lines.extend(
        latest.filter_map(|it| Some(line(format!("Task {} runs ", it.task), it.child.as_ref()?))),
    );
    (!lines.is_empty()).then(|| view! { <div id="relatives">{lines}</div> }.into_any())
}

/// For an attempt's entry: its child, or what it asked and who decided.
pub fn notes(attempt: &AttemptView) -> Vec<AnyView> {
    let child = attempt.child.iter();
    let mut notes = Vec::from_iter(child.map(|it| view! { <p>{link(it)}</p> }.into_any()));
    if let Some(approval) = attempt
        .approval
        .as_ref()
        .filter(|_| !attempt.state.is_live())
    {
        notes.push(view! { <p class="muted prose">{approval.message.clone()}</p> }.into_any());
        notes.extend(approval.decision.iter().map(|it| {
            let note = it
                .note
                .as_ref()
                .map_or(".".into(), |note| format!(": {note}"));
            let verdict = capitalized(it.verdict.as_str());
            let text = format!("{verdict} by {} at {}{note}", it.by, shown(it.at));
            view! { <p class="prose">{text}</p> }.into_any()
        }));
    }
    notes
}
