//! What stands between an instance and its end, in the terms that lists are grouped and filtered by.

use definition::Workflow;
use model::{CauseId, ConnectionKey, DatabaseName, FailureClass, InstanceState, Timestamp};

use crate::{Attempt, Hitch, Instance, agenda::Derived, database_name};

const MAX_PATTERN_WORDS: usize = 60;
/// The number after one of these tells one failure from another.
const WORDS_BEFORE_CODES: [&str; 4] = ["status", "signal", "code", "reason"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trouble {
    /// `None` once it is over.
    pub at: Option<Timestamp>,
    pub cause: Option<Cause>,
    /// Of the source and of the target. A failure that one of them caused leaves out the other.
    pub connections: [Option<ConnectionKey>; 2],
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Cause {
    pub class: FailureClass,
    pub database: Option<String>,
    pub error: String,
}

impl Cause {
    pub fn id(&self) -> CauseId {
        let database = self.database.as_deref().unwrap_or_default();
        CauseId(digest(&[self.class.as_str(), database, &self.pattern()]))
    }

    /// The error, with `…` for quoted text, paths and numbers.
    pub fn pattern(&self) -> String {
        let unquoted: Vec<_> = self.error.split(['"', '`']).step_by(2).collect();
        let unquoted = unquoted.join("…");
        let mut words: Vec<String> = Vec::new();
        for word in unquoted.split_whitespace().take(MAX_PATTERN_WORDS) {
            let bare = word.trim_end_matches([',', '.', ':', ';', ')']);
            let is_code = words
                .last()
                .is_some_and(|it| WORDS_BEFORE_CODES.contains(&it.as_str()));
            let is_file = bare
                .rsplit_once('.')
                .is_some_and(|(name, _)| !name.is_empty());
            let varies = is_file || bare.contains(|it: char| it.is_ascii_digit() || it == '/');
            words.push(if varies && !is_code {
                let opening = if bare.starts_with('(') { "(" } else { "" };
                format!("{opening}…{}", &word[bare.len()..])
            } else {
                word.to_owned()
            });
        }
        words.join(" ")
    }
}

/// FNV-1a, since it is stored and must be the same in every build. It is never 0.
pub(crate) fn digest(parts: &[&str]) -> i64 {
    let bytes = parts.iter().flat_map(|part| part.bytes().chain([0xff]));
    let hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    (hash | 1).cast_signed()
}

/// Its source and its target, less the one that its failure clears of blame.
pub(crate) fn suspects(attempt: &Attempt) -> [Option<&DatabaseName>; 2] {
    use FailureClass::{AgentConnection, AgentProcess, ReadAudit, TargetConnection};
    let mapping = attempt.load.as_ref().map(|load| &load.mapping);
    let source = mapping.and_then(|it| it.source.database());
    let of_sql = attempt.sql.as_ref().map(|sql| &sql.statements.database);
    let target = mapping.and_then(|it| it.target.database()).or(of_sql);
    match attempt.class {
        Some(AgentConnection | AgentProcess | ReadAudit) => [source, None],
        Some(TargetConnection) => [None, target],
        _ => [source, target],
    }
}

/// One name for all the spellings of a connection.
pub(crate) fn place(database: &DatabaseName) -> String {
    match database {
        DatabaseName::Connection(name) => name.to_ascii_lowercase(),
        url => database_name(url).to_owned(),
    }
}

/// `None` for an instance that has never had anything to be found by, as most have not.
pub fn trouble(instance: &Instance, workflow: &Workflow) -> Option<Trouble> {
    let is_of_note = |attempt: &Attempt| {
        attempt.class.is_some() || attempt.load.is_some() || attempt.sql.is_some()
    };
    let is_over = instance.state == InstanceState::Completed;
    let ended_at = instance.ended_at.filter(|_| !is_over);
    if ended_at.is_none()
        && instance.recoveries == 0
        && instance.turn.is_none()
        && !instance.attempts.iter().any(is_of_note)
    {
        return None;
    }
    let fresh;
    let Derived { latest, agenda, .. } = match instance.memo.get(workflow) {
        Some(derived) => derived,
        None => {
            fresh = Derived::new(instance, workflow);
            &fresh
        }
    };
    let open = agenda.open_tasks();
    let unfinished = || {
        open.iter()
            .filter_map(|task| latest.attempt(instance, *task))
    };
    let has_failure = unfinished().any(|it| it.class.is_some());
    let attempt = (has_failure
        .then(|| latest.culprit(instance, workflow))
        .flatten())
    .or_else(|| unfinished().find(|it| it.class.is_some()))
    .or_else(|| unfinished().find(|it| matches!(it.hitch, Some(Hitch::Held { .. }))))
    .or_else(|| unfinished().find(|it| !it.connections().is_empty()));
    let Some(attempt) = attempt.filter(|_| !is_over) else {
        return Some(Trouble {
            at: ended_at,
            ..Trouble::default()
        });
    };
    let [source, target] = suspects(attempt);
    let cause = attempt.class.map(|class| Cause {
        class,
        // A death is one cause, whatever the tasks were connected to.
        database: (target.or(source).map(place)).filter(|_| {
            !matches!(
                class,
                FailureClass::RuntimeProcess | FailureClass::TrackingDatabase
            )
        }),
        error: attempt.error.clone().unwrap_or_default(),
    });
    Some(Trouble {
        at: ended_at.or(attempt.ended_at).or(Some(attempt.started_at)),
        cause,
        connections: [source, target].map(|database| match database? {
            DatabaseName::Connection(name) => Some(ConnectionKey::of(name)),
            DatabaseName::Url { .. } => None,
        }),
    })
}
