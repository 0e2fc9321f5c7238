//! Deploying workflows, and starting them.

use std::{path::Path, sync::Arc};

use engine::Version;
use machine::Instance;
use model::{
    Caller, Date, Deployed, Error, InstanceView, LatestInstance, Result, StartRequest, WorkflowView,
};

use crate::Reprise;

fn doubling_warning(instance: &Instance) -> Option<String> {
    let Instance {
        id, state, date, ..
    } = instance;
    let left = machine::rows_left_part_done(instance).filter(|_| state.is_stopped())?;
    Some(format!(
        "The latest instance, {id} of {date}, is {state}: {left} A new instance that reads the same file \
         loads those rows again. To finish that load, recover {id}."
    ))
}

impl Reprise {
    pub(crate) async fn deploy_file(&self, file: &[u8], dir: Option<&str>) -> Result<Deployed> {
        let parsed = definition::parse(file).map_err(Error::invalid)?;
        let before = self.engine.current_version(&parsed.workflow.name).await?;
        let dir = match (dir, &before) {
            (Some(dir), _) if !Path::new(dir).is_absolute() || !Path::new(dir).is_dir() => {
                let message = format!(
                    "{dir} is not the full path of a folder on the server. Name the workflow's folder there (--dir)."
                );
                return Err(Error::in_field("dir", message));
            }
            (Some(dir), _) => dir.to_owned(),
            (None, Some(before)) => before.stored.dir.clone(),
            (None, None) => std::env::current_dir()
                .map_err(|error| {
                    Error::in_field(
                        "dir",
                        format!("Give a folder, because the server has no working folder: {error}"),
                    )
                })?
                .display()
                .to_string(),
        };
        let version = self.engine.deploy(parsed, dir).await?;
        Ok(Deployed {
            moved_from: before
                .as_ref()
                .map(|before| before.stored.dir.clone())
                .filter(|dir| *dir != version.stored.dir),
            changed: before
                .is_none_or(|before| before.workflow.fingerprint != version.workflow.fingerprint),
            workflow: self.workflow_view(&version).await?,
        })
    }

    pub(crate) async fn deployed(&self, name: &str) -> Result<Arc<Version>> {
        let version = self.engine.current_version(name).await?;
        version.ok_or_else(|| {
            let is_near = |other: &String| {
                (name.len() <= other.len() + 2 && strsim::damerau_levenshtein(other, name) <= 2)
                    || name.contains(other.as_str())
            };
            let advice = match self.engine.deployed_names().into_iter().find(is_near) {
                Some(near) => format!("Did you mean {near}?"),
                None => "Deploy it with `reprise deploy FILE`.".into(),
            };
            Error::not_found(format!("There is no workflow \"{name}\". {advice}"))
        })
    }

    pub(crate) async fn workflow_view(&self, version: &Version) -> Result<WorkflowView> {
        let workflow = &version.workflow;
        let latest = self
            .engine
            .store
            .instances(Some(&workflow.name), &[], None, 1)
            .await?
            .pop();
        Ok(WorkflowView {
            name: workflow.name.clone(),
            version: version.stored.number,
            recovery: workflow.recovery,
            max_running: workflow.max_running,
            parameters: workflow.parameters.clone(),
            tasks: machine::task_views(workflow),
            dir: version.stored.dir.clone(),
            source: version.stored.source.clone(),
            deployed_at: version.stored.created_at,
            latest: latest.map(|stored| LatestInstance {
                id: stored.instance.id,
                state: stored.instance.state,
                created_at: stored.instance.created_at,
                warning: doubling_warning(&stored.instance),
            }),
        })
    }

    pub(crate) async fn start_version(
        &self,
        caller: &Caller,
        version: Arc<Version>,
        request: StartRequest,
    ) -> Result<InstanceView> {
        let params = version
            .workflow
            .bind(request.params)
            .map_err(Error::invalid)?;
        let date = request.date.unwrap_or_else(|| self.today());
        let start = engine::Start::new(params, date, caller.name.clone());
        Ok(self.engine.start_instance(version, start).await?.instance)
    }

    pub(crate) fn today(&self) -> Date {
        jiff::tz::Offset::UTC
            .to_datetime(self.engine.clock.now())
            .date()
    }
}
