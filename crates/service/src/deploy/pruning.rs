//! Finds the workflows that came from a folder and are no longer in it.

use std::path::Path;

use model::{Error, ErrorKind, PrunedFolder, Result};
use store::Standing;

use super::{Proposal, unlocated};
use crate::Reprise;

/// It is deployed, or its delete has left something behind.
pub(super) fn has_remains(standing: &Standing) -> bool {
    let deleted = standing.deleted.as_ref();
    deleted.is_none_or(|it| it.leftovers.is_some())
}

/// A deploy of the folder does not look into hidden folders, so it cannot miss what is in them.
fn holds(folder: &PrunedFolder, file: &str) -> bool {
    let below = Path::new(file).strip_prefix(&folder.came_from);
    below.is_ok_and(|below| {
        below
            .iter()
            .all(|it| !it.as_encoded_bytes().starts_with(b"."))
    })
}

impl Reprise {
    pub(super) async fn find_pruned(
        &self,
        folders: &[PrunedFolder],
        proposal: &mut Proposal,
    ) -> Result<()> {
        if folders
            .iter()
            .any(|it| it.came_from.is_empty() || it.dir.is_empty())
        {
            let message = "Give each folder's `came_from` and `dir`. Neither may be empty.";
            return Err(Error::in_field("prune", message));
        }
        // A file with errors may hide the name of its workflow.
        if folders.is_empty() || !proposal.problems.is_empty() {
            return Ok(());
        }
        for (name, standing) in self.engine.standings() {
            let is_gone = !proposal.names.contains_key(&name) && has_remains(&standing);
            let Some(file) = standing.came_from.filter(|_| is_gone) else {
                continue;
            };
            let Some(version) = self.last_version(&name).await? else {
                continue;
            };
            let dir = Path::new(&version.stored.dir);
            let mut its_folders = folders.iter();
            let Some(folder) = its_folders.find(|it| holds(it, &file) && dir.starts_with(&it.dir))
            else {
                continue;
            };
            let obstacle = match self.engine.refuse_if_live(&name).await {
                Err(error) if error.kind != ErrorKind::Refused => return Err(error),
                Err(live) => format!("Its workflow cannot be pruned. {live}"),
                Ok(()) if folder.other_files.contains(&file) => format!(
                    "It held the workflow {name}, and now holds none. Mend it or, to have {name} \
                     pruned, remove it."
                ),
                Ok(()) => {
                    proposal.removals.push((version, Vec::new()));
                    continue;
                }
            };
            proposal.problems.push((file, unlocated(obstacle)));
        }
        Ok(())
    }
}
