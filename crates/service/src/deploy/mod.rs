//! Checks a deploy or a delete as a whole, says what it changes, and has the engine carry it out.

mod changes;
mod importing;
mod names;
mod pruning;
mod reading;

use std::{path::Path, sync::Arc};

use engine::{Addition, Release, ReleaseTurn, Version};
use model::{
    Caller, Change, DeployOptions, DeployRequest, Disabled, Error, Problem, Result, WorkflowChange,
};

use crate::Reprise;

/// A file that has been read without an error.
struct Candidate {
    path: String,
    addition: Addition,
    /// The deployed version that it replaces.
    before: Option<Arc<Version>>,
    /// A person made it from that version's text, which has no passwords.
    is_edit: bool,
    warnings: Vec<String>,
}

#[derive(Default)]
struct Proposal {
    candidates: Vec<Candidate>,
    /// The name in each file, even in one with errors, with the file's path.
    names: std::collections::BTreeMap<String, String>,
    /// The last version of each workflow to delete, with the warnings about it.
    removals: Vec<(Arc<Version>, Vec<String>)>,
    /// Each with the path of its file, which is empty for a file that came alone.
    problems: Vec<(String, Problem)>,
    import: importing::Import,
}

impl Proposal {
    fn refuse_if_faulty(&mut self) -> Result<()> {
        let mut problems = std::mem::take(&mut self.problems);
        problems.sort_by(|a, b| (&a.0, a.1.location).cmp(&(&b.0, b.1.location)));
        let mut lines = Vec::new();
        for (path, problem) in &mut problems {
            if path.is_empty() {
                lines.push(problem.to_string());
            } else {
                lines.push(problem.in_file(path));
                problem.field = Some(path.clone());
            }
        }
        let problems = problems.into_iter().map(|(_, it)| it).collect();
        Error::if_any(problems).map_err(|error| Error {
            message: lines.join("\n"),
            ..error
        })
    }
}

fn unlocated(message: String) -> Problem {
    Problem {
        field: None,
        location: None,
        message,
    }
}

impl Reprise {
    pub(crate) async fn deploy_request(
        &self,
        caller: &Caller,
        request: DeployRequest,
    ) -> Result<Vec<WorkflowChange>> {
        if request.workflows.is_empty() {
            return Err(Error::in_field("workflows", "Give at least one workflow."));
        }
        let turn = self.engine.take_turn_to_release().await;
        let mut proposal = Proposal::default();
        for submission in request.workflows {
            self.read_submission(submission, &mut proposal).await?;
        }
        self.find_pruned(&request.prune, &mut proposal).await?;
        self.settle_proposal(turn, caller, proposal, request.options)
            .await
    }

    pub(crate) async fn remove_workflow(
        &self,
        caller: &Caller,
        name: &str,
        options: DeployOptions,
    ) -> Result<WorkflowChange> {
        let turn = self.engine.take_turn_to_release().await;
        let version = match self.last_version(name).await? {
            Some(version) if pruning::has_remains(&self.engine.standing(name)) => version,
            _ => self.deployed(name).await?,
        };
        self.engine.refuse_if_live(name).await?;
        let proposal = Proposal {
            removals: vec![(version, Vec::new())],
            ..Proposal::default()
        };
        let changes = self.settle_proposal(turn, caller, proposal, options);
        Ok(changes.await?.remove(0))
    }

    pub(crate) async fn set_disabled(&self, name: &str, disabled: Option<Disabled>) -> Result<()> {
        let turn = self.engine.take_turn_to_release().await;
        self.deployed(name).await?;
        self.engine
            .set_disabled(turn, name.to_owned(), disabled)
            .await
    }

    async fn settle_proposal(
        &self,
        turn: ReleaseTurn,
        caller: &Caller,
        mut proposal: Proposal,
        options: DeployOptions,
    ) -> Result<Vec<WorkflowChange>> {
        self.check_names(&mut proposal, options.allow_missing)
            .await?;
        proposal.refuse_if_faulty()?;
        let mut changes = Vec::new();
        for candidate in &proposal.candidates {
            changes.push(self.change_by(candidate, options.dry_run).await?);
        }
        for (version, warnings) in &proposal.removals {
            changes.push(self.removal_of(version, warnings.clone()).await?);
        }
        if options.dry_run {
            return Ok(changes);
        }
        let additions = proposal.candidates.into_iter().map(|it| it.addition);
        let removals = changes.iter().filter(|it| it.change == Change::Removed);
        let release = Release {
            by: caller.name.clone(),
            additions: additions.collect(),
            removals: removals.map(|it| it.name.clone()).collect(),
            paused: options.paused,
            imported: proposal.import.imported,
        };
        for Addition { dir, .. } in &release.additions {
            std::fs::create_dir_all(Path::new(dir)).map_err(|error| {
                Error::in_field(
                    "dir",
                    format!("{dir} cannot be made on the server: {error}."),
                )
            })?;
        }
        let mut leftovers = self.engine.release(turn, release).await?;
        for change in &mut changes {
            change.leftovers = leftovers.remove(&change.name);
        }
        Ok(changes)
    }
}
