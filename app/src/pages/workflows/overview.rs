use leptos::prelude::*;
use model::{Role, WorkflowView};

use super::folders;
use crate::{
    components::{
        dialog::ViewButton,
        field::hidden,
        layout::{Column, Empty, Table},
        listing::{Listing, search_form},
        status::{State, capitalized},
        time::Time,
    },
    web::{context::may_deploy, draft::Draft, link::Link},
};

const COLUMNS: &[Column] = &[
    Column::Text("Workflow"),
    Column::Text("Tasks"),
    Column::Text("Recovery"),
    Column::Text("Latest instance"),
    Column::Actions,
];

fn listing(query: &Draft) -> Listing<'_> {
    Listing {
        whole: folders::link(query.get("folder")),
        search: query.get("search"),
        after: query.get("after"),
    }
}

/// The list as `query` searches and pages it, with no dialog open.
pub fn address(query: &Draft) -> Link {
    listing(query).address()
}

/// `workflows` are sorted by name.
pub fn content(workflows: &[WorkflowView], query: &Draft) -> AnyView {
    let (search, here) = (query.get("search"), address(query));
    let folder = query.get("folder").trim_matches('/');
    let found = workflows
        .iter()
        .filter(|it| model::is_within(&it.folder, folder) && it.matches(search));
    let (shown, pager) = listing(query).page(found, |it| &it.name);
    let kept = query.filled("folder").map(|it| hidden("folder", it));
    let list = if workflows.is_empty() {
        nothing_deployed()
    } else if shown.is_empty() {
        view! { <Empty title="No workflow matches"><p>"Search by name, task or folder."</p></Empty> }
            .into_any()
    } else {
        let rows = shown.iter().map(|it| row(it, &here)).collect();
        view! { <Table label="Workflows" columns=COLUMNS rows /> }.into_any()
    };
    let deploy = may_deploy().then(|| {
        view! { <ViewButton to=here.with("dialog", "deploy") label="Deploy" class="button primary" /> }
    });
    view! {
        <header class="heading">
            <h1>"Workflows"</h1>
            <div class="actions">
                {search_form(&Link::workflows(), search, "Name, task or folder", kept)}
                {deploy}
            </div>
        </header>
        <div id="sorted">
            {folders::tree(workflows, folder)}
            <div id="workflows" class="panel">{list}</div>
        </div>
        {pager}
    }
    .into_any()
}

pub fn nothing_deployed() -> AnyView {
    const STEPS: &str = "export REPRISE_TOKEN=$(reprise token create --role administrator)\n\
                         reprise deploy my-workflow.yaml";
    view! {
        <Empty title="No workflows yet">
            <p>"Press Deploy under Manage, or deploy a file or a folder from the command line."</p>
            <pre>{STEPS}</pre>
        </Empty>
    }
    .into_any()
}

fn row(workflow: &WorkflowView, list: &Link) -> AnyView {
    let name = &workflow.name;
    let tasks = workflow.tasks.iter().filter(|it| !it.on_failure);
    let tasks: Vec<_> = tasks.map(|it| it.name.as_str()).collect();
    let folder = Some(workflow.folder.clone()).filter(|it| !it.is_empty());
    let folder = folder.map(|it| view! { <span class="inputs">{it}</span> });
    let start = match &workflow.disabled {
        Some(it) => {
            view! { <span class="flag" title=it.reason.clone()>"Disabled"</span> }.into_any()
        }
        None => {
            let to = list.clone().with("start", name);
            view! { <ViewButton to label="Start" needs=Role::Operator about=name.clone() class="button small" /> }
                .into_any()
        }
    };
    view! {
        <tr id=format!("workflow-{name}")>
            <td class="name"><a href=Link::workflow(name).href()>{name.clone()}</a> {folder}</td>
            <td class="summary">{tasks.join(", ")}</td>
            <td data-label="Recovery">{capitalized(workflow.recovery.as_str())}</td>
            <td class="line">{latest(workflow)}</td>
            <td class="corner buttons">{start}</td>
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
