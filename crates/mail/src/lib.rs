//! Sends mail, and says which step failed.

mod address;
mod compose;
mod connect;
mod error;
mod reply;
mod send;
mod settings;

pub use address::check_address;
pub use compose::Message;
pub use error::{SendError, Step};
pub use send::{Delivery, send};
pub use settings::check_settings;
