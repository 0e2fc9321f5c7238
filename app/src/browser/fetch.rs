//! Asks the server for a page.

use std::cell::Cell;

use leptos::prelude::window;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Document, DomParser, RequestInit, Response, SupportedType, Url};

thread_local! {
    static VIEW_NUMBER: Cell<u32> = const { Cell::new(0) };
}

/// Changes whenever the user moves to another view, which makes earlier answers stale.
pub fn view_number() -> u32 {
    VIEW_NUMBER.get()
}

pub fn outdate_requests() {
    VIEW_NUMBER.set(view_number().wrapping_add(1));
}

pub struct Answer {
    pub response: Response,
    pub document: Document,
}

impl Answer {
    /// It is one of our pages, as opposed to a failure or a proxy's apology.
    pub fn is_page(&self) -> bool {
        self.document.get_element_by_id("dialogs").is_some()
    }

    /// Goes to the answer's address if that is another page, such as the log-in.
    pub fn leave_if_elsewhere(&self) -> Result<bool, JsValue> {
        let (location, url) = (window().location(), self.response.url());
        let elsewhere = Url::new(&url)?.pathname() != location.pathname()?;
        if elsewhere {
            location.assign(&url)?;
        }
        Ok(elsewhere)
    }
}

pub async fn page(url: &str, request: &RequestInit) -> Result<Answer, JsValue> {
    let response = JsFuture::from(window().fetch_with_str_and_init(url, request)).await?;
    let response: Response = response.unchecked_into();
    let html = JsFuture::from(response.text()?).await?.as_string();
    let document =
        DomParser::new()?.parse_from_string(&html.unwrap_or_default(), SupportedType::TextHtml)?;
    Ok(Answer { response, document })
}
