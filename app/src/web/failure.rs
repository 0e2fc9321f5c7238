//! The page that stands in for one that cannot be shown.

use axum::{
    http::{HeaderValue, StatusCode, header::CONTENT_TYPE},
    response::{IntoResponse, Response},
};
use leptos::prelude::*;
use model::{Error, ErrorKind};

use super::link::Link;
use crate::components::shell::lone_card;

pub struct Failed(Error);

impl From<Error> for Failed {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.kind {
            ErrorKind::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            ErrorKind::Forbidden => (StatusCode::FORBIDDEN, "Not allowed"),
            ErrorKind::Unavailable => (StatusCode::SERVICE_UNAVAILABLE, "Not available just now"),
            ErrorKind::Upstream => (StatusCode::BAD_GATEWAY, "A database cannot be reached"),
            _ => (StatusCode::BAD_REQUEST, "That did not work"),
        };
        let content = view! {
            <h1>{title}</h1>
            <p id="failure" class="prose">{self.0.message}</p>
            <a class="button" href=Link::monitor().href()>"Go to Monitor"</a>
        };
        (status, lone_card(title, content.into_any())).into_response()
    }
}

/// Axum's own refusal is a line about buffers.
pub async fn explain_too_large(response: Response) -> Response {
    let is_plain = |kind: &HeaderValue| kind.as_bytes().starts_with(b"text/plain");
    if response.status() != StatusCode::PAYLOAD_TOO_LARGE
        || !response.headers().get(CONTENT_TYPE).is_some_and(is_plain)
    {
        return response;
    }
    let message = "The form is over its limit, and nothing was done. Send less at a time.";
    (response.status(), Failed(Error::refused(message))).into_response()
}

pub async fn no_such_page() -> Failed {
    Error::not_found("There is no page at this address.").into()
}
