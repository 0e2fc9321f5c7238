//! Disabled services, on every page, so that none is forgotten.

use leptos::prelude::*;
use model::SwitchedOff;

use super::time::shown;
use crate::web::link::Link;

/// `by admin at 2027-01-02 04:00:00 CET (“upgrade”)`.
pub fn by_whom(off: &SwitchedOff) -> String {
    let note = match off.note.as_str() {
        "" => String::new(),
        note => format!(" (“{}”)", model::clipped(note, 200)),
    };
    format!("by {} at {}{note}", off.by, shown(off.since))
}

pub fn banner(disabled: &[SwitchedOff]) -> Option<AnyView> {
    let line = |off: &SwitchedOff| {
        view! {
            <p id=format!("off-{}", off.service) data-icon="disabled">
                <span>
                    <a href=Link::services().href()>{format!("The {} is disabled", off.service.noun())}</a>
                    {format!(", {}. {}", by_whom(off), off.service.effect())}
                </span>
            </p>
        }
    };
    let lines = disabled.iter().map(line).collect_view();
    (!disabled.is_empty()).then(|| {
        view! { <aside id="services-off" aria-label="Disabled services">{lines}</aside> }.into_any()
    })
}
