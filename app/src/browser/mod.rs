//! What the wasm half does to the pages that the server rendered.

mod address;
mod dialogs;
mod fetch;
mod forms;
mod merge;
mod shortcuts;
mod updates;

use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use web_sys::{Element, Event, NodeList};

#[wasm_bindgen]
pub fn hydrate() {
    leptos::mount::hydrate_islands();
}

pub fn take_over(changes: String, unreachable: RwSignal<bool>, form_failure: RwSignal<String>) {
    address::follow_back_and_forward();
    dialogs::manage();
    forms::send_in_place(form_failure);
    shortcuts::follow();
    updates::follow(changes, unreachable);
    if let Some(root) = document().document_element() {
        _ = root.set_attribute("data-enhanced", "");
    }
}

/// Listens on the way down from the document, so it also hears events that do not bubble.
fn listen(name: &str, handler: impl Fn(Event) + 'static) {
    let handler = Closure::<dyn Fn(Event)>::new(handler).into_js_value();
    _ = document().add_event_listener_with_callback_and_bool(name, handler.unchecked_ref(), true);
}

fn target<T: JsCast>(event: &Event) -> Option<T> {
    event.target()?.dyn_into().ok()
}

fn find(selector: &str) -> Option<Element> {
    document().query_selector(selector).ok()?
}

fn find_all<T: JsCast>(selector: &str) -> Vec<T> {
    let found = document().query_selector_all(selector);
    found.iter().flat_map(items).collect()
}

fn items<T: JsCast>(list: &NodeList) -> Vec<T> {
    let item = |index| list.get(index)?.dyn_into().ok();
    (0..list.length()).filter_map(item).collect()
}
