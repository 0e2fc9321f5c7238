//! `reprise recover`.

use model::{BulkAction, InstanceId, RecoverRequest, RecoveryPlan};
use reqwest::Method;
use serde_json::{Value, json};

use super::{
    Exit,
    arguments::Recover,
    bulk,
    client::Client,
    print::{self, Output, note, outcome},
    progress::Watched,
    remote::wait_for,
};

pub async fn recover(arguments: Recover, out: Output) -> anyhow::Result<Exit> {
    let Recover {
        chosen,
        wait,
        how,
        server,
    } = arguments;
    let client = server.connect()?;
    let options = json!(RecoverRequest::from(how));
    let Some(id) = chosen.only() else {
        let mut report = bulk::order(&client, BulkAction::Recover, chosen, options).await?;
        let mut exit = Exit::Done;
        if wait && !report.dry_run {
            for item in report.items.iter_mut().filter(|item| item.accepted) {
                let instance = client.end_of(item.id).await?;
                note(&outcome(&instance));
                exit = exit.max(Exit::of(&instance));
                (item.state, item.message) =
                    (Some(instance.state), instance.reason.unwrap_or_default());
            }
        }
        return Ok(exit.max(bulk::finish(&report, out)?));
    };
    if chosen.dry_run {
        return preview(&client, id, options, out).await;
    }
    let instance = client
        .call(client.post_to_instance(id, "recover").json(&options))
        .await?;
    if wait {
        return wait_for(&client, &instance, out).await;
    }
    out.print(&instance, || outcome(&instance))?;
    Ok(Exit::Done)
}

async fn preview(
    client: &Client,
    id: InstanceId,
    mut options: Value,
    out: Output,
) -> anyhow::Result<Exit> {
    options["dry_run"] = true.into();
    let plan: RecoveryPlan = client
        .call(client.post_to_instance(id, "recover").json(&options))
        .await?;
    let mut parts = vec![print::plan(&plan)];
    if plan.refusal.is_none() {
        parts.extend(plan.later_instance.map(model::out_of_order_risk));
    }
    parts.extend(
        plan.current_definition_refusal
            .clone()
            .filter(|why| plan.refusal.as_ref().is_none_or(|it| !it.contains(why))),
    );
    if plan.definition_changed && !out.json {
        let request = client.request(Method::GET, &["instances", &id.to_string(), "difference"]);
        let difference: Option<model::VersionDifference> = client.call(request).await?;
        parts.extend(
            difference.map(|it| format!("From the original definition to the current one:\n{it}")),
        );
    }
    out.print(&plan, || parts.join("\n\n"))?;
    Ok(if plan.refusal.is_some() {
        Exit::Refused
    } else {
        Exit::Done
    })
}
