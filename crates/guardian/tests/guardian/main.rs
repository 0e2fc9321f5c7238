//! Real commands and real kills. A small program of this crate stands in for the server's binary.
#![cfg(target_os = "linux")]

mod crashes;
mod masking;
mod running;
mod site;
mod stopping;
