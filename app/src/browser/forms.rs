//! Sends forms without leaving the page, so that focus, scroll and typed text stay.

use leptos::{prelude::*, task::spawn_local};
use wasm_bindgen::prelude::*;
use web_sys::{
    Element, FormData, Headers, HtmlElement, HtmlFormElement, RequestInit, SubmitEvent,
    UrlSearchParams,
};

use super::{dialogs, fetch, listen, merge, show_address, target};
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
        if !form.has_attribute("aria-busy") {
            _ = form.set_attribute("aria-busy", "true");
            spawn_local(async move {
                let outcome = send(&form, button).await;
                _ = form.remove_attribute("aria-busy");
                report(&form, outcome.err(), failure);
            });
        }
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

async fn send(form: &HtmlFormElement, button: Option<HtmlElement>) -> Result<(), JsValue> {
    let fields = FormData::new_with_form(form)?;
    let pressed = button.and_then(|it| it.get_attribute("name").zip(it.get_attribute("value")));
    if let Some((name, value)) = pressed {
        fields.append_with_str(&name, &value)?;
    }
    let encoded = UrlSearchParams::new_with_str_sequence_sequence(&fields)?;

    let (mut url, request) = (form.action(), RequestInit::new());
    let posts = form.method() == "post";
    if posts {
        let headers = Headers::new()?;
        headers.set(IN_PLACE_HEADER, "true")?;
        request.set_method("POST");
        request.set_headers(&headers);
        request.set_body(&encoded);
    } else if encoded.to_string().length() > 0 {
        url = format!("{url}?{}", String::from(encoded.to_string()));
    }

    let answer = fetch::page(&url, &request).await?;
    if answer.leave_if_elsewhere()? {
        return Ok(());
    }
    if !answer.is_page() {
        let reason = answer.document.get_element_by_id("failure");
        return Err(reason.and_then(|it| it.text_content()).into());
    }
    let closed_meanwhile = !form.is_connected() && !answer.response.redirected();
    if posts && closed_meanwhile {
        return Ok(());
    }

    show_address(&answer.response.url());
    merge::regions("#page, #dialogs", &answer.document, Some(&fields));
    dialogs::make_modal();
    dialogs::show_outcome();
    Ok(())
}
