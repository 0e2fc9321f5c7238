//! Hands Reprise's own `tracing` lines to the event log.

use std::fmt::{Debug, Write};

use model::Severity;
use tracing::{Event, Level, Subscriber, field::Field, level_filters::LevelFilter};
use tracing_subscriber::{Layer, filter::Targets, layer::Context, registry::LookupSpan};

/// A library's lines may quote a statement or an address.
const OURS: [&str; 7] = [
    "reprise",
    "app",
    "service",
    "engine",
    "store",
    "guardian",
    "connectors",
];

pub fn layer<S: Subscriber + for<'a> LookupSpan<'a>>() -> impl Layer<S> {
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
