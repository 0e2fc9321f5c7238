//! What may be asked of an instance, and how its driver goes about it.

use std::sync::Arc;

use machine::{Event, Instance, Refusal};
use model::{
    AttemptState, DefinitionChoice, Error, InstanceState, RecoverRequest, RecoveryMode,
    RecoveryPlan, Result,
};

use crate::{Engine, Version, driver::Driver};

#[derive(Debug, Clone)]
pub enum Order {
    /// Changes nothing.
    Look,
    Admit,
    Cancel {
        by: String,
        task: Option<String>,
    },
    /// Answered once everything is killed.
    Abort {
        by: String,
    },
    Recover {
        by: String,
        request: RecoverRequest,
    },
    /// Asks the targets of unfinished loads what they hold. Refused if one that may hold more
    /// than the store knows does not answer.
    Recount,
}

impl Driver {
    pub(crate) async fn obey(&mut self, order: Order) -> Result<()> {
        let event = match order {
            Order::Look => return Ok(()),
            Order::Admit => Event::Admitted,
            Order::Cancel { by, task: None } => Event::Cancel { by },
            Order::Cancel {
                by,
                task: Some(task),
            } => Event::CancelTask { task, by },
            Order::Abort { by } => {
                self.recount_unsure_loads().await;
                Event::Abort { by }
            }
            Order::Recount if self.recount_unsure_loads().await => return Ok(()),
            Order::Recount => {
                return Err(Error::refused(
                    "The target cannot be asked how many rows it holds.",
                ));
            }
            Order::Recover { by, request } => return self.recover(by, request).await,
        };
        self.apply(event).map_err(refused)
    }

    async fn recover(&mut self, by: String, request: RecoverRequest) -> Result<()> {
        let mut instance = self.instance.clone();
        if self.dormant && instance.state.is_live() {
            if self.version.workflow.recovery == RecoveryMode::Off {
                // It died between tasks, from where an instance goes on in every mode.
                self.wake();
                return Ok(());
            }
            // Nobody has been running it, so the rules for a stopped instance apply.
            instance.state = InstanceState::Interrupted;
        }
        let (plan, version) = self.engine.plan(&instance, &request).await?;
        if let Some(why) = plan.refusal {
            return Err(Error::refused(why));
        }
        if instance.state.is_live() {
            return self.apply(Event::RetryNow { by }).map_err(refused);
        }
        let event = Event::Recover {
            by,
            from: request.from,
            version: version.id,
        };
        (self.instance, self.version, self.dormant) = (instance, version, false);
        self.apply(event).map_err(refused)
    }

    /// Only a load that was cut off can have committed more than it reported.
    async fn recount_unsure_loads(&mut self) -> bool {
        if matches!(
            self.instance.state,
            InstanceState::Completed | InstanceState::Aborted
        ) {
            return true;
        }
        let attempts = &self.instance.attempts;
        let was_cut_off = |attempt: &machine::Attempt| {
            attempt.state == AttemptState::Interrupted
                || attempt
                    .load
                    .as_ref()
                    .is_some_and(|load| load.progress.is_some())
        };
        let unsure = self.instance.unfinished_loads().filter(|&position| {
            let mut of_task = attempts
                .iter()
                .filter(|attempt| attempt.task == attempts[position].task);
            attempts[position].state != AttemptState::Running && of_task.any(was_cut_off)
        });
        let unsure = unsure.collect();
        self.recount(unsure).await
    }
}

fn refused(refusal: Refusal) -> Error {
    Error::refused(refusal.0)
}

impl Engine {
    /// Also returns the version that the recovery would run.
    pub async fn plan(
        &self,
        instance: &Instance,
        request: &RecoverRequest,
    ) -> Result<(RecoveryPlan, Arc<Version>)> {
        let versions = self.versions_of(instance).await?;
        let mut around = versions.circumstances();
        if instance.state.is_stopped() {
            around.later = self.store.later_instance(instance).await?;
        }
        let plan = machine::plan_recovery(instance, around, request);
        // An unchanged definition is taken in its current version, for the sake of its passwords.
        let takes_current = |current: &Arc<Version>| match around.changed {
            Some(_) => request.definition == Some(DefinitionChoice::Current),
            None => current.stored.dir == versions.original.stored.dir,
        };
        let version = versions.current.clone().filter(takes_current);
        Ok((plan, version.unwrap_or_else(|| versions.original.clone())))
    }
}
