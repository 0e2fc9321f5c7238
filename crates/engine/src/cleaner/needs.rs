//! Which old instances something still relies on.

use std::collections::{HashMap, HashSet};

use definition::{Action, Wait};
use machine::Instance;
use model::{InstanceId, InstanceState, MAX_PAGE_SIZE, Result, Timestamp};
use store::Origin;

use super::pass::INSTANCES_PER_BATCH;
use crate::{Engine, Version};

/// What is read once for a whole pass, and only if an instance could otherwise go.
#[derive(Default)]
struct Reliances {
    instances: HashSet<InstanceId>,
    /// The workflows whose completions a task may wait for.
    awaited: HashSet<String>,
}

pub(super) struct Needs<'a> {
    engine: &'a Engine,
    reliances: Option<Reliances>,
    /// By workflow, the instances through which a reset finds its queues' keys and recovery files.
    feeders: HashMap<String, HashSet<InstanceId>>,
}

impl<'a> Needs<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            reliances: None,
            feeders: HashMap::new(),
        }
    }

    /// Those of `batch` that may go, with their relatives: a family goes whole or not at all.
    pub async fn spare_instances(
        &mut self,
        batch: &[Instance],
        cutoff: Timestamp,
    ) -> Result<HashSet<InstanceId>> {
        let (mut families, mut seen) = (Vec::new(), HashSet::new());
        for instance in batch {
            if !seen.contains(&instance.id) && self.is_over(instance, cutoff).await? {
                let family = self.family(instance).await?;
                seen.extend(family.iter().map(|it| it.id));
                families.push(family);
            }
        }
        let wanted = self
            .engine
            .store
            .still_wanted(&Vec::from_iter(seen))
            .await?;
        let mut spare = HashSet::new();
        'families: for family in families {
            for member in &family {
                if wanted.contains(&member.id)
                    || !self.is_over(member, cutoff).await?
                    || self.is_relied_on(member).await?
                {
                    continue 'families;
                }
            }
            spare.extend(family.iter().map(|it| it.id));
        }
        Ok(spare)
    }

    pub async fn has_spare_logs(&self, instance: &Instance, cutoff: Timestamp) -> Result<bool> {
        if !self.is_over(instance, cutoff).await? {
            return Ok(false);
        }
        for member in self.family(instance).await? {
            if !self.is_over(&member, Timestamp::MAX).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// It ended before `cutoff`, and no request can make it go on. That never changes back.
    async fn is_over(&self, instance: &Instance, cutoff: Timestamp) -> Result<bool> {
        if instance.state.is_live() || instance.ended_at.is_none_or(|at| at >= cutoff) {
            return Ok(false);
        }
        Ok(!instance.state.is_stopped() || self.engine.is_lost(instance).await?)
    }

    /// The instance, and all that parents and children lead to.
    async fn family(&self, instance: &Instance) -> Result<Vec<Instance>> {
        let (mut family, mut known) = (vec![instance.clone()], HashSet::from([instance.id]));
        let mut followed = 0;
        while let Some(member) = family.get(followed) {
            let children = member.attempts.iter().filter_map(|it| it.child());
            let relatives = children.flat_map(|it| [it.id, it.replaces]).flatten();
            let relatives = relatives.chain(member.parent.as_ref().map(|it| it.id));
            let new = Vec::from_iter(relatives.filter(|id| known.insert(*id)));
            let found = self.engine.store.instances_by_id(&new).await?;
            family.extend(found.into_iter().map(|it| it.instance));
            followed += 1;
        }
        Ok(family)
    }

    async fn is_relied_on(&mut self, instance: &Instance) -> Result<bool> {
        let (engine, id, workflow) = (self.engine, instance.id, &instance.workflow);
        let reliances = match &mut self.reliances {
            Some(known) => known,
            unknown => unknown.insert(Reliances::read(engine).await?),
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
            self.feeders
                .insert(workflow.clone(), feeders(engine, workflow).await?);
        }
        Ok(self.feeders[workflow].contains(&id))
    }
}

/// Each queue that the instance consumed, as its task, source and target.
fn feeds(instance: &Instance) -> Vec<(String, String, String)> {
    let passes = instance.latest_passes().into_iter();
    let consuming = passes.filter(|pass| pass.mapping().source.is_consumed());
    let feed = |pass: machine::Pass<'_>| {
        (
            pass.task().to_owned(),
            machine::source_name(&pass.mapping().source),
            machine::target_name(&pass.mapping().target),
        )
    };
    consuming.map(feed).collect()
}

/// The newest instance of each feed, among those that a reset looks at.
async fn feeders(engine: &Engine, workflow: &str) -> Result<HashSet<InstanceId>> {
    let mut newest = HashMap::new();
    for stored in engine
        .store
        .instances(Some(workflow), &[], None, MAX_PAGE_SIZE)
        .await?
    {
        for feed in feeds(&stored.instance) {
            newest.entry(feed).or_insert(stored.instance.id);
        }
    }
    Ok(newest.into_values().collect())
}

impl Reliances {
    async fn read(engine: &Engine) -> Result<Self> {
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
        let mut cursor = None;
        loop {
            let batch = store
                .instances(None, &states, cursor, INSTANCES_PER_BATCH)
                .await?;
            let Some(last) = batch.last() else {
                return Ok(all);
            };
            cursor = Some(last.instance.id);
            for stored in &batch {
                all.note_unfinished(engine, &stored.instance).await?;
            }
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
