//! The files of a bundle that are meant for people.

use model::{AttemptView, InstanceView, between, elapsed, row_counts, utc};
use store::OutboxMail;

/// A line for each fact that has a value.
fn facts<const N: usize>(facts: [(&str, Option<String>); N]) -> String {
    let line = |(label, value): (&str, Option<String>)| Some(format!("  {label:<14} {}\n", value?));
    facts.into_iter().filter_map(line).collect()
}

pub(super) fn of_instance(instance: &InstanceView) -> String {
    let InstanceView {
        id,
        workflow,
        state,
        ..
    } = instance;
    let params = instance
        .params
        .iter()
        .map(|(name, value)| format!("{name}={value}"));
    let about = facts([
        ("Reason", instance.reason.clone()),
        (
            "Recoverable",
            state
                .is_stopped()
                .then(|| if instance.recoverable { "yes" } else { "no" }.into()),
        ),
        ("Version", Some(instance.version.to_string())),
        ("Business date", Some(instance.date.to_string())),
        (
            "Parameters",
            params.reduce(|all, next| format!("{all} {next}")),
        ),
        ("Started by", Some(instance.started_by.clone())),
        (
            "Parent",
            instance.parent.as_ref().map(|it| it.id.to_string()),
        ),
        ("Started", instance.started_at.map(utc)),
        ("Ended", instance.ended_at.map(utc)),
        ("Recoveries", Some(instance.recoveries.to_string())),
    ]);
    let attempts: String = instance.attempts.iter().map(of_attempt).collect();
    format!("Instance {id} of {workflow}: {state}\n{about}{attempts}")
}

fn of_attempt(attempt: &AttemptView) -> String {
    let (task, number) = (&attempt.task, attempt.attempt);
    let about = facts([
        ("Node", Some(attempt.node.clone())),
        ("Started", Some(utc(attempt.started_at))),
        (
            "Took",
            attempt
                .ended_at
                .map(|end| elapsed(between(attempt.started_at, end))),
        ),
        (
            "Failure class",
            attempt.failure_class.map(|it| it.to_string()),
        ),
        ("Error", attempt.error.clone()),
        ("Rows", attempt.rows.map(row_counts)),
        ("Child", attempt.child.as_ref().map(|it| it.id.to_string())),
        (
            "Log",
            attempt
                .kind
                .takes_time()
                .then(|| format!("logs/{task}.{number}.log")),
        ),
    ]);
    format!(
        "\nTask {task}, attempt {number}: {}\n{about}",
        attempt.state
    )
}

pub(super) fn of_mail(mail: &OutboxMail) -> String {
    let letter = &mail.letter;
    let about = facts([
        ("Kind", Some(letter.kind.to_string())),
        ("To", Some(letter.to.join(", ")).filter(|to| !to.is_empty())),
        ("Queued", Some(utc(letter.queued_at))),
        ("Sent", Some(mail.sent_at.map_or("no".into(), utc))),
        ("Error", mail.error.clone()),
    ]);
    format!("{}\n{about}\n{}\n\n", letter.subject, letter.body)
}
