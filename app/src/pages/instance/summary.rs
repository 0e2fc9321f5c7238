//! The top of the page, which says what broke and what Recover will do.

use leptos::prelude::*;
use model::{
    AttemptState, InstanceState, InstanceView, RecoveryPlan, Role, Timestamp, between, counted,
    elapsed, in_one_line, some_of,
};

use super::{
    attempts::{rows_written, uncommitted},
    log::Log,
    receipt,
};
use crate::{
    components::{
        dialog::{PostButton, ViewButton},
        status::{InstanceStatus, ProgressBar},
        time::{duration, shown},
    },
    web::link::Link,
};

pub fn heading(instance: &InstanceView, plan: Option<&RecoveryPlan>, page: &Link) -> AnyView {
    let state = instance.state;
    let to = |dialog| page.clone().with("dialog", dialog);
    let button = |id: &'static str, label, class| {
        view! { <div id=format!("open-{id}")><ViewButton to=to(id) label class needs=Role::Operator /></div> }.into_any()
    };
    let cancel =
        (state.is_live() && !instance.stopping).then(|| button("cancel", "Cancel", "button"));
    let abort = (state.is_live() || state.is_stopped()).then(|| button("abort", "Abort", "button"));
    // Without a new definition, only starting from an earlier task could help.
    let recover = plan.map(|plan| {
        let promising = instance.recoverable || plan.definition_changed;
        button(
            "recover",
            "Recover",
            if promising {
                "button primary"
            } else {
                "button"
            },
        )
    });
    let retry = (state == InstanceState::Waiting && instance.waiting_until.is_some()).then(|| {
        view! { <div id="retry"><PostButton to=to("recover") label="Retry now" needs=Role::Operator /></div> }.into_any()
    });
    view! {
        // Durations and logs move without any change that the server would announce.
        <header class="heading" data-ticking=state.is_live()>
            <div>
                <a class="crumb" href=Link::monitor().href()>"Instances"</a>
                <span class="id">{instance.id.to_string()}</span>
                <div class="title">
                    <h1>{instance.workflow.clone()}</h1>
                    <span id="instance-date" class="muted">{instance.date.to_string()}</span>
                    <span id="instance-state"><InstanceStatus instance /></span>
                </div>
            </div>
            <div class="actions">{cancel} {abort} {recover} {retry}</div>
        </header>
    }
    .into_any()
}

pub fn verdict(instance: &InstanceView, plan: Option<&RecoveryPlan>, log: Option<&Log>) -> AnyView {
    let cause = instance.cause.clone().unwrap_or_else(|| course(instance));
    let running = instance
        .attempts
        .iter()
        .rfind(|it| it.state == AttemptState::Running);
    let progress = running.and_then(|it| it.progress).map(|progress| {
        let written = format!("{} written", counted(rows_written(instance), "row"));
        let rows = running.and_then(uncommitted).unwrap_or(written);
        view! { <p class="loading"><ProgressBar progress /> {rows}</p> }
    });
    let skipped: Vec<_> = instance
        .skipped_failures
        .iter()
        .map(String::as_str)
        .collect();
    let skipped = (!skipped.is_empty()).then(|| {
        let text = format!(
            "Failed and skipped: {}. The errors are under Attempts.",
            some_of(&skipped)
        );
        view! { <p id="skipped" data-icon="warning">{text}</p> }
    });
    let notes = instance.skips.iter().map(|skip| {
        view! { <p class="skip-note" data-icon="skipped">{skip.sentence()}</p> }
    });
    let outlook = outlook(instance, plan).map(|(icon, lead, text)| {
        view! { <p id="outlook" data-icon=icon><span><b>{lead}</b> " " {text}</span></p> }
    });
    view! {
        <section id="verdict" class="panel" data-state=instance.state.as_str() aria-label="Summary">
            <p id="cause" tabindex="0">{cause}</p>
            {progress.into_any()}
            {log.map(|log| log.view("tail"))}
            {outlook.into_any()}
            {failure_sessions(instance)}
            {skipped.into_any()}
            {super::waits::relatives(instance)}
            {notes.collect_view().into_any()}
            {receipt::inbox_links(instance)}
        </section>
    }
    .into_any()
}

fn failure_sessions(instance: &InstanceView) -> Option<AnyView> {
    let entry = |it: &model::FailureSessionView| view! { <li><b>{it.task.clone()}</b> " " {it.to_string()}</li> };
    let entries: Vec<_> = instance.failure_sessions.iter().map(entry).collect();
    (instance.state.is_live() && !entries.is_empty()).then(|| {
        view! { <ul id="failure-sessions" class="muted" aria-label="Failure sessions">{entries}</ul> }.into_any()
    })
}

/// What there is to say of an instance that nothing has gone wrong with.
fn course(instance: &InstanceView) -> String {
    let running = instance
        .tasks
        .iter()
        .filter(|it| it.state == Some(AttemptState::Running));
    let running: Vec<_> = running.map(|it| it.name.as_str()).collect();
    match (instance.state, instance.started_at) {
        (InstanceState::Completed, Some(start)) => {
            let took = duration(start, instance.ended_at);
            match rows_written(instance) {
                0 => format!("Completed in {took}."),
                rows => format!(
                    "Completed in {took}, with {} written.",
                    counted(rows, "row")
                ),
            }
        }
        (InstanceState::Queued, _) => "Waiting for its turn to start.".to_owned(),
        (state, _) if running.is_empty() => format!("The instance is {state}."),
        _ => format!("Running {}.", some_of(&running)),
    }
}

/// What comes next: an icon, a lead and a sentence.
fn outlook(
    instance: &InstanceView,
    plan: Option<&RecoveryPlan>,
) -> Option<(&'static str, &'static str, String)> {
    const CHANGED: &str = "The definition has changed since this instance started, so Recover \
                           asks whether to use the original or the current one.";
    const ABORTED: &str = "An aborted instance is never recovered. Start a new one.";
    const LATER: &str = " It asks first, because a later instance has the same parameters.";
    match (&instance.not_recoverable, plan) {
        (_, Some(plan)) if plan.definition_changed => {
            Some(("warning", "Not recoverable as it is.", CHANGED.to_owned()))
        }
        (Some(why), _) => Some(("canceled", "Not recoverable.", why.clone())),
        (None, Some(plan)) => {
            let caveat = plan.later_instance.map_or("", |_| LATER);
            Some(("recover", "Recover will", in_one_line(&plan.steps) + caveat))
        }
        (None, None) if instance.state == InstanceState::Aborted => {
            Some(("canceled", "Not recoverable.", ABORTED.to_owned()))
        }
        (None, None) => instance.waiting_until.map(|due| {
            let wait = match between(Timestamp::now(), due) {
                wait if wait.as_secs() < 60 => format!("{} s", wait.as_secs()),
                wait => elapsed(wait),
            };
            (
                "waiting",
                "Next attempt",
                format!("in {wait}, at {}.", shown(due)),
            )
        }),
    }
}
