//! Carries out the machine's effects: tasks, timers, ownership and the mail outbox.

mod admission;
mod adoption;
mod catalog;
mod clock;
mod crash_point;
mod data_folder;
mod driver;
mod engine;
mod ids;
mod mailer;
mod orders;
mod owner;
mod rescuer;
mod secrets;
mod settings;
mod task;

pub use catalog::Version;
pub use clock::Clock;
pub use data_folder::{DataFolder, Domain, OpenError};
pub use engine::{Duty, Engine, EngineConfig};
pub use mailer::retry_delay;
pub use orders::Order;
pub use settings::MailServer;
