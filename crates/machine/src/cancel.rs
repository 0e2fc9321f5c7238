//! A person's orders to stop. The order is saved first, so that it outlasts a crash.

use model::{AttemptState, InstanceState, Severity, TaskKind};

use crate::{Effect, Halt, Refusal, Sequel, Urgency, step::Step, tasks::Standing};

impl Step<'_> {
    pub(crate) fn cancel(&mut self, by: String) -> Result<(), Refusal> {
        if self.instance.state == InstanceState::Canceled {
            return Ok(());
        }
        self.require_live()?;
        if self.instance.halt.is_some() {
            return Ok(());
        }
        for attempt in self.attempts_that_are(Standing::Running) {
            if self.instance.attempts[attempt].kind == TaskKind::Mapping {
                self.stop(attempt, Urgency::Gently);
            }
        }
        self.record(Severity::Warning, None, format!("Canceled by {by}."));
        self.cancel_waits(&by);
        self.leave_lines(AttemptState::Canceled);
        self.instance.halt = Some(Halt::Cancel { by });
        Ok(())
    }

    pub(crate) fn cancel_task(&mut self, name: &str, by: String) -> Result<(), Refusal> {
        self.require_live()?;
        let task = self.context.workflow.position(name);
        let task = task.ok_or_else(|| Refusal(no_such_task(name, self.context.workflow)))?;
        let position = match (self.standing(task), self.latest.0[task]) {
            (Standing::Running, Some(position)) => {
                self.stop(position, Urgency::Gently);
                position
            }
            (Standing::Awaiting, Some(position))
                if self.instance.attempts[position].child().is_some() =>
            {
                position
            }
            (Standing::InLine | Standing::Awaiting, Some(position)) => {
                self.leave_line(position, AttemptState::Canceled);
                position
            }
            (Standing::Waiting, Some(position)) => position,
            _ => {
                return Err(Refusal(format!(
                    "Task {name} is neither running nor waiting. Cancel the instance to keep tasks from starting."
                )));
            }
        };
        self.record(Severity::Warning, Some(name), format!("Canceled by {by}."));
        self.edit(position).sequel = Sequel::Canceled { by };
        Ok(())
    }

    pub(crate) fn abort(&mut self, by: String) -> Result<(), Refusal> {
        if self.instance.state == InstanceState::Completed {
            return Err(Refusal(
                "The instance has completed, so there is nothing to abort.".into(),
            ));
        }
        if let Some(Halt::Abort { .. }) = self.instance.halt {
            return Ok(());
        }
        for attempt in self.attempts_that_are(Standing::Running) {
            self.stop(attempt, Urgency::Now);
        }
        self.record(Severity::Warning, None, format!("Aborted by {by}."));
        self.cancel_waits(&by);
        self.leave_lines(AttemptState::Aborted);
        self.instance.halt = Some(Halt::Abort { by });
        if self.instance.state.is_stopped() {
            self.set_state(InstanceState::Aborted);
        }
        Ok(())
    }

    /// The attempt at `position` is of a `terminate` task, and has the reason among its outputs.
    pub(crate) fn terminate(&mut self, position: usize) {
        let by = format!("task {}", self.instance.attempts[position].task);
        self.abort(by)
            .expect("an instance that starts a task has not completed");
    }

    fn cancel_waits(&mut self, by: &str) {
        for position in self.attempts_that_are(Standing::Waiting) {
            self.edit(position).sequel = Sequel::Canceled { by: by.to_owned() };
        }
    }

    pub(crate) fn stop(&mut self, attempt: usize, urgency: Urgency) {
        self.out.effects.push(Effect::Stop { attempt, urgency });
    }

    fn require_live(&self) -> Result<(), Refusal> {
        match self.instance.state {
            state if state.is_live() => Ok(()),
            state => Err(Refusal(format!(
                "The instance is {state}, so there is nothing to cancel."
            ))),
        }
    }
}

pub(crate) fn no_such_task(name: &str, workflow: &definition::Workflow) -> String {
    let names: Vec<_> = workflow
        .tasks
        .iter()
        .take(20)
        .map(|task| task.name.as_str())
        .collect();
    format!(
        "There is no task \"{name}\" in {}. Its tasks include {}.",
        workflow.name,
        names.join(", ")
    )
}
