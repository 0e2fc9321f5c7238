//! Whether an instance may be recovered, and what that would do.

use definition::{Action, Task, Workflow};
use model::{
    DefinitionChoice, InstanceId, InstanceState, RecoverRequest, RecoveryMode, RecoveryPlan,
    counted,
};

use crate::{
    Instance,
    cancel::no_such_task,
    plan_steps::steps,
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
    /// The workflow has been deleted since, with all that it kept at sources and targets.
    pub deleted: bool,
    /// A child that it waits for, at any depth, waits for a retry.
    pub child_retries: bool,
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
    let possible = dead_end(instance, around).is_none() && !around.deleted;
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
            let workflow = chosen(around, request);
            steps(instance, workflow, &rerun(workflow, request))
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
fn dead_end(instance: &Instance, around: Circumstances) -> Option<String> {
    let workflow = around.original;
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
        state if state.is_live() && !waits && !around.child_retries => Some(format!(
            "The instance is {state}, so there is nothing to recover."
        )),
        state if state.is_stopped() && workflow.recovery == RecoveryMode::Off => {
            Some("Its workflow has \"recovery: off\", which allows no recovery.".into())
        }
        _ => None,
    }
}

fn refusal(instance: &Instance, around: Circumstances, request: &RecoverRequest) -> Option<String> {
    if let Some(why) = dead_end(instance, around) {
        return Some(why);
    }
    if around.deleted {
        return Some("Its workflow has been deleted since it started.".into());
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
                    "Only a new definition can mend task {}. Change the file, deploy it if a server runs it, and recover with --definition current.",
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
    if let Some(why) = crate::approval::bypass(instance, original, current.workflow) {
        return refuse(why);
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
        let runs_again = twin_position.is_some_and(|twin| again[twin]);
        let kept = latest.standing(instance, position) == Standing::Finished && !runs_again;
        if kept && twin.is_none_or(|twin| twin.fingerprint != task.fingerprint) {
            return refuse(format!(
                "task {name} has finished, and is not the same there"
            ));
        }
        if endpoints(task).is_some()
            && let Some(pass) = instance.latest_pass(name)
            && pass.goes_on(runs_again)
            && pass.may_have_committed()
            && (current.moved || twin.is_none_or(|twin| endpoints(twin) != endpoints(task)))
        {
            let committed = match pass.rows().read {
                0 => "may have committed rows".to_owned(),
                rows => format!("has committed {}", counted(rows, "row")),
            };
            return refuse(format!(
                "mapping {name} {committed}, and its source, target or folder is not the same there \
                 (or its filter, columns, with or recovery_strategy)"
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
