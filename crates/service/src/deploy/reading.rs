//! From a submitted file to a workflow with its folder and its files.

use std::{
    collections::HashMap,
    path::{Component, Path},
};

use base64::{Engine as _, prelude::BASE64_STANDARD};
use definition::{Contents, Glance, Parsed};
use engine::{Addition, Version};
use model::{Error, Problem, Result, SentFile, Submission, utc};

use super::{Candidate, Proposal};
use crate::Reprise;

impl Reprise {
    /// What is wrong with the file goes into `proposal`, so that the other files are read too.
    pub(super) async fn read_submission(
        &self,
        mut submission: Submission,
        proposal: &mut Proposal,
    ) -> Result<()> {
        let (path, text) = (submission.path.clone(), submission.text.clone());
        let parsed = blocking(move || definition::parse(text.as_bytes())).await;
        let name = match &parsed {
            Ok(parsed) => Glance::Workflow(Some(parsed.workflow.name.clone())),
            Err(_) => definition::glance(&submission.text),
        };
        let twin = match name {
            Glance::Workflow(Some(name)) => proposal.names.insert(name, path.clone()),
            _ => None,
        };
        let mut report = |problems: Vec<Problem>| {
            for problem in problems {
                // One wrong --dir would otherwise be reported for every file.
                let is_repeat = problem.location.is_none()
                    && proposal.problems.iter().any(|(_, it)| *it == problem);
                if !is_repeat {
                    proposal.problems.push((path.clone(), problem));
                }
            }
            Ok(())
        };
        let mut parsed = match parsed {
            Ok(parsed) => parsed,
            Err(problems) => return report(problems),
        };
        let name = &parsed.workflow.name;
        if let Some(twin) = twin {
            return report(vec![Problem {
                field: None,
                location: Some(parsed.workflow.name_location),
                message: format!("{twin} defines the same workflow, `{name}`. Rename one."),
            }]);
        }
        let before = self.engine.current_version(name).await?;
        let mut problems = Vec::new();
        if let Some(base) = submission.based_on {
            refuse_if_overtaken(name, base, before.as_deref())?;
            let has_stars = |it: &Version| definition::concealed_password(&it.stored.source);
            if before.as_deref().and_then(has_stars).is_none() {
                problems.extend(definition::concealed_password(&submission.text));
            }
        }
        let dir = match folder(&submission, before.as_deref()) {
            Ok(dir) => dir,
            Err(why) => return report(vec![Problem::in_field("dir", why)]),
        };
        let place = match &submission.folder {
            Some(typed) => match model::checked_folder(typed) {
                Ok(place) => Some(place),
                Err(error) => return report(error.problems),
            },
            None if self.engine.standing(name).folder.is_some() => None,
            None => submission
                .subfolder
                .as_deref()
                .and_then(|it| model::checked_folder(it).ok())
                .filter(|it| !it.is_empty()),
        };
        let kept = match (&submission.files, &submission.dir, &before) {
            (None, None, Some(before)) => self.kept_files(before).await?,
            _ => HashMap::new(),
        };
        let (sent, in_dir) = (submission.files.take(), dir.clone());
        let carried = blocking(move || carry(&mut parsed, sent, kept, &in_dir).map(|()| parsed));
        match carried.await {
            Err(missing) => report([problems, missing].concat()),
            Ok(_) if !problems.is_empty() => report(problems),
            Ok(parsed) => {
                proposal.candidates.push(Candidate {
                    path: submission.path,
                    addition: Addition {
                        parsed,
                        dir,
                        came_from: submission.came_from,
                        folder: place,
                        disabled: None,
                    },
                    before,
                    is_edit: submission.based_on.is_some(),
                    warnings: Vec::new(),
                });
                Ok(())
            }
        }
    }

    async fn kept_files(&self, version: &Version) -> Result<HashMap<String, Contents>> {
        let mut kept = HashMap::new();
        for file in &version.stored.files {
            let contents = Contents {
                bytes: self.engine.store.file_contents(file).await?,
                executable: file.executable,
            };
            kept.insert(file.path.clone(), contents);
        }
        Ok(kept)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    let done = tokio::task::spawn_blocking(work).await;
    done.expect("reading a workflow does not panic")
}

fn refuse_if_overtaken(name: &str, base: u32, current: Option<&Version>) -> Result<()> {
    match current.map(|it| &it.stored) {
        Some(now) if now.number != base => Err(Error::refused(format!(
            "{} deployed version {} of {name} at {}, and this text is not based on it.",
            now.deployed_by,
            now.number,
            utc(now.created_at)
        ))),
        None if base > 0 => Err(Error::refused(format!(
            "{name} is not deployed, so there is no version {base} to replace."
        ))),
        _ => Ok(()),
    }
}

fn folder(submission: &Submission, before: Option<&Version>) -> Result<String, String> {
    let dir = match (&submission.dir, before) {
        (Some(dir), _) if !Path::new(dir).is_absolute() || !Path::new(dir).is_dir() => {
            return Err(format!(
                "{dir} is not the full path of a folder on the server. Name the workflow's folder there (--dir)."
            ));
        }
        (Some(dir), _) => dir.into(),
        (None, Some(before)) => before.stored.dir.clone().into(),
        (None, None) => std::env::current_dir().map_err(|error| {
            format!("Give a folder, because the server has no working folder: {error}")
        })?,
    };
    let subfolder = Path::new(submission.subfolder.as_deref().unwrap_or_default());
    if !subfolder
        .components()
        .all(|it| matches!(it, Component::Normal(_)))
    {
        return Err("`subfolder` must be a relative path that stays inside `dir`.".to_owned());
    }
    // By components, so that a final slash is no change of folder.
    let parts = dir.components().chain(subfolder.components());
    Ok(parts.collect::<std::path::PathBuf>().display().to_string())
}

fn carry(
    parsed: &mut Parsed,
    sent: Option<Vec<SentFile>>,
    mut kept: HashMap<String, Contents>,
    dir: &str,
) -> Result<(), Vec<Problem>> {
    parsed.carry(|path| {
        let Some(sent) = &sent else {
            let read = || Contents::read(Path::new(dir), path);
            return kept.remove(path).map_or_else(read, Ok);
        };
        let file = sent.iter().find(|it| it.path == path);
        let file = file.ok_or_else(|| format!("`{path}` was not sent with the workflow."))?;
        let bytes = BASE64_STANDARD.decode(&file.base64);
        Ok(Contents {
            bytes: bytes.map_err(|error| format!("`{path}` was not sent as base64: {error}"))?,
            executable: file.executable,
        })
    })
}
