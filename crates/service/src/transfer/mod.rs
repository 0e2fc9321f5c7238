//! Export and import. An import checks everything, and is then saved as one deploy.

mod export;
mod parts;
mod plan;
mod reading;
mod withheld;
mod workflows;

use std::collections::BTreeSet;

use model::{
    Caller, Error, ImportAction, ImportOptions, ImportReport, Result, Withheld, WithheldKind,
    counted,
};
use store::Setting;

use self::plan::Plan;
use crate::Reprise;

const MAX_CONFLICTS_NAMED: usize = 10;

impl Reprise {
    pub(crate) async fn import_file(
        &self,
        caller: &Caller,
        file: Vec<u8>,
        options: ImportOptions,
    ) -> Result<ImportReport> {
        let read = tokio::task::spawn_blocking(move || reading::read(&file));
        let (export, definitions) = read.await.expect("reading an export does not panic")?;
        let _editing = self.turn_to_edit().await?;
        let turn = self.engine.take_turn_to_release().await;

        let mut plan = Plan::new(caller, &options);
        self.plan_settings(&export, &mut plan);
        self.plan_connections(&export, &mut plan);
        self.plan_variables(&export, &mut plan);
        self.plan_workflows(&export, &definitions, &mut plan)
            .await?;
        self.plan_schedules(&export, &definitions, &mut plan)
            .await?;
        Error::if_any(std::mem::take(&mut plan.problems))?;
        if !options.dry_run {
            refuse_conflicts(&plan)?;
        }

        let mut to_set = BTreeSet::from_iter(std::mem::take(&mut plan.dropped));
        for item in export.withheld {
            if self.would_lack(&item, &plan).await? {
                to_set.insert(item);
            }
        }
        let mut awaited = BTreeSet::from_iter(self.awaited().await?);
        awaited.extend(to_set.iter().cloned());
        plan.imported.set(Setting::Awaited, &awaited);

        let secrets = to_set.iter().filter(|it| it.kind == WithheldKind::Secret);
        let secrets = secrets.map(|it| it.name.clone()).collect();
        let (submissions, imported) = (plan.take_submissions(), plan.take_imported());
        let deploy = self.deploy_import(turn, caller, submissions, imported, secrets, &options);
        for change in Box::pin(deploy).await? {
            plan.note_change(change);
        }
        Ok(plan.into_report(to_set.into_iter().collect()))
    }

    /// What earlier imports came without, and nobody has set since.
    pub(crate) async fn awaited(&self) -> Result<Vec<Withheld>> {
        let awaited: Option<Vec<Withheld>> = self.engine.store.setting(Setting::Awaited).await?;
        let mut lacking = Vec::new();
        for item in awaited.unwrap_or_default() {
            if self.has(&item).await? == Some(false) {
                lacking.push(item);
            }
        }
        Ok(lacking)
    }
}

fn refuse_conflicts(plan: &Plan) -> Result<()> {
    let conflicts = plan.items.iter();
    let conflicts = conflicts.filter(|it| it.action == ImportAction::Conflict);
    let mut names = Vec::from_iter(conflicts.map(|it| format!("the {} {}", it.kind, it.name)));
    if names.is_empty() {
        return Ok(());
    }
    let count = counted(names.len() as u64, "thing");
    if names.len() > MAX_CONFLICTS_NAMED {
        names.splice(MAX_CONFLICTS_NAMED.., ["and more".to_owned()]);
    }
    Err(Error::refused(format!(
        "Nothing was imported, because the domain differs from the file in {count}: {}. Choose to \
         skip or to replace them (--on-conflict).",
        names.join(", ")
    )))
}
