//! The table of nodes.

use leptos::prelude::*;
use model::{NodeView, Resource, grouped};

use crate::components::{
    layout::{Column, Panel, Table},
    status::{State, capitalized},
    time::Time,
};

const COLUMNS: &[Column] = &[
    Column::Text("Node"),
    Column::Text("State"),
    Column::Text("Host"),
    Column::Text("Version"),
    Column::Text("Started"),
    Column::Number("Running tasks"),
    Column::Text("Processor"),
    Column::Text("Memory"),
    Column::Text("Disk"),
];

pub fn panel(nodes: &[NodeView]) -> AnyView {
    let rows = nodes.iter().map(row).collect();
    view! { <Panel id="nodes" title="Nodes"><Table label="Nodes" columns=COLUMNS rows /></Panel> }
        .into_any()
}

fn row(node: &NodeView) -> AnyView {
    let gauges = Vec::from_iter(Resource::ALL.iter().map(|it| gauge(node, *it)));
    view! {
        <tr id=format!("node-{}", node.name)>
            <td class="name">{node.name.clone()}</td>
            <td class="corner"><State word=node.state.as_str() /></td>
            <td data-label="Host">{node.host.clone()}</td>
            <td data-label="Version">{node.version.clone()}</td>
            <td data-label="Started"><Time at=node.started_at /></td>
            <td class="number" data-label="Running tasks">{grouped(node.running_tasks)}</td>
            {gauges}
        </tr>
    }
    .into_any()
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
