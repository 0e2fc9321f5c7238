use leptos::prelude::*;
use model::{FileStamp, PartKind, Severity, TaskKind, WorkflowView, counted, grouped};

use super::overview::latest;
use crate::{
    components::{
        dialog::{PostButton, ViewButton},
        layout::{Facts, Panel, fact},
        status::{Notice, capitalized},
        time::{Time, shown},
    },
    pages::dependencies,
    web::{
        context::{may_deploy, may_operate},
        link::Link,
    },
};

pub fn content(workflow: &WorkflowView) -> AnyView {
    let name = &workflow.name;
    let disabled = workflow.disabled.as_ref().map(|it| {
        let text = format!("Disabled by {} at {}: {}", it.by, shown(it.at), it.reason);
        view! { <div id="disabled"><Notice severity=Severity::Warning text /></div> }
    });
    let source = workflow.source.clone();
    view! {
        <header class="heading">
            <div>
                <a class="crumb" href=Link::workflows().href()>"Workflows"</a>
                <h1>{name.clone()}</h1>
            </div>
            <div class="actions">
                <a class="button" href=Link::monitor().with("workflow", name).href()>"Instances"</a>
                <a class="button" href=Link::versions(name).href()>"Versions"</a>
                <a class="button" href=dependencies::link(PartKind::Workflow, name).href()>"Dependencies"</a>
                {actions(workflow)}
            </div>
        </header>
        {disabled}
        <div class="columns">
            <div class="stack">
                {tasks(workflow)}
                <Panel id="source" title="Source"><pre class="source" tabindex="0">{source}</pre></Panel>
            </div>
            <div class="stack">{details(workflow)} {parameters(workflow)} {files(workflow)}</div>
        </div>
    }
    .into_any()
}

fn actions(workflow: &WorkflowView) -> Vec<AnyView> {
    let name = &workflow.name;
    let opener = |dialog: &str, label: &'static str| {
        view! { <ViewButton to=Link::workflow(name).with("dialog", dialog) label /> }.into_any()
    };
    let mut actions = Vec::new();
    if may_deploy() {
        actions.extend([
            opener("edit", "Edit"),
            opener("move", "Move"),
            opener("delete", "Delete"),
        ]);
    }
    if may_operate() && workflow.disabled.is_some() {
        let to = Link::workflow(name).with("dialog", "enable");
        actions.push(view! { <PostButton to label="Enable" /> }.into_any());
    } else if may_operate() {
        let to = Link::workflow(name).with("start", name);
        let start = view! { <ViewButton to label="Start" class="button primary" /> };
        actions.extend([opener("disable", "Disable"), start.into_any()]);
    }
    actions
}

fn files(workflow: &WorkflowView) -> Option<AnyView> {
    let entry = |file: &FileStamp| {
        let mode = if file.executable { ", executable" } else { "" };
        let about = counted(file.bytes, "byte") + mode;
        view! { <li><p><code>{file.path.clone()}</code> " " <span class="muted">{about}</span></p></li> }
    };
    let entries = workflow.files.iter().map(entry).collect_view().into_any();
    (!workflow.files.is_empty()).then(|| {
        view! { <Panel id="files" title="Files"><ul class="entries">{entries}</ul></Panel> }
            .into_any()
    })
}

fn tasks(workflow: &WorkflowView) -> AnyView {
    let tasks = workflow.tasks.iter().map(|task| {
        let when = if task.on_failure { ", on failure" } else { "" };
        let preview = (task.kind == TaskKind::Mapping && may_operate()).then(|| {
            let to = Link::workflow(&workflow.name).with("preview", &task.name);
            view! { <ViewButton to label="Preview" about=task.name.clone() class="button quiet small" /> }
        });
        view! {
            <li data-icon=task.kind.as_str()>
                <b>{task.name.clone()}</b>
                <span class="muted">{format!("{}{when}", task.kind)}</span>
                {preview}
            </li>
        }
    });
    let tasks = tasks.collect_view().into_any();
    view! { <Panel id="tasks" title="Tasks"><ol class="tasks">{tasks}</ol></Panel> }.into_any()
}

fn details(workflow: &WorkflowView) -> AnyView {
    let limit = workflow.max_running.map(|limit| grouped(limit.into()));
    let facts = vec![
        fact("Recovery", capitalized(workflow.recovery.as_str())),
        fact(
            "Max running",
            limit.unwrap_or_else(|| "No limit".to_owned()),
        ),
        fact("Version", workflow.version.to_string()),
        fact("Deployed", view! { <Time at=workflow.deployed_at /> }),
        fact("By", workflow.deployed_by.clone()),
        fact("Folder", super::folders::of(workflow)),
        fact("Runs in", view! { <code>{workflow.dir.clone()}</code> }),
        fact("Latest", latest(workflow)),
    ];
    view! { <Panel id="details" title="Details"><Facts facts /></Panel> }.into_any()
}

fn parameters(workflow: &WorkflowView) -> Option<AnyView> {
    let parameter = |(name, default): (&String, &Option<String>)| match default {
        Some(default) => fact(name, view! { <code>{default.clone()}</code> }),
        None => fact(name, "Required"),
    };
    let facts: Vec<_> = workflow.parameters.iter().map(parameter).collect();
    (!facts.is_empty()).then(|| {
        view! { <Panel id="parameters" title="Parameters"><Facts facts /></Panel> }.into_any()
    })
}
