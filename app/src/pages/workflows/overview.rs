use leptos::prelude::*;
use model::WorkflowView;

use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Empty, Table},
        status::{State, capitalized},
        time::Time,
    },
    web::link::Link,
};

const COLUMNS: &[Column] = &[
    Column::Text("Workflow"),
    Column::Text("Tasks"),
    Column::Text("Recovery"),
    Column::Text("Latest instance"),
    Column::Actions,
];

pub fn content(workflows: &[WorkflowView]) -> AnyView {
    let list = if workflows.is_empty() {
        nothing_deployed()
    } else {
        let rows = workflows.iter().map(row).collect();
        view! { <Table label="Workflows" columns=COLUMNS rows /> }.into_any()
    };
    view! {
        <header class="heading"><h1>"Workflows"</h1></header>
        <div id="workflows" class="panel">{list}</div>
    }
    .into_any()
}

pub fn nothing_deployed() -> AnyView {
    const STEPS: &str = "export REPRISE_TOKEN=$(reprise token create --role administrator)\n\
                         reprise deploy my-workflow.yaml";
    view! {
        <Empty title="No workflows yet">
            <p>"Deploy a workflow file from the server's command line, then start it under Manage."</p>
            <pre>{STEPS}</pre>
        </Empty>
    }
    .into_any()
}

fn row(workflow: &WorkflowView) -> AnyView {
    let name = &workflow.name;
    let tasks = workflow.tasks.iter().filter(|it| !it.on_failure);
    let tasks: Vec<_> = tasks.map(|it| it.name.as_str()).collect();
    let start = Link::workflows().with("start", name);
    view! {
        <tr id=format!("workflow-{name}")>
            <td class="name"><a href=Link::workflow(name).href()>{name.clone()}</a></td>
            <td class="summary">{tasks.join(", ")}</td>
            <td data-label="Recovery">{capitalized(workflow.recovery.as_str())}</td>
            <td class="line">{latest(workflow)}</td>
            <td class="corner buttons">
                <ViewButton to=start label="Start" about=name.clone() class="button small" />
            </td>
        </tr>
    }
    .into_any()
}

pub fn latest(workflow: &WorkflowView) -> AnyView {
    match &workflow.latest {
        Some(latest) => view! {
            <a class="latest" href=Link::instance(latest.id).href()>
                <State word=latest.state.as_str() />
                <Time at=latest.created_at />
            </a>
        }
        .into_any(),
        None => view! { <span class="muted">"Never started"</span> }.into_any(),
    }
}
