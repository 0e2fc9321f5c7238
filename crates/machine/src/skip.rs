//! Records a task's failure, and goes on without it.

use definition::Workflow;
use model::{InstanceState, Severity, Skip, VersionId, counted};

use crate::{
    Attempt, Instance, Refusal, Sequel,
    alert::Alert,
    cancel::no_such_task,
    describe::mishap,
    load::abandonment,
    step::Step,
    tasks::{Latest, Standing},
};

impl Step<'_> {
    pub(crate) fn skip_failure(&mut self, position: usize) {
        let news = self.pass_over(position);
        self.alert(position, Alert::Skipped, &news);
        let task = self.instance.attempts[position].task.clone();
        self.record(Severity::Warning, Some(&task), news);
    }

    /// Other tasks that have failed stay so, until they are skipped too or recovered.
    pub(crate) fn skip_by_hand(
        &mut self,
        task: String,
        by: String,
        note: String,
        version: VersionId,
    ) -> Result<(), Refusal> {
        let workflow = self.context.workflow;
        let position = skippable(self.instance, workflow, &task)?;
        let news = self.pass_over(position);
        let attempt = self.instance.attempts[position].number;
        let skip = Skip {
            task,
            attempt,
            by,
            at: self.context.now,
            note,
        };
        self.record(
            Severity::Warning,
            Some(&skip.task),
            format!("{} {news}", skip.sentence()),
        );
        self.instance.skips.push(skip);
        if self.latest.culprit(self.instance, workflow).is_none() {
            // The handlers are due again if a follower fails.
            for task in (0..workflow.tasks.len()).filter(|it| workflow.tasks[*it].on_failure) {
                if let Some(position) =
                    self.latest.0[task].filter(|_| self.standing(task).is_settled())
                {
                    self.edit(position).sequel = Sequel::Afresh;
                }
            }
        }
        if self.instance.state.is_stopped() {
            self.requeue_with(version);
        }
        Ok(())
    }

    /// Returns what comes of it.
    fn pass_over(&mut self, position: usize) -> String {
        self.edit(position).sequel = Sequel::PassedOver;
        let attempt = &self.instance.attempts[position];
        let task = attempt.task.clone();
        let news = consequence(self.instance, attempt);
        let pass = self.instance.latest_pass(&task);
        self.out.effects.extend(pass.as_ref().and_then(abandonment));
        self.instance.sessions.retain(|it| it.task != task);
        self.instance.troubled.remove(&task);
        news
    }
}

/// Why a person cannot skip this task, whatever has happened around the instance.
pub fn skip_refusal(instance: &Instance, workflow: &Workflow, task: &str) -> Option<String> {
    skippable(instance, workflow, task).err().map(|it| it.0)
}

/// The position of the attempt that a skip passes over.
fn skippable(instance: &Instance, workflow: &Workflow, name: &str) -> Result<usize, Refusal> {
    let task = workflow.position(name);
    let task = task.ok_or_else(|| Refusal(no_such_task(name, workflow)))?;
    let latest = Latest::new(instance, workflow);
    let state = instance.state;
    let failed = latest.0[task].filter(|position| {
        let standing = latest.standing(instance, task);
        instance.attempts[*position].class.is_some()
            && !matches!(standing, Standing::Finished | Standing::Pending)
    });
    let is_busy_handler = |it: &usize| {
        workflow.tasks[*it].on_failure && latest.standing(instance, *it).is_under_way()
    };
    let handler = (0..workflow.tasks.len()).find(is_busy_handler);
    Err(Refusal(match failed {
        _ if matches!(state, InstanceState::Completed | InstanceState::Aborted) => {
            format!("The instance is {state}, so no task can be skipped.")
        }
        _ if state.is_live() && (instance.halt.is_some() || instance.turn.is_some()) => {
            "The instance is being stopped or recovered. Try again when that is done.".into()
        }
        _ if workflow.tasks[task].on_failure => {
            format!("Task {name} runs on failure, so nothing waits for it.")
        }
        _ if workflow.tasks[task].kind() == model::TaskKind::Human => {
            format!("Task {name} is an approval, which cannot be skipped.")
        }
        None => format!("Task {name} has not failed, and only a task that has can be skipped."),
        // It may be clearing up what the followers need, and could not run again if they failed.
        Some(_) if let Some(handler) = handler => format!(
            "Task {} is still handling the failure. Skip once it has ended, or cancel it first.",
            workflow.tasks[handler].name
        ),
        Some(position) => match instance.attempts[position].why_unskippable() {
            Some(why) => why.to_owned(),
            None => return Ok(position),
        },
    }))
}

pub(crate) fn skipped<'a>(
    instance: &'a Instance,
    latest: &Latest,
) -> impl Iterator<Item = &'a Attempt> {
    let attempts = latest.0.iter().flatten().map(|it| &instance.attempts[*it]);
    attempts.filter(|attempt| attempt.sequel == Sequel::PassedOver)
}

/// What an instance that has completed must still own up to.
pub(crate) fn flag(instance: &Instance, latest: &Latest) -> Option<String> {
    skipped(instance, latest)
        .map(|attempt| format!("{} {}", mishap(attempt), consequence(instance, attempt)))
        .reduce(|all, next| format!("{all} {next}"))
}

fn consequence(instance: &Instance, attempt: &Attempt) -> String {
    let leaves = attempt
        .load
        .as_ref()
        .and(skip_leaves(instance, &attempt.task));
    match leaves {
        Some(leaves) => format!("The failure was skipped, and {leaves}."),
        None => "The failure was skipped.".into(),
    }
}

/// What a mapping that goes no further leaves in its target, as a clause.
pub fn skip_leaves(instance: &Instance, task: &str) -> Option<String> {
    let pass = instance.latest_pass(task)?;
    let (mapping, written) = (pass.mapping(), pass.rows().written);
    let target = mapping.target.name();
    let commits_once = mapping.rules.recovery_strategy != model::RecoveryStrategy::Resume;
    let rows = counted(written, "row");
    Some(if pass.is_done() {
        format!("the whole load turned out to be in {target}")
    } else if pass.is_exact() && (written == 0 || pass.is_staged()) {
        format!("nothing was loaded into {target}")
    } else if pass.is_exact() {
        format!("{target} keeps a part of the load: {rows}")
    } else if commits_once || pass.is_staged() {
        format!("the target did not answer, so {target} has all of the load or none")
    } else {
        format!("the target did not answer, so {target} keeps {rows} of the load, and perhaps more")
    })
}
