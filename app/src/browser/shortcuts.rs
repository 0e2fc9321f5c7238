//! Single keys that move about the console. None of them changes anything.

use std::cell::Cell;

use wasm_bindgen::JsCast;
use web_sys::{Element, HtmlDialogElement, HtmlElement, KeyboardEvent};

use super::{find, find_all, listen, target};

const FILTERS: &str =
    "main [type=search], main [role=search] :is(input:not([type=hidden]), select)";
const ROWS: &str = "main tbody tr:has(a[href]), main .entries > li:has(a[href])";

pub fn follow() {
    listen("click", |event| {
        if target::<Element>(&event).is_some_and(|it| it.id() == "show-shortcuts") {
            show_sheet();
        }
    });
    let after_g = Cell::new(false);
    listen("keydown", move |event| {
        // Filling a form in, a password manager sends an event that has no key.
        let Some(press) = event.dyn_ref::<KeyboardEvent>() else {
            return;
        };
        let goes = after_g.take();
        if !is_shortcut(press) {
            return;
        }
        let acted = match press.key().as_str() {
            key if goes => go(key),
            "g" => {
                after_g.set(true);
                None
            }
            "?" => show_sheet(),
            "/" => find(FILTERS).and_then(focus),
            "j" => step(1),
            "k" => step(-1),
            _ => None,
        };
        if acted.is_some() {
            event.prevent_default();
        }
    });
}

fn is_shortcut(press: &KeyboardEvent) -> bool {
    let is_taken = "dialog[open], :is(input:not([type=checkbox]), textarea, select):focus";
    !(press.ctrl_key() || press.alt_key() || press.meta_key())
        && find("#shortcut-list[data-on]").is_some()
        && find(is_taken).is_none()
}

fn show_sheet() -> Option<()> {
    let sheet = find("#shortcuts")?.unchecked_into::<HtmlDialogElement>();
    sheet.show_modal().ok()
}

fn go(key: &str) -> Option<()> {
    let keys = format!("g {key}");
    let mut links = find_all::<HtmlElement>("#shortcuts [data-keys]").into_iter();
    let link = links.find(|it| it.get_attribute("data-keys").as_ref() == Some(&keys))?;
    link.click();
    Some(())
}

fn step(by: isize) -> Option<()> {
    let rows = find_all::<Element>(ROWS);
    let present = rows
        .iter()
        .rposition(|row| row.matches(":focus-within") == Ok(true));
    let next = present.map_or(Some(0), |at| at.checked_add_signed(by))?;
    focus(rows.get(next)?.query_selector("a[href]").ok()??)
}

fn focus(element: Element) -> Option<()> {
    element.unchecked_into::<HtmlElement>().focus().ok()
}
