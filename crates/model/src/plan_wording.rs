//! A recovery's plan in one line.

use crate::{InstanceId, PlannedAction, PlannedStep};

/// How many tasks a one-line plan names before it counts the rest.
const NAMED_TASKS: usize = 3;

/// `pass over “fetch”, resume “load” from the last checkpoint, then go on to “tell”.`
pub fn in_one_line(steps: &[PlannedStep]) -> String {
    let clause = |action: &PlannedAction| {
        let tasks = steps.iter().filter(|step| step.action == *action);
        let tasks: Vec<_> = tasks.map(|step| step.task.as_str()).collect();
        let names = some_of(&tasks);
        (!tasks.is_empty()).then(|| match action {
            PlannedAction::Keep => format!("pass over {names}"),
            PlannedAction::Resume => format!("resume {names} from the last checkpoint"),
            PlannedAction::RunAgain => format!("run {names} again"),
            PlannedAction::Run => format!("go on to {names}"),
        })
    };
    let clauses: Vec<_> = PlannedAction::ALL.iter().filter_map(clause).collect();
    listed(&clauses, ", then ") + "."
}

/// The first few of these tasks by name, and a count of the rest.
pub fn some_of(tasks: &[&str]) -> String {
    let mut names: Vec<_> = tasks
        .iter()
        .take(NAMED_TASKS)
        .map(|it| format!("“{it}”"))
        .collect();
    if tasks.len() > NAMED_TASKS {
        names.push(format!("{} more", tasks.len() - NAMED_TASKS));
    }
    listed(&names, " and ")
}

/// Joins with commas, but for the last joint.
fn listed(parts: &[String], last_joint: &str) -> String {
    match parts.split_last() {
        Some((last, first @ [_, ..])) => first.join(", ") + last_joint + last,
        _ => parts.concat(),
    }
}

pub fn out_of_order_risk(later: InstanceId) -> String {
    format!(
        "The later instance {later} has started with the same parameters. It may have replaced what \
         this one's finished tasks left behind, such as a staging table, and this one may write older \
         data over newer."
    )
}
