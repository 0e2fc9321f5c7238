//! Walks from an instance to all that its parents and children lead to, a batch at a time.

use std::collections::HashSet;

use machine::Instance;
use model::{InstanceId, Result};
use store::Store;

use super::pass::INSTANCES_PER_BATCH;

pub(super) struct Family {
    /// Those that have been heard of so far.
    pub ids: HashSet<InstanceId>,
    /// Those of them that have been read.
    pub members: Vec<InstanceId>,
    unread: Vec<InstanceId>,
}

impl Family {
    pub fn of(instance: &Instance) -> Self {
        let mut family = Self {
            ids: HashSet::from([instance.id]),
            members: Vec::new(),
            unread: Vec::new(),
        };
        family.follow(instance);
        family
    }

    /// More of the first one's relatives, or `None` when all are read.
    pub async fn more(&mut self, store: &Store) -> Result<Option<Vec<Instance>>> {
        if self.unread.is_empty() {
            return Ok(None);
        }
        let left = self
            .unread
            .len()
            .saturating_sub(INSTANCES_PER_BATCH as usize);
        let found = store.instances_by_id(&self.unread.split_off(left)).await?;
        let found = Vec::from_iter(found.into_iter().map(|it| it.instance));
        found.iter().for_each(|member| self.follow(member));
        Ok(Some(found))
    }

    fn follow(&mut self, member: &Instance) {
        self.members.push(member.id);
        let children = member.attempts.iter().filter_map(|it| it.child());
        let relatives = children.flat_map(|it| [it.id, it.replaces]).flatten();
        let relatives = relatives.chain(member.parent.as_ref().map(|it| it.id));
        self.unread
            .extend(relatives.filter(|id| self.ids.insert(*id)));
    }
}
