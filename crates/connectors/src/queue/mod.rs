//! Message queues as sources.
//!
//! A message is received, appended to a recovery file, committed to the target together with its
//! key, and only then acknowledged.

mod amqp;
mod broker;
mod ending;
mod ibmmq;
mod identity;
mod intake;
mod kept;
mod keys;
mod members;
mod message;
mod object;
mod record;
mod recovery_files;
mod rows;
mod source;

use model::{QueueOptions, Target};
use tokio::sync::watch;

use self::broker::Connect;
pub use self::kept::KeptMessages;
pub use self::message::MESSAGE_FIELDS;
pub use self::recovery_files::remove_recovery_files;
use self::rows::MessageRows;
use self::source::QueueSource;
use crate::fault::{Result, refused};
use crate::halt::Halt;
use crate::request::{Database, Site, Stop};
use crate::source::Source;

/// For the tests that give the parsers damaged messages and recovery files.
#[doc(hidden)]
pub mod parsing {
    pub use super::amqp::{Sieve, message_of};
    pub use super::ibmmq::message_of as ibmmq_message_of;
    pub use super::message::Message;
    pub use super::record::{Next, Records, SIGNATURE, encode};
}

/// It connects only when it needs a message from the broker.
pub fn open(
    site: &Site,
    (broker, queue, options): (&Database, &str, &QueueOptions),
    halt: Halt,
    stop: watch::Receiver<Stop>,
) -> Result<Box<dyn Source>> {
    let connect = connector(broker, queue, options, halt.clone())?;
    let rows = MessageRows::new(site, queue, options)?;
    match options.destructive_read {
        true => Ok(Box::new(QueueSource::new(
            site, rows, options, connect, halt, stop,
        ))),
        false => Ok(Box::new(KeptMessages::browse(
            rows, options, &connect, halt,
        )?)),
    }
}

fn connector(
    broker: &Database,
    queue: &str,
    options: &QueueOptions,
    halt: Halt,
) -> Result<Connect> {
    let (broker, queue) = (broker.clone(), queue.to_owned());
    match broker.url.split_once("://") {
        Some(("amqp" | "amqps", _)) if !options.destructive_read => Err(refused(
            "Only an IBM MQ queue can be browsed. Remove destructive_read.",
        )),
        Some(("amqp" | "amqps", _)) => Ok(Box::new(move || amqp::connect(&broker, &queue, &halt))),
        Some(("ibmmq", _)) => {
            let options = options.clone();
            Ok(Box::new(move || {
                ibmmq::connect(&broker, &queue, &options, &halt)
            }))
        }
        _ => Err(refused(
            "A queue's url must start with amqp://, amqps:// or ibmmq://.",
        )),
    }
}

/// Connects to a broker and logs in. `None` if the url is not a broker's.
pub async fn test_broker(broker: &Database) -> Option<Result<String>> {
    match broker.url.split_once("://")? {
        ("amqp" | "amqps", _) => Some(amqp::describe(broker).await),
        ("ibmmq", _) => Some(ibmmq::describe(broker).await),
        _ => None,
    }
}

/// Those of a rejected message's JSON body. A row of a file or a table has none.
pub fn keys_of(reject: &crate::sql::StoredReject) -> std::collections::BTreeSet<String> {
    let body = message::Message::of_reject(reject).body;
    let members = object::Object::parse(&body).map_or(Vec::new(), |object| object.0);
    members
        .into_iter()
        .map(|(key, _)| key.0.into_owned())
        .collect()
}

/// Stored in targets and in the names of recovery files, so it can never change. Hosts are no part
/// of it, as a broker or a database that moves is still the same one.
pub fn feed_id(site: &Site) -> Option<String> {
    let model::Source::Queue {
        queue,
        options: QueueOptions {
            destructive_read: true,
            ..
        },
        ..
    } = &site.mapping.source
    else {
        return None;
    };
    let (key, target) = (&site.checkpoint, &site.mapping.target);
    let database = match target {
        Target::Table(target) => path_of(&target.database.url),
        Target::File(_) | Target::Database(_) => "",
    };
    let parts = [
        &key.domain,
        &key.workflow,
        &key.task,
        queue,
        database,
        target.name(),
    ];
    Some(crate::sql::id_of(&parts))
}

/// The database's name, or the SQLite file's.
pub fn path_of(url: &str) -> &str {
    let url = url.split_once('?').map_or(url, |(before, _)| before);
    url.rsplit(['/', ':']).next().unwrap_or_default()
}
