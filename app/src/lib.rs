//! The console.
//!
//! The server renders every page and dialog, and each works as plain links and forms. The wasm
//! half adds no views of its own: it fetches the same pages and merges them into the open one.

#![recursion_limit = "256"]

#[cfg(feature = "hydrate")]
mod browser;
#[cfg(feature = "ssr")]
mod components;
#[cfg(any(feature = "hydrate", feature = "ssr"))]
mod islands;
#[cfg(feature = "ssr")]
mod pages;
#[cfg(feature = "ssr")]
mod web;

#[cfg(feature = "ssr")]
pub use web::{Mount, file_in_parts::stream_file, pages, routes};

/// Marks a form that the wasm half sent, and whose page therefore keeps what was typed.
#[cfg(any(feature = "hydrate", feature = "ssr"))]
const IN_PLACE_HEADER: &str = "reprise-in-place";
