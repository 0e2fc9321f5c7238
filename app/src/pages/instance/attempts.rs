//! The tasks, and an entry for each attempt.

use leptos::prelude::*;
use model::{AttemptState, AttemptView, InstanceView, Role, Rows, TaskView, counted, grouped};

use super::{Selection, log::Log};
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Panel, Table},
        status::{ProgressBar, State},
        time::{Time, duration},
    },
    web::link::Link,
};

const COLUMNS: &[Column] = &[
    Column::Text("Task"),
    Column::Text("State"),
    Column::Text("Started"),
    Column::Text("Ended"),
    Column::Number("Duration"),
    Column::Text("Node"),
    Column::Number("Read"),
    Column::Number("Written"),
    Column::Actions,
];

/// Over all of its mappings and their attempts.
pub fn rows_written(instance: &InstanceView) -> u64 {
    let rows: Rows = instance.attempts.iter().filter_map(|it| it.rows).sum();
    rows.written
}

/// What a running load that is one commit has to show.
pub fn uncommitted(attempt: &AttemptView) -> Option<String> {
    let rows = counted(attempt.uncommitted_rows?, "row");
    Some(format!("{rows} read, to be committed at the end"))
}

/// Its state, and whether it is a handler.
pub fn standing(task: &TaskView) -> String {
    match task.state {
        Some(state) if task.on_failure => format!("on failure, {state}"),
        Some(state) => state.to_string(),
        None if task.on_failure => "on failure".to_owned(),
        None => "not started".to_owned(),
    }
}

/// The tasks that are under way or have failed, with what can be done about each.
pub fn tasks(instance: &InstanceView, page: &Link) -> AnyView {
    let latest = |task: &TaskView| instance.attempts.iter().rfind(|it| it.task == task.name);
    let chip = |task: &TaskView| {
        let is_live = matches!(
            task.state,
            Some(AttemptState::Running | AttemptState::Waiting)
        );
        let cancel = (is_live && instance.state.is_live()).then(|| {
            let to = page.clone().with("dialog", "cancel").with("task", &task.name);
            view! { <ViewButton to label="Cancel task" needs=Role::Operator about=task.name.clone() class="button quiet small" /> }
        });
        let failed = latest(task).is_some_and(|it| it.failure_class.is_some());
        let may_go_on = instance.state.is_live()
            || (instance.state.is_stopped() && instance.recovery != model::RecoveryMode::Off);
        let skip = (failed && may_go_on && !task.on_failure && task.kind != model::TaskKind::Human).then(|| {
            let to = page.clone().with("dialog", "skip").with("task", &task.name);
            view! { <ViewButton to label="Skip" needs=Role::Operator about=task.name.clone() class="button quiet small" /> }
        });
        let icon = task.state.map_or("unstarted", AttemptState::as_str);
        view! {
            <li id=format!("task-{}", task.name) data-icon=icon>
                <a href=format!("#node-{}", task.name)><b>{task.name.clone()}</b></a>
                <span class="muted">{standing(task)}</span> {cancel} {skip}
            </li>
        }
        .into_any()
    };
    let is_open = |task: &&TaskView| {
        task.state.is_some_and(|it| !it.is_finished())
            && !instance.skipped_failures.contains(&task.name)
    };
    let mut open: Vec<_> = instance.tasks.iter().filter(is_open).collect();
    open.sort_by_key(|task| task.state.is_some_and(AttemptState::is_live));
    let chips = open
        .into_iter()
        .take(super::RECENT_ENTRIES)
        .map(chip)
        .collect_view();
    view! { <ol id="tasks" class="tasks" aria-label="Tasks">{chips}</ol> }.into_any()
}

pub fn table(instance: &InstanceView, selection: &Selection, open: Option<&Log>) -> AnyView {
    let (attempts, earlier) = selection.recent(&instance.attempts, instance.id);
    let page = selection.without_log(instance.id);
    let list = if attempts.is_empty() {
        view! { <p class="padded muted">"No task has started yet."</p> }.into_any()
    } else {
        let entry = |attempt| entry(attempt, &page, open.filter(|log| log.is_of(attempt)));
        let groups = attempts.iter().map(entry).collect();
        view! { <Table label="Attempts" columns=COLUMNS rows=groups grouped=true /> }.into_any()
    };
    view! { <Panel id="attempts" title="Attempts">{earlier} {list}</Panel> }.into_any()
}

fn entry(attempt: &AttemptView, page: &Link, log: Option<&Log>) -> AnyView {
    let (task, number) = (&attempt.task, attempt.attempt);
    let (label, to) = match log {
        Some(_) => ("Hide log", page.clone()),
        None => (
            "Log",
            page.clone().with("log", task).with("attempt", number),
        ),
    };
    let count = |pick: fn(Rows) -> u64| attempt.rows.map(|rows| grouped(pick(rows)));
    let ended = attempt.ended_at.map(|at| view! { <Time at /> });
    let cells = view! {
        <td class="name">{task.clone()} <span class="muted">{format!(" #{number}")}</span></td>
        <td class="corner"><State word=attempt.state.as_str() /></td>
        <td class="muted"><Time at=attempt.started_at /></td>
        <td class="muted ended">{ended}</td>
        <td class="number">{duration(attempt.started_at, attempt.ended_at)}</td>
        <td data-label="Node">{attempt.node.clone()}</td>
        <td class="number" data-label="Read">{count(|rows| rows.read)}</td>
        <td class="number" data-label="Written">{count(|rows| rows.written)}</td>
        <td class="buttons">
            <ViewButton to label about=format!("of {task} #{number}") class="button small" />
        </td>
    };
    let mut notes = notes(attempt);
    notes.extend(log.map(|log| log.view("open-log")));
    let notes = (!notes.is_empty()).then(
        || view! { <tr class="notes"><td colspan=COLUMNS.len().to_string()>{notes}</td></tr> },
    );
    view! {
        <tbody id=format!("attempt-{task}-{number}") class="attempt">
            <tr>{cells.into_any()}</tr>
            {notes.into_any()}
        </tbody>
    }
    .into_any()
}

/// The lines below an attempt's own: its failure, its rows and its outputs.
fn notes(attempt: &AttemptView) -> Vec<AnyView> {
    let mut notes = Vec::new();
    if attempt.error.is_some() || attempt.failure_class.is_some() {
        let class = attempt.failure_class.map(|class| {
            let label = crate::components::instance_filter::class_name(class);
            view! { <span class="flag" title=class.cause()>{label}</span> }
        });
        notes.push(view! { <p class="error">{class} {attempt.error.clone()}</p> }.into_any());
    }

    if let Some(reason) = attempt.reason.clone() {
        notes.push(view! { <p class="muted prose">{reason}</p> }.into_any());
    }

    notes.extend(super::waits::notes(attempt));

    let rows = attempt.rows.unwrap_or_default();
    let resumed = attempt.resumed_after_rows.filter(|rows| *rows > 0);
    let resumed = resumed.map(|rows| format!("Resumed after {}", counted(rows, "row")));
    let unwritten = [
        (rows.rejected, "rejected"),
        (rows.filtered, "filtered"),
        (rows.duplicates, "duplicates"),
    ];
    let unwritten = unwritten.into_iter().filter(|(count, _)| *count > 0);
    let unwritten = unwritten.map(|(count, fate)| format!("{} {fate}", grouped(count)));
    let of_sql = attempt.sql_rows.map(|rows| counted(rows, "row"));
    let remarks = [resumed, uncommitted(attempt), of_sql]
        .into_iter()
        .flatten();
    let remarks: Vec<_> = remarks.chain(unwritten).collect();
    let progress = attempt.progress.filter(|_| !attempt.state.is_finished());
    if progress.is_some() || !remarks.is_empty() {
        let bar = progress.map(|progress| view! { <ProgressBar progress /> });
        notes.push(view! { <p class="loading">{bar} {remarks.join(" · ")}</p> }.into_any());
    }

    if !attempt.outputs.is_empty() && attempt.approval.is_none() && attempt.child.is_none() {
        let output = |(name, value)| view! { <code>{format!("{name}={value}")}</code> };
        let outputs = attempt.outputs.iter().map(output).collect_view();
        notes.push(view! { <p class="outputs">{outputs}</p> }.into_any());
    }
    notes
}
