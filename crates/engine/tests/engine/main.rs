//! The engine's work is tested through the binary. This is what cannot be reached there.

mod backlog;
mod mail_delay;
mod slots;
