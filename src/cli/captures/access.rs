//! A capture of `reprise run` has no server, so these commands can work on the data folder too.

use std::sync::Arc;

use clap::Args;
use engine::Engine;
use model::{CaptureReset, CaptureView, Captures, Lack, Reset, Result, Service};
use reqwest::Method;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use service::Reprise;

use crate::{
    api::Items,
    cli::{
        arguments::{Data, Remote},
        client::Client,
        local::terminal_user,
    },
};

#[derive(Args)]
pub struct Whereabouts {
    /// Work on the data folder, and not through a server. This is the default with no token
    #[arg(long)]
    local: bool,
    #[command(flatten)]
    data: Data,
    #[command(flatten)]
    server: Remote,
}

pub enum Access {
    Server(Client),
    Folder(Box<Reprise>, Arc<Engine>),
}

/// Gives the process's lease back, so that no node waits to hear from it.
impl Drop for Access {
    fn drop(&mut self) {
        if let Self::Folder(_, engine) = self {
            let leaving = engine.shut_down(std::time::Duration::ZERO);
            tokio::task::block_in_place(|| tokio::runtime::Handle::current().block_on(leaving));
        }
    }
}

impl Whereabouts {
    pub async fn open(self) -> anyhow::Result<Access> {
        let has_token = self.server.token.as_ref().is_some_and(|it| !it.is_empty());
        if has_token && !self.local {
            return Ok(Access::Server(self.server.connect()?));
        }
        let engine = self.data.start_engine().await?;
        Ok(Access::Folder(
            Box::new(Reprise::new(engine.clone())),
            engine,
        ))
    }
}

async fn act<T: DeserializeOwned>(
    client: &Client,
    id: &str,
    action: &str,
    body: Value,
) -> Result<T> {
    let request = client.request(Method::POST, &["captures", id, action]);
    client.call(request.json(&body)).await
}

impl Access {
    /// A server measures the held logs by itself.
    pub async fn measure(&self) -> Result<()> {
        match self {
            Self::Server(_) => Ok(()),
            Self::Folder(_, engine) => engine.measure_held_logs().await,
        }
    }

    /// A server takes abandoned instances up by itself.
    pub async fn cancel_abandoned(&self, workflow: &str) -> Result<()> {
        match self {
            Self::Server(_) => Ok(()),
            Self::Folder(_, engine) => {
                engine
                    .cancel_abandoned(workflow, &terminal_user().name)
                    .await
            }
        }
    }

    pub async fn captures(&self, workflow: Option<&str>) -> Result<Vec<CaptureView>> {
        match self {
            Self::Server(client) => {
                let request = client.request(Method::GET, &["captures"]);
                let all = client.call(request.query(&[("workflow", workflow)])).await;
                all.map(|Items { items }| items)
            }
            Self::Folder(service, _) => service.captures(&terminal_user(), workflow).await,
        }
    }

    pub async fn capture(&self, id: &str) -> Result<CaptureView> {
        match self {
            Self::Server(client) => {
                client
                    .call(client.request(Method::GET, &["captures", id]))
                    .await
            }
            Self::Folder(service, _) => service.capture(&terminal_user(), id).await,
        }
    }

    pub async fn check(&self, id: &str) -> Result<Vec<Lack>> {
        match self {
            Self::Server(client) => act(client, id, "check", json!({}))
                .await
                .map(|Items { items }| items),
            Self::Folder(service, _) => service.check_capture(&terminal_user(), id).await,
        }
    }

    pub async fn verify(&self, id: &str) -> Result<CaptureView> {
        match self {
            Self::Server(client) => act(client, id, "verify", json!({})).await,
            Self::Folder(service, _) => service.verify_capture(&terminal_user(), id).await,
        }
    }

    pub async fn copy_again(&self, id: &str, tables: Vec<String>) -> Result<CaptureView> {
        match self {
            Self::Server(client) => act(client, id, "recopy", json!({ "tables": tables })).await,
            Self::Folder(service, _) => service.copy_again(&terminal_user(), id, tables).await,
        }
    }

    pub async fn reset_capture(&self, id: &str, force: bool) -> Result<CaptureReset> {
        match self {
            Self::Server(client) => act(client, id, "reset", json!({ "force": force })).await,
            Self::Folder(service, _) => service.reset_capture(&terminal_user(), id, force).await,
        }
    }

    pub async fn reset(&self, workflow: &str) -> Result<Reset> {
        match self {
            Self::Server(client) => {
                client
                    .call(client.request(Method::POST, &["workflows", workflow, "reset"]))
                    .await
            }
            Self::Folder(service, _) => service.reset(&terminal_user(), workflow).await,
        }
    }
}
