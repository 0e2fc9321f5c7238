//! Starts an attempt. Assignments and notifications end within the same transition, which makes
//! them exactly-once.

use std::collections::BTreeMap;

use definition::{
    Action, Command, EnvValue, EvalError, InstanceValues, Notification, Scope, Sql, Task,
    TaskValues, Template, Value, Variables, Workflow,
};
use model::{AttemptState, Failure, FailureClass, MailKind, Rows, TaskKind};

use crate::{
    Attempt, Awaited, Hitch, Instance, Job, Mail, Sequel, SqlRecord,
    step::{Step, instance_url},
    tasks::Standing,
};

enum Start {
    Skipped,
    Done(BTreeMap<String, Value>),
    Job(Job),
    Wait(Awaited),
    Terminate { reason: String },
}

/// A fault that shows only once the templates are filled in.
pub(crate) struct Unworkable {
    message: String,
    hitch: Hitch,
    /// Setting a variable of the domain may mend it. Otherwise only a new definition can.
    reads_variables: bool,
}

impl Unworkable {
    pub fn of_definition(message: String) -> Self {
        Self {
            message,
            hitch: Hitch::Template,
            reads_variables: false,
        }
    }
}

impl From<EvalError> for Unworkable {
    fn from(error: EvalError) -> Self {
        Self {
            message: error.to_string(),
            hitch: Hitch::Template,
            reads_variables: error.reads_variables,
        }
    }
}

/// What templates see before any task has run.
pub fn first_scope(
    instance: &Instance,
    workflow: &Workflow,
    public_url: &str,
    variables: Variables,
) -> Scope {
    let values = InstanceValues {
        id: instance.id,
        url: instance_url(public_url, instance),
        date: instance.date,
        scheduled_at: instance.scheduled_at.unwrap_or(instance.created_at),
    };
    Scope::new(workflow, &instance.params, values).with_variables(variables)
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
            decided = previous.sequel != Sequel::Afresh && previous.hitch != Some(Hitch::When);
        }
        decided |= self.must_ask(task);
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
            hitch: None,
            outputs: BTreeMap::new(),
            load: None,
            sql: None,
            wait: None,
            moving: None,
            retries_spent,
            sequel: Sequel::Stands,
            revival: None,
        });
        self.edit(position);
        if self.time_out_of(position).is_some() {
            self.edit(position).hitch = Some(if decided {
                Hitch::Template
            } else {
                Hitch::When
            });
            return self.fail_out_of_time(position);
        }

        let mut scope = self.take_scope(definition);
        let start = self.prepare(definition, position, decided, &mut scope);
        // A half-done assignment may have left variables in it, and a handler's has the failure.
        self.scope = (start.is_ok() && !definition.on_failure).then_some(scope);
        match start {
            Ok(Start::Job(job)) => self.run_or_line_up(position, job),
            Ok(Start::Wait(awaited)) => self.begin_wait(position, awaited),
            Ok(Start::Terminate { reason }) => {
                let outputs = BTreeMap::from([("reason".into(), reason.into())]);
                self.finish(position, AttemptState::Completed, outputs);
                self.terminate(position);
            }
            Ok(Start::Skipped) => self.finish(position, AttemptState::Skipped, BTreeMap::new()),
            Ok(Start::Done(outputs)) => self.finish(position, AttemptState::Completed, outputs),
            Err(fault) => self.fail_unworkable(position, fault),
        }
    }

    fn fail_unworkable(&mut self, position: usize, fault: Unworkable) {
        let attempt = self.edit(position);
        attempt.needs_new_definition = !fault.reads_variables;
        attempt.hitch = Some(fault.hitch);
        self.fail(position, Failure::new(FailureClass::Other, fault.message));
    }

    /// A command's environment is not stored, so one that has waited is filled in again.
    pub(crate) fn command_in_line(&mut self, position: usize) -> Option<Job> {
        let definition = self.definition_of(position);
        let Action::Command(command) = &definition.action else {
            unreachable!("every other job is in its attempt");
        };
        let scope = self.take_scope(definition);
        let job = command_job(command, &scope);
        self.scope = (!definition.on_failure).then_some(scope);
        job.map_err(|error| self.fail_unworkable(position, error.into()))
            .ok()
    }

    fn take_scope(&mut self, task: &Task) -> Scope {
        let mut scope = match self.scope.take() {
            Some(scope) => scope.with_variables(self.context.variables.clone()),
            None => self.build_scope(),
        };
        if task.on_failure
            && let Some(culprit) = self.latest.culprit(self.instance, self.context.workflow)
        {
            let error = culprit.error.as_deref().unwrap_or_default();
            let class = culprit.class.unwrap_or(FailureClass::Other);
            scope.set_failure(&culprit.task, error, class);
        }
        scope
    }

    fn prepare(
        &mut self,
        task: &Task,
        position: usize,
        decided: bool,
        scope: &mut Scope,
    ) -> Result<Start, Unworkable> {
        let undecided = |error: EvalError| Unworkable {
            hitch: Hitch::When,
            ..error.into()
        };
        if !decided
            && let Some(when) = &task.when
            && !when.is_true(scope).map_err(undecided)?
        {
            let Some(clearance) = self.clearance(task, when) else {
                return Ok(Start::Skipped);
            };
            self.edit(position).hitch = Some(Hitch::When);
            return Ok(Start::Wait(clearance));
        }
        Ok(match &task.action {
            Action::Command(command) => Start::Job(command_job(command, scope)?),
            Action::Mapping(mapping) => Start::Job(self.load_job(mapping, position, scope)?),
            Action::Sql(sql) => Start::Job(self.sql_job(sql, position, scope)?),
            Action::Move(paths) => Start::Job(self.move_job(paths, position, scope)?),
            Action::Wait(wait) => Start::Wait(Awaited::of(wait, scope)?),
            Action::Human(human) => Start::Wait(self.ask(human, position, scope)?),
            Action::Workflow(child) => Start::Wait(self.plan_child(child, position, scope)?),
            Action::Terminate(reason) => Start::Terminate {
                reason: reason.render(scope)?,
            },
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

    fn sql_job(&mut self, sql: &Sql, position: usize, scope: &Scope) -> Result<Job, EvalError> {
        let attempts = &self.instance.attempts;
        let mut earlier = attempts.iter().rev();
        let earlier = earlier.find(|it| it.task == attempts[position].task && it.sql.is_some());
        // Under the same checkpoint, statements that have taken effect would not run again.
        let pass = earlier.and_then(|attempt| {
            let is_over =
                attempt.sequel == Sequel::Afresh || attempt.state == AttemptState::Completed;
            Some(attempt.sql.as_ref()?.pass + u32::from(is_over))
        });
        self.edit(position).sql = Some(Box::new(SqlRecord {
            pass: pass.unwrap_or(1),
            statements: sql.fill(scope)?,
            rows: None,
        }));
        Ok(Job::Sql)
    }

    /// Variables and outputs are read back from the attempts, so a recovery sees what was there.
    fn build_scope(&self) -> Scope {
        let context = self.context;
        let variables = context.variables.clone();
        let mut scope = first_scope(
            self.instance,
            context.workflow,
            context.public_url,
            variables,
        );
        let mut positions: Vec<usize> = self.latest.0.iter().flatten().copied().collect();
        positions.sort_unstable();
        for position in positions {
            self.reveal(&mut scope, position);
        }
        scope
    }

    pub(crate) fn reveal(&self, scope: &mut Scope, position: usize) {
        let attempt = &self.instance.attempts[position];
        if !Standing::of(Some(attempt)).is_settled() {
            return;
        }
        if attempt.kind == TaskKind::Assignment {
            for (name, value) in &attempt.outputs {
                scope.set_var(name, value);
            }
        }
        let load = attempt.load.as_ref();
        let pass = load.and_then(|load| self.instance.pass(&attempt.task, load.pass));
        let values = TaskValues {
            state: attempt.state,
            outputs: attempt.outputs.clone(),
            rows: pass.map(|pass| match attempt.sequel {
                // What a skipped load had staged is dropped.
                Sequel::PassedOver if pass.is_staged() => Rows::default(),
                _ => pass.rows(),
            }),
            sql_rows: attempt.sql.as_ref().and_then(|sql| sql.rows),
        };
        scope.set_task(&attempt.task, values);
    }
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

/// The names or addresses that templates give, separated by commas. Templates must give some.
pub(crate) fn listed(
    key: &str,
    templates: &[Template],
    scope: &Scope,
) -> Result<Vec<String>, Unworkable> {
    let mut items = Vec::new();
    for template in templates {
        let text = template.render(scope)?;
        let parts = text.split(',').map(str::trim);
        items.extend(parts.filter(|part| !part.is_empty()).map(str::to_owned));
    }
    if items.is_empty() && !templates.is_empty() {
        return Err(Unworkable {
            message: format!("`{key}` came out empty. Give it a value."),
            hitch: Hitch::Template,
            reads_variables: templates.iter().any(Template::reads_variables),
        });
    }
    Ok(items)
}

fn notification_mail(notification: &Notification, scope: &Scope) -> Result<Mail, Unworkable> {
    let to = listed("to", &notification.to, scope)?;
    Ok(Mail {
        kind: MailKind::Notification,
        to,
        governors: Vec::new(),
        subject: notification.subject.render(scope)?,
        body: notification.body.render(scope)?,
        outage: None,
    })
}
