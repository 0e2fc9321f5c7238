//! What may be asked of an instance, and how its driver goes about it.

use std::sync::Arc;

use machine::{Event, Instance};
use model::{
    DefinitionChoice, Error, InstanceState, RecoverRequest, RecoveryMode, RecoveryPlan, Result,
};

use crate::{Engine, Version, driver::Driver};

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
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
    /// From an instance above it. Unlike a recovery, it never revives.
    RetryNow {
        by: String,
    },
    /// A recovery that waits for other instances.
    RecoverInTurn {
        by: String,
        request: RecoverRequest,
        ahead: machine::Ahead,
    },
    /// Those have ended.
    TakeTurn {
        obstacle: Option<String>,
    },
    Skip {
        by: String,
        request: model::SkipRequest,
    },
    /// Asks the targets of loads that were cut off what they hold.
    Recount,
    /// A `run` has told its user how the instance ended.
    Reported,
    Decide {
        by: String,
        known_as: Vec<String>,
        verdict: model::Verdict,
        request: model::DecisionRequest,
    },
    /// From this attempt of its parent's task: it is to be recovered, if it is stopped.
    FollowParent {
        attempt: u32,
        by: String,
        request: RecoverRequest,
    },
    /// This child has been recovered by itself.
    FollowChild(model::InstanceId),
    /// Its parent's time has run out.
    TimeUp {
        why: String,
    },
}

impl Order {
    /// Whether it can make a stopped instance live, which a delete of its workflow must not miss.
    pub(crate) fn may_revive(&self) -> bool {
        matches!(
            self,
            Self::Recover { .. }
                | Self::RecoverInTurn { .. }
                | Self::Skip { .. }
                | Self::FollowParent { .. }
                | Self::FollowChild(_)
        )
    }
}

impl Driver {
    pub(crate) async fn obey(&mut self, order: Order) -> Result<()> {
        let event = match order {
            Order::Look => return Ok(()),
            Order::Reported => {
                self.instance.unreported = false;
                self.claim();
                return Ok(());
            }
            Order::Decide {
                by,
                known_as,
                verdict,
                request,
            } => {
                let position = machine::asking(&self.instance, &request)?;
                if let Some(why) = self.instance.attempts[position].why_not_approver(&by, &known_as)
                {
                    return Err(Error::new(model::ErrorKind::Forbidden, why));
                }
                Event::Decide {
                    by,
                    known_as,
                    verdict,
                    request,
                }
            }
            Order::FollowParent {
                attempt,
                by,
                request,
            } => return self.follow_parent(attempt, by, request).await,
            Order::FollowChild(child) => return self.follow_child(child).await,
            Order::TimeUp { why } => Event::TimeUp { why },
            Order::RetryNow { by } => Event::RetryNow { by },
            Order::Admit => Event::Admitted,
            Order::Cancel { by, task: None } => Event::Cancel { by },
            Order::Cancel {
                by,
                task: Some(task),
            } => Event::CancelTask { task, by },
            Order::Abort { by } => {
                self.recount().await;
                Event::Abort { by }
            }
            Order::RecoverInTurn { by, request, ahead } => {
                return self.await_turn(by, request, ahead).await;
            }
            Order::TakeTurn { obstacle } => return self.take_turn(obstacle).await,
            Order::Skip { by, request } => return self.skip(by, request).await,
            Order::Recount => {
                self.recount().await;
                return Ok(());
            }
            Order::Recover { by, request } => return self.recover(by, request).await,
        };
        Ok(self.apply(event)?)
    }

    pub(crate) async fn recover(&mut self, by: String, request: RecoverRequest) -> Result<()> {
        if self.dormant && self.instance.state == InstanceState::Completed {
            // Its last load turned out to be done, or was skipped, as it was taken over.
            return Ok(());
        }
        self.recount().await;
        let mut instance = self.instance.clone();
        let was_abandoned = self.dormant && instance.state.is_live();
        let is_on_course =
            was_abandoned && machine::is_on_course(&instance, &self.version.workflow);
        if is_on_course && self.version.workflow.recovery == RecoveryMode::Off {
            // It died between tasks, from where an instance goes on in every mode.
            return self.go_on(by).await;
        }
        if was_abandoned {
            // Nobody has been running it, so the rules for a stopped instance apply.
            instance.state = InstanceState::Interrupted;
        }
        let (plan, version) = self.engine.plan(&instance, &request).await?;
        if let Some(why) = plan.refusal {
            return Err(Error::refused(why));
        }
        if instance.state.is_live() {
            return self.retry_now(by).await;
        }
        if is_on_course
            && request.from.is_none()
            && version.workflow.fingerprint == self.version.workflow.fingerprint
        {
            (self.instance.version, self.version) = (version.id, version);
            return self.go_on(by).await;
        }
        instance.recovered_with = Some(Box::new(request.clone()));
        let event = Event::Recover {
            by,
            from: request.from,
            version: version.id,
        };
        (self.instance, self.version, self.dormant) = (instance, version, false);
        Ok(self.apply(event)?)
    }

    /// Takes an abandoned instance on within its failure sessions, without sitting out a wait.
    async fn go_on(&mut self, by: String) -> Result<()> {
        // Refused only if nothing is waiting, or nothing may start.
        let _ = self.apply(Event::RetryNow { by });
        self.wake(&Default::default()).await
    }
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
            // Instances of a changed definition may have other parameters that come to the same.
            let carried = around
                .changed
                .and_then(|current| current.workflow.carry_over(&instance.params));
            for params in std::iter::once(&instance.params).chain(&carried) {
                around.later = around
                    .later
                    .or(self.store.later_instance(instance, params).await?);
            }
        }
        around.child_retries = !self.retrying_children(instance).await?.is_empty();
        let mut plan = machine::plan_recovery(instance, around, request);
        if let Some(id) = plan.later_instance.filter(|_| !request.out_of_order)
            && let Some(why) = &mut plan.refusal
        {
            let Instance { date, state, .. } = self.stored(id).await?.instance;
            *why += &format!(
                " Add --from TASK to run finished tasks again. Instance {id} is for {date}, and is {state}."
            );
        }
        self.heed_relatives(instance, request, &mut plan).await?;
        // An unchanged definition is taken in its current version, for the sake of its passwords.
        let takes_current = |current: &Arc<Version>| match around.changed {
            Some(_) => request.definition == Some(DefinitionChoice::Current),
            None => current.stored.dir == versions.original.stored.dir,
        };
        let version = versions.current.clone().filter(takes_current);
        Ok((plan, version.unwrap_or_else(|| versions.original.clone())))
    }
}
