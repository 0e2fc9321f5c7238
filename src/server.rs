//! The HTTP server: the API and the console, on one address.

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use axum::{Router, routing::get, serve::ListenerExt};
use model::Service;
use tokio::net::TcpListener;
use tower_http::catch_panic::CatchPanicLayer;
use url::Url;

use crate::{api, console};

/// How long open requests get once the engine has stopped.
const LAST_REQUESTS: Duration = Duration::from_secs(1);
const PORT_PATIENCE: Duration = Duration::from_secs(2);

pub struct Server {
    listener: TcpListener,
    base_path: String,
    public_url: Url,
}

impl Server {
    pub async fn bind(
        listen: &str,
        public_url: Option<Url>,
        base_path: Option<&str>,
        host_name: &str,
    ) -> anyhow::Result<Self> {
        let base_path = check_base_path(
            base_path
                .or(public_url.as_ref().map(Url::path))
                .unwrap_or_default(),
        )?;
        let listener = bind_patiently(listen).await;
        let listener = listener.with_context(|| {
            format!(
                "Cannot listen on {listen} (give --listen a free HOST:PORT, such as 127.0.0.1:7421)"
            )
        })?;
        let mut public_url = match public_url {
            Some(url) => url,
            None => own_url(listener.local_addr()?, host_name)?,
        };
        if !["", &base_path].contains(&public_url.path().trim_end_matches('/')) {
            bail!(
                "The path of --public-url must be the same as --base-path, because a proxy has to pass it on."
            );
        }
        public_url.set_path(&base_path);
        Ok(Self {
            listener,
            base_path,
            public_url,
        })
    }

    /// With no slash at its end.
    pub fn public_url(&self) -> &str {
        self.public_url.as_str().trim_end_matches('/')
    }

    pub fn address(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }

    /// Serves until `until` is done, so that people can still watch and abort during a shutdown.
    pub async fn serve(
        self,
        service: Arc<dyn Service>,
        until: impl Future<Output = ()>,
    ) -> io::Result<()> {
        let Self {
            listener,
            base_path,
            public_url,
        } = self;
        let healthy = get(async || "ok\n");
        let mut router = Router::new()
            .nest(
                &format!("{base_path}{}", api::PREFIX),
                api::router(service.clone()),
            )
            .route("/healthz", healthy.clone());
        if !base_path.is_empty() {
            router = router.route(&format!("{base_path}/healthz"), healthy);
        }
        let router = router
            .merge(console::router(
                service,
                console::Site {
                    base_path,
                    public_url,
                },
            ))
            .layer(CatchPanicLayer::new());
        // Replies are small, and must not wait for more to send.
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let closing = tokio_util::sync::CancellationToken::new();
        let serving = axum::serve(
            listener,
            router.into_make_service_with_connect_info::<SocketAddr>(),
        )
        .with_graceful_shutdown(closing.clone().cancelled_owned());
        let serving = tokio::spawn(serving.into_future());
        until.await;
        closing.cancel();
        match tokio::time::timeout(LAST_REQUESTS, serving).await {
            Ok(served) => served?,
            Err(_) => Ok(()),
        }
    }
}

/// A server that was just killed may hold its port for a moment longer.
async fn bind_patiently(listen: &str) -> io::Result<TcpListener> {
    let deadline = Instant::now() + PORT_PATIENCE;
    loop {
        match TcpListener::bind(listen).await {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && Instant::now() < deadline => {
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            bound => return bound,
        }
    }
}

fn own_url(address: SocketAddr, host_name: &str) -> anyhow::Result<Url> {
    let url = if address.ip().is_unspecified() {
        format!("http://{host_name}:{}", address.port())
    } else {
        format!("http://{address}")
    };
    url.parse()
        .context("This machine's name makes no address. Give one with --public-url")
}

/// Returns `/etl` for `etl` or `/etl/`, and nothing for `/`.
fn check_base_path(given: &str) -> anyhow::Result<String> {
    let mut path = String::new();
    for part in given.split('/').filter(|part| !part.is_empty()) {
        if part.starts_with('.')
            || !part
                .chars()
                .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        {
            bail!(
                "The base path may hold only letters, digits, -, _, dots and slashes, as in /etl."
            );
        }
        path.extend(["/", part]);
    }
    Ok(path)
}
