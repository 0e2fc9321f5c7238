//! The server renders a dialog only while it is open. Here it becomes modal, and goes once closed.

use leptos::prelude::document;
use wasm_bindgen::JsCast;
use web_sys::{HtmlDialogElement, HtmlElement};

use super::{address::show_address, find, find_all, listen, target};

pub fn manage() {
    // The user may already be typing in a dialog that came with the page.
    let typing_in = find("dialog :focus");
    make_modal();
    if let Some(field) = typing_in {
        _ = field.unchecked_into::<HtmlElement>().focus();
    }

    listen("close", |event| {
        let dialog = target::<HtmlDialogElement>(&event);
        // The help sheet belongs to no address, and stays.
        let Some(dialog) = dialog.filter(|it| it.id() != "shortcuts") else {
            return;
        };
        dialog.remove();
        let address = document()
            .get_element_by_id("dialogs")
            .and_then(|dialogs| dialogs.get_attribute("data-address-when-closed"));
        if let (None, Some(address)) = (find("dialog[open]"), address) {
            show_address(&address);
        }
    });
}

pub fn make_modal() {
    for dialog in find_all::<HtmlDialogElement>("dialog[open]:not(:modal)") {
        dialog.set_open(false);
        _ = dialog.show_modal();
    }
}

/// Takes the user to what the server had to say about the form in the top dialog.
pub fn show_outcome() {
    if let Some(field) = find("dialog:last-of-type [aria-invalid]") {
        _ = field.unchecked_into::<HtmlElement>().focus();
    }
}
