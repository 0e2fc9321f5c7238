//! Hands Reprise's own `tracing` lines to stderr and to the event log.

use std::{
    fmt::{Debug, Write},
    io::IsTerminal,
};

use model::Severity;
use tracing::{Event, Level, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{
    Layer, filter::Targets, layer::Context, prelude::*, registry::LookupSpan,
};

/// A library's lines may quote a statement or an address.
pub const OURS: [&str; 7] = [
    "reprise",
    "app",
    "service",
    "engine",
    "store",
    "guardian",
    "connectors",
];

/// Only Reprise's own events are logged: a library's may quote a statement or an address.
pub fn start_logging(targets: &[&'static str]) {
    let lines = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_ansi(std::io::stderr().is_terminal())
        .with_target(false)
        .log_internal_errors(false);
    let ours =
        Targets::new().with_targets(targets.iter().map(|target| (*target, LevelFilter::INFO)));
    let subscriber = tracing_subscriber::registry().with(lines.with_filter(ours));
    subscriber.with(event_log_layer()).init();
}

fn event_log_layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
    let kept = Targets::new()
        .with_targets(OURS.map(|target| (target, LevelFilter::INFO)))
        .with_target(engine::ALREADY_KEPT, LevelFilter::OFF);
    DomainEvents.with_filter(kept)
}

struct DomainEvents;

impl<S: Subscriber> Layer<S> for DomainEvents {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let (mut message, mut fields) = (String::new(), String::new());
        event.record(&mut |field: &Field, value: &dyn Debug| {
            let _ = match field.name() {
                "message" => write!(message, "{value:?}"),
                name => write!(fields, " {name}={value:?}"),
            };
        });
        let severity = match *event.metadata().level() {
            Level::ERROR => Severity::Error,
            Level::WARN => Severity::Warning,
            _ => Severity::Info,
        };
        engine::record_domain_event(severity, message + &fields);
    }
}
