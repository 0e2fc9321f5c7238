//! Deploying, deleting and disabling workflows.

use std::{collections::BTreeMap, sync::Arc};

use definition::{Parsed, Workflow};
use model::{Deleted, Disabled, Result};
use store::{NewVersion, Origin, Standing, StoredVersion};
use tokio::sync::OwnedMutexGuard;

use crate::{Engine, Version, crash_point::crash_point, secrets::SecretName};

const UNFINISHED: &str = "The delete has not finished.";

/// While it is held, nobody else changes what is deployed.
pub struct ReleaseTurn {
    _held: OwnedMutexGuard<()>,
    /// If the store refused it, the release fails with that.
    among_nodes: Result<crate::HeldTurn>,
}

pub struct Addition {
    pub parsed: Parsed,
    pub dir: String,
    /// `None` keeps the one before.
    pub came_from: Option<String>,
    /// `None` keeps the one before.
    pub folder: Option<String>,
    /// Only for one that is not disabled already.
    pub disabled: Option<Disabled>,
}

pub struct Release {
    pub by: String,
    pub additions: Vec<Addition>,
    /// For one that is deleted already, only what it left behind is removed.
    pub removals: Vec<String>,
    pub paused: bool,
    pub imported: store::Imported,
}

/// By workflow: why a deleted one still keeps something at its sources or targets.
pub type Leftovers = BTreeMap<String, String>;

impl Engine {
    pub async fn take_turn_to_release(&self) -> ReleaseTurn {
        ReleaseTurn {
            _held: self.catalog.releasing.clone().lock_owned().await,
            among_nodes: self.take_turn_to_edit("release").await,
        }
    }

    /// Stores the file that `run` was given, and makes it current for this process alone.
    pub async fn deploy(self: &Arc<Self>, parsed: Parsed, dir: String) -> Result<Arc<Version>> {
        let (workflow, new) = self.new_version(parsed, dir, Origin::Run, "");
        let release = store::Release {
            versions: vec![new],
            ..store::Release::default()
        };
        Ok(self
            .commit_release(release, vec![workflow])
            .await?
            .remove(0))
    }

    /// All or nothing. It goes on to its end even if the caller hangs up.
    pub async fn release(
        self: &Arc<Self>,
        turn: ReleaseTurn,
        release: Release,
    ) -> Result<Leftovers> {
        let engine = self.clone();
        in_turn(
            turn,
            async move { Box::pin(engine.carry_out(release)).await },
        )
        .await
    }

    /// Once this returns, no start is under way that saw the workflow as it was.
    pub async fn set_disabled(
        self: &Arc<Self>,
        turn: ReleaseTurn,
        workflow: String,
        disabled: Option<Disabled>,
    ) -> Result<()> {
        let engine = self.clone();
        in_turn(turn, async move {
            let _closed = engine.close(&workflow).await?;
            engine.amend(&workflow, |it| it.disabled = disabled).await
        })
        .await
    }

    pub async fn set_folder(
        self: &Arc<Self>,
        turn: ReleaseTurn,
        workflow: String,
        folder: String,
    ) -> Result<()> {
        let engine = self.clone();
        in_turn(turn, async move {
            engine.amend(&workflow, |it| it.folder = Some(folder)).await
        })
        .await
    }

    /// Whether a deploy has stored a password for this log-in of the workflow.
    pub fn has_password(&self, workflow: &str, login: &str) -> bool {
        let name = SecretName::Login {
            origin: Origin::Deploy,
            workflow,
            login,
        };
        self.settings().secrets.get(&name).is_some()
    }

    async fn carry_out(self: &Arc<Self>, mut release: Release) -> Result<Leftovers> {
        release.removals.sort();
        let (mut change, mut closed) = (store::Release::default(), Vec::new());
        change.paused = release.paused;
        change.imported = release.imported;
        for name in &release.removals {
            closed.push(self.close(name).await?);
            self.refuse_if_live(name).await?;
            if let Some(version) = self.current_version(name).await? {
                let standing = Standing {
                    disabled: None,
                    folder: None,
                    deleted: Some(Deleted {
                        by: release.by.clone(),
                        at: self.clock.now(),
                        leftovers: Some(UNFINISHED.to_owned()),
                    }),
                    retired_through: Some(version.id),
                    ..self.standing(name)
                };
                change.standings.insert(name.clone(), standing);
            }
        }
        let (mut workflows, mut leftovers) = (Vec::new(), Leftovers::new());
        for addition in release.additions {
            let name = addition.parsed.workflow.name.clone();
            // A new workflow must not go on from where a deleted one of its name left off.
            leftovers.extend(self.clear_away(&name).await);
            let before = self.standing(&name);
            let (workflow, mut new) =
                self.new_version(addition.parsed, addition.dir, Origin::Deploy, &release.by);
            new.retired_through = before.retired_through;
            let standing = Standing {
                came_from: match before.deleted {
                    Some(_) => addition.came_from,
                    None => addition.came_from.or(before.came_from),
                },
                folder: addition.folder.or(before.folder),
                disabled: before.disabled.or(addition.disabled),
                deleted: None,
                ..before
            };
            change.standings.insert(name, standing);
            change.versions.push(new);
            workflows.push(workflow);
        }
        self.commit_release(change, workflows).await?;
        drop(closed);
        crash_point("released");
        // Only now, as what a source has discarded cannot be rolled back.
        for name in &release.removals {
            leftovers.extend(self.clear_away(name).await);
        }
        Ok(leftovers)
    }

    /// Removes what a deleted workflow may still keep, and records how that went.
    async fn clear_away(self: &Arc<Self>, name: &str) -> Option<(String, String)> {
        let mut deleted = self.standing(name).deleted?;
        deleted.leftovers.as_ref()?;
        let why = self.reset(name).await.err().map(|error| error.message);
        deleted.leftovers = why.clone();
        if let Err(error) = self.amend(name, |it| it.deleted = Some(deleted)).await {
            tracing::warn!("The end of the delete of {name} could not be saved: {error}");
        }
        let why = why?;
        tracing::warn!("The deleted workflow {name} still keeps something: {why}");
        Some((name.to_owned(), why))
    }

    async fn amend(self: &Arc<Self>, name: &str, change: impl FnOnce(&mut Standing)) -> Result<()> {
        let (mut standing, mut release) = (self.standing(name), store::Release::default());
        change(&mut standing);
        release.standings.insert(name.to_owned(), standing);
        self.commit_release(release, Vec::new()).await.map(drop)
    }

    fn new_version(
        &self,
        parsed: Parsed,
        dir: String,
        origin: Origin,
        by: &str,
    ) -> (Workflow, NewVersion) {
        let workflow = &parsed.workflow.name;
        let keyed = |(login, password): (String, _)| {
            let name = SecretName::Login {
                origin,
                workflow,
                login: &login,
            };
            (name.key(), password)
        };
        let (files, contents) = parsed.files.into_iter().unzip();
        let new = NewVersion {
            version: StoredVersion {
                number: 0,
                workflow: workflow.clone(),
                origin,
                source: parsed.source,
                dir,
                files,
                deployed_by: by.to_owned(),
                created_at: self.clock.now(),
            },
            contents,
            passwords: parsed.passwords.into_iter().map(keyed).collect(),
            retired_through: None,
        };
        (parsed.workflow, new)
    }

    /// `workflows` are those of the release's versions.
    async fn commit_release(
        self: &Arc<Self>,
        release: store::Release,
        workflows: Vec<Workflow>,
    ) -> Result<Vec<Arc<Version>>> {
        let engine = self.clone();
        self.edit(async move {
            let midway = || crash_point("version_added");
            let stored = engine.store.apply_release(&release, midway).await;
            // The passwords come first, so that no start finds a version without them.
            let _ = engine.reload_settings().await;
            if stored.is_err() && !release.standings.is_empty() {
                // The commit may have been made, and only its reply lost.
                let _ = engine.catalog.reload(&engine.store).await;
                engine.reschedule();
            }
            let version = |((id, stored), workflow)| {
                Arc::new(Version {
                    id,
                    workflow,
                    stored,
                })
            };
            let versions: Vec<_> = stored?.into_iter().zip(workflows).map(version).collect();
            let _reloading = engine.catalog.reloading.lock().await;
            engine.catalog.take_in(&versions, release.standings);
            engine.reschedule();
            Ok(versions)
        })
        .await
    }
}

async fn in_turn<T: Send + 'static>(
    turn: ReleaseTurn,
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    turn.among_nodes.as_ref().map_err(Clone::clone)?;
    let work = tokio::spawn(async move {
        let _turn = turn;
        work.await
    });
    work.await.expect("a release does not panic")
}
