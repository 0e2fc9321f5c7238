use leptos::prelude::*;

/// Keeps the page current and sends its forms in place, and says when either fails.
#[island]
pub fn LiveUpdates(
    /// Where the server announces changes.
    changes: String,
) -> impl IntoView {
    let unreachable = RwSignal::new(false);
    let form_failure = RwSignal::new(String::new());

    #[cfg(feature = "hydrate")]
    crate::browser::take_over(changes, unreachable, form_failure);
    #[cfg(not(feature = "hydrate"))]
    drop(changes);

    view! {
        <div class="toasts" role="status">
            <p class="notice" data-tone="warning" hidden=move || !unreachable.get()>
                "The server cannot be reached, so this page may be out of date. Trying again…"
            </p>
            <p class="notice" data-tone="error" hidden=move || form_failure.read().is_empty()>
                {move || form_failure.get()}
            </p>
        </div>
    }
}
