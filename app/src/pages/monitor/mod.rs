//! Monitor → Execution Statistics: the list of instances.

mod controls;

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{
    AttemptState, InstanceList, InstanceSheet, InstanceSort, InstanceState, InstanceView, Result,
    WorkflowView, counted, grouped,
};

use crate::{
    components::{
        instance_filter::{Filter, FilterForm},
        layout::Empty,
        navigator::Place,
        shell::Screen,
        status::{InstanceStatus, ProgressBar, capitalized},
        time::{Time, duration},
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        file_in_parts::stream_file,
        link::Link,
    },
};

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let filter = Filter::parse(&query)?;
    let page = service.list_instances(&caller, filter.request()).await?;
    let connections = service.connections(&caller).await?;
    let workflows = service.workflows(&caller).await?;

    let title = format!("{} instances", capitalized(filter.states.word()));
    // "All that match" would be more than such a list has.
    let is_partial = page.looked_until.is_some() && !filter.rest.sort.is_by_start();
    let content = view! {
        <header class="heading">
            <h1>{title.clone()}</h1>
            <FilterForm page=Link::monitor() filter=&filter workflows=&workflows connections=&connections />
        </header>
        {controls::search(&filter)}
        {super::bulk::buttons(&filter, &page.items).filter(|_| !is_partial)}
        <div id="instances" class="panel">{instances(&page, &filter, &workflows)}</div>
        {controls::pages(&filter, &page)}
    };
    let screen = Screen {
        title,
        address: filter.link(),
        place: Place::Monitor(Box::new(filter)),
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

pub async fn download(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let sheet = InstanceSheet::new(Filter::parse(&query)?.request())?;
    Ok(stream_file(service(), caller(), Box::new(sheet)).await?)
}

fn instances(page: &InstanceList, filter: &Filter, workflows: &[WorkflowView]) -> AnyView {
    use InstanceSort::*;
    if !page.items.is_empty() {
        let sorting = |title, orders| controls::sorting(filter, title, orders);
        view! {
            <table aria-label="Instances">
                <thead>
                    <tr>
                        {sorting("State", [State, StateReversed])}
                        {sorting("Workflow", [Workflow, WorkflowReversed])}
                        <th scope="col">"Instance"</th>
                        <th scope="col">"Detail"</th>
                        {sorting("Started", [Newest, Oldest])}
                        {sorting("Duration", [Longest, Shortest])}
                        <th scope="col" class="number">"Recoveries"</th>
                    </tr>
                </thead>
                <tbody>{page.items.iter().map(row).collect_view()}</tbody>
            </table>
        }
        .into_any()
    } else if page.next.is_some() {
        view! { <Empty title="No match so far"><p>"There are more instances to search."</p></Empty> }.into_any()
    } else if workflows.is_empty() {
        super::workflows::nothing_deployed()
    } else if filter.link().query().is_empty() {
        view! {
            <Empty title="Nothing has run yet">
                <p>"Start a workflow, and its instance appears here."</p>
                <a class="button primary" href=Link::workflows().href()>"Choose a workflow"</a>
            </Empty>
        }
        .into_any()
    } else {
        view! {
            <Empty title="No instance matches">
                <a class="button" href=Link::monitor().href()>"Show all instances"</a>
            </Empty>
        }
        .into_any()
    }
}

fn row(instance: &InstanceView) -> AnyView {
    let id = instance.id;
    let took = instance
        .started_at
        .map(|start| duration(start, instance.ended_at));
    let params = instance
        .params
        .iter()
        .map(|(name, value)| format!(" {name}={value:.80}"));
    let inputs = instance.date.to_string() + &params.collect::<String>();
    let recoveries = (instance.recoveries > 0).then(|| grouped(instance.recoveries.into()));
    view! {
        <tr id=format!("instance-{id}") class="linked">
            <td class="corner">{super::bulk::checkbox(instance)} <InstanceStatus instance /></td>
            <td class="name">
                <a class="row-link" href=Link::instance(id).href()>{instance.workflow.clone()}</a>
                <small class="inputs" title=inputs.clone()>{inputs.clone()}</small>
            </td>
            <td class="id">{id.to_string()}</td>
            <td class="summary">{summary(instance)}</td>
            <td class="muted started"><Time at=instance.started_at.unwrap_or(instance.created_at) /></td>
            <td class="number">{took}</td>
            <td class="number" data-label="Recoveries">{recoveries}</td>
        </tr>
    }
    .into_any()
}

/// Its cause, or else what it has done or is doing.
fn summary(instance: &InstanceView) -> AnyView {
    if let Some(cause) = instance.cause.clone() {
        return view! { <span class="reason" title=cause.clone()>{cause.clone()}</span> }
            .into_any();
    }
    if instance.state == InstanceState::Completed {
        let written = Some(super::instance::rows_written(instance)).filter(|rows| *rows > 0);
        let rejected: u64 = instance.receipts.iter().map(|it| it.rows.rejected).sum();
        let skipped = &instance.skipped_failures;
        let parts = [
            (!skipped.is_empty()).then(|| format!("Failed and skipped: {}", skipped.join(", "))),
            written.map(|rows| format!("{} written", counted(rows, "row"))),
            (rejected > 0).then(|| format!("{} rejected", grouped(rejected))),
        ];
        return Vec::from_iter(parts.into_iter().flatten())
            .join(" · ")
            .into_any();
    }
    let running = instance
        .attempts
        .iter()
        .rfind(|it| it.state == AttemptState::Running);
    let doing = running.map(|attempt| {
        let progress = attempt
            .progress
            .map(|progress| view! { <ProgressBar progress /> });
        view! { <span class="doing">{attempt.task.clone()}</span> {progress} }
    });
    doing.into_any()
}
