//! How `run` decides between starting anew and finishing what an earlier one left.

use definition::{Parsed, Workflow};
use engine::Order;
use machine::{Attempt, Instance};
use model::{
    Caller, Error, InstanceState, InstanceView, Params, RecoverRequest, RecoveryMode, Result,
    StartRequest, counted,
};
use store::Stored;

use crate::Reprise;

const RECENT_INSTANCES: u32 = 200;

/// What to do when the workflow has an unfinished instance with the same parameters.
#[derive(Debug, Clone)]
pub struct IfUnfinished {
    /// Finish it. `recovery: automatic` implies this.
    pub recover: bool,
    pub request: RecoverRequest,
    /// Abort it, and start anew.
    pub fresh: bool,
    /// With `fresh`: although a part-done load has left rows in a table.
    pub keep_partial: bool,
}

impl Reprise {
    /// Starts or recovers an instance of a file that is not deployed. `dir` is the file's folder.
    pub async fn run_file(
        &self,
        caller: &Caller,
        parsed: Parsed,
        dir: String,
        start: StartRequest,
        choice: IfUnfinished,
    ) -> Result<InstanceView> {
        let engine = &self.engine;
        let params = parsed
            .workflow
            .bind(start.params.clone())
            .map_err(Error::invalid)?;
        let _turn = engine.take_turn_to_run().await?;
        let mut earlier = self.instances_like(&parsed.workflow, &params).await?;
        if let Some(live) = earlier.iter().find(|stored| engine.is_attended(stored)) {
            let Instance {
                id,
                state,
                workflow,
                ..
            } = &live.instance;
            return Err(Error::refused(format!(
                "Instance {id} of {workflow} has the same parameters and is {state} in another process. Wait for it, or cancel it."
            )));
        }
        let version = engine.deploy(parsed, dir).await?;
        earlier.retain(|stored| {
            !matches!(
                stored.instance.state,
                InstanceState::Completed | InstanceState::Aborted
            )
        });
        let Some(unfinished) = earlier.first().map(|stored| &stored.instance) else {
            return self.start_version(caller, version, start).await;
        };

        let (id, by) = (unfinished.id, caller.name.clone());
        // Automatic recovery never revives what a person canceled, or takes on another folder's work.
        let is_implied = version.workflow.recovery == RecoveryMode::Automatic
            && unfinished.state != InstanceState::Canceled
            && unfinished.halt.is_none()
            && engine.version(unfinished.version).await?.stored.dir == version.stored.dir;
        if !choice.fresh && (choice.recover || is_implied) {
            if let Some(date) = start.date.filter(|date| *date != unfinished.date) {
                return Err(Error::refused(format!(
                    "Instance {id} is unfinished, and its date is {}, not {date}. Finish it first by running \
                     with that date, or give it up with --fresh.",
                    unfinished.date
                )));
            }
            return engine
                .order(
                    id,
                    Order::Recover {
                        by,
                        request: choice.request,
                    },
                )
                .await
                .map_err(|mut error| {
                    error.message = format!(
                        "Instance {id} is unfinished. {} To give it up, run with --fresh.",
                        error.message
                    );
                    error
                });
        }

        let view = engine.order(id, Order::Recount).await?;
        let instance = engine.stored(id).await?.instance;
        let left = rows_left(&instance);
        if !choice.fresh {
            let has_written = view
                .attempts
                .iter()
                .filter_map(|attempt| attempt.rows)
                .any(|rows| rows.written > 0);
            if view.recovery == RecoveryMode::Off
                && view.state.is_stopped()
                && left.is_none()
                && !has_written
            {
                // It can never be finished, and starting anew doubles no row.
                return self.start_version(caller, version, start).await;
            }
            return Err(Error::refused(where_it_stopped(&view, left)));
        }
        if let Some(left) = left.filter(|_| !choice.keep_partial) {
            return Err(Error::refused(format!(
                "Instance {id} is part done: {left} A fresh run would load those rows again. \
                 Finish it with --recover, or remove the rows and add --keep-partial."
            )));
        }
        engine.order(id, Order::Abort { by }).await?;
        self.start_version(caller, version, start).await
    }

    /// The live instances with these parameters, and the latest one. Newest first.
    async fn instances_like(&self, workflow: &Workflow, params: &Params) -> Result<Vec<Stored>> {
        let store = &self.engine.store;
        let exact = store.instances_with(&workflow.name, params).await?;
        if !exact.is_empty() {
            return Ok(exact);
        }
        // An edit may have added or removed a parameter since the last run.
        let recent = store
            .instances(Some(&workflow.name), &[], None, RECENT_INSTANCES)
            .await?;
        let comes_to_the_same =
            |stored: &Stored| workflow.carry_over(&stored.instance.params).as_ref() == Some(params);
        Ok(Vec::from_iter(recent.into_iter().find(comes_to_the_same)))
    }
}

/// What unfinished loads have left in their tables, as a sentence.
fn rows_left(instance: &Instance) -> Option<String> {
    let loads = instance.unfinished_loads().filter_map(|position| {
        let Attempt { task, load, .. } = &instance.attempts[position];
        let rows = instance.rows_part_done(task).written;
        let at_least = instance.counts_may_lag(task).then_some("at least ");
        let table = &load.as_ref()?.table;
        (rows > 0 || at_least.is_some()).then(|| {
            format!(
                "{task} left {}{} in {table}",
                at_least.unwrap_or_default(),
                counted(rows, "row")
            )
        })
    });
    loads
        .reduce(|all, next| format!("{all}, and {next}"))
        .map(|all| format!("task {all}."))
}

fn where_it_stopped(view: &InstanceView, left: Option<String>) -> String {
    let InstanceView { id, workflow, .. } = view;
    let mut lines = vec![format!(
        "Instance {id} of {workflow} has the same parameters and is unfinished."
    )];
    let next = view
        .tasks
        .iter()
        .find(|task| !task.state.is_some_and(|state| state.is_finished()));
    let last_error = view
        .attempts
        .iter()
        .rev()
        .find_map(|attempt| attempt.error.as_ref());
    match (view.state.is_stopped(), next, last_error) {
        (true, ..) => lines.extend(view.reason.clone()),
        (false, Some(task), Some(error)) => {
            lines.push(format!("It stopped at task {}: {error}", task.name))
        }
        (false, Some(task), None) => lines.push(format!("It stopped before task {}.", task.name)),
        (false, None, _) => {}
    }
    lines.extend(left.map(|left| format!("So far, {left}")));
    lines.push(match view.recovery {
        RecoveryMode::Off if view.state.is_stopped() => {
            "Run again with --fresh to abort it and start anew.".into()
        }
        _ => "Run again with --recover to finish it, or with --fresh to abort it and start anew."
            .into(),
    });
    lines.join("\n")
}
