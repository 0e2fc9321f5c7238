//! Applies one event.

use definition::{Scope, Task, Variables, Workflow};
use model::{EventView, InstanceState, RecoverySettings, Severity, Timestamp};

use crate::{
    Attempt, Event, Instance, Refusal, Transition,
    agenda::{Agenda, Derived, Memo},
    tasks::{Latest, Standing},
};

/// All that a decision may depend on, beside the instance and the event.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub workflow: &'a Workflow,
    /// The domain's. An attempt's own are these, with `overrides` laid over them.
    pub settings: &'a RecoverySettings,
    pub overrides: &'a model::ConnectionOverrides,
    /// Then alerts are raised even where Send Email Alert is No.
    pub has_webhook: bool,
    pub variables: &'a Variables,
    pub now: Timestamp,
    pub node: &'a str,
    /// The console's address, with no slash at its end.
    pub public_url: &'a str,
    /// No task starts, and an instance that has one ready waits. Waits and time limits go on.
    pub runner_is_off: bool,
    /// False while the process shuts down or only keeps the books: then no task starts.
    pub may_start_tasks: bool,
    /// This node may be unable to take a task, so each waits in line until the engine has seen to it.
    pub lines_up: bool,
}

pub fn apply(
    instance: &mut Instance,
    event: Event,
    context: Context,
) -> Result<Transition, Refusal> {
    let derived = instance.memo.take(context.workflow);
    let Derived {
        latest,
        agenda,
        scope,
    } = derived.unwrap_or_else(|| Derived::new(instance, context.workflow));
    let mut step = Step {
        instance,
        context,
        latest,
        scope,
        agenda,
        edited: Vec::new(),
        out: Transition::default(),
    };
    match event {
        Event::Admitted => step.admit(),
        Event::Requeued => step.requeue(),
        Event::Tick => {}
        Event::TaskEnded { attempt, outcome } => step.task_ended(attempt, outcome),
        Event::Counted(count) => step.counted(&count),
        Event::SlotsTaken { attempt, addresses } => step.slots_taken(attempt, addresses),
        Event::ConnectionBusy {
            attempt,
            connection,
        } => step.connection_busy(attempt, connection),
        Event::NodeAwaited { attempt, wait } => step.node_awaited(attempt, wait),
        Event::NoNode { attempt, labels } => step.no_node(attempt, &labels),
        Event::StoreReturned {
            attempt,
            away,
            tries,
        } => step.store_returned(attempt, away, tries),
        Event::OwnerDied { last_alive, counts } => step.owner_died(last_alive, &counts),
        Event::ConnectionHeld { attempt, hold } => step.connection_held(attempt, hold),
        Event::Skip {
            task,
            by,
            note,
            version,
        } => step.skip_by_hand(task, by, note, version)?,
        Event::AwaitTurn { by, request, ahead } => step.await_turn(by, request, ahead)?,
        Event::TurnCame { obstacle } => step.turn_came(obstacle),
        Event::Cancel { by } => step.cancel(by)?,
        Event::CancelTask { task, by } => step.cancel_task(&task, by)?,
        Event::Abort { by } => step.abort(by)?,
        Event::Recover { by, from, version } => step.recover(&by, from.as_deref(), version)?,
        Event::RetryNow { by } => step.retry_now(&by)?,
        Event::Arrived { attempt, arrival } => step.arrived(attempt, arrival),
        Event::Decide {
            by,
            known_as,
            verdict,
            request,
        } => step.decide(by, &known_as, verdict, request)?,
        Event::ChildRecovered(id) => step.child_recovered(id),
        Event::TimeUp { why } => step.time_up(why),
    }
    step.advance();
    step.refresh();
    step.instance.memo = Memo::of(Derived {
        latest: step.latest,
        agenda: step.agenda,
        scope: step.scope,
    });
    Ok(step.out)
}

/// One event's work in progress.
pub(crate) struct Step<'a> {
    pub instance: &'a mut Instance,
    pub context: Context<'a>,
    pub latest: Latest,
    /// What templates see. Built when first needed, then kept up to date.
    pub scope: Option<Scope>,
    agenda: Agenda,
    /// The attempts whose edits have yet to reach the agenda and the scope.
    edited: Vec<usize>,
    pub out: Transition,
}

impl<'a> Step<'a> {
    fn admit(&mut self) {
        if self.instance.state == InstanceState::Queued && self.instance.turn.is_none() {
            self.set_state(InstanceState::Running);
            self.instance.started_at.get_or_insert(self.context.now);
            self.start_clock();
        }
    }

    fn requeue(&mut self) {
        if self.instance.state.is_live() && self.attempts_that_are(Standing::Running).is_empty() {
            self.set_state(InstanceState::Queued);
        }
    }

    pub fn standing(&self, task: usize) -> Standing {
        self.latest.standing(self.instance, task)
    }

    pub fn agenda(&mut self) -> &Agenda {
        self.refresh();
        &self.agenda
    }

    fn refresh(&mut self) {
        let workflow = self.context.workflow;
        for position in std::mem::take(&mut self.edited) {
            // A count may be of a task that only an earlier definition had.
            let Some(task) = workflow.position(&self.instance.attempts[position].task) else {
                continue;
            };
            let standing = self.standing(task);
            let before = self.agenda.set(workflow, task, standing);
            if before.is_settled() && !standing.is_settled() {
                // Its values must go, and those that they had replaced must come back.
                self.scope = None;
            }
            if let Some(latest) = self.latest.0[task]
                && let Some(mut scope) = self.scope.take()
            {
                self.reveal(&mut scope, latest);
                self.scope = Some(scope);
            }
        }
    }

    /// The positions of the latest attempts of the open tasks that stand so.
    pub fn attempts_that_are(&mut self, standing: Standing) -> Vec<usize> {
        self.refresh();
        let tasks = self.agenda.tasks_that_are(standing);
        tasks.filter_map(|task| self.latest.0[task]).collect()
    }

    /// The only way to change an attempt, so that none is left unsaved.
    pub fn edit(&mut self, position: usize) -> &mut Attempt {
        self.out.changed = true;
        self.out.changed_attempts.insert(position);
        if self.edited.last() != Some(&position) {
            self.edited.push(position);
        }
        &mut self.instance.attempts[position]
    }

    pub fn set_state(&mut self, state: InstanceState) {
        if self.instance.state != state {
            self.instance.state = state;
            self.instance.ended_at = (!state.is_live()).then_some(self.context.now);
            self.out.changed = true;
            if state == InstanceState::Aborted {
                self.abandon_loads();
                self.abort_children();
            }
        }
    }

    pub fn definition_of(&self, position: usize) -> &'a Task {
        let workflow = self.context.workflow;
        let task = workflow.position(&self.instance.attempts[position].task);
        &workflow.tasks[task.expect("a live attempt's task is in its own definition")]
    }

    pub fn record(&mut self, severity: Severity, task: Option<&str>, message: String) {
        self.out.changed = true;
        self.out.events.push(EventView {
            at: self.context.now,
            severity,
            task: task.map(str::to_owned),
            message,
        });
    }

    pub fn instance_url(&self) -> String {
        instance_url(self.context.public_url, self.instance)
    }
}

pub(crate) fn instance_url(public_url: &str, instance: &Instance) -> String {
    format!("{public_url}/monitor/instances/{}", instance.id)
}
