//! Names all that a capture lacks, at its source and in its target, and creates nothing.

use std::collections::{HashMap, HashSet};

use model::{FailureClass, Lack, Mode};

use super::log::{Log, position_lost};
use super::plan::Plan;
use super::schema::KeptShape;
use super::state::{Kept, State, StateTables};
use crate::fault::Result;
use crate::matching::Names;
use crate::request::Site;
use crate::sink::Table;
use crate::sql::edits::{MAX_INDEXED_COLUMNS, blocking_lack};
use crate::sql::name::TableName;
use crate::sql::source::only_text;
use crate::sql::{Connection, Dialect};

pub async fn check_capture(site: &Site) -> Result<Vec<Lack>> {
    let plan = Plan::of(site)?;
    let (mut log, mut keeper) = (plan.open_log()?, plan.keeper(0, 0)?);
    let checked = async {
        let mut state = State::default();
        if !keeper.connect(false).await? {
            return lacks(&plan, log.as_mut(), &keeper.table, None, &state.tables).await;
        }
        let beside = keeper.table.clone();
        let (own, (connection, _)) = (StateTables::new(&beside, &plan.id), keeper.books()?);
        if own.exist(connection).await? {
            state = own.read(connection).await?;
        }
        connection.editor().act_as_replica().await?;
        let mut found = lacks(
            &plan,
            log.as_mut(),
            &beside,
            Some(connection),
            &state.tables,
        )
        .await?;
        if let Some(place) = &state.place
            && matches!(log.gauge(place).await, Ok(None))
        {
            let lost = position_lost("the capture's replication slot no longer exists");
            found.push(blocking_lack(lost.message, None));
        }
        Ok(found)
    };
    let checked = checked.await;
    tokio::join!(log.close(), keeper.close());
    checked
}

/// `target` is `None` for a SQLite file that is yet to be made.
pub async fn lacks(
    plan: &Plan<'_>,
    log: &mut dyn Log,
    beside: &TableName,
    target: Option<&mut (dyn Connection + 'static)>,
    kept: &HashMap<String, Kept>,
) -> Result<Vec<Lack>> {
    let mut lacks = log.check().await?;
    let is_source_fit = !lacks.iter().any(|it| it.is_blocking);
    let (mut shapes, mut taken) = (Vec::new(), HashMap::new());
    for table in 0..plan.tables.len() {
        let found = unless_unfit(log.table(table).await, is_source_fit)?;
        let shape = found.map(|it| KeptShape::of(&it.shape));
        let problem = problem_of_name(plan, beside, table, &mut taken).or_else(|| {
            let problem = problem_of_shape(Dialect::of(plan.source).ok()?, beside, shape.as_ref()?);
            Some(format!(
                "{} cannot be made in the target. {}",
                plan.name(table),
                problem?
            ))
        });
        shapes.push(shape.filter(|_| problem.is_none()));
        lacks.extend(problem.map(|it| blocking_lack(it, None)));
    }
    let Some(target) = target else {
        return Ok(lacks);
    };
    let (source, mut read) = unless_unfit(log.whereabouts().await, is_source_fit)?;
    if source != only_text(target, beside.dialect.server_identity()).await? {
        read.clear();
    }
    let own = StateTables::new(beside, &plan.id);
    let rivals = match own.exist(target).await? {
        true => own.rivals(target).await?,
        false => HashMap::new(),
    };
    let folded = |schema: &str, table: &str| [schema, table].map(str::to_ascii_lowercase);
    let read: HashSet<_> = read.iter().map(|it| folded(&it.0, &it.1)).collect();
    for (table, shape) in shapes.iter().enumerate() {
        let Some(shape) = shape else { continue };
        let name = beside.beside(plan.target_name(table));
        let name = target.resolve(&name).await?;
        let schema = name.schema.as_deref().unwrap_or_default();
        if read.contains(&folded(schema, &name.name)) {
            let problem = format!(
                "The target table {} is a table that the capture reads. Give the target another \
                 database or a schema, or the table another name with `as`.",
                name.name
            );
            lacks.push(blocking_lack(problem, None));
            continue;
        }
        let found = match target.table(&name).await {
            Ok(Some(found)) => found,
            Ok(None) => continue,
            Err(failure) if failure.class == FailureClass::Other => {
                lacks.push(blocking_lack(failure.message, None));
                continue;
            }
            Err(failure) => return Err(failure),
        };
        let kept = kept.get(plan.target_name(table));
        let rival = rivals.get(plan.target_name(table));
        if let Some(rival) =
            rival.filter(|it| kept.is_none() && it.is_streaming && it.name != plan.title())
        {
            let problem = format!(
                "The target table {} is being filled by the capture {}. Give this one another \
                 `schema`, or another name with `as`. Or cancel that one, and reset it.",
                name.name, rival.name
            );
            lacks.push(blocking_lack(problem, None));
        } else if kept.is_none()
            && plan.target.mode != Mode::Replace
            && target.has_rows(&name).await?
        {
            let whose = rival.map(|it| format!(", from the capture {}", it.name));
            let problem = format!(
                "The target table {} already has rows{}. Empty it, or set `mode: replace` on the \
                 target to have them replaced.",
                name.name,
                whose.unwrap_or_default()
            );
            lacks.push(blocking_lack(problem, None));
        }
        if !kept.is_some_and(|it| it.is_created) {
            lacks.extend(lacks_of_columns(&name, &found, shape));
        }
        lacks.extend(target.editor().obstacles(&name, &shape.key).await?);
    }
    lacks.dedup();
    Ok(lacks)
}

/// A source that lacks something may fail other questions for the same reason.
fn unless_unfit<T: Default>(answer: Result<T>, is_source_fit: bool) -> Result<T> {
    match answer {
        Err(_) if !is_source_fit => Ok(T::default()),
        answer => answer,
    }
}

/// Some databases ignore the case of a table's name. `taken` has the first table to go to each.
fn problem_of_name(
    plan: &Plan,
    beside: &TableName,
    table: usize,
    taken: &mut HashMap<String, usize>,
) -> Option<String> {
    let (source, target) = (plan.name(table), plan.target_name(table));
    let lower = target.to_lowercase();
    let first = *taken.entry(lower.clone()).or_insert(table);
    let problem = match (first != table).then_some(first) {
        Some(other) => format!(
            "{} and {source} would both go to the table {target}.",
            plan.name(other)
        ),
        None if lower.starts_with("reprise_") => {
            format!("{source} would go to the table {target}, and such names are Reprise's own.")
        }
        None if target.contains('.') => {
            format!("{source} would go to {target}, but only the target's `schema` moves tables.")
        }
        None => TableName::parse(target, beside.dialect).err()?.message,
    };
    Some(format!("{problem} Give the table another name with `as`."))
}

fn problem_of_shape(source: Dialect, beside: &TableName, shape: &KeptShape) -> Option<String> {
    let declared = match beside.dialect.declare(&shape.new_table(source)) {
        Ok(declared) => declared,
        Err(failure) => return Some(failure.message),
    };
    if shape.columns.is_empty() {
        return Some("It has no column that is not left out.".to_owned());
    }
    if beside.dialect == Dialect::MySql && shape.key.len() > MAX_INDEXED_COLUMNS {
        return Some(format!(
            "MySQL takes no key of over {MAX_INDEXED_COLUMNS} columns."
        ));
    }
    let mut columns = shape.columns.iter().zip(declared);
    let (column, _) = columns.find(|it| it.1 == "json" && shape.key.contains(&it.0.name))?;
    Some(format!("Its key has the JSON column {}.", column.name))
}

/// For a table that somebody else made.
fn lacks_of_columns(name: &TableName, found: &Table, shape: &KeptShape) -> Vec<Lack> {
    let names = Names::of_columns(&found.columns);
    let stored = |column: &str| Some(&found.columns[names.find(column).ok()?]);
    let generated = shape.columns.iter().filter_map(|it| stored(&it.name));
    let mut lacks = Vec::from_iter(generated.filter(|it| it.is_generated).map(|column| {
        let problem = format!(
            "The target table {} computes its column {} itself. Leave it out with `exclude`.",
            name.name, column.name
        );
        blocking_lack(problem, None)
    }));
    let key = shape
        .key
        .iter()
        .map(|it| stored(it).map_or(it, |it| &it.name));
    let key = Vec::from_iter(key);
    let finds_rows = |unique: &Vec<String>| unique.iter().all(|it| key.contains(&it));
    if !key.is_empty() && !found.unique_keys.iter().any(finds_rows) {
        lacks.push(blocking_lack(
            format!(
                "The target table {} has no unique index on the source's key, by which its rows are found.",
                name.name
            ),
            Some(format!(
                "CREATE UNIQUE INDEX {} ON {} ({});",
                name.list([format!("{}_key", name.name)]),
                name.sql(),
                name.list(&key)
            )),
        ));
    }
    lacks
}
