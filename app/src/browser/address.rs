//! Keeps the address and the browser's history in step with a page that changes in place.

use std::cell::RefCell;

use leptos::prelude::window;
use wasm_bindgen::prelude::*;

use super::fetch;

thread_local! {
    static SHOWN_QUERY: RefCell<String> = const { RefCell::new(String::new()) };
}

fn query() -> String {
    window().location().search().unwrap_or_default()
}

pub fn follow_back_and_forward() {
    SHOWN_QUERY.set(query());
    let handler = Closure::<dyn Fn()>::new(|| {
        // A jump within the page is an entry too, and needs no other view.
        if SHOWN_QUERY.with_borrow(|shown| *shown != query()) {
            _ = window().location().reload();
        }
    });
    let handler = handler.into_js_value();
    _ = window().add_event_listener_with_callback("popstate", handler.unchecked_ref());
}

/// Lets Back return to the present view from the one at `url`.
pub fn keep_for_back(url: &str) {
    if let Ok(history) = window().history()
        && window()
            .location()
            .href()
            .is_ok_and(|present| present != url)
    {
        _ = history.push_state(&JsValue::NULL, "");
    }
}

pub fn show_address(url: &str) {
    if let Ok(history) = window().history() {
        _ = history.replace_state_with_url(&JsValue::NULL, "", Some(url));
    }
    SHOWN_QUERY.set(query());
    fetch::outdate_requests();
}
