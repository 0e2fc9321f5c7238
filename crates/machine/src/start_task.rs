//! Starts an attempt. Assignments and notifications end within the same transition, which makes
//! them exactly-once.

use std::collections::BTreeMap;

use definition::{
    Action, Command, EnvValue, EvalError, InstanceValues, Mapping, Notification, Scope, Task,
    TaskValues, Value,
};
use model::{AttemptState, Failure, FailureClass, MailKind, Rows, TaskKind};

use crate::{Attempt, Effect, Job, LoadRecord, Mail, Sequel, step::Step, tasks::Standing};

enum Start {
    Skipped,
    Done(BTreeMap<String, Value>),
    Job(Job),
}

/// A fault of the definition that shows only once its templates are filled in.
struct Unworkable(String);

impl From<EvalError> for Unworkable {
    fn from(error: EvalError) -> Self {
        Self(error.to_string())
    }
}

impl Step<'_> {
    pub(crate) fn start_task(&mut self, task: usize) {
        let definition = &self.context.workflow.tasks[task];
        let (mut number, mut retries_spent, mut decided) = (1, 0, false);
        if let Some(previous) = self.latest.0[task] {
            self.spend_wait(previous);
            let previous = &self.instance.attempts[previous];
            number = previous.number + 1;
            retries_spent = previous.retries_spent;
            decided = previous.sequel != Sequel::Afresh;
        }
        // Filling a scope takes time for every task that has ended, and many tasks read none of it.
        let is_filled = self.scope.is_some() || reads_values(definition);
        let mut scope = self
            .scope
            .take()
            .unwrap_or_else(|| self.build_scope(is_filled));
        if definition.on_failure
            && let Some(culprit) = self.latest.culprit(self.instance, self.context.workflow)
        {
            let error = culprit.error.as_deref().unwrap_or_default();
            scope.set_failure(
                &culprit.task,
                error,
                culprit.class.unwrap_or(FailureClass::Other),
            );
        }

        let position = self.instance.attempts.len();
        self.latest.0[task] = Some(position);
        self.instance.attempts.push(Attempt {
            task: definition.name.clone(),
            kind: definition.kind(),
            number,
            state: AttemptState::Running,
            node: self.context.node.to_owned(),
            started_at: self.context.now,
            ended_at: None,
            class: None,
            error: None,
            needs_new_definition: false,
            outputs: BTreeMap::new(),
            load: None,
            retries_spent,
            sequel: Sequel::Stands,
        });
        self.edit(position);

        match self.prepare(definition, position, decided, &mut scope) {
            Ok(Start::Job(job)) => self.out.effects.push(Effect::Run {
                attempt: position,
                job,
                timeout: definition.timeout,
            }),
            Ok(Start::Skipped) => self.finish(position, AttemptState::Skipped, BTreeMap::new()),
            Ok(Start::Done(outputs)) => self.finish(position, AttemptState::Completed, outputs),
            Err(Unworkable(message)) => {
                self.edit(position).needs_new_definition = true;
                self.fail(position, Failure::new(FailureClass::Other, message));
                // A half-done assignment may have left variables in the scope.
                return;
            }
        }
        if is_filled {
            self.reveal(&mut scope, position);
            self.scope = Some(scope);
        }
    }

    fn prepare(
        &mut self,
        task: &Task,
        position: usize,
        decided: bool,
        scope: &mut Scope,
    ) -> Result<Start, Unworkable> {
        if !decided
            && let Some(when) = &task.when
            && !when.is_true(scope)?
        {
            return Ok(Start::Skipped);
        }
        Ok(match &task.action {
            Action::Command(command) => Start::Job(command_job(command, scope)?),
            Action::Mapping(mapping) => Start::Job(self.load_job(mapping, position, scope)?),
            Action::Notification(notification) => {
                self.out.mails.push(notification_mail(notification, scope)?);
                Start::Done(BTreeMap::new())
            }
            Action::Assignment(variables) => {
                let mut values = BTreeMap::new();
                for (name, expression) in variables {
                    let value = expression.eval(scope)?;
                    scope.set_var(name, &value);
                    values.insert(name.clone(), value);
                }
                Start::Done(values)
            }
        })
    }

    fn load_job(
        &mut self,
        mapping: &Mapping,
        position: usize,
        scope: &Scope,
    ) -> Result<Job, EvalError> {
        let file = mapping.file.render(scope)?;
        let table = mapping.table.render(scope)?;
        let pass = match self
            .instance
            .latest_load(&self.instance.attempts[position].task)
        {
            // A checkpoint speaks for one table, and one that is done would write nothing.
            Some((earlier, load))
                if earlier.state == AttemptState::Completed || load.table != table =>
            {
                load.pass + 1
            }
            Some((_, load)) => load.pass,
            None => 1,
        };
        self.edit(position).load = Some(LoadRecord {
            pass,
            url: mapping.url.render(scope)?,
            login: mapping.login.clone(),
            table,
            rows: Rows::default(),
            progress: None,
            exact: false,
        });
        Ok(Job::Load {
            file,
            options: mapping.options.clone(),
            commit_rows: mapping.commit_rows,
        })
    }

    /// Variables and outputs are read back from the attempts, so a recovery sees what was there.
    fn build_scope(&self, with_attempts: bool) -> Scope {
        let values = InstanceValues {
            id: self.instance.id,
            url: self.instance_url(),
            date: self.instance.date,
            scheduled_at: self.instance.created_at,
        };
        let mut scope = Scope::new(self.context.workflow, &self.instance.params, values);
        if !with_attempts {
            return scope;
        }
        let mut positions: Vec<usize> = self.latest.0.iter().flatten().copied().collect();
        positions.sort_unstable();
        for position in positions {
            self.reveal(&mut scope, position);
        }
        scope
    }

    fn reveal(&self, scope: &mut Scope, position: usize) {
        let attempt = &self.instance.attempts[position];
        if !Standing::of(Some(attempt)).is_settled() {
            return;
        }
        if attempt.kind == TaskKind::Assignment {
            for (name, value) in &attempt.outputs {
                scope.set_var(name, value);
            }
        }
        let rows_of = |load: &LoadRecord| {
            self.instance
                .rows_of_pass(&attempt.task, load.pass, attempt.number)
        };
        let values = TaskValues {
            state: attempt.state,
            outputs: attempt.outputs.clone(),
            rows: attempt.load.as_ref().map(rows_of),
        };
        scope.set_task(&attempt.task, values);
    }
}

fn reads_values(task: &Task) -> bool {
    let Action::Command(command) = &task.action else {
        return true;
    };
    let is_template =
        |value: &EnvValue| matches!(value, EnvValue::Text(text) if text.literal().is_none());
    task.when.is_some() || command.env.iter().any(|(_, value)| is_template(value))
}

fn command_job(command: &Command, scope: &Scope) -> Result<Job, EvalError> {
    let (mut env, mut secret_env) = (Vec::new(), Vec::new());
    for (variable, value) in &command.env {
        match value {
            EnvValue::Text(template) => env.push((variable.clone(), template.render(scope)?)),
            EnvValue::Secret(name) => secret_env.push((variable.clone(), name.clone())),
        }
    }
    Ok(Job::Command {
        script: command.script.clone(),
        env,
        secret_env,
    })
}

fn notification_mail(notification: &Notification, scope: &Scope) -> Result<Mail, Unworkable> {
    let mut to = Vec::new();
    for template in &notification.to {
        let addresses = template.render(scope)?;
        let addresses = addresses.split(',').map(str::trim);
        to.extend(
            addresses
                .filter(|address| !address.is_empty())
                .map(str::to_owned),
        );
    }
    if to.is_empty() {
        return Err(Unworkable(
            "`to` came out empty. Give the notification an address.".into(),
        ));
    }
    Ok(Mail {
        kind: MailKind::Notification,
        to,
        subject: notification.subject.render(scope)?,
        body: notification.body.render(scope)?,
    })
}
