//! What is done to a capture from outside its attempts.

use model::Failure;

use super::identity::of_target;
use super::plan::Plan;
use super::requests::Ask;
use super::state::StateTables;
use crate::fault::{Result, refused};
use crate::request::Site;
use crate::sql::Keeper;

/// The bytes of log that the source keeps for the capture. `None` if it keeps nothing.
pub async fn held_log(site: &Site) -> Result<Option<u64>> {
    let plan = Plan::of(site)?;
    let (mut log, mut keeper) = (plan.open_log()?, plan.keeper(0, 0)?);
    let held = async {
        if let Some(bytes) = log.held_bytes().await? {
            return Ok(Some(bytes));
        }
        let Some(own) = state_tables(&plan, &mut keeper).await? else {
            return Ok(None);
        };
        match own.read_place(keeper.books()?.0).await?.place {
            Some(place) => Ok(log.gauge(&place).await?.map(|it| it.held_bytes)),
            None => Ok(None),
        }
    };
    let held = held.await;
    tokio::join!(log.close(), keeper.close());
    held
}

/// Has these tables copied again, or all if there are none: at once if the capture is streaming,
/// and otherwise when it next starts.
pub async fn copy_again(site: &Site, tables: &[String]) -> Result<()> {
    let plan = Plan::of(site)?;
    let all = 0..plan.tables.len();
    let find = |name: &String| {
        let exact = all.clone().find(|it| plan.name(*it) == name);
        let found = exact.or_else(|| all.clone().find(|it| plan.target_name(*it) == name));
        found.ok_or_else(|| {
            let known = Vec::from_iter(all.clone().map(|it| plan.name(it))).join(", ");
            refused(format!(
                "The capture has no table {name}. Its tables are {known}."
            ))
        })
    };
    let chosen = match tables {
        [] => all.clone().collect(),
        _ => tables.iter().map(find).collect::<Result<Vec<_>>>()?,
    };
    let mut keeper = plan.keeper(0, 0)?;
    let asked = async {
        // A capture that has never run will copy every table anyway.
        let Some(own) = state_tables(&plan, &mut keeper).await? else {
            return Ok(());
        };
        let (connection, _) = keeper.books()?;
        connection.begin().await?;
        for table in chosen {
            let target = plan.target_name(table);
            own.requests.add(connection, Ask::Copy, target).await?;
        }
        connection.commit().await
    };
    let asked = asked.await;
    keeper.close().await;
    asked
}

/// Each side is tidied even if the other cannot be reached.
pub(crate) async fn reset(site: &Site) -> Result<()> {
    let plan = Plan::of(site)?;
    let (mut log, mut keeper) = (plan.open_log()?, plan.keeper(0, 0)?);
    let placeless = placeless_target(&plan, &mut keeper).await;
    let forgotten = async {
        placeless.clone()?;
        keeper.forget_feed().await?;
        match state_tables(&plan, &mut keeper).await? {
            Some(own) => own.forget_place(keeper.books()?.0).await,
            None => Ok(()),
        }
    };
    let removed = async {
        if let Ok(Some(target)) = &placeless {
            log.refuse_unless_for(target).await?;
        }
        log.remove().await
    };
    let outcomes = (forgotten.await, removed.await);
    tokio::join!(log.close(), keeper.close());
    let (class, what) = match outcomes {
        (Ok(()), Ok(())) => return Ok(()),
        (Err(it), Ok(())) => (
            it.class,
            format!(
                "The source keeps nothing more for the capture, but the target still has its place. {it}"
            ),
        ),
        (Ok(()), Err(it)) => (
            it.class,
            format!(
                "The target has forgotten the capture's place, but the source may still keep its log. {it}"
            ),
        ),
        (Err(target), Err(source)) => (
            source.class,
            format!("Neither the source nor the target could be reset. {source} {target}"),
        ),
    };
    Err(Failure::new(class, format!("{what} Then reset it again.")))
}

/// The target's identity, if it exists and has no place to show that the source's log is kept for it.
async fn placeless_target(plan: &Plan<'_>, keeper: &mut Keeper) -> Result<Option<String>> {
    if !keeper.connect(false).await? {
        return Ok(None);
    }
    if let Some(own) = state_tables(plan, keeper).await?
        && own.has_place(keeper.books()?.0).await?
    {
        return Ok(None);
    }
    let dialect = keeper.table.dialect;
    of_target(keeper.books()?.0, dialect).await.map(Some)
}

/// A row that is sent later could overwrite a newer one.
pub(crate) fn check_resendable(site: &Site) -> Result<()> {
    match Plan::of(site) {
        Ok(_) => Err(refused(format!(
            "A capture's rejects are not corrected or resent, as the source may have changed \
             since. Mend the row at the source, or mend the target table and run `reprise recopy \
             {} TABLE`.",
            site.checkpoint.workflow
        ))),
        Err(_) => Ok(()),
    }
}

/// Connects. `None` if no capture has written to the target.
pub async fn state_tables(plan: &Plan<'_>, keeper: &mut Keeper) -> Result<Option<StateTables>> {
    if !keeper.connect(false).await? {
        return Ok(None);
    }
    let own = StateTables::new(&keeper.table, &plan.id);
    Ok(own.exist(keeper.books()?.0).await?.then_some(own))
}
