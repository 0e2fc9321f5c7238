//! The scripts, styles and wasm that `build.rs` made, embedded in the binary.

use axum::{
    extract::Path,
    http::{
        HeaderMap, StatusCode,
        header::{ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_TYPE, VARY},
    },
    response::{IntoResponse, Response},
};

/// It changes with their content, so browsers may keep them for good.
pub const FOLDER: &str = concat!("/assets/", env!("CONSOLE_FINGERPRINT"));

struct Asset {
    name: &'static str,
    content_type: &'static str,
    plain: &'static [u8],
    /// By content coding, smallest first.
    compressed: [(&'static str, &'static [u8]); 2],
}

macro_rules! asset {
    ($name:literal, $content_type:literal) => {
        Asset {
            name: $name,
            content_type: $content_type,
            plain: include_bytes!(concat!(env!("OUT_DIR"), "/", $name)),
            compressed: [
                (
                    "br",
                    include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".br")),
                ),
                (
                    "gzip",
                    include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".gz")),
                ),
            ],
        }
    };
}

static ASSETS: [Asset; 5] = [
    asset!("app.js", "text/javascript; charset=utf-8"),
    asset!("app_bg.wasm", "application/wasm"),
    asset!("start.js", "text/javascript; charset=utf-8"),
    asset!("console.css", "text/css; charset=utf-8"),
    asset!("icon.svg", "image/svg+xml"),
];

pub async fn serve(Path(name): Path<String>, request: HeaderMap) -> Response {
    let Some(asset) = ASSETS.iter().find(|asset| asset.name == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let headers = [
        (CONTENT_TYPE, asset.content_type),
        (CACHE_CONTROL, "public, max-age=31536000, immutable"),
        (VARY, "accept-encoding"),
    ];
    let accepted = request.get(ACCEPT_ENCODING).and_then(|it| it.to_str().ok());
    let accepts = |coding| {
        accepted
            .unwrap_or_default()
            .split(',')
            .any(|it| it.trim() == coding)
    };
    match asset
        .compressed
        .into_iter()
        .find(|(coding, _)| accepts(*coding))
    {
        Some((coding, bytes)) => (headers, [(CONTENT_ENCODING, coding)], bytes).into_response(),
        None => (headers, asset.plain).into_response(),
    }
}
