//! `reprise service`.

use clap::{Args, Subcommand};
use model::{ServiceName, ServiceView, grouped};
use reqwest::Method;
use serde_json::json;

use super::{
    Exit,
    arguments::Remote,
    print::{Output, note, table},
};
use crate::api::Items;

#[derive(Subcommand)]
pub enum ServiceCommand {
    /// List the services, with their states and figures
    List(Remote),
    /// Switch a service off on every node, until it is enabled
    Disable {
        #[command(flatten)]
        service: Named,
        /// Why, for those who find their work waiting
        #[arg(long)]
        note: Option<String>,
    },
    /// Switch a service on again
    Enable(Named),
}

#[derive(Args)]
pub struct Named {
    /// scheduler, task-runner or mailer
    name: ServiceName,
    #[command(flatten)]
    server: Remote,
}

pub async fn run(command: ServiceCommand, out: Output) -> anyhow::Result<Exit> {
    match command {
        ServiceCommand::List(server) => {
            let client = server.connect()?;
            let request = client.request(Method::GET, &["services"]);
            let all: Items<ServiceView> = client.call(request).await?;
            let rows = all.items.iter().map(row);
            out.print(&all, || table(["SERVICE", "STATE", "FIGURES"], &[], rows))?;
            for service in &all.items {
                let warning = service.disabled.as_ref().map(|off| off.warning());
                let remarks = warning.iter().chain(&service.problem);
                remarks.for_each(|it| note(it));
            }
        }
        ServiceCommand::Disable {
            service: Named { name, server },
            note: why,
        } => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["services", name.as_str(), "disable"]);
            let view: ServiceView = client.call(request.json(&json!({ "note": why }))).await?;
            let (noun, effect, rule) = (name.noun(), name.effect(), name.rule());
            out.print(&view, || format!("The {noun} is disabled. {effect} {rule}"))?;
            note(&format!("To switch it on: reprise service enable {name}"));
        }
        ServiceCommand::Enable(Named { name, server }) => {
            let client = server.connect()?;
            let request = client.request(Method::POST, &["services", name.as_str(), "enable"]);
            let view: ServiceView = client.call(request).await?;
            out.print(&view, || format!("The {} is enabled.", name.noun()))?;
        }
    }
    Ok(Exit::Done)
}

fn row(service: &ServiceView) -> [String; 3] {
    let figures = service.figures.iter();
    let figures = figures.map(|it| format!("{}: {}", it.name.replace('_', " "), grouped(it.value)));
    [
        service.name.to_string(),
        service.state.to_string(),
        Vec::from_iter(figures).join(", "),
    ]
}
