//! Who changed what.

use leptos::prelude::*;
use model::{AuditEntry, Severity};

use super::{
    layout::{Column, Table},
    time::Time,
};
use crate::web::link::Link;

const COLUMNS: &[Column] = &[
    Column::Text("Time"),
    Column::Text("User"),
    Column::Text("Command"),
    Column::Text("Subject"),
    Column::Text("Detail"),
];

#[component]
pub fn CommandTable(entries: Vec<AuditEntry>) -> AnyView {
    if entries.is_empty() {
        return view! { <p class="padded muted">"Nobody has changed anything yet."</p> }.into_any();
    }
    let rows = entries.into_iter().filter_map(row).collect();
    view! { <div class="event-table"><Table label="Commands" columns=COLUMNS rows /></div> }
        .into_any()
}

fn row(entry: AuditEntry) -> Option<AnyView> {
    let action = entry.action?;
    let subject = match entry.instance {
        Some(id) => view! { <a href=Link::instance(id).href()>{action.subject}</a> }.into_any(),
        None => action.subject.into_any(),
    };
    let severity = entry.severity.as_str();
    let mark = (entry.severity != Severity::Info)
        .then(|| view! { <span data-icon=severity role="img" aria-label=severity></span> });
    let row = view! {
        <tr id=format!("event-{}", entry.id)>
            <td class="muted"><Time at=entry.at /></td>
            <td class="subject">{action.user}</td>
            <td class="name">{mark} {action.command}</td>
            <td class="subject">{subject}</td>
            <td class="message muted">{action.detail}</td>
        </tr>
    };
    Some(row.into_any())
}
