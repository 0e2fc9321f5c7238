//! The HTTP server: the API and the console, on one address.

mod guards;
pub mod hang_up;
mod metrics;
mod tls;

use std::{
    io,
    net::SocketAddr,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, bail};
use axum::{
    Extension, Router,
    extract::State,
    http::StatusCode,
    middleware::{from_fn, from_fn_with_state, map_request, map_response_with_state},
    routing::get,
};
use axum_server::{Handle, accept::NoDelayAcceptor, tls_rustls::RustlsAcceptor};
use model::Service;
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;
use tower_http::catch_panic::CatchPanicLayer;
use url::Url;

pub use self::tls::{TlsFiles, read_pem};
use self::{metrics::Traffic, tls::Tls};
use crate::{api, console};

/// How long open requests get once the engine has stopped.
const LAST_REQUESTS: Duration = Duration::from_secs(1);
const PORT_PATIENCE: Duration = Duration::from_secs(2);
/// For a TLS handshake, and again for the first request's headers.
const OPENING_PATIENCE: Duration = Duration::from_secs(10);
/// For each later request's headers. Proxies keep an idle connection for 60 seconds.
const IDLE_PATIENCE: Duration = Duration::from_secs(75);

pub struct Server {
    listener: TcpListener,
    base_path: String,
    public_url: Url,
    tls: Option<Tls>,
}

impl Server {
    pub async fn bind(
        listen: &str,
        public_url: Option<Url>,
        base_path: Option<&str>,
        host_name: &str,
        tls: Option<TlsFiles>,
    ) -> anyhow::Result<Self> {
        let tls = tls.map(Tls::load).transpose()?;
        let scheme = if tls.is_some() { "https" } else { "http" };
        if tls.is_some()
            && public_url
                .as_ref()
                .is_some_and(|url| url.scheme() != scheme)
        {
            bail!("With --tls-certificate, --public-url must start with https://.");
        }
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
            None => own_url(scheme, listener.local_addr()?, host_name)?,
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
            tls,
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
        let routes = self
            .router(service)
            .into_make_service_with_connect_info::<SocketAddr>();
        let handle = Handle::new();
        let mut server = axum_server::Server::<SocketAddr>::from_listener(self.listener)
            .handle(handle.clone())
            .http1_only()
            .first_request_timeout(OPENING_PATIENCE);
        server
            .http_builder()
            .http1()
            .header_read_timeout(IDLE_PATIENCE);
        // Replies are small, and must not wait for more to send.
        let serving = match self.tls {
            None => tokio::spawn(server.acceptor(NoDelayAcceptor).serve(routes)),
            Some(tls) => tokio::spawn(async move {
                let acceptor = RustlsAcceptor::new(tls.config.clone())
                    .handshake_timeout(OPENING_PATIENCE)
                    .acceptor(NoDelayAcceptor);
                let _renewing = AbortOnDropHandle::new(tokio::spawn(tls.follow_renewals()));
                server.acceptor(acceptor).serve(routes).await
            }),
        };
        until.await;
        handle.graceful_shutdown(Some(LAST_REQUESTS));
        serving.await?
    }

    fn router(&self, service: Arc<dyn Service>) -> Router {
        let base_path = &self.base_path;
        let traffic = Traffic::new(base_path);
        let probes = Router::new()
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(readiness).with_state(service.clone()));
        let figures = get(metrics::show).layer(Extension(traffic.clone()));
        let mut router = Router::new()
            .nest(
                &format!("{base_path}{}", api::PREFIX),
                api::router(service.clone()),
            )
            .route(
                &format!("{base_path}/metrics"),
                figures.with_state(service.clone()),
            )
            .merge(probes.clone());
        if !base_path.is_empty() {
            router = router.nest(base_path, probes);
        }
        let site = console::Site {
            base_path: base_path.clone(),
            public_url: self.public_url.clone(),
        };
        router.merge(console::router(service, site)).layer((
            from_fn_with_state(traffic, metrics::count),
            map_response_with_state(self.tls.is_some(), guards::add_headers),
            map_request(guards::give_up_on_stalled_body),
            CatchPanicLayer::new(),
            from_fn(hang_up::finish_changes),
        ))
    }
}

async fn readiness(State(service): State<Arc<dyn Service>>) -> (StatusCode, &'static str) {
    match service.is_ready() {
        true => (StatusCode::OK, "ok\n"),
        false => (
            StatusCode::SERVICE_UNAVAILABLE,
            "This node is shutting down, or cannot reach its store.\n",
        ),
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

fn own_url(scheme: &str, address: SocketAddr, host_name: &str) -> anyhow::Result<Url> {
    let url = if address.ip().is_unspecified() {
        format!("{scheme}://{host_name}:{}", address.port())
    } else {
        format!("{scheme}://{address}")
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
