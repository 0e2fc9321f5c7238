//! The Reports tab.

use std::time::Duration;

use axum::{
    extract::{Path, Query},
    response::Response,
};
use leptos::prelude::*;
use model::{
    Error, ReportColumn, ReportKind, ReportRow, ReportSheet, ReportTable, ReportUnit, Result,
    elapsed, grouped,
};

use crate::{
    components::{
        instance_filter::class_name,
        layout::Empty,
        navigator::{Entry, Place, heading},
        period::{Scope, list_of},
        shell::Screen,
        status::capitalized,
        time::shown,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        file_in_parts::stream_file,
        link::Link,
    },
};

const ROWS_SHOWN: u32 = 50;
const USUAL_TIME: &str = "7d";

/// Its title, its icon, and what it tells.
fn about(kind: ReportKind) -> (&'static str, &'static str, &'static str) {
    match kind {
        ReportKind::Recoveries => (
            "Recoveries by class",
            "recover",
            "Each attempt that followed a failed one: by the recovery settings, by hand, or by the task's own retry.",
        ),
        ReportKind::TimeToRecover => (
            "Time to recover",
            "wait",
            "The time from a task's first failure to the start of the attempt that succeeded, or is running.",
        ),
        ReportKind::WorkSaved => (
            "Work saved",
            "resume",
            "What recoveries did not do again, and how long that work had taken.",
        ),
        ReportKind::Tasks => (
            "Unreliable tasks",
            "command",
            "Failed attempts by task, beside the number of its workflow's instances that ended.",
        ),
        ReportKind::Connections => (
            "Unreliable connections",
            "connections",
            "Failed attempts by the connection that they failed on. Reprise's own failures are left out.",
        ),
        ReportKind::Alerts => (
            "Alerts sent or not",
            "mail",
            "What became of each message. One is covered when another alert told of the same outage.",
        ),
        ReportKind::AlertHistory => (
            "Alert history",
            "all",
            "Each alert and notification, newest first.",
        ),
    }
}

fn kind_at(name: &str) -> Result<ReportKind> {
    name.parse()
        .map_err(|unknown| Error::not_found(format!("There is no such report: {unknown}.")))
}

pub async fn first(query: Query<Draft>) -> Result<Response, Failed> {
    show(Path(ReportKind::Recoveries.to_string()), query).await
}

pub async fn show(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let (kind, scope) = (kind_at(&name)?, Scope::parse(&query, USUAL_TIME)?);
    let report = service
        .report(&caller, kind, scope.0.clone(), ROWS_SHOWN)
        .await?;
    let workflows = service.workflows(&caller).await?;
    let ((title, _, tells), page) = (about(kind), Link::reports().below(kind));
    let more = report.is_cut.then(|| {
        view! { <p id="more" class="muted">{format!("These are the first {ROWS_SHOWN} rows. The export has them all.")}</p> }
    });
    let content = view! {
        <header class="heading">
            <div><h1>{title}</h1><p class="muted">{tells}</p></div>
            <div class="actions">
                {scope.workflow_form(page.clone(), &workflows)}
                <a class="button" download="" href=scope.on(page.clone().below("download")).href()>"Export CSV"</a>
            </div>
        </header>
        {scope.time_form(page.clone(), [report.from, report.to], report.is_current)}
        <div id="report" class="panel">{table(title, &report)}</div>
        {more}
    };
    let entries = ReportKind::ALL.iter().map(|other| {
        let ((title, icon, _), to) = (about(*other), scope.on(Link::reports().below(other)));
        view! { <Entry to icon current=*other == kind>{title}</Entry> }.into_any()
    });
    let entries: Vec<_> = [heading("Reports")].into_iter().chain(entries).collect();
    let screen = Screen {
        title: title.into(),
        address: scope.on(page),
        place: Place::Reports(entries.into_any()),
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

pub async fn download(
    Path(name): Path<String>,
    Query(query): Query<Draft>,
) -> Result<Response, Failed> {
    let sheet = ReportSheet::new(kind_at(&name)?, Scope::parse(&query, USUAL_TIME)?.0);
    Ok(stream_file(service(), caller(), Box::new(sheet)).await?)
}

fn is_number(column: &ReportColumn) -> bool {
    use ReportUnit::{Count, Milliseconds, Ratio};
    matches!(column.unit, Count | Milliseconds | Ratio)
}

fn table(title: &'static str, report: &ReportTable) -> AnyView {
    if report.rows.is_empty() {
        return view! {
            <Empty title="Nothing to report">
                <p>"This report fills as tasks fail and are recovered. Choose a longer time, or all workflows."</p>
            </Empty>
        }
        .into_any();
    }
    let headings = report.columns.iter().map(|column| {
        view! { <th scope="col" class=is_number(column).then_some("number")>{column.title.clone()}</th> }
    });
    let rows = report.rows.iter().map(|it| row(&report.columns, it));
    view! {
        <table aria-label=title>
            <thead><tr>{headings.collect_view()}</tr></thead>
            <tbody>{rows.collect_view()}</tbody>
        </table>
    }
    .into_any()
}

fn row(columns: &[ReportColumn], row: &ReportRow) -> AnyView {
    let link = row.instances.as_ref().map(|it| list_of(it).href());
    let cells = columns.iter().enumerate().map(|(index, column)| {
        let text = worded(column, row);
        match link.clone() {
            Some(href) if index == 0 => {
                view! { <td class="name"><a class="row-link" href=href>{text}</a></td> }.into_any()
            }
            None if index == 0 => view! { <td class="name">{text}</td> }.into_any(),
            _ if text.is_none() => view! { <td></td> }.into_any(),
            _ => {
                let class = match column.unit {
                    ReportUnit::Text => Some("text"),
                    _ => is_number(column).then_some("number"),
                };
                view! { <td class=class data-label=column.title.clone()>{text}</td> }.into_any()
            }
        }
    });
    view! { <tr class=link.is_some().then_some("linked")>{cells.collect_view()}</tr> }.into_any()
}

fn worded(column: &ReportColumn, row: &ReportRow) -> Option<String> {
    let text = row.text(column).filter(|it| !it.is_empty())?;
    Some(match column.unit {
        ReportUnit::Text => text,
        ReportUnit::Word => capitalized(&text),
        ReportUnit::Class => class_name(text.parse().ok()?).to_owned(),
        ReportUnit::Time => shown(text.parse().ok()?),
        ReportUnit::Count => grouped(text.parse().ok()?),
        ReportUnit::Milliseconds => elapsed(Duration::from_millis(text.parse().ok()?)),
        ReportUnit::Ratio => format!("{:.2}", text.parse::<f64>().ok()?),
    })
}
