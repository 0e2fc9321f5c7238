//! Starts, recovers, stops and follows the child of a `workflow` task. Every step is safe to
//! repeat, because the parent's next owner begins again with the first.

use std::{collections::HashSet, sync::Arc, time::Duration};

use definition::Action;
use machine::{Arrival, ChildEnd, ChildRecord, ChildStop, Instance, Parent};
use model::{
    Date, Error, ErrorKind, Failure, FailureClass, InstanceId, InstanceState, InstanceView,
    RecoverRequest, RecoveryMode, Result, Timestamp,
};
use store::StartKey;
use tokio::sync::watch;

use crate::{Engine, Order, Start, crash_point::crash_point};

const RETRY_PAUSE: Duration = Duration::from_millis(500);

pub(crate) struct Child {
    engine: Arc<Engine>,
    record: ChildRecord,
    parent: Parent,
    key: StartKey,
    date: Date,
    scheduled_at: Option<Timestamp>,
    by: String,
    request: RecoverRequest,
    /// The parent's.
    recoveries_by_hand: u32,
}

type Stops = watch::Receiver<Option<ChildStop>>;

impl Child {
    pub fn new(
        engine: Arc<Engine>,
        parent: &Instance,
        position: usize,
        record: ChildRecord,
    ) -> Self {
        let attempt = &parent.attempts[position];
        Self {
            key: StartKey::new("child", &[&parent.id, &attempt.task, &record.pass]),
            parent: Parent {
                id: parent.id,
                lineage: parent.lineage(),
                attempt: attempt.number,
                skipped: record.skipped.clone(),
            },
            date: parent.date,
            recoveries_by_hand: parent.recoveries_by_hand,
            scheduled_at: parent.scheduled_at,
            by: format!("{} {}", parent.workflow, parent.id),
            request: parent
                .recovered_with
                .as_deref()
                .map(passed_down)
                .unwrap_or_default(),
            engine,
            record,
        }
    }

    pub async fn follow(self, mut stops: Stops) -> Arrival {
        loop {
            let (outcome, verb) = match self.record.id {
                Some(id) => (self.try_follow(id, &mut stops).await, "recovered"),
                None => (self.start(&stops).await, "started"),
            };
            let outcome = match outcome {
                Err(error) if error.kind != ErrorKind::Unavailable => {
                    self.failure(format!("could not be {verb}. {error}")).await
                }
                outcome => outcome,
            };
            match outcome {
                Ok(arrival) => return arrival,
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
    }

    async fn start(&self, stops: &Stops) -> Result<Arrival> {
        let (engine, name) = (&self.engine, &self.record.workflow);
        if let Some(id) = engine.store.started_with(&self.key).await? {
            return Ok(Arrival::ChildStarted(id));
        }
        if stops.borrow().is_some() {
            return self.failure("was not started.".into()).await;
        }
        if engine
            .store
            .is_rewound(self.parent.id, self.recoveries_by_hand)
            .await?
        {
            return Err(Error::refused(
                "The store was restored from a backup, and it may have run after that was taken. \
                 If it has, skip this task. If not, recover.",
            ));
        }
        if let Some(earlier) = self.record.replaces {
            let by = format!("{}, which starts another", self.by);
            engine.stop_child(earlier, ChildStop::Abort { by }).await?;
        }
        let version = engine.current_version(name).await?.ok_or_else(|| {
            Error::not_found(format!("{name} is not deployed. Deploy it, and recover."))
        })?;
        let params = version.workflow.bind(self.record.params.clone());
        let params = params.map_err(Error::invalid)?;
        let secrets = &engine.settings().secrets;
        if let Some((name, _)) = params.iter().find(|(_, value)| secrets.is_in(value)) {
            return Err(Error::refused(format!(
                "The parameter {name} holds a secret, and parameters are not encrypted. Have the \
                 other workflow ask for it under env."
            )));
        }
        let start = Start {
            key: Some(self.key.clone()),
            scheduled_at: self.scheduled_at,
            parent: Some(self.parent.clone()),
            ..Start::new(params, self.date, self.by.clone())
        };
        let started = engine.start_instance(version, start).await?;
        crash_point("child_started");
        Ok(Arrival::ChildStarted(started.instance.id))
    }

    async fn try_follow(&self, id: InstanceId, stops: &mut Stops) -> Result<Arrival> {
        let engine = &self.engine;
        let child = engine.stored(id).await?.instance;
        let is_news = child
            .parent
            .iter()
            .any(|it| it.attempt < self.parent.attempt);
        if is_news && !self.record.only_watches && stops.borrow().is_none() {
            if engine.is_lost(&child).await? {
                return Ok(Arrival::ChildLost);
            }
            let order = Order::FollowParent {
                attempt: self.parent.attempt,
                by: self.by.clone(),
                request: self.request.clone(),
            };
            engine.order(id, order).await?;
            crash_point("child_recovered");
        }
        drop(child);
        loop {
            let stop = stops.borrow_and_update().clone();
            if let Some(stop) = stop {
                engine.stop_child(id, stop).await?;
            }
            tokio::select! {
                ended = engine.wait(id) => return self.ending(ended?).await,
                Ok(()) = stops.changed() => {}
            }
        }
    }

    async fn ending(&self, view: InstanceView) -> Result<Arrival> {
        let instance = self.engine.stored(view.id).await?.instance;
        let version = self.engine.version(instance.version).await?;
        let tasks = version.workflow.tasks.iter().zip(&view.tasks);
        let unfinished = tasks.filter(|(task, view)| {
            !task.on_failure && !view.state.is_some_and(|state| state.is_finished())
        });
        let actions: Vec<_> = unfinished.map(|(task, _)| &task.action).collect();
        let cause = view.cause.as_deref().unwrap_or_default();
        Ok(Arrival::ChildEnded(ChildEnd {
            state: view.state,
            cause: format!("ended as {}. {cause}", view.state),
            lacks_approval: self.engine.may_ask(&actions, Vec::new()).await?,
            outage: machine::shared_cause(&instance, &version.workflow),
        }))
    }

    async fn failure(&self, cause: String) -> Result<Arrival> {
        let names = vec![self.record.workflow.clone()];
        Ok(Arrival::ChildEnded(ChildEnd {
            state: InstanceState::Failed,
            cause,
            lacks_approval: self.engine.may_ask(&[], names).await?,
            outage: None,
        }))
    }
}

/// A task to start from means nothing in another workflow.
pub(super) fn passed_down(request: &RecoverRequest) -> RecoverRequest {
    RecoverRequest {
        from: None,
        ..request.clone()
    }
}

impl Engine {
    /// A child that has ended has nothing to stop, and its refusal is no error.
    pub(crate) async fn stop_child(
        self: &Arc<Self>,
        id: InstanceId,
        stop: ChildStop,
    ) -> Result<()> {
        let order = match stop {
            ChildStop::Cancel { by } => Order::Cancel { by, task: None },
            ChildStop::Abort { by } => Order::Abort { by },
            ChildStop::TimeUp { why } => Order::TimeUp { why },
        };
        crash_point("child_stopping");
        match self.order(id, order).await {
            Err(error) if error.kind == ErrorKind::Unavailable => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether it has ended short of completion, and no recovery could ever take it on.
    pub(crate) async fn is_lost(&self, child: &Instance) -> Result<bool> {
        let version = self.version(child.version).await?;
        let is_final = version.workflow.recovery == RecoveryMode::Off || self.is_retired(&version);
        Ok(child.state == InstanceState::Aborted || (child.state.is_stopped() && is_final))
    }

    /// Whether a `when` that may be false only for the failure of `skipped` can leave `workflow` out.
    pub(crate) async fn clearance(&self, workflow: &str, skipped: &str) -> Arrival {
        loop {
            match self.may_ask(&[], vec![workflow.to_owned()]).await {
                Ok(false) => return Arrival::Cleared,
                Ok(true) => break,
                Err(_) => tokio::time::sleep(RETRY_PAUSE).await,
            }
        }
        let why = format!(
            "its `when` would leave out an approval in {workflow}, and cannot be trusted, because \
             the failure of {skipped} was skipped. Run that task again, with recover --from"
        );
        Arrival::Failed(Failure::new(FailureClass::Other, why))
    }

    /// Whether any of these tasks or deployed workflows has a `human` task, at any depth.
    async fn may_ask(&self, actions: &[&Action], mut workflows: Vec<String>) -> Result<bool> {
        let asks = |action: &Action, workflows: &mut Vec<String>| {
            if let Action::Workflow(child) = action {
                workflows.push(child.link.name.clone());
            }
            matches!(action, Action::Human(_))
        };
        let mut found = actions.iter().any(|it| asks(it, &mut workflows));
        let mut seen = HashSet::new();
        while !found && let Some(name) = workflows.pop() {
            if seen.insert(name.clone())
                && let Some(version) = self.current_version(&name).await?
            {
                let mut tasks = version.workflow.tasks.iter();
                found = tasks.any(|task| asks(&task.action, &mut workflows));
            }
        }
        Ok(found)
    }
}
