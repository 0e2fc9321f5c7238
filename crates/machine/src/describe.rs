//! An instance as people see it. Reasons are worked out here each time, and never stored.

use std::collections::BTreeMap;

use definition::{Value, Workflow};
use model::{
    AttemptState, AttemptView, InstanceState, InstanceView, RecoverySettings, Relative, TaskKind,
    TaskView, utc,
};

use crate::{
    Attempt, Circumstances, Halt, Instance, Sequel,
    failure_session::{budget, retry_due, session_views},
    leftovers::rows_left_by_abort,
    plan::obstacle,
    policy::Policy,
    receipt::receipts,
    skip,
    slots::reason_to_wait,
    tasks::{Latest, Standing},
};

const KEEPS_OLD_VERSION: &str =
    "It keeps the definition that it started with. To use the new one, cancel it and recover it.";

pub fn describe(
    instance: &Instance,
    version_number: u32,
    around: Circumstances,
    settings: &RecoverySettings,
    overrides: &model::ConnectionOverrides,
) -> InstanceView {
    let policy = Policy {
        domain: settings,
        overrides,
    };
    let workflow = around.original;
    let latest = Latest::new(instance, workflow);
    let latest_attempts =
        || (0..workflow.tasks.len()).filter_map(|task| latest.attempt(instance, task));
    let next_retry = latest_attempts()
        .filter_map(|attempt| Some((retry_due(attempt, policy)?, attempt)))
        .min_by_key(|(due, _)| *due);
    let cause = match next_retry {
        Some((due, attempt)) => Some(format!(
            "{} {}",
            mishap(attempt),
            wait(instance, attempt, policy, utc(due))
        )),
        None => cause(instance, workflow, &latest),
    };
    let keeps_old_version = next_retry.is_some() && around.changed.is_some();
    let cause = cause.map(|cause| {
        if keeps_old_version {
            format!("{cause} {KEEPS_OLD_VERSION}")
        } else {
            cause
        }
    });
    let stopped = instance.state.is_stopped();
    let not_recoverable = stopped.then(|| obstacle(instance, around)).flatten();
    let mut tasks = task_views(workflow);
    for (position, task) in tasks.iter_mut().enumerate() {
        task.state = match latest.standing(instance, position) {
            Standing::Pending => None,
            Standing::Waiting => Some(AttemptState::Waiting),
            _ => latest
                .attempt(instance, position)
                .map(|attempt| attempt.state),
        };
    }
    InstanceView {
        id: instance.id,
        workflow: instance.workflow.clone(),
        version: version_number,
        state: instance.state,
        recoverable: stopped && not_recoverable.is_none(),
        reason: match (&cause, &not_recoverable) {
            (Some(cause), Some(why)) => Some(format!("{cause} {why}")),
            _ => cause.clone(),
        },
        cause,
        not_recoverable,
        recoveries: instance.recoveries,
        recovery: workflow.recovery,
        params: instance.params.clone(),
        date: instance.date,
        started_by: instance.started_by.clone(),
        parent: instance.parent.as_ref().and_then(|parent| {
            let workflow = parent.lineage.last()?.clone();
            Some(Relative {
                id: parent.id,
                workflow,
            })
        }),
        deadline: instance.deadline,
        scheduled_at: instance.scheduled_at,
        created_at: instance.created_at,
        started_at: instance.started_at,
        ended_at: instance.ended_at,
        waiting_until: next_retry.map(|(due, _)| due),
        stopping: instance.state.is_live() && instance.halt.is_some(),
        tasks,
        attempts: attempt_views(instance),
        skipped_failures: Vec::from_iter(
            skip::skipped(instance, &latest).map(|it| it.task.clone()),
        ),
        skips: instance.skips.clone(),
        receipts: receipts(instance),
        failure_sessions: session_views(instance, policy),
    }
}

/// A definition's tasks, before any has started.
pub fn task_views(workflow: &Workflow) -> Vec<TaskView> {
    let view = |task: &definition::Task| TaskView {
        name: task.name.clone(),
        kind: task.kind(),
        on_failure: task.on_failure,
        after: task.after.clone(),
        state: None,
    };
    workflow.tasks.iter().map(view).collect()
}

fn attempt_views(instance: &Instance) -> Vec<AttemptView> {
    let mut read_by_pass = BTreeMap::<(&str, u32), u64>::new();
    let mut views = Vec::with_capacity(instance.attempts.len());
    for attempt in &instance.attempts {
        let read_before = attempt.load.as_ref().map_or(0, |load| {
            let read = read_by_pass.entry((&attempt.task, load.pass)).or_default();
            std::mem::replace(read, *read + load.rows.read)
        });
        views.push(attempt_view(attempt, read_before));
    }
    views
}

fn attempt_view(attempt: &Attempt, read_before: u64) -> AttemptView {
    let load = attempt.load.as_ref();
    let as_text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    AttemptView {
        task: attempt.task.clone(),
        kind: attempt.kind,
        attempt: attempt.number,
        state: attempt.state,
        node: attempt.node.clone(),
        started_at: attempt.started_at,
        ended_at: attempt.ended_at,
        failure_class: attempt.class,
        error: attempt.error.clone(),
        rows: load.map(|load| load.rows),
        resumed_after_rows: (read_before > 0).then_some(read_before),
        progress: load
            .and_then(|load| load.progress)
            .filter(|it| it.total_bytes > 0),
        uncommitted_rows: load
            .map(|load| load.uncommitted)
            .filter(|rows| *rows > 0 && attempt.state == AttemptState::Running),
        queue: load.and_then(|load| load.queue.clone()),
        capture: load.and_then(|load| load.capture.clone()),
        sql_rows: attempt.sql.as_ref().and_then(|sql| sql.rows),
        reason: reason_to_wait(attempt),
        waiting_until: attempt.wait.as_ref().and_then(|wait| wait.until),
        approval: attempt.approval().cloned(),
        child: attempt.child().and_then(|child| {
            let workflow = child.workflow.clone();
            Some(Relative {
                id: child.id?,
                workflow,
            })
        }),
        outputs: attempt
            .outputs
            .iter()
            .map(|(key, value)| (key.clone(), as_text(value)))
            .collect(),
    }
}

/// What befell an attempt that failed or was interrupted, as a sentence.
pub(crate) fn mishap(attempt: &Attempt) -> String {
    let befell = match attempt.state {
        AttemptState::Interrupted => "was interrupted",
        _ => "failed",
    };
    let error = sentence(attempt.error.as_deref().unwrap_or_default());
    format!("Task {} {befell}: {error}", attempt.task)
}

pub(crate) fn sentence(text: &str) -> String {
    match text.trim_end() {
        whole if whole.ends_with(['.', '!', '?', ';']) => whole.to_owned(),
        open => format!("{open}."),
    }
}

/// With the reason, if it was a `terminate` task that did it.
fn abortion(instance: &Instance, by: &str) -> String {
    let mut attempts = instance
        .attempts
        .iter()
        .filter(|it| it.kind == TaskKind::Terminate);
    match attempts.find_map(|it| it.outputs.get("reason")?.as_str()) {
        Some(reason) => format!("Aborted by {by}: {}", sentence(reason)),
        None => format!("Aborted by {by}."),
    }
}

fn wait(instance: &Instance, attempt: &Attempt, policy: Policy, due: String) -> String {
    if attempt.sequel == Sequel::Recovery {
        let (used, allowed) = budget(instance, attempt, policy);
        format!(
            "Waiting until {due} for recovery attempt {} of {allowed}.",
            used + 1
        )
    } else {
        format!("Waiting until {due} for retry {}.", attempt.retries_spent)
    }
}

fn cause(instance: &Instance, workflow: &Workflow, latest: &Latest) -> Option<String> {
    let culprit = latest.culprit(instance, workflow).map(mishap);
    match (instance.state, &instance.halt) {
        (InstanceState::Completed, _) => skip::flag(instance, latest),
        (InstanceState::Aborted, Some(Halt::Abort { by })) => Some(format!(
            "{} {}",
            abortion(instance, by),
            rows_left_by_abort(instance)
        )),
        (_, Some(Halt::Abort { by })) => Some(format!(
            "{} Its tasks are being killed.",
            abortion(instance, by)
        )),
        (InstanceState::Running | InstanceState::Waiting, Some(Halt::Cancel { by })) => {
            Some(format!(
                "Canceled by {by}. Running commands finish, and mappings stop at their next commit."
            ))
        }
        (_, Some(Halt::Cancel { by })) => Some(match culprit {
            Some(failure) => format!("Canceled by {by}. {failure}"),
            None => format!("Canceled by {by}."),
        }),
        (_, None) if instance.turn.is_some() => instance.turn.as_ref()?.reason(),
        (InstanceState::Waiting, None) => {
            let wait = instance.attempts.iter().find_map(reason_to_wait);
            culprit
                .into_iter()
                .chain(wait)
                .reduce(|failure, wait| format!("{failure} {wait}"))
        }
        (InstanceState::Queued, None) => Some(match workflow.max_running {
            Some(limit) => format!("Waiting for a node to take it up, or for its turn if the workflow is at its max_running of {limit}."),
            None => {
                "Waiting for its turn: behind another run of its schedule, or until a node takes it up.".into()
            }
        }),
        (_, None) => culprit.or_else(|| {
            let mut attempts =
                (0..workflow.tasks.len()).filter_map(|task| latest.attempt(instance, task));
            attempts.find_map(|attempt| match &attempt.sequel {
                Sequel::Canceled { by } if !attempt.state.is_finished() => {
                    Some(format!("Task {} was canceled by {by}.", attempt.task))
                }
                _ => None,
            })
        }),
    }
}
