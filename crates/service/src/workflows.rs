//! The deployed workflows, and starting them.

use std::{collections::HashMap, sync::Arc};

use engine::{Start, Version};
use machine::Instance;
use model::{
    Caller, Date, Error, InstanceId, InstanceView, LatestInstance, Result, StartRequest,
    WorkflowView,
};
use store::StartKey;

use crate::Reprise;

const MAX_KEY_BYTES: usize = 255;

fn start_key(workflow: &str, key: Option<&str>) -> Result<Option<StartKey>> {
    match key {
        Some(key)
            if key.is_empty() || key.len() > MAX_KEY_BYTES || key.contains(char::is_control) =>
        {
            let message = format!("Give 1 to {MAX_KEY_BYTES} bytes of text, on one line.");
            Err(Error::in_field("key", message))
        }
        _ => Ok(key.map(|key| StartKey::new("request", &[&workflow, &key]))),
    }
}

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

    /// By name.
    pub(crate) async fn workflow_views(&self) -> Result<Vec<WorkflowView>> {
        let latest = self.engine.store.latest_instances().await?;
        let latest = latest
            .iter()
            .map(|it| (&it.instance.workflow, &it.instance));
        let latest: HashMap<_, _> = latest.collect();
        let view =
            |it: &Arc<Version>| self.workflow_view(it, latest.get(&it.workflow.name).copied());
        Ok(self.deployed_versions().await?.iter().map(view).collect())
    }

    pub(crate) async fn find_workflow(&self, name: &str) -> Result<WorkflowView> {
        let version = self.deployed(name).await?;
        let latest = self
            .engine
            .store
            .instances(Some(name), &[], None, 1)
            .await?;
        Ok(self.workflow_view(&version, latest.first().map(|it| &it.instance)))
    }

    fn workflow_view(&self, version: &Version, latest: Option<&Instance>) -> WorkflowView {
        let workflow = &version.workflow;
        let standing = self.engine.standing(&workflow.name);
        // A deleted workflow of the same name does not speak for this one.
        let retired = standing.retired_through.map_or(0, |id| id.0);
        WorkflowView {
            name: workflow.name.clone(),
            version: version.stored.number,
            recovery: workflow.recovery,
            max_running: self.engine.max_running(version),
            parameters: workflow.parameters.clone(),
            tasks: machine::task_views(workflow),
            dir: version.stored.dir.clone(),
            source: version.stored.source.clone(),
            files: version.stored.files.clone(),
            deployed_by: version.stored.deployed_by.clone(),
            deployed_at: version.stored.created_at,
            folder: standing.folder.unwrap_or_default(),
            came_from: standing.came_from,
            disabled: standing.disabled,
            latest: latest
                .filter(|it| it.version.0 > retired)
                .map(|instance| LatestInstance {
                    id: instance.id,
                    state: instance.state,
                    created_at: instance.created_at,
                    warning: doubling_warning(instance),
                }),
        }
    }

    pub(crate) async fn start_version(
        &self,
        caller: &Caller,
        version: Arc<Version>,
        request: StartRequest,
    ) -> Result<InstanceView> {
        let key = start_key(&version.workflow.name, request.key.as_deref())?;
        // Before the parameters are checked, as a deploy since the first try may have changed them.
        if let Some(key) = &key
            && let Some(id) = self.engine.store.started_with(key).await?
        {
            return self.repeated_start(id, request).await;
        }
        let params = version.workflow.bind(request.params.clone());
        let date = request.date.unwrap_or_else(|| self.today());
        let start = Start {
            key,
            ..Start::new(params.map_err(Error::invalid)?, date, caller.name.clone())
        };
        let started = self.engine.start_instance(version, start).await?;
        match started.is_new {
            true => Ok(started.instance),
            false => self.repeated_start(started.instance.id, request).await,
        }
    }

    /// A request with no date matches any, so that a retry may cross midnight.
    async fn repeated_start(&self, id: InstanceId, request: StartRequest) -> Result<InstanceView> {
        let instance = self.engine.stored(id).await?.instance;
        let workflow = &self.engine.version(instance.version).await?.workflow;
        if workflow
            .bind(request.params)
            .is_ok_and(|params| params == instance.params)
            && request.date.is_none_or(|date| date == instance.date)
        {
            return self.engine.view(&instance).await;
        }
        Err(Error::refused(format!(
            "This key has started instance {id}, with other parameters or another date. Nothing \
             was started now. A new start needs a new key."
        )))
    }

    pub(crate) fn folder_of(&self, workflow: &str) -> String {
        self.engine.standing(workflow).folder.unwrap_or_default()
    }

    pub(crate) fn today(&self) -> Date {
        jiff::tz::Offset::UTC
            .to_datetime(self.engine.clock.now())
            .date()
    }
}
