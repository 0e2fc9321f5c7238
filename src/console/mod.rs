//! Serves the console: the pages of `app`, their assets, and the protections around both.

mod assets;

use std::sync::Arc;

use axum::{Router, extract::DefaultBodyLimit, routing::get};
use model::Service;
use tower_http::{CompressionLevel, compression::CompressionLayer, csrf::CsrfLayer};
use url::Url;

/// Room for the largest workflow file with every byte escaped.
const MAX_FORM_BYTES: usize = 4 * 1024 * 1024;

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
        .layer(DefaultBodyLimit::max(MAX_FORM_BYTES))
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .route(&assets_route, get(assets::serve))
        .layer(refuse_cross_site_posts(&site.public_url))
}

/// A proxy may rewrite `Host`, so the public address counts as our own too.
fn refuse_cross_site_posts(public_url: &Url) -> CsrfLayer {
    CsrfLayer::new()
        .add_trusted_origin(public_url.origin().ascii_serialization())
        .unwrap_or_default()
}
