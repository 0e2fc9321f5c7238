//! Held connections, on every page, so that none is forgotten.

use leptos::prelude::*;
use model::{HoldView, Timestamp, between, elapsed};

use crate::web::link::Link;

pub fn banner(holds: &[HoldView]) -> Option<AnyView> {
    let line = |view: &HoldView| {
        let hold = &view.hold;
        let age = match between(hold.since, Timestamp::now()) {
            age if age.as_secs() < 60 => String::new(),
            age => format!(" for {}", elapsed(age)),
        };
        view! {
            <p data-icon="held">
                <span>
                    <a href=Link::connection(&hold.connection).href()>{format!("{} is held", hold.connection)}</a>
                    {format!("{age}, by {}. {}", hold.by, view.activity())}
                </span>
            </p>
        }
    };
    let lines = holds.iter().map(line).collect_view();
    (!holds.is_empty()).then(|| {
        view! { <aside id="holds" aria-label="Held connections">{lines}</aside> }.into_any()
    })
}
