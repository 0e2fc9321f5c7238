//! What protects every request and every reply.

use std::{io, time::Duration};

use axum::{
    BoxError,
    body::{Body, BodyDataStream, HttpBody},
    extract::{Request, State},
    http::{HeaderName, HeaderValue, header},
    response::Response,
};
use futures_util::{StreamExt, stream};

/// How long a body may stand still.
const BODY_PATIENCE: Duration = Duration::from_secs(10);

/// No inline script or style, and nothing from any other site.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

const DEFAULT_HEADERS: [(HeaderName, HeaderValue); 5] = {
    const fn value(text: &'static str) -> HeaderValue {
        HeaderValue::from_static(text)
    }
    [
        (
            header::CONTENT_SECURITY_POLICY,
            value(CONTENT_SECURITY_POLICY),
        ),
        (header::X_CONTENT_TYPE_OPTIONS, value("nosniff")),
        (header::X_FRAME_OPTIONS, value("DENY")),
        // `no-referrer` would also blank the `Origin` that the cross-site check reads.
        (header::REFERRER_POLICY, value("same-origin")),
        (header::CACHE_CONTROL, value("no-store")),
    ]
};

/// Behind a proxy, the promise of HTTPS for the whole host is the proxy's to make.
pub async fn add_headers(State(serves_tls): State<bool>, mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in DEFAULT_HEADERS {
        headers.entry(name).or_insert(value);
    }
    if serves_tls {
        headers.insert(
            header::STRICT_TRANSPORT_SECURITY,
            HeaderValue::from_static("max-age=31536000"),
        );
    }
    response
}

pub async fn give_up_on_stalled_body(request: Request) -> Request {
    if request.body().is_end_stream() {
        return request;
    }
    let next = async |mut parts: BodyDataStream| {
        let stalled = |_| {
            io::Error::other(format!(
                "nothing came for {}",
                model::elapsed(BODY_PATIENCE)
            ))
        };
        let part = tokio::time::timeout(BODY_PATIENCE, parts.next())
            .await
            .map_err(stalled)?;
        Ok::<_, BoxError>(part.transpose()?.map(|part| (part, parts)))
    };
    request.map(|body| Body::from_stream(stream::try_unfold(body.into_data_stream(), next)))
}
