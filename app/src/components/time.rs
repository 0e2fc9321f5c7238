//! Times, in the zone that the user prefers.

use leptos::prelude::*;
use model::{TimeZone, Timestamp, between, elapsed};

use crate::web::context::preferences;

pub fn zone() -> TimeZone {
    TimeZone::get(&preferences().timezone).unwrap_or(TimeZone::UTC)
}

/// `2027-01-02 04:12:40 CET`.
pub fn shown(at: Timestamp) -> String {
    at.to_zoned_datetime(zone())
        .strftime("%Y-%m-%d %H:%M:%S %Z")
        .to_string()
}

#[component]
pub fn Time(at: Timestamp) -> AnyView {
    view! { <time datetime=at.to_string()>{shown(at)}</time> }.into_any()
}

/// How long something took, or has taken so far.
pub fn duration(start: Timestamp, end: Option<Timestamp>) -> String {
    elapsed(between(start, end.unwrap_or_else(Timestamp::now)))
}
