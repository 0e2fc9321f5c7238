//! What a deploy or a delete does to a workflow, and to its stopped instances.

use definition::Fingerprint;
use engine::{Addition, Version};
use model::{
    Change, InstanceId, InstanceState, MAX_PAGE_SIZE, RecoveryMode, Result, WorkflowChange,
};
use store::Origin;

use super::Candidate;
use crate::{Reprise, difference::Later};

impl Reprise {
    pub(super) async fn change_by(
        &self,
        candidate: &Candidate,
        with_difference: bool,
    ) -> Result<WorkflowChange> {
        let Addition { parsed, dir, .. } = &candidate.addition;
        let (name, fingerprint) = (&parsed.workflow.name, parsed.workflow.fingerprint);
        let (before, files) = (candidate.before.as_deref(), parsed.stamps());
        let change = match before.map(|it| &it.stored) {
            None => Change::Added,
            Some(old) if (&old.source, &old.dir, &old.files) == (&parsed.source, dir, &files) => {
                Change::Unchanged
            }
            Some(_) => Change::Changed,
        };
        let last = self.last_version(name).await?;
        let number = last.map_or(0, |it| it.stored.number) + u32::from(change != Change::Unchanged);
        let later = Later {
            number,
            fingerprint,
            source: &parsed.source,
            dir,
            files: &files,
            unstored: &parsed.files,
        };
        let same_meaning = before.is_some_and(|it| it.workflow.fingerprint == fingerprint);
        let mut warnings = candidate.warnings.clone();
        if before.is_some() && !same_meaning {
            warnings.extend(self.outdated_captures(name).await?);
        }
        Ok(WorkflowChange {
            name: name.clone(),
            change,
            version: number,
            previous: before.map(|it| it.stored.number),
            same_meaning,
            dir: dir.clone(),
            moved_from: before
                .map(|it| it.stored.dir.clone())
                .filter(|old| old != dir),
            difference: match before.filter(|_| with_difference && change == Change::Changed) {
                Some(before) => Some(self.compare(before, later).await?),
                None => None,
            },
            unrecoverable: match same_meaning {
                true => Vec::new(),
                false => self.lost_recoveries(name, Some(fingerprint)).await?,
            },
            destroys: Vec::new(),
            warnings,
            leftovers: None,
        })
    }

    /// A capture may never end, and so never come to a new version by itself.
    async fn outdated_captures(&self, name: &str) -> Result<Vec<String>> {
        let captures = self.engine.captures(Some(name)).await?;
        let warnings = captures.iter().filter(|it| it.is_live).map(|capture| {
            let (task, id) = (&capture.task, capture.instance);
            format!(
                "The capture {task} is live, and keeps the tables and columns that it started with. \
                 To use the new version, run `reprise cancel {id}`, and then `reprise recover {id} \
                 --definition current`."
            )
        });
        Ok(warnings.collect())
    }

    pub(super) async fn removal_of(
        &self,
        version: &Version,
        warnings: Vec<String>,
    ) -> Result<WorkflowChange> {
        let (workflow, number) = (&version.workflow, version.stored.number);
        let feeds = workflow.tasks_with_feeds().map(|task| {
            format!(
                "What task {task} keeps between instances: its place in its source, with any \
                 replication slot, message keys and recovery files."
            )
        });
        let others = "Its schedules, with their pauses.".to_owned();
        Ok(WorkflowChange {
            name: workflow.name.clone(),
            change: Change::Removed,
            version: number,
            previous: Some(number),
            same_meaning: false,
            dir: version.stored.dir.clone(),
            moved_from: None,
            difference: None,
            destroys: feeds.chain([others]).collect(),
            unrecoverable: self.lost_recoveries(&workflow.name, None).await?,
            warnings,
            leftovers: None,
        })
    }

    /// `after` is the meaning that the workflow gets. With `None` it is deleted.
    async fn lost_recoveries(
        &self,
        name: &str,
        after: Option<Fingerprint>,
    ) -> Result<Vec<InstanceId>> {
        let engine = &self.engine;
        let states = InstanceState::ALL.iter().copied();
        let stopped: Vec<_> = states.filter(|it| it.is_stopped()).collect();
        let (mut lost, mut cursor) = (Vec::new(), None);
        loop {
            let page = engine
                .store
                .instances(Some(name), &stopped, cursor, MAX_PAGE_SIZE);
            let page = page.await?;
            for stored in &page {
                let own = engine.version(stored.instance.version).await?;
                let is_lost = match after {
                    Some(after) => {
                        own.workflow.fingerprint != after
                            && engine.view(&stored.instance).await?.recoverable
                    }
                    None => {
                        own.stored.origin == Origin::Deploy
                            && own.workflow.recovery != RecoveryMode::Off
                            && !engine.is_retired(&own)
                    }
                };
                lost.extend(is_lost.then_some(stored.instance.id));
            }
            match page.get(MAX_PAGE_SIZE as usize - 1) {
                Some(last) => cursor = Some(last.instance.id),
                None => return Ok(lost),
            }
        }
    }
}
