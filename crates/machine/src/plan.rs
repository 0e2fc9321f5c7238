//! Whether an instance may be recovered, and what that would do.

use definition::{Action, Task, Workflow};
use model::{
    DefinitionChoice, InstanceId, InstanceState, PlannedAction, PlannedStep, RecoverRequest,
    RecoveryMode, RecoveryPlan, TaskKind, counted,
};

use crate::{
    Instance,
    cancel::no_such_task,
    tasks::{Latest, Standing, with_followers},
};

const CHANGED: &str = "The workflow's definition has changed since this instance started. \
                       Choose the original or the current one (--definition original|current).";

/// What has happened around an instance since it started.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub original: &'a Workflow,
    /// The present definition, where it differs from the original.
    pub changed: Option<Deployed<'a>>,
    /// A later instance with the same parameters that has started.
    pub later: Option<InstanceId>,
}

#[derive(Clone, Copy)]
pub struct Deployed<'a> {
    pub workflow: &'a Workflow,
    /// Its folder differs, so its relative paths name other files.
    pub moved: bool,
}

/// Why a plain Recover is refused for a stopped instance.
pub(crate) fn obstacle(instance: &Instance, around: Circumstances) -> Option<String> {
    refusal(
        instance,
        Circumstances {
            later: None,
            ..around
        },
        &RecoverRequest::default(),
    )
}

pub fn plan_recovery(
    instance: &Instance,
    around: Circumstances,
    request: &RecoverRequest,
) -> RecoveryPlan {
    let possible = dead_end(instance, around.original).is_none();
    let stopped = possible && instance.state.is_stopped();
    let changed = around.changed.filter(|_| stopped);
    RecoveryPlan {
        id: instance.id,
        refusal: refusal(instance, around, request),
        definition_changed: changed.is_some(),
        current_definition_refusal: changed
            .and_then(|current| mismatch(instance, around.original, current, request)),
        later_instance: later_in_the_way(instance, around).filter(|_| stopped),
        steps: if possible {
            steps(instance, chosen(around, request), request)
        } else {
            Vec::new()
        },
    }
}

/// Whether a live instance can still complete without a person.
pub fn is_on_course(instance: &Instance, workflow: &Workflow) -> bool {
    let latest = Latest::new(instance, workflow);
    let is_lost = |standing| {
        latest
            .main_attempts(instance, workflow, standing)
            .next()
            .is_some()
    };
    instance.state.is_live()
        && ![Standing::Failed, Standing::Interrupted, Standing::Canceled]
            .into_iter()
            .any(is_lost)
}

fn chosen<'a>(around: Circumstances<'a>, request: &RecoverRequest) -> &'a Workflow {
    match (around.changed, request.definition) {
        (Some(current), Some(DefinitionChoice::Current)) => current.workflow,
        _ => around.original,
    }
}

/// Why no request at all could recover the instance.
fn dead_end(instance: &Instance, workflow: &Workflow) -> Option<String> {
    let latest = Latest::new(instance, workflow);
    let waits =
        (0..workflow.tasks.len()).any(|task| latest.standing(instance, task) == Standing::Waiting);
    match instance.state {
        InstanceState::Completed => {
            Some("The instance has completed, so there is nothing to recover.".into())
        }
        InstanceState::Aborted => {
            Some("An aborted instance cannot be recovered. Start a new one.".into())
        }
        state if state.is_live() && !waits => Some(format!(
            "The instance is {state}, so there is nothing to recover."
        )),
        state if state.is_stopped() && workflow.recovery == RecoveryMode::Off => {
            Some("Its workflow has \"recovery: off\", which allows no recovery.".into())
        }
        _ => None,
    }
}

fn refusal(instance: &Instance, around: Circumstances, request: &RecoverRequest) -> Option<String> {
    if let Some(why) = dead_end(instance, around.original) {
        return Some(why);
    }
    if instance.state.is_live() {
        let switches =
            around.changed.is_some() && request.definition == Some(DefinitionChoice::Current);
        return (switches || request.from.is_some()).then(|| {
            "The instance is still live. Cancel it first to recover it from another task or with another definition.".into()
        });
    }
    let workflow = chosen(around, request);
    if let Some(name) = &request.from {
        match workflow.position(name) {
            None => return Some(no_such_task(name, workflow)),
            Some(task) if workflow.tasks[task].on_failure => {
                return Some(format!(
                    "Task {name} runs on failure, so recovery cannot start from it."
                ));
            }
            Some(_) => {}
        }
    }
    let by_definition = match (around.changed, request.definition) {
        (Some(_), None) => Some(CHANGED.to_owned()),
        (Some(current), Some(DefinitionChoice::Current)) => mismatch(instance, around.original, current, request),
        _ if request.from.is_some() => None,
        _ => Latest::new(instance, workflow)
            .main_attempts(instance, workflow, Standing::Failed)
            .find(|attempt| attempt.needs_new_definition)
            .map(|attempt| {
                format!(
                    "Only a new definition can mend task {}. Deploy one and recover with --definition current.",
                    attempt.task
                )
            }),
    };
    let later = later_in_the_way(instance, around).filter(|_| !request.out_of_order);
    let by_order = later.map(|later| {
        format!(
            "Instance {later} has the same parameters and started later, so what this one's finished tasks \
             left behind may have been replaced. To go ahead all the same, recover with --out-of-order."
        )
    });
    by_definition
        .into_iter()
        .chain(by_order)
        .reduce(|first, second| format!("{first} {second}"))
}

fn later_in_the_way(instance: &Instance, around: Circumstances) -> Option<InstanceId> {
    let latest = Latest::new(instance, around.original);
    let mut finished = latest.main_attempts(instance, around.original, Standing::Finished);
    finished.next().and(around.later)
}

fn rerun(workflow: &Workflow, request: &RecoverRequest) -> Vec<bool> {
    with_followers(
        workflow,
        request
            .from
            .as_deref()
            .and_then(|name| workflow.position(name)),
    )
}

/// Why the work done so far does not fit the current definition.
fn mismatch(
    instance: &Instance,
    original: &Workflow,
    current: Deployed,
    request: &RecoverRequest,
) -> Option<String> {
    let refuse = |why: String| Some(format!("The current definition cannot be used: {why}."));
    if let Err(problems) = current.workflow.bind(instance.params.clone()) {
        return refuse(format!(
            "the instance's parameters do not fit it ({})",
            problems[0]
        ));
    }
    let latest = Latest::new(instance, original);
    let again = rerun(current.workflow, request);
    for (position, task) in original
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| !task.on_failure)
    {
        let name = &task.name;
        let twin_position = current.workflow.position(name);
        let twin = twin_position
            .map(|twin| &current.workflow.tasks[twin])
            .filter(|twin| !twin.on_failure);
        let kept = latest.standing(instance, position) == Standing::Finished
            && !twin_position.is_some_and(|twin| again[twin]);
        if kept && twin.is_none_or(|twin| twin.fingerprint != task.fingerprint) {
            return refuse(format!(
                "task {name} has finished, and is not the same there"
            ));
        }
        let rows = instance.rows_part_done(name).read;
        if rows > 0 && (current.moved || twin.is_none_or(|twin| endpoints(twin) != endpoints(task)))
        {
            return refuse(format!(
                "mapping {name} has committed {}, and its source, target or folder is not the same there",
                counted(rows, "row")
            ));
        }
    }
    None
}

fn endpoints(task: &Task) -> Option<definition::Fingerprint> {
    match &task.action {
        Action::Mapping(mapping) => Some(mapping.endpoints),
        _ => None,
    }
}

fn steps(instance: &Instance, workflow: &Workflow, request: &RecoverRequest) -> Vec<PlannedStep> {
    let latest = Latest::new(instance, workflow);
    let again = rerun(workflow, request);
    let main_tasks = workflow
        .tasks
        .iter()
        .enumerate()
        .filter(|(_, task)| !task.on_failure);
    main_tasks
        .map(|(position, task)| {
            let standing = latest.standing(instance, position);
            let has_run = latest.attempt(instance, position).is_some_and(|attempt| {
                attempt.state != model::AttemptState::Skipped && !attempt.needs_new_definition
            });
            let (action, detail) = match standing {
                Standing::Finished if !again[position] => (
                    PlannedAction::Keep,
                    "It has finished, and does not run again.".into(),
                ),
                Standing::Running => (PlannedAction::Keep, "It is running, and goes on.".into()),
                _ if has_run => rerun_step(instance, task),
                _ => (PlannedAction::Run, "It runs for the first time.".into()),
            };
            PlannedStep {
                repeats_rows: action == PlannedAction::RunAgain && task.kind() == TaskKind::Mapping,
                task: task.name.clone(),
                kind: task.kind(),
                action,
                detail,
            }
        })
        .collect()
}

fn rerun_step(instance: &Instance, task: &Task) -> (PlannedAction, String) {
    let again = |detail: &str| (PlannedAction::RunAgain, detail.to_owned());
    match task.kind() {
        TaskKind::Command => {
            again("The command runs again from its start, and may repeat what it had already done.")
        }
        TaskKind::Notification => again("Its mail is sent again."),
        TaskKind::Assignment => again("Its variables are worked out again."),
        TaskKind::Mapping => match (
            instance.latest_load(&task.name),
            instance.rows_part_done(&task.name).read,
        ) {
            (Some((attempt, load)), _) if attempt.state.is_finished() => {
                let rows = instance
                    .rows_of_pass(&task.name, load.pass, attempt.number)
                    .written;
                again(&format!(
                    "It has loaded {} into {}, and appends its whole file again. Unless those rows are removed first, they will be there twice.",
                    counted(rows, "row"),
                    load.table
                ))
            }
            (_, 0) => (
                PlannedAction::Resume,
                "It loads whatever the target has not committed. It repeats none of its own rows."
                    .into(),
            ),
            (_, rows) => (
                PlannedAction::Resume,
                format!(
                    "It goes on from its checkpoint, after {}. It repeats none of its own rows.",
                    counted(rows, "row")
                ),
            ),
        },
    }
}
