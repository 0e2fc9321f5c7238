//! Serves the console: the pages of `app`, their assets, and the protections around both.

mod assets;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderName, HeaderValue, header},
    middleware::map_response,
    response::Response,
    routing::get,
};
use model::Service;
use tower_http::{CompressionLevel, compression::CompressionLayer, csrf::CsrfLayer};
use url::Url;

/// No inline script or style, and nothing from any other site.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; \
    style-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; \
    base-uri 'none'; frame-ancestors 'none'";

const DEFAULT_HEADERS: [(HeaderName, &str); 5] = [
    (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::X_FRAME_OPTIONS, "DENY"),
    // `no-referrer` would also blank the `Origin` that the cross-site check reads.
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

/// Where browsers find the console.
pub struct Site {
    /// Empty, or like `/etl`.
    pub base_path: String,
    /// It includes the base path.
    pub public_url: Url,
}

/// The routes include the base path, and the fallback is the console's "not found" page.
pub fn router(service: Arc<dyn Service>, site: Site) -> Router {
    let assets_route = format!("{}{}/{{name}}", site.base_path, assets::FOLDER);
    let mount = app::Mount {
        base_path: site.base_path,
        assets_path: assets::FOLDER.to_owned(),
        secure: site.public_url.scheme() == "https",
    };
    app::routes(service, mount)
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .route(&assets_route, get(assets::serve))
        .layer(refuse_cross_site_posts(&site.public_url))
        .layer(map_response(add_default_headers))
}

/// A proxy may rewrite `Host`, so the public address counts as our own too.
fn refuse_cross_site_posts(public_url: &Url) -> CsrfLayer {
    CsrfLayer::new()
        .add_trusted_origin(public_url.origin().ascii_serialization())
        .unwrap_or_default()
}

async fn add_default_headers(mut response: Response) -> Response {
    for (name, value) in DEFAULT_HEADERS {
        let header = response.headers_mut().entry(name);
        header.or_insert(HeaderValue::from_static(value));
    }
    response
}
