//! `/metrics`: the service's figures, with those of HTTP and of the process.

use std::{
    fs,
    sync::{Arc, atomic::AtomicU64},
    time::Instant,
};

use axum::{
    Extension,
    extract::{MatchedPath, Request, State},
    http::{Method, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use model::Timestamp;
use prometheus_client::{
    encoding::{EncodeLabelSet, prometheus_text},
    metrics::{
        counter::{ConstCounter, Counter},
        family::Family,
        gauge::ConstGauge,
        histogram::Histogram,
        info::Info,
    },
    registry::Registry,
};

use crate::api::{Call, ProblemDetails};

const SECONDS: [f64; 7] = [0.005, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0];
/// The unit of times in /proc, on every Linux.
const TICKS_PER_SECOND: f64 = 100.0;

#[derive(Debug, Clone, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Route {
    method: &'static str,
    /// As the router has it, with `{name}` for the parts that vary.
    route: String,
}

#[derive(Debug, Clone, Hash, PartialEq, Eq, EncodeLabelSet)]
struct Status {
    status: u16,
}

pub struct Traffic {
    base_path: String,
    since: Timestamp,
    requests: Family<(Route, Status), Counter<u64, AtomicU64>>,
    durations: Family<Route, Histogram>,
}

impl Traffic {
    pub fn new(base_path: &str) -> Arc<Self> {
        Arc::new(Self {
            base_path: base_path.to_owned(),
            since: Timestamp::now(),
            requests: Family::default(),
            durations: Family::new_with_constructor(|| Histogram::new(SECONDS)),
        })
    }
}

/// No label holds anything that the client chose, so nobody can make the series many.
pub async fn count(State(traffic): State<Arc<Traffic>>, request: Request, next: Next) -> Response {
    let matched = request
        .extensions()
        .get::<MatchedPath>()
        .map(MatchedPath::as_str);
    let route = matched.and_then(|it| it.strip_prefix(&traffic.base_path).or(matched));
    let route = Route {
        method: match *request.method() {
            Method::GET => "GET",
            Method::POST => "POST",
            Method::PUT => "PUT",
            Method::PATCH => "PATCH",
            Method::DELETE => "DELETE",
            _ => "other",
        },
        route: route.unwrap_or("other").to_owned(),
    };
    let began = Instant::now();
    let response = next.run(request).await;
    traffic
        .durations
        .get_or_create(&route)
        .observe(began.elapsed().as_secs_f64());
    let status = Status {
        status: response.status().as_u16(),
    };
    traffic.requests.get_or_create(&(route, status)).inc();
    response
}

pub async fn show(
    call: Call,
    Extension(traffic): Extension<Arc<Traffic>>,
) -> Result<impl IntoResponse, ProblemDetails> {
    let mut text = call.service.metrics(&call.caller).await?;
    let mut registry = Registry::default();
    registry.register(
        "reprise_http_requests",
        "Requests that were answered",
        traffic.requests.clone(),
    );
    registry.register(
        "reprise_http_request_duration_seconds",
        "Time until a reply's headers",
        traffic.durations.clone(),
    );
    registry.register(
        "reprise_build",
        "The version that runs",
        Info::new([("version", env!("CARGO_PKG_VERSION"))]),
    );
    registry.register(
        "process_start_time_seconds",
        "When the server started",
        ConstGauge::new(traffic.since.as_second()),
    );
    read_process(&mut registry);
    prometheus_text::encode(&mut text, &registry).expect("a string takes any text");
    Ok((
        [(
            header::CONTENT_TYPE,
            "text/plain; version=0.0.4; charset=utf-8",
        )],
        text,
    ))
}

/// Where there is no /proc, these are left out.
fn read_process(registry: &mut Registry) -> Option<()> {
    let stat = fs::read_to_string("/proc/self/stat").ok()?;
    // After the program's name, the 12th and 13th fields are the time in user and in system mode.
    let times = stat.rsplit_once(") ")?.1.split(' ').skip(11).take(2);
    let ticks: f64 = times.filter_map(|it| it.parse::<f64>().ok()).sum();
    registry.register(
        "process_cpu_seconds",
        "Processor time of the server, without its commands",
        ConstCounter::new(ticks / TICKS_PER_SECOND),
    );

    let status = fs::read_to_string("/proc/self/status").ok()?;
    let number = |key| -> Option<u64> {
        let rest = status.lines().find_map(|line| line.strip_prefix(key))?;
        rest.split_whitespace().next()?.parse().ok()
    };
    let open_files = fs::read_dir("/proc/self/fd").ok()?.count() as u64;
    let file_limit = rustix::process::getrlimit(rustix::process::Resource::Nofile).current?;
    for (name, help, value) in [
        (
            "process_resident_memory_bytes",
            "Memory in use",
            number("VmRSS:")? * 1024,
        ),
        ("process_threads", "Threads", number("Threads:")?),
        ("process_open_fds", "Open files and sockets", open_files),
        (
            "process_max_fds",
            "The limit on open files and sockets",
            file_limit,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    Some(())
}
