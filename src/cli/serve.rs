use std::{sync::Arc, time::Duration};

use engine::{Duty, Engine, NodeOptions};
use model::{Secret, elapsed};
use service::Reprise;

use super::{
    Exit,
    arguments::Serve,
    local::host_name,
    logging::{OURS, start_logging},
    print::say,
    signals::Signals,
};
use crate::server::{Server, TlsFiles};

/// A signal within this time lets the start finish, and then shuts the server down in good order.
const QUICK_START: Duration = Duration::from_secs(5);

/// A server that is ready, and has not yet answered anyone.
pub struct Ready {
    pub service: Arc<Reprise>,
    pub server: Server,
    /// The administrator's password, if Reprise has just made it up.
    pub new_password: Option<Secret>,
    engine: Arc<Engine>,
    signals: Signals,
    grace: Duration,
}

pub fn given_password() -> Option<Secret> {
    std::env::var("REPRISE_ADMIN_PASSWORD")
        .ok()
        .filter(|password| !password.is_empty())
        .map(Secret::new)
}

impl Ready {
    pub async fn new(arguments: Serve) -> anyhow::Result<Self> {
        let mut signals = Signals::listen()?;
        let Serve {
            listen,
            public_url,
            base_path,
            trusted_proxies,
            labels,
            max_tasks,
            tls_certificate,
            tls_key,
            process,
        } = arguments;
        let tls = tls_certificate
            .zip(tls_key)
            .map(|(certificate, key)| TlsFiles { certificate, key });
        let server =
            Server::bind(&listen, public_url, base_path.as_deref(), &host_name(), tls).await?;
        let options = NodeOptions {
            labels: labels.into_iter().collect(),
            max_tasks,
            ..NodeOptions::default()
        };
        let public_url = Some(server.public_url().to_owned());
        let engine = tokio::select! {
            engine = process.start_engine(Duty::Serve, options, public_url) => engine?,
            // It may be waiting for the store, or for a lease to run out.
            () = async {
                tokio::time::sleep(QUICK_START).await;
                signals.next().await;
            } => anyhow::bail!("Stopped by a signal."),
        };
        let service = Arc::new(Reprise::new(engine.clone()).trusting(trusted_proxies));
        let password = given_password().unwrap_or_else(service::random_password);
        let is_new = service.ensure_administrator(password.clone()).await?;
        let new_password = (is_new && given_password().is_none()).then_some(password);
        Ok(Self {
            service,
            server,
            new_password,
            engine,
            signals,
            grace: process.grace,
        })
    }

    pub async fn serve(self) -> anyhow::Result<Exit> {
        let Self {
            service,
            server,
            engine,
            mut signals,
            grace,
            ..
        } = self;
        tracing::info!("Reprise {} has started.", env!("CARGO_PKG_VERSION"));
        tracing::info!(
            "Listening on {}, with data in {}.",
            server.address()?,
            engine.folder.path().display()
        );
        if let Err(error) = sd_notify::notify(&[sd_notify::NotifyState::Ready]) {
            tracing::warn!("systemd cannot be told of the start: {error}");
        }
        let stopped = async {
            signals.next().await;
            tracing::info!(
                "Shutting down. Mappings stop at their next commit, and commands get {}.",
                elapsed(grace)
            );
            tokio::select! {
                () = engine.shut_down(grace) => {}
                _ = signals.next() => engine.shut_down(Duration::ZERO).await,
            }
        };
        server.serve(service, stopped).await?;
        tracing::info!("Reprise has stopped.");
        engine.flush_domain_events().await;
        Ok(Exit::Done)
    }
}

pub async fn serve(arguments: Serve) -> anyhow::Result<Exit> {
    start_logging(&OURS);
    let ready = Ready::new(arguments).await?;
    say(&format!("Reprise is at {}", ready.server.public_url()))?;
    if let Some(password) = &ready.new_password {
        say(&format!(
            "Log in as admin. This is shown only once.\nPassword: {}",
            password.expose()
        ))?;
    }
    ready.serve().await
}
