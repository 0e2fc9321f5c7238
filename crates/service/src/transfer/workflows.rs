//! Plans the import of workflows and their schedules.

use std::path::{Component, Path, PathBuf};

use machine::ScheduleState;
use model::{
    Error, Export, ExportedWorkflow, ImportedKind, Result, SentFile, Submission, checked_folder,
};
use store::ImportedSchedule;

use super::{plan::Plan, reading::Definitions};
use crate::{Reprise, changes::differing_fields, names::Named, schedules::problems_of};

const MAX_DIR_BYTES: usize = 1024;

fn checked_dir(dir: &str) -> Result<&Path> {
    let path = Path::new(dir);
    let is_plain = path.components().all(|it| it != Component::ParentDir);
    if !path.is_absolute() || !is_plain || dir.len() > MAX_DIR_BYTES || dir.contains('\0') {
        let message = "Give the full path of a directory on the server, with no .. in it.";
        return Err(Error::in_field("dir", message));
    }
    Ok(path)
}

/// The deepest directory that holds them all.
fn common_dir(workflows: &[ExportedWorkflow]) -> &Path {
    let first = Path::new(workflows.first().map_or("/", |it| &it.dir));
    let holds_all = |dir: &&Path| {
        workflows
            .iter()
            .all(|it| Path::new(&it.dir).starts_with(dir))
    };
    first.ancestors().find(holds_all).unwrap_or(first)
}

fn sorted(files: &[SentFile]) -> Vec<(&str, &str, bool)> {
    let files = files.iter();
    let mut files = Vec::from_iter(files.map(|it| (&*it.path, &*it.base64, it.executable)));
    files.sort_unstable();
    files
}

impl Reprise {
    pub(super) async fn plan_workflows(
        &self,
        export: &Export,
        definitions: &Definitions,
        plan: &mut Plan<'_>,
    ) -> Result<()> {
        let kind = ImportedKind::Workflow;
        let new_root = plan.options.dir.as_deref().map(checked_dir).transpose()?;
        let old_root = common_dir(&export.workflows);
        for given in &export.workflows {
            let (name, definition) = (&given.name, &definitions[&given.name]);
            let dir = plan.checked(kind, name, checked_dir(&given.dir));
            let folder = plan.checked(kind, name, checked_folder(&given.folder));
            let disabled = given.disabled.as_deref().map(|it| self.checked_reason(it));
            let disabled = plan.checked(kind, name, disabled.transpose()).flatten();
            let Some((dir, folder)) = dir.zip(folder) else {
                continue;
            };
            let dir: PathBuf = match (new_root, dir.strip_prefix(old_root)) {
                (Some(root), Ok(rest)) => root.components().chain(rest.components()).collect(),
                _ => dir.to_owned(),
            };
            let differences = match self.engine.current_version(name).await? {
                Some(ours) => {
                    let files = self.sent_files(&ours).await?;
                    let parts = [
                        ("text", ours.stored.source == given.text),
                        ("dir", Path::new(&ours.stored.dir) == dir),
                        ("folder", self.folder_of(name) == folder),
                        ("files", sorted(&files) == sorted(&given.files)),
                    ];
                    let differing = parts.into_iter().filter(|(_, is_same)| !is_same);
                    Some(differing.map(|(part, _)| part.to_owned()).collect())
                }
                None => None,
            };
            if !plan.takes(kind, name, differences) {
                continue;
            }
            if !dir.is_dir() {
                plan.note(format!("It runs in {}, which is new.", dir.display()));
            }
            if definition.schedule.is_some()
                && let Some(by) = plan.pause(given.schedule_paused)
            {
                plan.imported.pauses.push((name.clone(), by));
            }
            let below_root = dir.strip_prefix("/").unwrap_or(&dir);
            let submission = Submission {
                path: format!("workflow {name}"),
                text: given.text.clone(),
                // Unlike `dir`, a subfolder is created if need be.
                dir: Some("/".to_owned()),
                subfolder: Some(below_root.display().to_string()),
                folder: Some(folder),
                files: Some(given.files.clone()),
                ..Submission::default()
            };
            plan.submissions.push((submission, disabled));
        }
        Ok(())
    }

    pub(super) async fn plan_schedules(
        &self,
        export: &Export,
        definitions: &Definitions,
        plan: &mut Plan<'_>,
    ) -> Result<()> {
        let (kind, now) = (ImportedKind::Schedule, self.engine.clock.now());
        let entries = self.engine.schedules(None).await?;
        for given in &export.schedules {
            let (workflow, spec) = (&given.workflow, &given.spec);
            let id = format!("{workflow}:{}", given.name);
            let ours = entries.iter().find(|it| it.stored.id == id);
            let ours = ours.map(|it| it.stored.state.clone());
            let differences = ours.as_ref().map(|it| differing_fields(&it.spec, spec));
            if !plan.takes(kind, &id, differences) {
                continue;
            }
            let faults = match plan.saves(ImportedKind::Workflow, workflow) {
                true => Error::if_any(problems_of(&definitions[workflow], spec)),
                false => {
                    let deployed = self.deployed(workflow).await;
                    deployed.and_then(|it| Error::if_any(problems_of(&it.workflow, spec)))
                }
            };
            plan.checked(kind, &id, Named::Schedule.check(&given.name).and(faults));
            let mut state = ours.unwrap_or_else(|| ScheduleState::new(spec.clone(), now));
            state.respecify(spec.clone(), now);
            let paused_by = plan.pause(given.paused);
            plan.imported.schedules.push(ImportedSchedule {
                id,
                workflow: workflow.clone(),
                paused_by,
                state,
            });
        }
        Ok(())
    }
}
