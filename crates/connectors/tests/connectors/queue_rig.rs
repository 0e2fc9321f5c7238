//! A queue as the source of a rig's loads: one of a real RabbitMQ, or of the double of IBM MQ.

use std::path::PathBuf;
use std::time::Duration;

use connectors::{Load, Report, Stop};
use model::{QueueOptions, Reject, RejectFilter, Rows, Secret, Source};
use mqi_double::{Put, QueueManager};
use testkit::{QueueKind, RabbitMq, eventually};
use tokio::sync::watch;

use crate::rig::{Edit, Outcome, Rig};

/// Makes a test of each named `async fn(Queue)` for each kind of broker.
macro_rules! on_each_broker {
    ($($test:ident: $kind:ident),* $(,)?) => {
        mod on_rabbitmq {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() { super::$test(super::Queue::rabbit(testkit::QueueKind::$kind)).await })*
        }
        mod on_ibmmq_double {
            $(#[tokio::test(flavor = "multi_thread")]
            async fn $test() { super::$test(super::Queue::double()).await })*
        }
    };
}
pub(crate) use on_each_broker;

/// Long enough for a loaded machine's broker to deliver what it has.
const RABBIT_IDLE: Duration = Duration::from_millis(1500);
/// A get that finds nothing is proof that the queue is empty.
const IBMMQ_IDLE: Duration = Duration::ZERO;

pub const CRASH_POINTS: [fn(&Report) -> bool; 3] = [
    |it| matches!(it, Report::Filed),
    |it| matches!(it, Report::Committed { .. }),
    |it| matches!(it, Report::Acknowledged),
];

pub enum Queue {
    Rabbit(testkit::Queue),
    Double(QueueManager),
}

impl Queue {
    pub fn rabbit(kind: QueueKind) -> Self {
        Self::Rabbit(RabbitMq::shared().queue(kind))
    }

    pub fn double() -> Self {
        mqi_double::preload();
        Self::Double(QueueManager::start())
    }

    pub fn manager(&self) -> &QueueManager {
        match self {
            Self::Double(manager) => manager,
            Self::Rabbit(_) => panic!("the broker is RabbitMQ"),
        }
    }

    pub fn broker(&self) -> connectors::Database {
        let (url, password) = match self {
            Self::Rabbit(queue) => (queue.url(), "guest"),
            Self::Double(manager) => (manager.url(), mqi_double::PASSWORD),
        };
        connectors::Database {
            url,
            password: Some(Secret::new(password)),
            ..Default::default()
        }
    }

    /// Each message is an id and a body.
    pub fn publish<B: AsRef<[u8]>>(&self, messages: impl IntoIterator<Item = (Option<String>, B)>) {
        let put = |(id, body): (Option<String>, B)| Put::text(&id.unwrap_or_default(), body);
        match self {
            Self::Rabbit(queue) => queue.publish(messages),
            Self::Double(manager) => manager.put(messages.into_iter().map(put)),
        }
    }

    /// The `message.id` of a message that was published with this id.
    pub fn shown_id(&self, id: &str) -> String {
        match self {
            Self::Rabbit(_) => id.into(),
            Self::Double(_) => format!("{:0<48}", hex::encode(id)),
        }
    }

    pub async fn assert_depth(&self, depth: usize) {
        let what = format!("the queue holds {depth} messages");
        let now = || match self {
            Self::Rabbit(queue) => queue.depth() as usize,
            Self::Double(manager) => manager.depth(),
        };
        eventually(&what, async || (now() == depth).then_some(())).await;
    }

    pub fn lose_messages(&self) {
        match self {
            Self::Rabbit(queue) => {
                queue.delete();
                queue.declare_again();
            }
            Self::Double(manager) => manager.clear(),
        }
    }

    /// The double's idle time is too short to wait for what a dying connection still holds.
    pub async fn settle(&self) {
        if let Self::Double(manager) = self {
            let is_settled = async || (manager.connections() == 0).then_some(());
            eventually("no connection is left", is_settled).await;
        }
    }
}

pub fn order(id: u64) -> (Option<String>, String) {
    (
        Some(format!("m{id}")),
        format!(r#"{{"id": {id}, "note": "note {id}"}}"#),
    )
}

/// It reads until the queue has been quiet for a while.
pub fn reading(rig: &Rig, queue: &Queue, attempt: u32) -> Load {
    let (name, idle) = match queue {
        Queue::Rabbit(queue) => (queue.name.as_str(), RABBIT_IDLE),
        Queue::Double(_) => (mqi_double::QUEUE, IBMMQ_IDLE),
    };
    reading_from(rig.attempt(attempt), (queue.broker(), name), idle)
}

pub fn reading_from(
    load: Load,
    (broker, queue): (connectors::Database, &str),
    idle: Duration,
) -> Load {
    let mut load = load.ruled(|rules| rules.max_rejects = 100);
    load.mapping().source = Source::Queue {
        broker,
        queue: queue.into(),
        options: QueueOptions {
            idle_time: Some(idle),
            ..QueueOptions::default()
        },
    };
    load
}

pub fn browsing(load: Load) -> Load {
    with_options(load, |it| it.destructive_read = false)
        .ruled(|rules| rules.recovery_strategy = model::RecoveryStrategy::Restart)
}

/// Each column with its expression.
pub fn picking(load: Load, columns: &[(&str, &str)]) -> Load {
    let columns = columns.iter().map(|it| (it.0.into(), it.1.into()));
    load.ruled(|rules| rules.columns = columns.collect())
}

pub async fn rejects_of(load: &Load) -> Vec<Reject> {
    let all = connectors::rejects(&load.site, &RejectFilter::default()).await;
    all.unwrap().items
}

pub fn with_options(mut load: Load, set: impl FnOnce(&mut QueueOptions)) -> Load {
    if let Source::Queue { options, .. } = &mut load.mapping().source {
        set(options);
    }
    load
}

pub fn recovery_files(rig: &Rig) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(rig.path("recovery"))
        .into_iter()
        .flatten();
    entries.map(|entry| entry.unwrap().path()).collect()
}

/// The attempt's committed counts.
pub fn rows_of(outcome: &Outcome) -> Rows {
    let last = outcome
        .reports
        .iter()
        .rev()
        .find_map(|report| match report {
            Report::Committed { rows, .. } => Some(*rows),
            _ => None,
        });
    last.unwrap_or_default()
}

/// A panic in the `nth` such report stands in for the death of the process.
pub async fn crash_at(load: Load, nth: usize, is_it: fn(&Report) -> bool) {
    let (_stop, stopped) = watch::channel(Stop::No);
    let seen = std::sync::atomic::AtomicUsize::new(1);
    let crash = move |report| {
        if is_it(&report) && seen.fetch_add(1, std::sync::atomic::Ordering::Relaxed) == nth {
            std::panic::resume_unwind(Box::new("crash"));
        }
    };
    let ended = tokio::spawn(connectors::load(load, stopped, crash)).await;
    assert!(
        !matches!(ended, Ok(Ok(_))),
        "the load ended before its crash"
    );
}
