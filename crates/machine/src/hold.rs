//! A connection that is held for maintenance. Waiting for it spends nothing.

use std::time::Duration;

use model::{AttemptState, Failure, Hold, MailKind, RecoveryMode, Severity, Timestamp};

use crate::{Attempt, Hitch, Mail, Outage, Sequel, step::Step, tasks::Standing, trouble::digest};

/// How long a task waits for a hold before people are reminded of it.
const PATIENCE: Duration = Duration::from_secs(60 * 60);

fn reminder_due(attempt: &Attempt) -> Option<(Timestamp, &Hold)> {
    match &attempt.hitch {
        Some(Hitch::Held {
            hold,
            reminded: false,
        }) => Some((attempt.started_at.max(hold.since) + PATIENCE, hold)),
        _ => None,
    }
}

pub(crate) fn reason(task: &str, hold: &Hold) -> String {
    format!(
        "Task {task} is waiting for the connection {}, which is {}. It goes on when that is released.",
        hold.connection,
        hold.phrase()
    )
}

impl Attempt {
    /// It is known to wait for this very hold.
    pub fn waits_for(&self, hold: &Hold) -> bool {
        matches!(&self.hitch, Some(Hitch::Held { hold: known, .. }) if **known == *hold)
    }
}

impl Step<'_> {
    pub(crate) fn connection_held(&mut self, position: usize, hold: Hold) {
        let attempt = &self.instance.attempts[position];
        if attempt.state == AttemptState::Waiting && !attempt.waits_for(&hold) {
            self.edit(position).hitch = Some(Hitch::Held {
                hold: Box::new(hold),
                reminded: false,
            });
        }
    }

    /// A failure under a hold is put down to the maintenance. If it was the task's own, it comes
    /// again after the release, and counts then.
    pub(crate) fn give_way_to_hold(
        &mut self,
        position: usize,
        connection: &str,
        failure: Option<Failure>,
    ) {
        let attempt = &self.instance.attempts[position];
        let may_repeat = attempt.sql.iter().any(|sql| !sql.statements.transaction);
        let how = match failure {
            // Only a person, or automatic recovery, may have statements take effect twice.
            Some(failure)
                if may_repeat && self.context.workflow.recovery != RecoveryMode::Automatic =>
            {
                return self.fail(position, failure);
            }
            Some(failure) => format!("Cut off ({})", failure.message.trim_end_matches('.')),
            None => "Stopped at a commit".to_owned(),
        };
        let task = attempt.task.clone();
        self.close(position, AttemptState::Interrupted, self.context.now);
        self.edit(position).sequel = Sequel::Again;
        let news = format!(
            "{how} while the connection {connection} is held. That spends no attempt, and it goes on after the release."
        );
        self.record(Severity::Info, Some(&task), news);
    }

    /// Returns when the next reminder is due.
    pub(crate) fn remind_of_holds(&mut self) -> Option<Timestamp> {
        let mut next = None;
        for position in self.attempts_that_are(Standing::InLine) {
            match reminder_due(&self.instance.attempts[position]) {
                Some((due, hold)) if due <= self.context.now => self.remind(position, hold.clone()),
                Some((due, _)) => next = Some(next.map_or(due, |it: Timestamp| it.min(due))),
                None => {}
            }
        }
        next
    }

    fn remind(&mut self, position: usize, hold: Hold) {
        let (name, task) = (
            &hold.connection,
            self.instance.attempts[position].task.clone(),
        );
        let news = format!(
            "Task {task} has waited an hour for the connection {name}, which is {}.",
            hold.phrase()
        );
        let (governors, context) = (vec![name.clone()], self.context);
        let settings = context.overrides.settings(&governors, context.settings);
        if self.is_heard(&settings) {
            self.out.mails.push(Mail {
                kind: MailKind::Alert,
                to: Vec::new(),
                governors,
                subject: format!("[Reprise] The connection {name} is still held"),
                body: format!(
                    "{news}\n\n{}\n\nIf the maintenance is over, release it:\n{}/manage/connections/{name}\n",
                    self.instance_url(),
                    self.context.public_url
                ),
                outage: Some(Outage {
                    key: digest(&[name, &hold.since.to_string()]),
                    news: "held".into(),
                    is_death: false,
                }),
            });
        }
        self.record(Severity::Warning, Some(&task), news);
        self.edit(position).hitch = Some(Hitch::Held {
            hold: Box::new(hold),
            reminded: true,
        });
    }
}
