//! What a recovery would do to each task, in one sentence.

use std::collections::HashMap;

use definition::{Action, Mapping, Sql, Task, Wait, Workflow};
use model::{
    AttemptState, Mode,
    PlannedAction::{self, Keep, Resume, Run, RunAgain},
    PlannedStep, RecoveryStrategy, Target, counted,
};

use crate::{
    Attempt, Instance, Pass, Sequel,
    leftovers::appends,
    tasks::{Latest, Standing},
};

const FIRST_RUN: &str = "It runs for the first time.";

/// `again` marks the tasks that are to start afresh.
pub(crate) fn steps(instance: &Instance, workflow: &Workflow, again: &[bool]) -> Vec<PlannedStep> {
    let latest = Latest::new(instance, workflow);
    let attempts = instance.attempts.iter();
    let last_runs: HashMap<_, _> = attempts
        .filter(|attempt| attempt.state != AttemptState::Skipped && attempt.hitch.is_none())
        .map(|attempt| (attempt.task.as_str(), attempt))
        .collect();
    let step = |(position, task): (usize, &Task)| {
        let afresh = again[position];
        let sequel = latest.attempt(instance, position).map(|it| &it.sequel);
        let last_run = last_runs.get(task.name.as_str());
        let pass = match task.action {
            Action::Mapping(_) => instance.latest_pass(&task.name),
            _ => None,
        };
        let (action, detail) = match (latest.standing(instance, position), last_run) {
            (Standing::Finished, _) if !afresh && sequel == Some(&Sequel::PassedOver) => (
                Keep,
                "Its failure was skipped, and it does not run again.".into(),
            ),
            (Standing::Finished, _) if !afresh => {
                (Keep, "It has finished, and does not run again.".into())
            }
            (Standing::Running, _) => (Keep, "It is running, and goes on.".into()),
            (Standing::Awaiting, _) => (Keep, "It is waiting, and goes on.".into()),
            (_, Some(last_run)) => rerun(task, last_run, pass.as_ref(), afresh),
            (_, None) => (Run, FIRST_RUN.into()),
        };
        PlannedStep {
            repeats_rows: action == RunAgain
                && pass.is_some_and(|pass| appends(&pass) && !pass.goes_on(afresh)),
            task: task.name.clone(),
            kind: task.kind(),
            action,
            detail,
        }
    };
    let tasks = workflow.tasks.iter().enumerate();
    tasks
        .filter(|(_, task)| !task.on_failure)
        .map(step)
        .collect()
}

fn rerun(
    task: &Task,
    last_run: &Attempt,
    pass: Option<&Pass<'_>>,
    afresh: bool,
) -> (PlannedAction, String) {
    let detail = match (&task.action, pass) {
        (Action::Mapping(_), None) => return (Run, FIRST_RUN.into()),
        (Action::Mapping(mapping), Some(pass)) if pass.goes_on(afresh) => {
            return rest_of_pass(mapping, pass);
        }
        (Action::Mapping(_), Some(pass)) => return (RunAgain, new_pass(pass)),
        (Action::Sql(sql), _) => statements(sql, last_run, afresh),
        (Action::Command(_), _) => {
            "The command runs again from its start, and may repeat what it had already done."
        }
        (Action::Notification(_), _) => "Its mail is sent again.",
        (Action::Assignment(_), _) => "Its variables are worked out again.",
        (Action::Wait(Wait::Files { .. }), _) => {
            "It looks for its files again, and waits for them if need be. Its timeout starts anew."
        }
        (Action::Wait(Wait::Workflow(_)), _) => {
            "It waits again, unless the other workflow has completed for this date. Its timeout starts anew."
        }
        (Action::Human(_), _) => "It asks for approval again, and mails those under notify again.",
        (Action::Terminate(_), _) => "It aborts the instance, unless its when is false.",
        (Action::Move(_), _) if afresh || last_run.sequel == Sequel::Afresh => {
            "It moves the files that match now, and overwrites none."
        }
        (Action::Move(_), _) => {
            "It moves the files that it had not yet moved, and overwrites none."
        }
        (Action::Workflow(child), _) => return next_child(child, last_run, afresh),
    };
    (RunAgain, detail.into())
}

fn next_child(
    child: &definition::Child,
    last_run: &Attempt,
    afresh: bool,
) -> (PlannedAction, String) {
    let name = &child.link.name;
    let Some(earlier) = last_run.child().filter(|it| it.id.is_some()) else {
        return (Run, format!("It starts an instance of {name}."));
    };
    let noun = earlier.noun();
    if afresh
        || last_run.sequel == Sequel::Afresh
        || earlier.fingerprint != child.fingerprint().to_string()
    {
        let fate = match last_run.state.is_finished() {
            true => "",
            false => ", and aborts that one",
        };
        let detail =
            format!("It starts a new instance of {name}, which may repeat what {noun} did{fate}.");
        return (RunAgain, detail);
    }
    (
        Resume,
        format!("It recovers {noun} from where that stopped, unless it has completed since."),
    )
}

fn statements(sql: &Sql, last_run: &Attempt, afresh: bool) -> &'static str {
    let had_transaction = last_run.sql.iter().any(|it| it.statements.transaction);
    if last_run.state == AttemptState::Completed {
        "Its statements have taken effect, and take effect again."
    } else if !(sql.transaction && had_transaction) {
        "Its statements run again from the first. With transaction: false, those that had already \
         taken effect are repeated."
    } else if afresh || last_run.sequel == Sequel::Afresh {
        "Its statements run anew, even if the last attempt committed before it was cut off."
    } else {
        "Its statements run unless the last attempt committed, so they take effect exactly once."
    }
}

fn new_pass(pass: &Pass<'_>) -> String {
    let target = &pass.mapping().target;
    let name = target.name();
    let loaded = format!(
        "It has loaded {} into {name}",
        counted(pass.rows().written, "row")
    );
    match target {
        _ if pass.mapping().source.is_consumed() => format!(
            "{loaded}, and goes on with the messages that are in the queue now. None is repeated."
        ),
        Target::Database(_) => {
            "It goes on from its place in the log. No change is repeated.".into()
        }
        Target::File(_) => {
            format!(
                "It begins again with the first row, and replaces {name} once the file is whole."
            )
        }
        Target::Table(table) => match table.mode {
            Mode::Append => format!(
                "{loaded}, and appends its whole source again. Unless those rows are removed \
                 first, they will be there twice."
            ),
            Mode::Upsert => format!(
                "{loaded}, and reads its whole source again. Rows are matched by their key, so \
                 none is repeated."
            ),
            Mode::Replace => format!(
                "It begins again with the first row, and replaces the rows of {name} in one step."
            ),
        },
    }
}

fn rest_of_pass(mapping: &Mapping, pass: &Pass<'_>) -> (PlannedAction, String) {
    let name = pass.mapping().target.name();
    if pass.mapping().source.is_capture() && !pass.is_done() {
        let detail = "It goes on from its place in the log, and repeats no change. Tables that are \
                      copied stay, and the others are copied from their first row.";
        return (Resume, detail.into());
    }
    if pass.is_done() {
        let detail = format!("The whole load is in {name} already, so it writes nothing.");
        return (Resume, detail);
    }
    if pass.mapping().source.is_consumed() {
        let detail = format!(
            "It takes what its recovery file holds, and goes on with the queue. Messages that are in {name} already are not written again."
        );
        return (Resume, detail);
    }
    let rows = pass.rows().read;
    let (action, how) = match mapping.rules.recovery_strategy {
        _ if rows > 0 => (
            Resume,
            format!(
                "It goes on from its checkpoint, after {}.",
                counted(rows, "row")
            ),
        ),
        RecoveryStrategy::Resume => (
            Resume,
            "It loads whatever the target has not committed.".into(),
        ),
        _ if pass.is_exact() => (
            RunAgain,
            "It has committed nothing, and begins again with the first row.".into(),
        ),
        _ => (
            RunAgain,
            "It begins again with the first row, unless the target has the whole load.".into(),
        ),
    };
    let staging = match pass.is_staged() {
        true => format!(" Readers see no change in {name} until the load is whole."),
        false => String::new(),
    };
    (
        action,
        format!("{how} It repeats none of its own rows.{staging}"),
    )
}
