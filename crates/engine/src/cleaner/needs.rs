//! Which old instances something still relies on.

use std::collections::{HashMap, HashSet};

use definition::{Action, Wait};
use machine::Instance;
use model::{InstanceId, InstanceState, Result, Timestamp};
use store::Origin;

use super::{
    family::Family,
    pace::Pace,
    pass::{INSTANCES_PER_BATCH, MAX_INSTANCES_PREVIEWED, Mode},
};
use crate::{Engine, Version, reset::feeds};

/// What is read once for a whole pass, and only if an instance could otherwise go.
#[derive(Default)]
struct Reliances {
    instances: HashSet<InstanceId>,
    /// The workflows whose completions a task may wait for.
    awaited: HashSet<String>,
    /// A preview has not read every unfinished instance, so it may count some that would stay.
    is_partial: bool,
}

pub(super) struct Needs<'a> {
    engine: &'a Engine,
    reliances: Option<Reliances>,
    /// By workflow, the instances through which a reset finds its queues' keys and recovery files.
    feeders: HashMap<String, HashSet<InstanceId>>,
    /// Whether each may go, and whether its logs may, as found when an older relative was asked
    /// about. So a family is not read anew for each member. An answer is forgotten when it is given.
    spare: HashMap<InstanceId, bool>,
    spare_logs: HashMap<InstanceId, bool>,
}

impl<'a> Needs<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            reliances: None,
            feeders: HashMap::new(),
            spare: HashMap::new(),
            spare_logs: HashMap::new(),
        }
    }

    pub fn are_partly_known(&self) -> bool {
        self.reliances.as_ref().is_some_and(|it| it.is_partial)
    }

    /// Those of `batch` that may go, with their relatives: a family goes whole or not at all.
    pub async fn spare_instances(
        &mut self,
        batch: &[Instance],
        cutoff: Timestamp,
        pace: &mut Pace<'_>,
    ) -> Result<HashSet<InstanceId>> {
        let store = &self.engine.store;
        let ids = Vec::from_iter(batch.iter().map(|it| it.id));
        let (wanted, mut spare) = (store.still_wanted(&ids).await?, HashSet::new());
        for instance in batch {
            if let Some(is_spare) = self.spare.remove(&instance.id) {
                spare.extend(is_spare.then_some(instance.id));
                continue;
            }
            let mut family = Family::of(instance);
            let mut is_spare =
                !wanted.contains(&instance.id) && self.may_go(instance, cutoff, pace).await?;
            while is_spare && let Some(relatives) = family.more(store).await? {
                let ids = Vec::from_iter(relatives.iter().map(|it| it.id));
                let wanted = store.still_wanted(&ids).await?;
                for it in &relatives {
                    is_spare = is_spare
                        && !wanted.contains(&it.id)
                        && self.may_go(it, cutoff, pace).await?;
                }
                pace.rest().await?;
            }
            remember(&mut self.spare, instance, &family, is_spare);
            if is_spare {
                spare.extend(family.members);
            }
        }
        // What is removed is not asked about again.
        if pace.mode == Mode::Remove {
            self.spare.retain(|id, _| !spare.contains(id));
        }
        Ok(spare)
    }

    pub async fn has_spare_logs(&mut self, instance: &Instance, cutoff: Timestamp) -> Result<bool> {
        let known = self.spare_logs.remove(&instance.id);
        if !self.is_over(instance, cutoff).await? {
            return Ok(false);
        }
        if let Some(all_are_over) = known {
            return Ok(all_are_over);
        }
        let (mut family, mut all_are_over) = (Family::of(instance), true);
        while all_are_over && let Some(relatives) = family.more(&self.engine.store).await? {
            for it in &relatives {
                all_are_over = all_are_over && self.is_over(it, Timestamp::MAX).await?;
            }
        }
        remember(&mut self.spare_logs, instance, &family, all_are_over);
        Ok(all_are_over)
    }

    async fn may_go(
        &mut self,
        instance: &Instance,
        cutoff: Timestamp,
        pace: &mut Pace<'_>,
    ) -> Result<bool> {
        Ok(self.is_over(instance, cutoff).await? && !self.is_relied_on(instance, pace).await?)
    }

    /// It ended before `cutoff`, and no request can make it go on. That never changes back.
    async fn is_over(&self, instance: &Instance, cutoff: Timestamp) -> Result<bool> {
        if instance.state.is_live() || instance.ended_at.is_none_or(|at| at >= cutoff) {
            return Ok(false);
        }
        Ok(!instance.state.is_stopped() || self.engine.is_lost(instance).await?)
    }

    async fn is_relied_on(&mut self, instance: &Instance, pace: &mut Pace<'_>) -> Result<bool> {
        let (engine, id, workflow) = (self.engine, instance.id, &instance.workflow);
        let reliances = match &mut self.reliances {
            Some(known) => known,
            unknown => unknown.insert(Reliances::read(engine, pace).await?),
        };
        if reliances.instances.contains(&id) || engine.mailboxes().contains_key(&id) {
            return Ok(true);
        }
        // One for each date stays, as a start for any past date may come to wait for it.
        if reliances.awaited.contains(workflow)
            && engine.store.completed_for(workflow, instance.date).await? == Some(id)
        {
            return Ok(true);
        }
        // The next `run` with these parameters reports on it, or warns of the rows that it left.
        if (instance.unreported || instance.state.is_stopped())
            && engine.version(instance.version).await?.stored.origin == Origin::Run
        {
            let alike = engine
                .store
                .instances_with(workflow, &instance.params)
                .await?;
            if alike.iter().any(|it| it.instance.id == id) {
                return Ok(true);
            }
        }
        if feeds(instance).is_empty() {
            return Ok(false);
        }
        if !self.feeders.contains_key(workflow) {
            let newest = engine.newest_of_feeds(workflow).await?;
            let ids = newest.iter().map(|(instance, _)| instance.id);
            self.feeders.insert(workflow.clone(), ids.collect());
        }
        Ok(self.feeders[workflow].contains(&id))
    }
}

/// Instances are asked about oldest first, so only the later relatives are still to come.
fn remember(
    answers: &mut HashMap<InstanceId, bool>,
    asked: &Instance,
    family: &Family,
    answer: bool,
) {
    let later = family.ids.iter().filter(|id| **id > asked.id);
    answers.extend(later.map(|id| (*id, answer)));
}

impl Reliances {
    async fn read(engine: &Engine, pace: &mut Pace<'_>) -> Result<Self> {
        let (mut all, store) = (Self::default(), &engine.store);
        all.instances
            .extend(store.captures().await?.iter().map(|it| it.instance));
        for range in store.ranges().await?.into_iter().filter(|it| it.is_live) {
            all.instances
                .extend(engine.range_view(range).await?.instance);
        }
        for (_, version) in store.deployed().await? {
            all.note_waits(&*engine.version(version).await?);
        }
        let is_unfinished = |state: &InstanceState| state.is_live() || state.is_stopped();
        let states = Vec::from_iter(InstanceState::ALL.iter().copied().filter(is_unfinished));
        let (mut cursor, mut read) = (None, 0);
        loop {
            let batch = store
                .instances(None, &states, cursor, INSTANCES_PER_BATCH)
                .await?;
            let Some(last) = batch.last() else {
                return Ok(all);
            };
            if pace.mode == Mode::Preview && read >= MAX_INSTANCES_PREVIEWED {
                all.is_partial = true;
                return Ok(all);
            }
            (cursor, read) = (Some(last.instance.id), read + batch.len());
            for stored in &batch {
                all.note_unfinished(engine, &stored.instance).await?;
            }
            pace.rest().await?;
        }
    }

    async fn note_unfinished(&mut self, engine: &Engine, instance: &Instance) -> Result<()> {
        if engine.is_lost(instance).await? {
            return Ok(());
        }
        let versions = engine.versions_of(instance).await?;
        self.note_waits(&versions.original);
        self.instances.extend(instance.left_behind);
        // The later instance that makes its recovery one out of order.
        let carried = versions
            .current
            .and_then(|it| it.workflow.carry_over(&instance.params));
        let carried = carried.filter(|params| *params != instance.params);
        for params in std::iter::once(&instance.params).chain(&carried) {
            self.instances
                .extend(engine.store.later_instance(instance, params).await?);
        }
        Ok(())
    }

    fn note_waits(&mut self, version: &Version) {
        for task in &version.workflow.tasks {
            if let Action::Wait(Wait::Workflow(link)) = &task.action {
                self.awaited.insert(link.name.clone());
            }
        }
    }
}
