//! Carries out the machine's effects: tasks, timers, ownership and the mail outbox.

mod admission;
mod adoption;
mod captures;
mod catalog;
mod clock;
mod connections;
mod crash_point;
mod data_folder;
mod driver;
mod engine;
mod ids;
mod inbox;
mod mailer;
mod orders;
mod owner;
mod rescuer;
mod reset;
mod secrets;
mod settings;
mod slots;
mod start;
mod task;
mod values;
mod waits;

pub use catalog::Version;
pub use clock::Clock;
pub use connections::{Connections, test_connection};
pub use data_folder::{DataFolder, Domain, OpenError};
pub use engine::{Duty, Engine, EngineConfig};
pub use mailer::retry_delay;
pub use orders::Order;
pub use settings::MailServer;
pub use slots::{Busy, ConnectionSlots, SlotUse, Slots};
pub use start::{Start, Started};
pub use store::Connection;
pub use task::{Draft, Trial};
