use leptos::prelude::*;
use model::{Timestamp, between, elapsed, utc};

#[component]
pub fn Time(at: Timestamp) -> AnyView {
    view! { <time datetime=at.to_string()>{utc(at)}</time> }.into_any()
}

/// How long something took, or has taken so far.
pub fn duration(start: Timestamp, end: Option<Timestamp>) -> String {
    elapsed(between(start, end.unwrap_or_else(Timestamp::now)))
}
