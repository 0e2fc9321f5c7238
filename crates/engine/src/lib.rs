//! Carries out the machine's effects: tasks, timers, ownership and the mail outbox.

mod admission;
mod adoption;
mod alerts;
mod backup;
mod bulk;
mod captures;
mod catalog;
mod cleaner;
mod clock;
mod cluster;
mod connections;
mod counter;
mod crash_point;
mod data_folder;
mod domain;
mod domain_log;
mod driver;
mod engine;
mod event_log;
mod holds;
mod ids;
mod inbox;
mod listing;
mod logs;
mod mailer;
mod meters;
mod nodes;
mod opening;
mod orders;
mod owner;
mod preview;
mod queue_resets;
mod releases;
mod rescuer;
mod reset;
mod schedules;
mod search;
mod secrets;
mod settings;
mod skipping;
mod slots;
mod start;
mod switches;
mod task;
mod values;
mod waits;
mod webhook;

pub use backup::Whereabouts;
pub use catalog::Version;
pub use clock::Clock;
pub use cluster::{DEFAULT_LEASE, HeldTurn, NodeOptions};
pub use connections::{Connections, test_connection};
pub use data_folder::DataFolder;
pub use domain_log::{ALREADY_KEPT, Backlog, masked_and_cut, record_domain_event};
pub use engine::{Duty, Engine, EngineConfig};
pub use ids::id_without_slot;
pub use mailer::retry_delay;
pub use opening::{Domain, OpenError};
pub use orders::Order;
pub use releases::{Addition, Leftovers, Release, ReleaseTurn};
pub use schedules::ScheduleEntry;
pub use settings::MailServer;
pub use slots::{Busy, ConnectionSlots, SlotUse, Slots};
pub use start::{Start, Started};
pub use store::Connection;
pub use store::{
    LogBytes,
    backup::{Contents as BackupContents, Restored},
    left_out_line,
};
pub use task::{Draft, Trial};
pub use webhook::{Post, Webhook};
