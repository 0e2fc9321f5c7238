//! How `run` decides between starting anew and finishing what an earlier one left.

use std::sync::Arc;

use definition::{Parsed, Workflow};
use engine::{Order, Version};
use machine::Instance;
use model::{
    Caller, Error, InstanceState, InstanceView, Params, RecoverRequest, RecoveryMode, Result,
    StartRequest,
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

pub struct Begun {
    pub instance: InstanceView,
    /// Something that the user may not expect.
    pub remark: Option<String>,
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
    ) -> Result<Begun> {
        let engine = &self.engine;
        require_no_server(&parsed.workflow)?;
        let params = parsed
            .workflow
            .bind(start.params.clone())
            .map_err(Error::invalid)?;
        let _turn = engine.take_turn_to_run().await?;
        let earlier = self.instances_like(&parsed.workflow, &params).await?;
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
        let date = start.date.unwrap_or_else(|| self.today());
        let is_over = |instance: &&Instance| {
            matches!(
                instance.state,
                InstanceState::Completed | InstanceState::Aborted
            )
        };
        let mut earlier = earlier.iter().map(|stored| &stored.instance);
        if let Some(unfinished) = earlier.clone().find(|instance| !is_over(instance)) {
            let instance = self
                .settle(caller, version, start, unfinished, choice)
                .await?;
            let remark = if instance.date != date {
                Some(format!(
                    "This finishes the instance of {}. Nothing runs for {date} until you run again.",
                    instance.date
                ))
            } else {
                let is_settled = instance.id == unfinished.id
                    && instance.state == InstanceState::Completed
                    && instance.attempts.len() == unfinished.attempts.len();
                is_settled.then(|| "The last run was cut short, and had no task left to start. Run again for a new instance.".into())
            };
            return Ok(Begun { instance, remark });
        }
        // Whoever runs again after a kill means to finish that run, and not to load its rows twice.
        let finished_by_server = earlier.find(|instance| {
            instance.unreported
                && instance.state == InstanceState::Completed
                && instance.date == date
        });
        Ok(match finished_by_server.filter(|_| !choice.fresh) {
            Some(finished) => Begun {
                instance: engine.order(finished.id, Order::Reported).await?,
                remark: Some("The last run was cut short, and the server has finished it. Run again for a new instance.".into()),
            },
            None => Begun { instance: self.start_version(caller, version, start).await?, remark: None },
        })
    }

    /// Recovers an unfinished instance, replaces it, or refuses to guess.
    async fn settle(
        &self,
        caller: &Caller,
        version: Arc<Version>,
        start: StartRequest,
        unfinished: &Instance,
        choice: IfUnfinished,
    ) -> Result<InstanceView> {
        let (engine, id, by) = (&self.engine, unfinished.id, caller.name.clone());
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
        if view.state == InstanceState::Completed {
            // Its last load turned out to be done, or was skipped.
            return match choice.fresh {
                true => self.start_version(caller, version, start).await,
                false => Ok(view),
            };
        }
        let instance = engine.stored(id).await?.instance;
        let left = machine::rows_left_part_done(&instance);
        if !choice.fresh {
            if view.state == InstanceState::Canceled && only_captures(&view) {
                return self.start_version(caller, version, start).await;
            }
            if view.recovery == RecoveryMode::Off
                && view.state.is_stopped()
                && !machine::has_appended_rows(&instance)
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

/// Then a new instance goes on from where this one stopped, and repeats nothing.
pub fn only_captures(view: &InstanceView) -> bool {
    let captures = Vec::from_iter(view.receipts.iter().filter(|it| it.is_capture));
    let mut tasks = view.tasks.iter();
    tasks.all(|task| captures.iter().any(|it| it.task == task.name))
}

fn require_no_server(workflow: &Workflow) -> Result<()> {
    for task in &workflow.tasks {
        let need = match task.kind() {
            model::TaskKind::Human => "asks for an approval, which only a server can take",
            model::TaskKind::Workflow => "runs another workflow, which only a server has",
            _ => continue,
        };
        return Err(Error::refused(format!(
            "Task {} {need}, so nothing was started. Use `reprise deploy`, and then `reprise start {} --wait`.",
            task.name, workflow.name
        )));
    }
    Ok(())
}

fn where_it_stopped(view: &InstanceView, left: Option<String>) -> String {
    let InstanceView { id, workflow, .. } = view;
    let mut lines = vec![format!(
        "Instance {id} of {workflow} has the same parameters and is unfinished."
    )];
    let next = view.tasks.iter().find(|task| {
        !task.state.is_some_and(|state| state.is_finished())
            && !view.skipped_failures.contains(&task.name)
    });
    let last_error = view
        .attempts
        .iter()
        .rev()
        .filter(|attempt| next.is_some_and(|task| task.name == attempt.task))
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
