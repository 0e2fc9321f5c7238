//! Sends forms without leaving the page, so that focus, scroll and typed text stay.

use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;
use web_sys::{
    Element, FormData, Headers, HtmlElement, HtmlFormElement, RequestInit, SubmitEvent,
    UrlSearchParams,
};

use super::{
    address::{keep_for_back, show_address},
    dialogs, fetch, listen, merge, target,
};
use crate::IN_PLACE_HEADER;

const NO_ANSWER: &str = "The server did not answer. Check what was done, then try again.";

pub fn send_in_place(failure: RwSignal<String>) {
    listen("submit", move |event| {
        let Some(form) = target::<HtmlFormElement>(&event) else {
            return;
        };
        let button = event.unchecked_ref::<SubmitEvent>().submitter();
        let closes_dialog = button
            .as_ref()
            .is_some_and(|button| button.has_attribute("formmethod"));
        if closes_dialog {
            return;
        }
        event.prevent_default();
        if form.has_attribute("aria-busy") {
            return;
        }
        // A press that only changes the view holds up no other: the latest one wins.
        let previews = button
            .as_ref()
            .is_some_and(|it| it.has_attribute("data-press-on-change"));
        let acts = form.method() == "post" && !previews;
        if acts {
            _ = form.set_attribute("aria-busy", "true");
        }
        spawn_local(async move {
            let outcome = send(&form, button, acts).await;
            if acts {
                _ = form.remove_attribute("aria-busy");
            }
            report(&form, outcome.err(), failure);
        });
    });

    listen("change", |event| {
        let button = target::<Element>(&event)
            .and_then(|field| field.closest("form").ok()?)
            .and_then(|form| form.query_selector("[data-press-on-change]").ok()?);
        if let Some(button) = button {
            button.unchecked_into::<HtmlElement>().click();
        }
    });
}

/// A modal dialog covers the page's own notices, so it gets the message itself.
fn report(form: &HtmlFormElement, error: Option<JsValue>, failure: RwSignal<String>) {
    let message = error.map(|error| error.as_string().unwrap_or_else(|| NO_ANSWER.to_owned()));
    match form.query_selector("[data-failure]") {
        Ok(Some(notice)) => notice.set_text_content(message.as_deref()),
        _ => failure.set(message.unwrap_or_default()),
    }
}

async fn send(
    form: &HtmlFormElement,
    button: Option<HtmlElement>,
    acts: bool,
) -> Result<(), JsValue> {
    let fields = FormData::new_with_form(form)?;
    let pressed = button.and_then(|it| it.get_attribute("name").zip(it.get_attribute("value")));
    if let Some((name, value)) = pressed {
        fields.append_with_str(&name, &value)?;
    }
    let encoded = UrlSearchParams::new_with_str_sequence_sequence(&fields)?;

    let (mut url, request) = (form.action(), RequestInit::new());
    if form.method() == "post" {
        let headers = Headers::new()?;
        headers.set(IN_PLACE_HEADER, "true")?;
        request.set_method("POST");
        request.set_headers(&headers);
        request.set_body(&encoded);
    } else if encoded.to_string().length() > 0 {
        url = format!("{url}?{}", String::from(encoded.to_string()));
    }

    fetch::outdate_requests();
    let view_number = fetch::view_number();
    let answer = fetch::page(&url, &request).await?;
    if answer.leave_if_elsewhere()? {
        return Ok(());
    }
    if !answer.is_page() {
        let reason = answer.document.get_element_by_id("failure");
        let reason = reason.and_then(|it| it.text_content()).unwrap_or_else(|| {
            let status = answer.response.status();
            format!(
                "The server answered with status {status}. Check what was done, then try again."
            )
        });
        return Err(reason.into());
    }
    let user_moved_on = if acts {
        !form.is_connected() && !answer.response.redirected()
    } else {
        view_number != fetch::view_number()
    };
    if user_moved_on {
        return Ok(());
    }

    // A filter or a search is a step in the history, and a dialog is none.
    if form.method() == "get" && answer.document.query_selector("#dialogs dialog")?.is_none() {
        keep_for_back(&answer.response.url());
    }
    show_address(&answer.response.url());
    merge::regions(
        "#page, #dialogs, #shortcut-list",
        &answer.document,
        Some(&fields),
    );
    dialogs::make_modal();
    dialogs::show_outcome();
    Ok(())
}
