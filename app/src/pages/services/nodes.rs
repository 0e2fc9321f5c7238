//! The table of nodes.

use leptos::prelude::*;
use model::{NodeView, Resource, Role};

use crate::components::{
    dialog::{Dialog, ViewButton},
    layout::{Column, Panel, Table},
    status::{State, capitalized},
    time::Time,
};
use crate::web::{context::caller, draft::Draft, link::Link};

const COLUMNS: &[Column] = &[
    Column::Text("Node"),
    Column::Text("State"),
    Column::Text("Labels"),
    Column::Text("Started"),
    Column::Number("Tasks"),
    Column::Text("Processor"),
    Column::Text("Memory"),
    Column::Text("Disk"),
    Column::Actions,
];

pub fn panel(nodes: &[NodeView]) -> AnyView {
    let rows = nodes.iter().map(row).collect();
    view! { <Panel id="nodes" title="Nodes"><Table label="Nodes" columns=COLUMNS rows /></Panel> }
        .into_any()
}

fn row(node: &NodeView) -> AnyView {
    let gauges = Vec::from_iter(Resource::ALL.iter().map(|it| gauge(node, *it)));
    let machine = format!("{} · {}", node.host, node.version);
    let last_heard = node.last_heard_at;
    let last_heard =
        last_heard.map(|at| view! { <div class="muted">"since " <Time at /></div> }.into_any());
    view! {
        <tr id=format!("node-{}", node.name)>
            <td class="name">{node.name.clone()} <small class="inputs">{machine}</small></td>
            <td class="corner"><State word=node.state.as_str() />{last_heard}</td>
            <td class="wraps" data-label="Labels">{node.labels.join(", ")}</td>
            <td class="wraps" data-label="Started"><Time at=node.started_at /></td>
            <td class="number" data-label="Running tasks">{node.tasks_in_words()}</td>
            {gauges}
            <td>{action(node)}</td>
        </tr>
    }
    .into_any()
}

fn action(node: &NodeView) -> Option<AnyView> {
    let name = node.name.as_str();
    let post = |verb: &'static str| {
        let to = Link::services().with(verb, name).href();
        let (text, label) = (capitalized(verb), format!("{} {name}", capitalized(verb)));
        view! { <form method="post" action=to><button class="button" aria-label=label>{text}</button></form> }.into_any()
    };
    (caller().role >= Role::Operator).then(|| match node.state.is_alive() {
        false => post("remove"),
        true if node.is_drained => post("resume"),
        true => {
            let to = Link::services().with("drain", name);
            view! { <ViewButton to label="Drain" about=name.to_owned() /> }.into_any()
        }
    })
}

pub fn drain_dialog(name: &str, nodes: &[NodeView]) -> Option<AnyView> {
    let node = nodes.iter().find(|it| it.name == name)?;
    let others = Vec::from_iter(
        nodes
            .iter()
            .filter(|it| it.name != name && it.state == model::NodeState::Up),
    );
    let is_its_own = |label: &&String| others.iter().all(|it| !it.labels.contains(label));
    let own = Vec::from_iter(node.labels.iter().filter(is_its_own).cloned());
    let warning = match (others.is_empty(), own.is_empty()) {
        (true, _) => Some("No other node is up, so every task will wait.".to_owned()),
        (_, false) => Some(format!(
            "Tasks that need {} will wait, as no other node that is up can take them.",
            own.join(" or ")
        )),
        _ => None,
    };
    let warning = warning.map(|text| view! { <p><strong>{text}</strong></p> }.into_any());
    let (title, to) = (
        format!("Drain {name}?"),
        Link::services().with("drain", name),
    );
    let draft = &Draft::default();
    let dialog = view! {
        <Dialog id="drain" title to draft submit="Drain">
            <p>
                "It starts no task until it is resumed, even after a restart. Its commands run to their end, and its mappings stop at their next commit. Each instance then goes on on another node."
            </p>
            {warning}
        </Dialog>
    };
    Some(dialog.into_any())
}

fn gauge(node: &NodeView, resource: Resource) -> AnyView {
    let label = capitalized(resource.as_str());
    let reading = node.usage.map(|usage| {
        let percent = usage.percent(resource).to_string();
        view! {
            {usage.in_words(resource)}
            <progress class="used" max="100" value=percent aria-label=label.clone()></progress>
        }
        .into_any()
    });
    view! { <td data-label=label>{reading}</td> }.into_any()
}
