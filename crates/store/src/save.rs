//! A transition of an instance, as the rows that the writer commits.

use machine::Instance;
use model::{EventView, InstanceId, Timestamp};
use tokio::sync::oneshot;

use crate::{
    Lease, Letter, StartKey, Store,
    instances::{attempt_purpose, params_key},
    rows::{Cell, Statement, json},
    statistics::notes,
};

/// One transition of one instance. Only one may be under way for each instance.
pub struct Save<'a> {
    /// Its effects would have to queue anyway, so it may wait a moment for others to share its sync.
    pub can_linger: bool,
    /// Never used again, so that only this very save passes for a repeat of it.
    pub key: i64,
    pub instance: &'a Instance,
    /// For a first save, which is fenced if another instance has this key.
    pub start_key: Option<StartKey>,
    /// With the revision that this save makes: one more than that which it follows.
    pub lease: Lease,
    /// Positions in `instance.attempts`.
    pub attempts: Vec<usize>,
    /// Each with a key of its own, so that a repeated commit adds nothing.
    pub events: Vec<(i64, EventView)>,
    pub mails: Vec<(i64, Letter)>,
    pub trouble: Option<machine::Trouble>,
    /// An attempt whose text holds a secret is encrypted.
    pub holds_secret: &'a (dyn Fn(&machine::Attempt) -> bool + Sync),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Saved {
    Durable,
    /// Someone else has written the instance since. Nothing of this save was kept.
    Fenced,
}

pub(crate) struct Queued {
    pub can_linger: bool,
    pub id: i64,
    pub start_key: Option<StartKey>,
    /// The cells for each of [`TABLES`], row after row.
    pub cells: [Vec<Cell>; TABLES.len()],
    pub completion: Option<notes::Completion>,
    pub reply: oneshot::Sender<Saved>,
}

/// Every statement is safe to repeat, because a commit's reply can be lost. The first returns the
/// ids that it kept, and negates those whose state was so already.
pub(crate) const TABLES: [Statement; 7] = [
    Statement {
        head: "INSERT INTO instances (id, workflow, params_key, state, started, owner, epoch, revision, save_key, business_date, took, band, body)",
        columns: 13,
        tail: "ON CONFLICT (id) DO UPDATE SET params_key = excluded.params_key, state = excluded.state, \
            started = excluded.started, owner = excluded.owner, epoch = excluded.epoch, \
            revision = excluded.revision, save_key = excluded.save_key, body = excluded.body, \
            took = excluded.took, band = excluded.band, \
            state_is_new = CASE WHEN instances.state = excluded.state THEN 0 ELSE 1 END \
            WHERE instances.save_key = excluded.save_key \
            OR (instances.epoch <= excluded.epoch AND instances.revision = excluded.revision - 1) \
            RETURNING id * (2 * state_is_new - 1)",
    },
    Statement {
        head: "INSERT INTO attempts (instance_id, task, number, position, pass, rejected, asks, body)",
        columns: 8,
        tail: "ON CONFLICT (instance_id, task, number) DO UPDATE SET \
            pass = excluded.pass, rejected = excluded.rejected, asks = excluded.asks, body = excluded.body",
    },
    crate::event_log::EVENTS,
    Statement {
        head: "INSERT INTO mails (message_key, instance_id, body, next_try_at, channel)",
        columns: 5,
        tail: "ON CONFLICT DO NOTHING",
    },
    Statement {
        head: "INSERT INTO troubles (id, workflow, state, at, class, cause, source, target)",
        columns: 8,
        tail: "ON CONFLICT (id) DO UPDATE SET state = excluded.state, at = excluded.at, class = excluded.class, \
            cause = excluded.cause, source = excluded.source, target = excluded.target \
            WHERE (troubles.state, troubles.at, troubles.cause, troubles.source, troubles.target) \
            <> (excluded.state, excluded.at, excluded.cause, excluded.source, excluded.target)",
    },
    crate::event_log::STARTS,
    notes::UNCOUNTED,
];

pub(crate) const EVENTS: &Statement = &TABLES[2];
pub(crate) const MAILS: &Statement = &TABLES[3];

/// A mail that is about no instance is stored under 0.
pub(crate) fn mail_cells(key: i64, instance: Option<InstanceId>, letter: &Letter) -> [Cell; 5] {
    use Cell::{Integer, Text};
    let (id, due) = (
        instance.map_or(0, |id| id.0),
        letter.queued_at.as_millisecond(),
    );
    let channel = Text(letter.kind.channel().to_string());
    [
        Integer(key),
        Integer(id),
        Text(json(letter)),
        Integer(due),
        channel,
    ]
}

impl Store {
    /// Returns once the outcome is known. While the store is away it waits, without limit.
    pub async fn save(&self, save: Save<'_>) -> Saved {
        use Cell::{Integer, Text};
        let Save {
            instance, lease, ..
        } = save;
        let id = instance.id.0;
        let head = vec![
            Integer(id),
            Text(instance.workflow.clone()),
            Integer(params_key(&instance.workflow, &instance.params)),
            Text(instance.state.as_str().to_owned()),
            Integer(instance.may_replace_work().into()),
            Integer(lease.owner.0),
            Integer(lease.epoch),
            Integer(lease.revision),
            Integer(save.key),
            Text(instance.date.to_string()),
            Integer(instance.took().unwrap_or(-1)),
            Integer(notes::band(instance.took())),
            Text(json(instance)),
        ];
        let attempts = save.attempts.iter().flat_map(|&position| {
            let attempt = &instance.attempts[position];
            let mut body = json(attempt);
            if (save.holds_secret)(attempt) {
                body = self.key.seal(&attempt_purpose(instance.id), &body);
            }
            [
                Integer(id),
                Text(attempt.task.clone()),
                Integer(attempt.number.into()),
                Integer(position as i64),
                Integer(attempt.load.as_ref().map_or(0, |it| it.pass.into())),
                Integer(
                    attempt
                        .load
                        .as_ref()
                        .map_or(0, |it| it.rows.rejected as i64),
                ),
                Integer((attempt.state.is_live() && attempt.approval().is_some()).into()),
                Text(body),
            ]
        });
        let troubles = save.trouble.iter().flat_map(|trouble| {
            let cause = trouble.cause.as_ref();
            let [source, target] = trouble.connections.each_ref().map(|key| {
                Text(
                    key.as_ref()
                        .map_or("", |key| key.as_str())
                        .replace('\0', ""),
                )
            });
            [
                Integer(id),
                Text(instance.workflow.clone()),
                Text(instance.state.as_str().to_owned()),
                Integer(trouble.at.map_or(0, Timestamp::as_millisecond)),
                Text(cause.map_or("", |it| it.class.as_str()).to_owned()),
                Integer(cause.map_or(0, |it| it.id().0)),
                source,
                target,
            ]
        });
        let events = save.events.iter();
        let events = events.flat_map(|(key, it)| self.event_cells(*key, Some(instance.id), it));
        let mails = save.mails.iter();
        let mails = mails.flat_map(|(key, letter)| mail_cells(*key, Some(instance.id), letter));
        let (uncounted, completion) = notes::of_save(instance, lease.revision);
        let (reply, outcome) = oneshot::channel();
        let cells = [
            head,
            attempts.collect(),
            events.collect(),
            mails.collect(),
            troubles.collect(),
            self.start_cells(&save),
            uncounted,
        ];
        // The writer ends only with the runtime, and then no answer is the true one.
        let _ = self.saves.send(Queued {
            can_linger: save.can_linger,
            id,
            start_key: save.start_key,
            cells,
            completion,
            reply,
        });
        match outcome.await {
            Ok(saved) => saved,
            Err(_) => std::future::pending().await,
        }
    }
}
