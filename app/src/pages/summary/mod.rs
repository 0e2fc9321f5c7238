//! Monitor → Summary Statistics: what needs attention now, and how the last hours or days went.

mod attention;
mod columns;
mod durations;

use axum::{extract::Query, response::Response};
use leptos::prelude::*;
use model::{FailureClass, Had, InstanceFilter, InstanceState, Measure, SummaryStatistics};

use self::columns::{Chart, Series};
use crate::{
    components::{
        instance_filter::class_name, navigator::Place, period::Scope, shell::Screen,
        status::capitalized,
    },
    web::{
        context::{caller, service},
        draft::Draft,
        failure::Failed,
        link::Link,
    },
};

pub async fn show(Query(query): Query<Draft>) -> Result<Response, Failed> {
    let (service, caller) = (service(), caller());
    let scope = Scope::parse(&query, "24h")?;
    let summary = service.summary(&caller, scope.0.clone()).await?;
    let attention = service.attention(&caller).await?;
    let workflows = service.workflows(&caller).await?;
    let workflow = scope.0.workflow.as_deref();
    let has_figures = summary
        .steps
        .iter()
        .any(|it| !it.outcomes.is_empty() || !it.failures.is_empty());
    let charts = if workflows.is_empty() && !has_figures {
        view! { <div id="nothing" class="panel">{super::workflows::nothing_deployed()}</div> }
            .into_any()
    } else {
        view! {
            {outcomes(&summary, workflow).view()}
            <div id="pair" class="chart-pair">
                {failures(&summary, workflow).view()} {durations::view(&summary, workflow)}
            </div>
        }
        .into_any()
    };
    let content = view! {
        <header class="heading"><h1>"Summary Statistics"</h1></header>
        {attention::view(&attention)}
        <div id="history" class="heading">
            <h2>"History"</h2>
            {scope.workflow_form(Link::summary(), &workflows)}
        </div>
        {scope.time_form(Link::summary(), [summary.from, summary.to], summary.is_current)}
        {charts}
    };
    let screen = Screen {
        title: "Summary Statistics".into(),
        address: scope.on(Link::summary()),
        place: Place::Summary,
        content: content.into_any(),
        dialogs: None,
        refused: false,
    };
    screen.respond().await
}

fn outcomes<'a>(summary: &'a SummaryStatistics, workflow: Option<&str>) -> Chart<'a> {
    let ended = InstanceState::ALL.iter().filter(|it| !it.is_live());
    let series = ended.map(|state| Series {
        word: state.as_str(),
        label: capitalized(state.as_str()),
        counts: (summary.steps.iter())
            .map(|step| step.outcomes.get(state).copied().unwrap_or(0))
            .collect(),
        filter: InstanceFilter {
            workflow: workflow.map(str::to_owned),
            states: vec![*state],
            ..InstanceFilter::default()
        },
    });
    Chart {
        id: "outcomes",
        title: "Outcomes",
        about: "Instances that have ended, by when they were created",
        if_empty: "No instance that was created in this time has ended.",
        noun: "instance",
        summary,
        series: series.collect(),
    }
}

fn failures<'a>(summary: &'a SummaryStatistics, workflow: Option<&str>) -> Chart<'a> {
    let series = FailureClass::ALL.iter().map(|class| Series {
        word: class.as_str(),
        label: class_name(*class).trim_end_matches(" Failure").to_owned(),
        counts: (summary.steps.iter())
            .map(|step| step.failures.get(class).copied().unwrap_or(0))
            .collect(),
        filter: InstanceFilter {
            workflow: workflow.map(str::to_owned),
            had: Some(Had {
                measure: Measure::Failure,
                subject: class.to_string(),
            }),
            ..InstanceFilter::default()
        },
    });
    Chart {
        id: "failures",
        title: "Failures by class",
        about: "Failed attempts, recovered or not",
        if_empty: "No attempt failed in this time.",
        noun: "failure",
        summary,
        series: series.collect(),
    }
}
