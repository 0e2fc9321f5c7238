//! The help sheet. Its links are the shortcuts: the browser half follows the one with the keys typed.

use leptos::prelude::*;

use crate::web::{context::preferences, link::Link};

const ON_A_PAGE: [(&str, &str); 5] = [
    ("/", "Search or filter"),
    ("j", "Next row"),
    ("k", "Previous row"),
    ("Esc", "Close a dialog"),
    ("?", "Show this sheet"),
];

fn places() -> [(&'static str, &'static str, Link); 10] {
    [
        ("g o", "Summary Statistics", Link::summary()),
        ("g i", "Instances", Link::monitor()),
        ("g f", "Failures by cause", Link::causes()),
        ("g a", "Approvals", Link::approvals()),
        ("g d", "Domain", Link::domain()),
        ("g w", "Workflows", Link::workflows()),
        ("g s", "Schedules", Link::schedules()),
        ("g c", "Connections", Link::connections()),
        ("g l", "Logs", Link::logs()),
        ("g r", "Reports", Link::reports()),
    ]
}

pub fn button() -> AnyView {
    view! {
        <button
            id="show-shortcuts"
            type="button"
            class="button quiet"
            data-icon="keyboard"
            aria-label="Keyboard shortcuts"
            title="Keyboard shortcuts (?)"
        ></button>
    }
    .into_any()
}

pub fn sheet() -> AnyView {
    let go = places().map(|(keys, label, to)| {
        row(
            keys,
            view! { <a href=to.href() data-keys=keys>{label}</a> }.into_any(),
        )
    });
    let on_a_page = ON_A_PAGE.map(|(keys, label)| row(keys, label.into_any()));
    let are_on = preferences().shortcuts;
    let note = if are_on {
        "They can be turned off in "
    } else {
        "They are off. Turn them on in "
    };
    view! {
        <dialog id="shortcuts" closedby="any" aria-labelledby="shortcuts-title">
            <form method="dialog">
                <h2 id="shortcuts-title">"Keyboard shortcuts"</h2>
                <div id="shortcut-list" class="dialog-body" data-on=are_on>
                    <section><h3>"Go to"</h3><dl>{go}</dl></section>
                    <section><h3>"On a page"</h3><dl>{on_a_page}</dl></section>
                    <p class="hint">{note}<a href=Link::preferences().href()>"Preferences"</a>"."</p>
                </div>
                <footer><button class="button" formmethod="dialog" autofocus>"Close"</button></footer>
            </form>
        </dialog>
    }
    .into_any()
}

fn row(keys: &'static str, meaning: AnyView) -> AnyView {
    let keys = keys.split(' ').map(|key| view! { <kbd>{key}</kbd> });
    view! { <div><dt>{keys.collect_view()}</dt><dd>{meaning}</dd></div> }.into_any()
}
