//! Sample workflows, run for real on a server of their own.

use std::sync::Arc;

use anyhow::Context;
use model::{
    Caller, DeployRequest, Deployments, RecoverRequest, Service, StartRequest, Submission,
};
use service::Reprise;

use super::{
    Exit,
    arguments::Serve,
    logging::start_logging,
    print::say,
    serve::{Ready, given_password},
};

const SAMPLES: [(&str, &str); 6] = [
    (
        "make-orders.awk",
        include_str!("../../examples/make-orders.awk"),
    ),
    (
        "nightly-orders.yaml",
        include_str!("../../examples/nightly-orders.yaml"),
    ),
    (
        "partner-orders.yaml",
        include_str!("../../examples/partner-orders.yaml"),
    ),
    (
        "late-warehouse.yaml",
        include_str!("../../examples/late-warehouse.yaml"),
    ),
    (
        "flaky-export.yaml",
        include_str!("../../examples/flaky-export.yaml"),
    ),
    (
        "price-list.yaml",
        include_str!("../../examples/price-list.yaml"),
    ),
];

pub async fn demo(mut arguments: Serve) -> anyhow::Result<Exit> {
    // The samples fail on purpose, and the engine's reports would scroll the password away.
    start_logging(&["reprise", "store", "guardian"]);
    // Unless it is given a folder, the demo leaves nothing behind and touches no real data.
    let scratch = tempfile::Builder::new().prefix("reprise-demo-").tempdir()?;
    let data_dir = arguments
        .process
        .data
        .data_dir
        .get_or_insert_with(|| scratch.path().to_owned());
    let dir = std::path::absolute(data_dir.join("demo"))?;
    let ready = Ready::new(arguments).await?;

    let caller = Caller::local("demo");
    let folder = dir
        .to_str()
        .context("The data folder's name must be UTF-8")?;
    let deployed = ready.service.workflows(&caller).await?;
    if let Some(real) = deployed.iter().find(|workflow| workflow.dir != folder) {
        anyhow::bail!(
            "This store holds the workflow {}, which the demo might replace. Give the demo its own --data-dir.",
            real.name
        );
    }
    std::fs::create_dir_all(&dir)?;
    let mut request = DeployRequest::default();
    for (name, text) in SAMPLES {
        std::fs::write(dir.join(name), text)?;
        request
            .workflows
            .extend(name.ends_with(".yaml").then(|| Submission {
                path: name.to_owned(),
                text: text.to_owned(),
                dir: Some(folder.to_owned()),
                ..Submission::default()
            }));
    }
    ready.service.deploy_all(&caller, request).await?;

    let password = ready.new_password.clone().or_else(given_password);
    let password = password.as_ref().map_or(
        "the one that this data folder was set up with",
        |password| password.expose(),
    );
    say(&format!(
        "\nReprise is at {}\nUser: admin\nPassword: {password}\n\n\
         Open Monitor. A load of partner-orders is about to fail at a bad row: open it and press Recover.\n\
         The samples and their database are in {folder}. Ctrl-C stops the demo.\n",
        ready.server.public_url()
    ))?;
    let service = ready.service.clone();
    tokio::spawn(async move {
        if let Err(error) = play(service, caller).await {
            tracing::warn!("The demo could not start all its samples: {error}");
        }
    });
    ready.serve().await
}

async fn play(service: Arc<Reprise>, caller: Caller) -> model::Result<()> {
    let for_partner = |partner: &str| StartRequest {
        params: [("partner".into(), partner.into())].into(),
        ..StartRequest::default()
    };
    for workflow in [
        "nightly-orders",
        "flaky-export",
        "late-warehouse",
        "price-list",
    ] {
        service
            .start(&caller, workflow, StartRequest::default())
            .await?;
    }
    // One that the demo recovers, and one that it leaves for the visitor.
    let first = service
        .start(&caller, "partner-orders", for_partner("north"))
        .await?;
    service.wait(&caller, first.id).await?;
    service
        .recover(&caller, first.id, RecoverRequest::default())
        .await?;
    service
        .start(&caller, "partner-orders", for_partner("south"))
        .await?;
    Ok(())
}
