//! `start`, `instances` and `show`, and `cancel` and `abort` of one instance.

use std::io::Write;

use model::{InstanceId, InstanceList, InstanceView, RecoveryPlan, StartRequest, WorkflowView};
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
    let mut asked = model::InstanceFilter {
        sort: filter.sort,
        ..filter.criteria.clone().into()
    };
    if filter.csv {
        anyhow::ensure!(!out.json, "Give either --csv or --json.");
        let request = client.request(Method::GET, &["instances.csv"]);
        let mut file = client.send(request.query(&asked.pairs())).await?;
        while let Some(part) = file.chunk().await? {
            std::io::stdout().write_all(&part)?;
        }
        return Ok(Exit::Done);
    }
    (asked.limit, asked.cursor) = (Some(filter.limit), filter.cursor.clone());
    let request = client.request(Method::GET, &["instances"]);
    let page: InstanceList = client.call(request.query(&asked.pairs())).await?;
    out.print(&page, || print::instances(&page.items))?;
    if let Some(until) = page.looked_until {
        let (count, until) = (model::grouped(model::LIST_WINDOW.into()), model::utc(until));
        note(&format!(
            "This covers {count} instances, as far as {until}. A filter reaches further."
        ));
    }
    if let Some(next) = page.next {
        let which = match filter.sort {
            model::InstanceSort::Newest => "older ones",
            _ => "the next page",
        };
        note(&format!("For {which}, add --cursor {next}"));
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
