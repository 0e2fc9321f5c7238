use leptos::prelude::*;
use model::{ConnectionOrigin, ConnectionView, Role, grouped};

use super::edit_dialog;
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Empty, Table},
        usage::used_by,
    },
    web::link::Link,
};

const COLUMNS: &[Column] = &[
    Column::Text("Connection"),
    Column::Text("URL"),
    Column::Text("Used by"),
    Column::Number("Running"),
    Column::Number("Waiting"),
];

pub fn content(connections: &[ConnectionView]) -> AnyView {
    let list = if connections.is_empty() {
        view! {
            <Empty title="No connections yet">
                <p>"Press New connection to give a database a name. A workflow then needs only that name."</p>
                <pre>"target: { connection: warehouse, table: orders }"</pre>
            </Empty>
        }
        .into_any()
    } else {
        let rows = connections.iter().map(row).collect();
        view! { <Table label="Connections" columns=COLUMNS rows /> }.into_any()
    };
    view! {
        <header class="heading">
            <h1>"Connections"</h1>
            <ViewButton to=edit_dialog::link(None) label="New connection" needs=Role::Administrator class="button primary" />
        </header>
        <div id="connections" class="panel">{list}</div>
    }
    .into_any()
}

fn row(connection: &ConnectionView) -> AnyView {
    let name = &connection.name;
    let flag = (connection.origin == ConnectionOrigin::Environment)
        .then(|| view! { <span class="flag">"environment"</span> });
    let held = connection
        .hold
        .is_some()
        .then(|| view! { <span class="flag">"held"</span> });
    let running = format!("{} of {}", connection.running, connection.max_tasks);
    view! {
        <tr id=format!("connection-{name}")>
            <td class="name"><a href=Link::connection(name).href()>{name.clone()}</a> {held} {flag}</td>
            <td class="summary">{connection.url.clone()}</td>
            <td class="line users" data-label="Used by">{used_by(&connection.used_by)}</td>
            <td class="number" data-label="Running">{running}</td>
            <td class="number" data-label="Waiting">{grouped(connection.waiting.into())}</td>
        </tr>
    }
    .into_any()
}
