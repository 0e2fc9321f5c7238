//! All that there is to see of one capture, with its buttons.

use leptos::prelude::*;
use model::{CaptureView, CopyState, InstanceState, Role, TableStatus, grouped, size};

use super::{chart, link, verification};
use crate::{
    components::{
        dialog::ViewButton,
        layout::{Column, Facts, Table, fact},
        status::capitalized,
    },
    web::{context::may_operate, link::Link},
};

const COLUMNS: &[Column] = &[
    Column::Text("Table"),
    Column::Text("Snapshot"),
    Column::Text("In the target"),
    Column::Number("Rows copied"),
    Column::Actions,
];

/// For a host's page or the capture's own.
pub fn view(capture: &CaptureView) -> AnyView {
    card(capture, Some(trouble(capture)))
}

/// For its instance's page, which has the cause and Retry now at its top.
pub fn within_instance(capture: &CaptureView) -> AnyView {
    card(capture, None)
}

fn card(capture: &CaptureView, trouble: Option<AnyView>) -> AnyView {
    let name = format!("{} / {}", capture.workflow, capture.task);
    let icon = match capture.state {
        Some(state) if capture.is_live || !state.is_live() => state.as_str(),
        _ => "stopped",
    };
    let tables = (!capture.status.tables.is_empty()).then(|| {
        let rows = capture
            .status
            .tables
            .iter()
            .map(|it| table_row(capture, it))
            .collect();
        view! { <Table label="Tables" columns=COLUMNS rows /> }
    });
    let header = view! {
        <header>
            <h2><a href=Link::capture(&capture.id).href()>{name.clone()}</a></h2>
            <span class="state" data-icon=icon>{capitalized(&capture.standing())}</span>
            {may_operate().then(|| buttons(capture))}
        </header>
    };
    view! {
        <section
            id=format!("capture-{}", capture.id)
            class="panel capture"
            aria-label=format!("Capture {name}")
            data-ticking=capture.is_live
        >
            {header.into_any()}
            {trouble}
            <div class="gauges"><Facts facts=facts(capture) /> {chart::view(&capture.rates)}</div>
            {capture.verification.as_ref().map(verification::view)}
            {tables}
        </section>
    }
    .into_any()
}

fn post(to: Link, label: &'static str, class: &'static str) -> AnyView {
    view! { <form method="post" action=to.href()><button class=class>{label}</button></form> }
        .into_any()
}

fn buttons(capture: &CaptureView) -> AnyView {
    view! {
        <div class="actions">
            <ViewButton to=link(capture, "check") label="Check source" />
            {post(link(capture, "verify"), "Verify", "button")}
            <ViewButton to=link(capture, "reset") label="Reset" needs=Role::Deployer />
        </div>
    }
    .into_any()
}

fn trouble(capture: &CaptureView) -> AnyView {
    const SUPERSEDED: &str = "Its task has since run with another source or target. This source \
                              keeps its log until you reset the capture.";
    let superseded = capture.superseded.then(|| SUPERSEDED.to_owned());
    let Some(cause) = superseded.or_else(|| capture.cause.clone()) else {
        return ().into_any();
    };
    let is_waiting =
        capture.state == Some(InstanceState::Waiting) && capture.waiting_until.is_some();
    let retry = (is_waiting && may_operate()).then(|| {
        post(
            Link::instance(capture.instance).with("dialog", "recover"),
            "Retry now",
            "button primary",
        )
    });
    view! { <div class="trouble"><p data-icon="warning"><span>{cause}</span></p> {retry}</div> }
        .into_any()
}

fn held_log(capture: &CaptureView) -> AnyView {
    let limit = size(capture.max_held_log_bytes);
    match (
        capture.status.held_log_bytes.map(size),
        &capture.held_log_problem,
    ) {
        (_, Some(problem)) => format!("Unknown. {problem}").into_any(),
        (None, _) => "None measured".into_any(),
        (Some(held), _) if capture.holds_too_much_log() => {
            let text = format!("{held}, past the limit of {limit}");
            view! { <span class="state" data-icon="warning">{text}</span> }.into_any()
        }
        (Some(held), _) => format!("{held} (alert past {limit})").into_any(),
    }
}

fn facts(capture: &CaptureView) -> Vec<AnyView> {
    let (status, id) = (&capture.status, capture.instance);
    let code = |text: &String| view! { <code>{text.clone()}</code> };
    let mut facts = Vec::from_iter(
        capture
            .failure_sessions
            .iter()
            .map(|it| fact("Failure session", it.to_string())),
    );
    facts.extend(status.lag_in_words().map(|lag| fact("Lag", lag)));
    facts.push(fact("Held log", held_log(capture)));
    facts.extend(status.position.iter().map(|it| fact("Position", code(it))));
    facts.extend([
        fact("Source", code(&capture.source)),
        fact("Target", code(&capture.target)),
        fact(
            "Instance",
            view! { <a class="id" href=Link::instance(id).href()>{id.to_string()}</a> },
        ),
    ]);
    facts
}

fn table_row(capture: &CaptureView, table: &TableStatus) -> AnyView {
    let icon = match table.state {
        CopyState::Waiting => "queued",
        CopyState::Copying if capture.is_live => "running",
        CopyState::Copying => "stopped",
        CopyState::Copied => "completed",
    };
    let is_measurable = table.state == CopyState::Copying && table.estimated_rows > 0;
    let progress = is_measurable.then(|| {
        let (max, value) = (
            table.estimated_rows.to_string(),
            table.copied_rows.to_string(),
        );
        view! { <progress max=max value=value aria-label="Copied"></progress> " " }
    });
    let mut rows = grouped(table.copied_rows);
    if is_measurable {
        rows += &format!(" of about {}", grouped(table.estimated_rows));
    }
    let again = may_operate().then(|| {
        let to = link(capture, "recopy").with("table", &table.table);
        view! { <ViewButton to label="Copy again" about=table.table.clone() class="button small" /> }
    });
    view! {
        <tr>
            <td class="name">{table.table.clone()}</td>
            <td class="corner"><span class="state" data-icon=icon>{capitalized(table.state.as_str())}</span></td>
            <td data-label="In the target">{table.target.clone()}</td>
            <td class="number" data-label="Rows copied">{progress} {rows}</td>
            <td class="buttons">{again}</td>
        </tr>
    }
    .into_any()
}
