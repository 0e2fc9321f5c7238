//! `human` tasks, and the rule that nothing gets past one but an approver's yes.

use std::collections::BTreeMap;

use definition::{Action, Expression, Human, Scope, Task, Workflow};
use model::{
    Approval, AttemptState, Decision, DecisionRequest, Failure, FailureClass, MailKind, Severity,
    TaskKind, Verdict, utc,
};

use crate::{
    Attempt, Awaited, Instance, Mail, Refusal,
    describe::sentence,
    skip,
    start_task::{Unworkable, listed},
    step::Step,
    tasks::{Latest, Standing, with_followers},
};

impl Attempt {
    pub fn approval(&self) -> Option<&Approval> {
        match self.awaited()? {
            Awaited::Approval(approval) => Some(approval),
            _ => None,
        }
    }

    /// Why neither `recovery_strategy` nor a person may pass over its failure.
    pub fn why_unskippable(&self) -> Option<&'static str> {
        match self.kind {
            TaskKind::Human => Some("An approval cannot be skipped. Recover to ask again."),
            TaskKind::Workflow if self.child().is_none_or(|child| child.lacks_approval) => Some(
                "Its workflow may need an approval that has not been given, so it cannot be skipped.",
            ),
            _ => None,
        }
    }
}

impl Step<'_> {
    pub(crate) fn ask(
        &mut self,
        human: &Human,
        position: usize,
        scope: &Scope,
    ) -> Result<Awaited, Unworkable> {
        let approval = Approval {
            message: human.message.render(scope)?.trim().to_owned(),
            approvers: listed("approvers", &human.approvers, scope)?,
            decision: None,
        };
        let to = listed("notify", &human.notify, scope)?;
        if !to.is_empty() {
            let (workflow, date) = (&self.instance.workflow, self.instance.date);
            let task = &self.instance.attempts[position].task;
            let until = self.end_of_wait(position);
            let until = until.map(|it| format!("Decide by: {}\n", utc(it)));
            self.out.mails.push(Mail {
                outage: None,
                kind: MailKind::Notification,
                to,
                governors: Vec::new(),
                subject: format!("[Reprise] {workflow}: {task} needs approval for {date}"),
                body: format!(
                    "{}\n\nApprove or reject it at {}\n\nWorkflow: {workflow}\nInstance: {}\n\
                     Business date: {date}\nWho may decide: {}\n{}",
                    approval.message,
                    self.instance_url(),
                    self.instance.id,
                    approval.deciders(),
                    until.unwrap_or_default(),
                ),
            });
        }
        Ok(Awaited::Approval(approval))
    }

    /// Whether the task starts whatever its `when` says: it has asked and got no yes, or it would
    /// be judged by the null values of a failure that was skipped.
    pub(crate) fn must_ask(&self, task: usize) -> bool {
        let workflow = self.context.workflow;
        let definition = &workflow.tasks[task];
        if definition.when.is_none() || !definition.kind().waits() {
            return false;
        }
        let attempts = self.instance.attempts.iter();
        let mut waits = attempts.filter(|it| it.wait.is_some() && it.hitch.is_none());
        let asked = waits.rfind(|it| it.task == definition.name);
        asked.is_some_and(|it| !it.state.is_finished() && it.why_unskippable().is_some())
            || (definition.kind() == TaskKind::Human && self.skipped_before(definition).is_some())
    }

    /// A task whose skipped failure may have left nulls in what `task` sees.
    pub(crate) fn skipped_before(&self, task: &Task) -> Option<String> {
        let own = self.skipped_predecessor(task);
        own.or_else(|| self.skipped_above())
    }

    fn skipped_predecessor(&self, task: &Task) -> Option<String> {
        let workflow = self.context.workflow;
        let position = workflow.position(&task.name)?;
        let passed_over = skip::skipped(self.instance, &self.latest)
            .find(|it| with_followers(workflow, workflow.position(&it.task))[position])?;
        Some(format!("task {} of {}", passed_over.task, workflow.name))
    }

    fn skipped_above(&self) -> Option<String> {
        self.instance.parent.as_ref()?.skipped.clone()
    }

    /// For a task whose `when` is false. Only the engine knows whether its child would have asked.
    pub(crate) fn clearance(&self, task: &Task, when: &Expression) -> Option<Awaited> {
        let Action::Workflow(child) = &task.action else {
            return None;
        };
        let skipped = if when.reads_results() {
            self.skipped_before(task)
        } else {
            self.skipped_above().filter(|_| when.reads_params())
        };
        Some(Awaited::Clearance {
            workflow: child.link.name.clone(),
            skipped: skipped?,
        })
    }

    pub(crate) fn decide(
        &mut self,
        by: String,
        known_as: &[String],
        verdict: Verdict,
        request: DecisionRequest,
    ) -> Result<(), Refusal> {
        let position = asking(self.instance, &request)?;
        let (attempt, now) = (&self.instance.attempts[position], self.context.now);
        let task = attempt.task.clone();
        if let Some(why) = attempt.why_not_approver(&by, known_as) {
            return Err(Refusal(why));
        }
        if attempt.is_overdue(now) {
            return Err(Refusal(format!(
                "The time to decide task {task} has run out. Recover the instance to ask again."
            )));
        }
        let outputs = BTreeMap::from([
            ("by".into(), by.clone().into()),
            ("at".into(), format!("{now:.0}").into()),
            ("note".into(), request.note.clone().into()),
        ]);
        let decision = Decision {
            verdict,
            by,
            at: now,
            note: request.note,
        };
        match verdict {
            Verdict::Approved => {
                let news = sentence(&format!("Task {task} was {decision}"));
                self.record(Severity::Info, Some(&task), news);
                self.finish(position, AttemptState::Completed, outputs);
            }
            Verdict::Rejected => {
                self.edit(position).outputs = outputs;
                let message = format!("it was {decision}");
                self.fail(position, Failure::new(FailureClass::Other, message));
            }
        }
        let wait = self.edit(position).wait.as_mut();
        if let Some(Awaited::Approval(approval)) = wait.map(|wait| &mut wait.awaited) {
            approval.decision = Some(decision);
        }
        Ok(())
    }
}

impl Attempt {
    pub fn why_not_approver(&self, name: &str, known_as: &[String]) -> Option<String> {
        let approval = self
            .approval()
            .filter(|it| !it.has_approver(name, known_as))?;
        Some(format!(
            "Only {} may decide task {}, and you are {name}.",
            approval.deciders(),
            self.task
        ))
    }
}

/// The position of the one attempt that the request is an answer to.
pub fn asking(instance: &Instance, request: &DecisionRequest) -> Result<usize, Refusal> {
    let attempts = instance.attempts.iter().enumerate();
    let asked = attempts.filter(|(_, it)| {
        it.approval().is_some() && request.task.as_ref().is_none_or(|task| *task == it.task)
    });
    let open: Vec<_> = asked.clone().filter(|it| it.1.state.is_live()).collect();
    Err(Refusal(match open.as_slice() {
        [(position, only)] if request.attempt.is_none_or(|it| it == only.number) => {
            return Ok(*position);
        }
        [(_, only)] => format!(
            "Task {} has asked again since. Read its new message, and then decide.",
            only.task
        ),
        [] => {
            let last = asked.map(|it| it.1).next_back();
            let decided = last.and_then(|it| Some((&it.task, it.approval()?.decision.as_ref()?)));
            match (decided, &request.task) {
                (Some((task, Decision { verdict, by, .. })), _) => {
                    format!("Task {task} has been {verdict} by {by} already.")
                }
                (None, Some(task)) => format!("No task \"{task}\" is waiting for an approval."),
                (None, None) => "No task of this instance is waiting for an approval.".into(),
            }
        }
        several => {
            let names: Vec<_> = several.iter().map(|it| it.1.task.as_str()).collect();
            format!(
                "Several tasks are waiting for an approval: {}. Name one with --task.",
                names.join(", ")
            )
        }
    }))
}

/// How the current definition would get round an approval that is owed, if it would.
pub(crate) fn bypass(
    instance: &Instance,
    original: &Workflow,
    current: &Workflow,
) -> Option<String> {
    let latest = Latest::new(instance, original);
    original
        .tasks
        .iter()
        .enumerate()
        .find_map(|(position, task)| {
            let attempt = latest.attempt(instance, position)?;
            if task.on_failure || Standing::of(Some(attempt)) == Standing::Finished {
                return None;
            }
            attempt.why_unskippable()?;
            let twin = current.position(&task.name).filter(|twin| {
                match (&task.action, &current.tasks[*twin].action) {
                    (Action::Human(_), Action::Human(_)) => true,
                    (Action::Workflow(one), Action::Workflow(other)) => {
                        one.link.name == other.link.name
                    }
                    _ => false,
                }
            });
            let guarded = with_followers(current, twin.filter(|it| !current.tasks[*it].on_failure));
            let followers = original
                .tasks
                .iter()
                .zip(with_followers(original, Some(position)));
            let mut followers = followers
                .filter(|it| it.1)
                .filter_map(|it| current.position(&it.0.name));
            (twin.is_none() || followers.any(|it| !guarded[it])).then(|| {
            format!(
                "task {} has not been approved, and is missing there or lets other tasks past it",
                task.name
            )
        })
        })
}
