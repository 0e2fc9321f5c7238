//! The commands that are clients of the API.

use model::{InstanceId, InstanceView, Page, RecoveryPlan, StartRequest, WorkflowView};
use reqwest::Method;
use serde_json::json;

use super::{
    Exit,
    arguments::Filter,
    client::Client,
    print::{self, Output, note, outcome},
    progress::{Watched, follow},
};

pub async fn start(
    client: &Client,
    name: &str,
    request: StartRequest,
    wait: bool,
    out: Output,
) -> anyhow::Result<Exit> {
    let workflow: WorkflowView = client
        .call(client.request(Method::GET, &["workflows", name]))
        .await?;
    workflow
        .latest
        .and_then(|latest| latest.warning)
        .iter()
        .for_each(|warning| note(warning));
    let instance: InstanceView = client
        .call(
            client
                .request(Method::POST, &["workflows", name, "instances"])
                .json(&request),
        )
        .await?;
    if wait {
        return wait_for(client, &instance, out).await;
    }
    out.print(&instance, || instance.id.to_string())?;
    Ok(Exit::Done)
}

pub async fn wait_for(
    client: &Client,
    instance: &InstanceView,
    out: Output,
) -> anyhow::Result<Exit> {
    let instance = follow(client, instance).await?;
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::of(&instance))
}

pub async fn instances(client: &Client, filter: &Filter, out: Output) -> anyhow::Result<Exit> {
    let query = model::InstanceFilter {
        limit: Some(filter.limit),
        cursor: filter.cursor,
        ..filter.criteria.clone().into()
    }
    .pairs();
    let page: Page<InstanceView> = client
        .call(client.request(Method::GET, &["instances"]).query(&query))
        .await?;
    out.print(&page, || print::instances(&page.items))?;
    if let Some(next) = page.next {
        note(&format!("For older ones, add --cursor {next}"));
    }
    super::holds::remind(client).await?;
    Ok(Exit::Done)
}

pub async fn show(client: &Client, id: InstanceId, out: Output) -> anyhow::Result<Exit> {
    let instance = client.instance(id).await?;
    let mut out_of_order = None;
    if instance.recoverable && !out.json {
        let trial = client
            .post_to_instance(id, "recover")
            .json(&json!({ "dry_run": true }));
        let plan: RecoveryPlan = client.call(trial).await?;
        out_of_order = plan.later_instance.and(plan.refusal);
    }
    out.print(&instance, || print::instance(&instance, out_of_order))?;
    Ok(Exit::Done)
}

pub async fn cancel(
    client: &Client,
    id: InstanceId,
    task: Option<String>,
    out: Output,
) -> anyhow::Result<Exit> {
    let instance = client
        .call(
            client
                .post_to_instance(id, "cancel")
                .json(&json!({ "task": task })),
        )
        .await?;
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::Done)
}

pub async fn abort(client: &Client, id: InstanceId, out: Output) -> anyhow::Result<Exit> {
    let instance = client.call(client.post_to_instance(id, "abort")).await?;
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::Done)
}
