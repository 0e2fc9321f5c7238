//! An import is a deploy that saves more in its transaction.

use definition::{Use, UseKind};
use engine::ReleaseTurn;
use model::{
    Caller, ConnectionKey, DeployOptions, Disabled, ImportOptions, Result, Submission,
    WorkflowChange,
};
use store::Imported;

use super::Proposal;
use crate::Reprise;

#[derive(Default)]
pub(super) struct Import {
    pub imported: Imported,
    /// The import's report lists these already.
    secrets_to_set: Vec<String>,
}

impl Import {
    pub fn accounts_for(&self, used: &Use) -> bool {
        let mut connections = self.imported.connections.iter();
        let key = ConnectionKey::of(&used.name);
        match used.kind {
            UseKind::Connection => connections.any(|it| ConnectionKey::of(&it.name) == key),
            UseKind::Secret => self.secrets_to_set.contains(&used.name),
            UseKind::Login | UseKind::BareLogin => false,
        }
    }
}

impl Reprise {
    /// Each submission comes with why it is to be disabled.
    pub(crate) async fn deploy_import(
        &self,
        turn: ReleaseTurn,
        caller: &Caller,
        submissions: Vec<(Submission, Option<String>)>,
        imported: Imported,
        secrets_to_set: Vec<String>,
        options: &ImportOptions,
    ) -> Result<Vec<WorkflowChange>> {
        let mut proposal = Proposal {
            import: Import {
                imported,
                secrets_to_set,
            },
            ..Proposal::default()
        };
        for (submission, reason) in submissions {
            let position = proposal.candidates.len();
            self.read_submission(submission, &mut proposal).await?;
            if let Some(candidate) = proposal.candidates.get_mut(position) {
                candidate.addition.disabled = reason.map(|reason| Disabled {
                    by: caller.name.clone(),
                    at: self.engine.clock.now(),
                    reason,
                });
            }
        }
        let options = DeployOptions {
            dry_run: options.dry_run,
            paused: false,
            allow_missing: true,
        };
        self.settle_proposal(turn, caller, proposal, options).await
    }
}
