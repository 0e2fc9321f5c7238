//! Retry budgets: what the recovery mode and settings make of a failure.

use std::time::Duration;

use model::{
    AttemptState, FailureClass, FailureSessionView, RecoveryMode, RecoverySettings, RecoveryWay,
    Severity, Timestamp, between, elapsed,
};
use serde::{Deserialize, Serialize};

use crate::{Attempt, Instance, Sequel, alert::Alert, policy::Policy, step::Step, tasks::Standing};

/// How long a task must run without a failure for that failure's session to end.
pub const FAILURE_SESSION: Duration = Duration::from_secs(30 * 60);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailureSession {
    pub task: String,
    pub class: FailureClass,
    pub attempts_used: u32,
    /// How long ended attempts have run since the failure was last seen.
    pub ran_well: Duration,
    /// When the failure was last seen, if the attempt ran on through it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seen_while_running: Option<Timestamp>,
}

impl FailureSession {
    /// When the attempt began to run without the failure.
    fn well_since(&self, attempt: &Attempt) -> Timestamp {
        let seen = self.seen_while_running;
        seen.map_or(attempt.started_at, |at| at.max(attempt.started_at))
    }
}

impl Instance {
    pub fn session(&self, task: &str, class: FailureClass) -> Option<&FailureSession> {
        let mut sessions = self.sessions.iter();
        sessions.find(|session| session.task == task && session.class == class)
    }
}

pub(crate) fn session_views(instance: &Instance, policy: Policy) -> Vec<FailureSessionView> {
    let view = |session: &FailureSession| {
        let latest = instance
            .attempts
            .iter()
            .rfind(|it| it.task == session.task)?;
        let is_awaited = latest.sequel == Sequel::Recovery && class_of(latest) == session.class;
        Some(FailureSessionView {
            task: session.task.clone(),
            class: session.class,
            attempt: session.attempts_used + u32::from(is_awaited),
            allowed: policy.for_class(latest, Some(session.class)).attempts[session.class],
            next_at: retry_due(latest, policy).filter(|_| is_awaited),
        })
    };
    instance.sessions.iter().filter_map(view).collect()
}

enum Verdict {
    AtOnce,
    Wait,
    Stop,
}

fn verdict(class: FailureClass, attempts_used: u32, settings: &RecoverySettings) -> Verdict {
    if attempts_used >= settings.attempts[class] {
        Verdict::Stop
    } else if class == FailureClass::RuntimeProcess && attempts_used == 0 {
        Verdict::AtOnce
    } else {
        Verdict::Wait
    }
}

/// When the task starts again, if `attempt` left it waiting.
pub(crate) fn retry_due(attempt: &Attempt, policy: Policy) -> Option<Timestamp> {
    match attempt.sequel {
        Sequel::Retry { at } => Some(at),
        Sequel::Recovery => Some(attempt.ended_at? + policy.of(attempt).retry_interval()),
        _ => None,
    }
}

fn class_of(attempt: &Attempt) -> FailureClass {
    attempt.class.unwrap_or(FailureClass::Other)
}

/// The attempts that the session of this attempt's failure has used, and those that it may use.
pub(crate) fn budget(instance: &Instance, attempt: &Attempt, policy: Policy) -> (u32, u32) {
    let class = class_of(attempt);
    let session = instance.session(&attempt.task, class);
    let used = session.map_or(0, |session| session.attempts_used);
    (used, policy.of(attempt).attempts[class])
}

impl Step<'_> {
    /// Decides what follows an attempt that failed or was cut short, once its own `retry` is spent.
    pub(crate) fn follow_recovery_mode(&mut self, position: usize) {
        let attempt = &self.instance.attempts[position];
        if self.definition_of(position).skips_failure
            && attempt.why_unskippable().is_none()
            && self.time_out_of(position).is_none()
        {
            return self.skip_failure(position);
        }
        if self.context.workflow.recovery != RecoveryMode::Automatic
            || attempt.needs_new_definition
            || self.needs_a_person(position).is_some()
        {
            return self.give_up(position);
        }
        let is_new = self
            .instance
            .session(&attempt.task, class_of(attempt))
            .is_none();
        let verdict = match self.verdict_on(position) {
            // An attempt is counted when it starts, and none can.
            Verdict::AtOnce if self.context.runner_is_off => Verdict::Wait,
            verdict => verdict,
        };
        if let Verdict::Stop = verdict {
            return self.give_up(position);
        }
        self.charge_session(position, 0).ran_well = Duration::ZERO;
        self.edit(position).sequel = Sequel::Recovery;
        let attempt = &self.instance.attempts[position];
        let (used, allowed) = budget(self.instance, attempt, self.policy());
        let task = attempt.task.clone();
        let next = format!("Recovery attempt {} of {allowed}", used + 1);
        let next = match verdict {
            Verdict::AtOnce => format!("{next} starts at once."),
            _ => format!(
                "{next} starts in {}.",
                elapsed(self.settings_of(position).retry_interval())
            ),
        };
        if is_new {
            self.alert(position, Alert::Retrying, &next);
        }
        match verdict {
            Verdict::AtOnce => self.spend_wait(position),
            _ => self.record(Severity::Warning, Some(&task), next),
        }
    }

    /// Why the recovery settings do not apply to this failure.
    fn needs_a_person(&self, position: usize) -> Option<&'static str> {
        if self.time_out_of(position).is_some() {
            return Some("The instance is out of time. Recovering it starts its timeout anew.");
        }
        self.instance.attempts[position].child().map(|_| {
            "The other workflow goes by its own recovery mode. Mend the cause, then recover either instance."
        })
    }

    fn verdict_on(&self, position: usize) -> Verdict {
        let attempt = &self.instance.attempts[position];
        let (used, _) = budget(self.instance, attempt, self.policy());
        verdict(class_of(attempt), used, &self.settings_of(position))
    }

    /// Adds to the counter of the session of this attempt's failure, which it opens if need be.
    pub(crate) fn charge_session(&mut self, position: usize, attempts: u32) -> &mut FailureSession {
        let session = self.open_session(position, class_of(&self.instance.attempts[position]));
        session.attempts_used = session.attempts_used.saturating_add(attempts);
        session
    }

    pub(crate) fn open_session(
        &mut self,
        position: usize,
        class: FailureClass,
    ) -> &mut FailureSession {
        let (task, sessions) = (
            &self.instance.attempts[position].task,
            &mut self.instance.sessions,
        );
        let open = sessions
            .iter()
            .position(|it| it.task == *task && it.class == class);
        let index = open.unwrap_or_else(|| {
            sessions.push(FailureSession {
                task: task.clone(),
                class,
                attempts_used: 0,
                ran_well: Duration::ZERO,
                seen_while_running: None,
            });
            sessions.len() - 1
        });
        &mut sessions[index]
    }

    /// Ends the wait that follows an attempt, and counts the start that it leads to.
    pub(crate) fn spend_wait(&mut self, position: usize) {
        let attempt = &self.instance.attempts[position];
        let task = attempt.task.clone();
        let way = match attempt.sequel {
            Sequel::Recovery => RecoveryWay::Automatic,
            _ => RecoveryWay::Retry,
        };
        let message = match attempt.sequel {
            Sequel::Retry { .. } => format!("Retry {} started.", attempt.retries_spent),
            Sequel::Recovery => {
                let (used, allowed) = budget(self.instance, attempt, self.policy());
                let label = class_of(attempt).label();
                self.charge_session(position, 1);
                self.instance.recoveries = self.instance.recoveries.saturating_add(1);
                format!(
                    "Recovery attempt {} of {allowed} started ({label}).",
                    used + 1
                )
            }
            _ => return,
        };
        let attempt = self.edit(position);
        (attempt.sequel, attempt.revival) = (Sequel::Again, Some(way));
        self.record(Severity::Info, Some(&task), message);
    }

    /// A budget that is lowered applies to tasks that are already waiting.
    pub(crate) fn give_up_spent_waits(&mut self) {
        for position in self.attempts_that_are(Standing::Waiting) {
            if self.instance.attempts[position].sequel == Sequel::Recovery
                && let Verdict::Stop = self.verdict_on(position)
            {
                self.edit(position).sequel = Sequel::Stands;
                self.give_up(position);
            }
        }
    }

    fn give_up(&mut self, position: usize) {
        let attempt = &self.instance.attempts[position];
        let label = class_of(attempt).label();
        let why = match (
            self.context.workflow.recovery,
            budget(self.instance, attempt, self.policy()),
        ) {
            (RecoveryMode::Off, _) => {
                "The workflow has \"recovery: off\", so the instance cannot be recovered.".into()
            }
            _ if attempt.needs_new_definition => {
                "Running it again would fail the same way, so the workflow must be changed.".into()
            }
            _ if let Some(why) = self.needs_a_person(position) => why.into(),
            (RecoveryMode::Manual, _) => {
                "Recovery is manual, so the task waits for a person to recover the instance.".into()
            }
            (_, (0, _)) => format!(
                "The recovery settings allow no attempt {label}. Mend the cause, then recover the instance."
            ),
            (_, (used, _)) => format!(
                "Reprise gave up after {} ({label}). Mend the cause, then recover the instance.",
                model::counted(used.into(), "recovery attempt")
            ),
        };
        let task = attempt.task.clone();
        self.alert(position, Alert::GaveUp, &why);
        self.record(Severity::Error, Some(&task), why);
    }

    /// Only running counts towards the end of a session: waiting and downtime do not.
    pub(crate) fn add_running_time(&mut self, position: usize, until: Timestamp) {
        let attempt = &self.instance.attempts[position];
        self.instance.sessions.retain_mut(|session| {
            if session.task == attempt.task && !attempt.kind.waits() {
                session.ran_well += between(session.well_since(attempt), until);
            }
            session.ran_well < FAILURE_SESSION
        });
    }

    /// The running attempt that would end `session`, and when.
    fn session_end(&self, session: &FailureSession) -> Option<(usize, Timestamp)> {
        let position = self.latest.0[self.context.workflow.position(&session.task)?]?;
        let attempt = &self.instance.attempts[position];
        let left = FAILURE_SESSION.saturating_sub(session.ran_well);
        (attempt.state == AttemptState::Running)
            .then(|| (position, session.well_since(attempt) + left))
    }

    pub(crate) fn next_session_end(&self) -> Option<Timestamp> {
        let ends = self
            .instance
            .sessions
            .iter()
            .filter_map(|session| self.session_end(session));
        ends.map(|(_, at)| at).min()
    }

    pub(crate) fn end_quiet_sessions(&mut self) {
        for index in (0..self.instance.sessions.len()).rev() {
            let Some((position, at)) = self.session_end(&self.instance.sessions[index]) else {
                continue;
            };
            if at <= self.context.now {
                let ended = self.instance.sessions.remove(index);
                self.out.changed = true;
                if !self
                    .instance
                    .sessions
                    .iter()
                    .any(|session| session.task == ended.task)
                {
                    self.task_recovered(position);
                }
            }
        }
    }

    /// The task has finished, or has run well for long enough.
    pub(crate) fn task_recovered(&mut self, position: usize) {
        let attempt = &self.instance.attempts[position];
        self.instance
            .sessions
            .retain(|session| session.task != attempt.task);
        if !self.instance.troubled.remove(&attempt.task) {
            return;
        }
        let news = match attempt.state {
            AttemptState::Running => {
                format!("Attempt {} has run well for 30 minutes.", attempt.number)
            }
            state => format!("Attempt {} is {state}.", attempt.number),
        };
        let task = attempt.task.clone();
        let mut earlier = self.instance.attempts[..position].iter();
        if let Some(failed) =
            earlier.rposition(|attempt| attempt.task == task && attempt.class.is_some())
        {
            self.alert(failed, Alert::Recovered, &news);
        }
        self.record(Severity::Info, Some(&task), format!("Recovered. {news}"));
    }
}
