//! A message queue as a source, and the mapping keys that go with one.

use std::rc::Rc;

use model::{
    CommitType, DEFAULT_QUEUE_MAX_REJECTS, MessageFormat, Mode, QueueOptions, RecoveryStrategy,
};

use super::{fields::Fields, reader::Reader};
use crate::{
    Mapping,
    database::Database,
    mapping::{Source, Target},
    yaml::Node,
};

pub(super) const KEYS: &[&str] = &[
    "destructive_read",
    "message_key",
    "idle_time",
    "message_count",
    "time_limit",
];

pub(super) fn read(
    reader: &mut Reader<'_>,
    fields: &Fields<'_>,
    broker: Option<Database>,
    queue: &Rc<Node>,
) -> Option<Source> {
    let usual = QueueOptions::default();
    let spelling = super::file_options::read_spelling(reader, fields);
    let options = QueueOptions {
        date_format: spelling.0,
        decimal_mark: spelling.1,
        format: reader
            .choice(fields, "format", MessageFormat::ALL)
            .unwrap_or(usual.format),
        destructive_read: reader
            .flag(fields, "destructive_read")
            .unwrap_or(usual.destructive_read),
        message_key: fields
            .get("message_key")
            .and_then(|it| reader.filled_text(it))
            .map(str::to_owned),
        idle_time: fields.get("idle_time").and_then(|it| reader.duration(it)),
        message_count: fields
            .get("message_count")
            .and_then(|it| reader.count(it, 1..=1_000_000_000_000)),
        time_limit: fields.get("time_limit").and_then(|it| reader.duration(it)),
    };
    if let Some(why) = why_no_key(&options) {
        reader.forbid(fields, &["message_key"], why);
    }
    if !options.destructive_read {
        let is_amqp = broker
            .as_ref()
            .and_then(Database::kind)
            .is_some_and(|kind| !kind.can_browse());
        if is_amqp {
            reader.forbid(
                fields,
                &["destructive_read"],
                "must be true here: only an IBM MQ queue can be browsed.",
            );
        } else if options.is_endless() {
            let why = "is false, so the load is one commit, and it must end. Set idle_time, message_count or time_limit.";
            reader.forbid(fields, &["destructive_read"], why);
        }
    }
    let queue = reader.filled_template(queue);
    Some(Source::Queue {
        broker: broker?,
        queue: queue?,
        options,
    })
}

/// A key that no message has would leave the id in its place, with no word of it.
fn why_no_key(options: &QueueOptions) -> Option<&'static str> {
    match options.message_key.as_ref()?.strip_prefix("message.") {
        Some("id" | "correlation_id" | "timestamp") => None,
        Some(name) if name.starts_with("properties.") => None,
        Some(_) => Some(
            "names nothing that tells messages apart. Choose message.id, message.correlation_id, message.timestamp or message.properties.NAME.",
        ),
        None if options.format == MessageFormat::Json => None,
        None => Some(
            "names a field of a JSON body, and this body has none. Use one such as message.correlation_id.",
        ),
    }
}

/// Gives the mapping a queue's defaults, and refuses what could not work at run time.
pub(super) fn settle(reader: &mut Reader<'_>, fields: &Fields<'_>, mapping: &mut Mapping) {
    let Source::Queue { options, .. } = &mapping.source else {
        return;
    };
    let rules = &mut mapping.rules;
    rules.commit_on_end_of_file &= fields.get("commit_on_end_of_file").is_some();
    if fields.get("max_rejects").is_none() {
        rules.max_rejects = DEFAULT_QUEUE_MAX_REJECTS;
    }
    let mut refuse = |key: &str, why: &str| {
        let key = if fields.get(key).is_some() {
            key
        } else {
            "source"
        };
        reader.forbid(fields, &[key], why);
    };
    match (&mapping.target, options.destructive_read) {
        (Target::File { .. }, _) => {
            refuse(
                "target",
                "is a file, which cannot commit together with the messages' keys. Load a table.",
            );
        }
        (
            Target::Table {
                mode: Mode::Replace,
                ..
            },
            true,
        ) => refuse(
            "target",
            "has mode: replace, which would delete messages that are no longer in the queue. Use append or upsert.",
        ),
        _ => {}
    }
    match (rules.recovery_strategy, options.destructive_read) {
        (RecoveryStrategy::Restart, _) => {}
        (_, false) => refuse(
            "recovery_strategy",
            "must go with recovery_strategy: restart here. Message recovery needs destructive_read: true, \
             as a queue that is only browsed has no place to resume from.",
        ),
        (RecoveryStrategy::Skip, true) => refuse(
            "recovery_strategy",
            "cannot be skip for a queue, whose messages are removed as they are committed. Use resume.",
        ),
        (RecoveryStrategy::Resume, true) => {
            if rules.commit_type != CommitType::Source {
                refuse(
                    "commit_type",
                    "must be source for message recovery, so that each commit takes a known run of messages. Remove it.",
                );
            }
            if rules.commit_on_end_of_file {
                refuse(
                    "commit_on_end_of_file",
                    "must be false for message recovery, as a queue has no end at which to commit. Remove it.",
                );
            }
        }
    }
}
