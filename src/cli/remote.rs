//! The commands that are clients of the API.

use model::{
    InstanceId, InstanceView, Page, RecoverRequest, RecoveryPlan, StartRequest, WorkflowView,
};
use reqwest::Method;
use serde_json::json;

use super::{
    Exit,
    arguments::{Filter, Recover},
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

async fn wait_for(client: &Client, instance: &InstanceView, out: Output) -> anyhow::Result<Exit> {
    let instance = follow(client, instance).await?;
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::of(&instance))
}

pub async fn instances(client: &Client, filter: &Filter, out: Output) -> anyhow::Result<Exit> {
    let states: Vec<_> = filter.state.iter().map(|state| state.as_str()).collect();
    let query = [
        ("workflow", filter.workflow.clone()),
        ("state", Some(states.join(","))),
        ("limit", Some(filter.limit.to_string())),
        ("cursor", filter.cursor.map(String::from)),
    ];
    let page: Page<InstanceView> = client
        .call(client.request(Method::GET, &["instances"]).query(&query))
        .await?;
    out.print(&page, || print::instances(&page.items))?;
    if let Some(next) = page.next {
        note(&format!("For older ones, add --cursor {next}"));
    }
    Ok(Exit::Done)
}

pub async fn show(client: &Client, id: InstanceId, out: Output) -> anyhow::Result<Exit> {
    let instance = client.instance(id).await?;
    out.print(&instance, || print::instance(&instance))?;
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

pub async fn recover(arguments: Recover, out: Output) -> anyhow::Result<Exit> {
    let Recover {
        mut ids,
        dry_run,
        wait,
        how,
        server,
    } = arguments;
    let client = server.connect()?;
    let mut body = json!(RecoverRequest::from(how));
    body["dry_run"] = dry_run.into();
    // Oldest first, which is the order that they were meant to run in.
    ids.sort();
    ids.dedup();
    let mut exit = Exit::Done;
    for id in ids {
        let request = client.post_to_instance(id, "recover").json(&body);
        let result = async {
            if dry_run {
                let plan: RecoveryPlan = client.call(request).await?;
                out.print(&plan, || print::plan(&plan))?;
                return Ok(if plan.refusal.is_some() {
                    Exit::Refused
                } else {
                    Exit::Done
                });
            }
            let instance = client.call(request).await?;
            if wait {
                return wait_for(&client, &instance, out).await;
            }
            out.print(&instance, || outcome(&instance))?;
            Ok(Exit::Done)
        };
        exit = exit.max(result.await.unwrap_or_else(|error| {
            note(&format!("{id}: {error:#}"));
            Exit::Refused
        }));
    }
    Ok(exit)
}
