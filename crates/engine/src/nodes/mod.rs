//! The domain's nodes.

mod usage;

use std::{collections::BTreeMap, sync::Arc};

use model::{Error, NodeState, NodeView, Result, Timestamp, Usage};
use store::Setting;

use self::usage::Readings;
pub(crate) use self::usage::run as measure;
use crate::{Engine, Version, holds::Counted};

/// What this process knows of itself.
pub(crate) struct ThisNode {
    started_at: Timestamp,
    /// Each running task holds a clone.
    tasks: Counted,
    readings: Readings,
}

impl ThisNode {
    pub fn new(started_at: Timestamp) -> Self {
        Self {
            started_at,
            tasks: Counted::default(),
            readings: Readings::default(),
        }
    }

    /// A task counts as running until this is dropped.
    pub fn count_task(&self) -> Counted {
        self.tasks.clone()
    }

    pub fn running_tasks(&self) -> u32 {
        Arc::strong_count(&self.tasks) as u32 - 1
    }
}

impl Engine {
    /// By name.
    pub async fn nodes(&self) -> Result<Vec<NodeView>> {
        let (roster, settings) = (self.refresh_roster().await?, self.settings());
        let mut peers = Vec::from_iter(&roster.peers);
        // Of each name the live one is shown, or else the latest.
        peers.sort_by_key(|it| (it.is_alive(), it.member.renewed_at));
        let views = peers
            .iter()
            .filter_map(|it| it.view(settings.drained.contains(&it.member.name)));
        let views = views.chain([self.own_node()]);
        let by_name = BTreeMap::from_iter(views.map(|it| (it.name.clone(), it)));
        Ok(by_name.into_values().collect())
    }

    pub async fn node(&self, name: &str) -> Result<NodeView> {
        let node = self.nodes().await?.into_iter().find(|it| it.name == name);
        node.ok_or_else(|| {
            Error::not_found(format!(
                "There is no node \"{name}\". See `reprise node list`."
            ))
        })
    }

    /// It goes by name, so it outlasts a restart. Calls must not overlap.
    pub async fn set_drained(self: &Arc<Self>, name: &str, is_drained: bool) -> Result<()> {
        let (store, mut names) = (self.store.clone(), self.settings().drained.clone());
        names.retain(|it| it != name);
        names.extend(is_drained.then(|| name.to_owned()));
        self.edit(async move { store.set_setting(Setting::Drained, &names, &[]).await })
            .await
    }

    /// Takes a node that is gone off the list.
    pub async fn remove_node(self: &Arc<Self>, name: &str) -> Result<()> {
        let state = self.node(name).await?.state;
        if state.is_alive() {
            return Err(Error::refused(format!(
                "The node {name} is {state}. Stop it first."
            )));
        }
        self.store.forget_member(name).await?;
        self.set_drained(name, false).await
    }

    /// Those of `nodes` that can run the workflow's tasks when they are up.
    pub fn nodes_that_can_run<'a>(
        &self,
        version: &Version,
        nodes: &'a [NodeView],
    ) -> Vec<&'a NodeView> {
        let (workflow, all) = (&version.workflow, self.connections());
        let named = workflow.connections().into_iter();
        let connections = named.filter_map(|name| all.get(&model::ConnectionKey::of(name)));
        let labels = Vec::from_iter(connections.flat_map(|(it, _)| &it.label));
        // Each task needs the workflow's label, and only those of its own connections.
        let can_run = |node: &&NodeView| {
            workflow.label.iter().all(|it| node.labels.contains(it))
                && (labels.is_empty() || labels.iter().any(|it| node.labels.contains(it)))
        };
        nodes.iter().filter(can_run).collect()
    }

    pub fn own_node(&self) -> NodeView {
        let host = rustix::system::uname();
        let (options, running_tasks) = (&self.cluster.options, self.this_node.running_tasks());
        let is_drained = self.is_drained();
        NodeView {
            is_drained,
            labels: options.labels.iter().cloned().collect(),
            max_tasks: options.max_tasks,
            last_heard_at: None,
            name: self.node.clone(),
            state: match self.draining.is_cancelled() {
                true => NodeState::Stopping,
                false if is_drained && running_tasks > 0 => NodeState::Draining,
                false if is_drained => NodeState::Drained,
                false => NodeState::Up,
            },
            version: env!("CARGO_PKG_VERSION").to_owned(),
            host: host.nodename().to_string_lossy().into_owned(),
            started_at: self.this_node.started_at,
            running_tasks: running_tasks.into(),
            usage: self.this_node.readings.latest(),
        }
    }

    /// This node's last hour, oldest first.
    pub fn usage_history(&self) -> Vec<Usage> {
        self.this_node.readings.all()
    }
}
