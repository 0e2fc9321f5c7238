//! Values from users' data, which may be NULL, empty, or of any length.

use leptos::prelude::*;
use model::clipped;

/// NULL and empty text look unlike any value.
pub fn shown(value: Option<&str>, characters: usize) -> AnyView {
    match value {
        None => view! { <i class="absent">"NULL"</i> }.into_any(),
        Some("") => view! { <i class="absent">"empty"</i> }.into_any(),
        Some(text) => view! { <code class="value">{clipped(text, characters)}</code> }.into_any(),
    }
}

/// Where a row was refused, and why.
pub fn refusal(origin: &str, column: Option<&str>, reason: &str) -> String {
    let column = column.map(|name| format!(", column {}", clipped(name, 200)));
    let (origin, reason) = (clipped(origin, 500), clipped(reason, 2_000));
    format!("{origin}{}: {reason}", column.unwrap_or_default())
}
