//! Gives a target table the columns of its source. The statements follow from the table as it is
//! found, so a step that was cut short can be taken again.

use model::FileOptions;

use super::identity::{Identity, marking};
use super::mirror::Mirror;
use super::schema::KeptShape;
use crate::fault::{Result, refused};
use crate::field::Field;
use crate::matching::{Names, columns_for};
use crate::sink::{Column, Table};
use crate::sql::edits::Replica;
use crate::sql::name::TableName;
use crate::sql::{Dialect, sketch};
use crate::values::Conversion;

impl Mirror<'_> {
    /// Outside any transaction, as MySQL commits with each of these statements. It commits the
    /// table's record too.
    pub async fn reshape(&mut self, table: usize, shape: KeptShape) -> Result<()> {
        let (name, target) = (self.table_name(table).await?, self.plan.target_name(table));
        let found = self.connection()?.table(&name).await?;
        let new = shape.new_table(Dialect::of(self.plan.source)?);
        let drawn = sketch(&name, &new)?;
        let identity = self.identity(table).await?;
        if identity
            .as_ref()
            .is_some_and(|it| self.is_made_anew(table, it))
        {
            return Err(self.made_anew(table));
        }
        let create = drawn.statement.map(|it| marking(&name, it));
        let filler = self.plan.title();
        let kept = self.kept(table);
        kept.filler = Some(filler);
        kept.identity = identity.or(Some(Identity::MARKED));
        let statements = match &found {
            None => {
                (kept.is_created, kept.copy) = (true, None);
                Vec::from_iter(create)
            }
            Some(_) if kept.is_created && needs_rebuilding(&kept.shape, &shape) => {
                kept.copy = None;
                let drop = format!("DROP TABLE {}", name.sql());
                [drop].into_iter().chain(create).collect()
            }
            Some(found) => {
                let before = kept.is_created.then_some(&kept.shape);
                alterations(&name, found, before, &shape, &drawn.declared)
            }
        };
        let widens = kept.is_created && found.is_some() && has_retyped(&kept.shape, &shape);
        if !statements.is_empty() {
            // It also proves that the attempt has not been shut out.
            self.commit_records(&[target]).await?;
            let connection = self.connection()?;
            if widens {
                connection.editor().allow_widening(&name).await?;
            }
            connection.begin_alone(&name.sql()).await?;
            connection.execute(&statements.join("; ")).await?;
            let identity = self.identity(table).await?;
            if self.kept(table).identity != identity {
                self.kept(table).identity = identity;
                self.save(target).await?;
            }
            self.connection()?.commit().await?;
            statements.into_iter().for_each(|it| self.note(it));
        }
        self.kept(table).shape = shape;
        self.commit_records(&[target]).await
    }

    /// Outside any transaction.
    pub async fn replica(&mut self, table: usize) -> Result<Replica> {
        let name = self.table_name(table).await?;
        let found = self.connection()?.table(&name).await?.ok_or_else(|| {
            refused(format!(
                "The target table {} has just been dropped. Recover to copy it again.",
                name.name
            ))
        })?;
        let shape = self.kept(table).shape.clone();
        let columns = columns_for(self.plan.name(table), &shape.fields(), &found, &name.name)?;
        let is_keyless = shape.key.is_empty();
        let naming = (0..columns.len())
            .filter(|it| is_keyless || shape.key.contains(&shape.columns[*it].name));
        let naming = Vec::from_iter(naming);
        let is_the_key = |unique: &Vec<String>| {
            unique.len() == naming.len()
                && naming.iter().all(|it| unique.contains(&columns[*it].name))
        };
        let mut replica = Replica {
            table: name,
            is_named_by_primary_key: found.has_primary_key
                && found.unique_keys.first().is_some_and(is_the_key),
            has_unique_index: !found.unique_keys.is_empty(),
            columns,
            naming,
            is_keyless,
            casts: Vec::new(),
            loosely_compared: Vec::new(),
        };
        self.connection()?.editor().prepare(&mut replica).await?;
        Ok(replica)
    }
}

/// There is no whole source to survey, so a value that could be read in two ways does not fit.
pub fn conversion(fields: &[Field], columns: &[Column]) -> Conversion {
    let mut conversion = Conversion::new(fields, columns.to_vec(), &FileOptions::default());
    conversion.trust_conventions();
    conversion
}

fn has_retyped(before: &KeptShape, after: &KeptShape) -> bool {
    let mut columns = before.columns.iter();
    columns.any(|old| after.column(&old.name).is_some_and(|new| !old.is_like(new)))
}

/// A column that names rows is in an index, and so cannot be dropped by itself.
fn needs_rebuilding(before: &KeptShape, after: &KeptShape) -> bool {
    let naming = before.columns.iter();
    let mut naming = naming.filter(|it| before.key.is_empty() || before.key.contains(&it.name));
    !before.has_key(&after.key)
        || naming.any(|old| {
            let new = after.column(&old.name);
            !new.is_some_and(|new| old.is_like(new) || old.widens_to(new))
        })
}

/// Only a table that the capture made, for the shape `before`, has columns dropped or widened.
fn alterations(
    name: &TableName,
    found: &Table,
    before: Option<&KeptShape>,
    after: &KeptShape,
    declared: &[String],
) -> Vec<String> {
    let names = Names::of_columns(&found.columns);
    let stored = |column: &str| {
        let stored = found.columns[names.find(column).ok()?].name.as_str();
        (stored == column || after.column(stored).is_none()).then_some(stored)
    };
    let (mut clauses, mut dropped) = (Vec::new(), Vec::new());
    for old in before.iter().flat_map(|it| &it.columns) {
        let new = after.column(&old.name);
        if let Some(stored) = stored(&old.name)
            && !new.is_some_and(|new| old.is_like(new) || old.widens_to(new))
        {
            clauses.push(format!("DROP COLUMN {}", name.list([stored])));
            dropped.push(stored);
        }
    }
    for (new, declared) in after.columns.iter().zip(declared) {
        let old = before.and_then(|it| it.column(&new.name));
        match stored(&new.name).filter(|it| !dropped.contains(it)) {
            None => clauses.push(format!("ADD COLUMN {} {declared}", name.list([&new.name]))),
            Some(stored) if old.is_some_and(|old| !old.is_like(new)) => {
                let column = name.list([stored]);
                clauses.extend(match name.dialect {
                    Dialect::Postgres => Some(format!("ALTER COLUMN {column} TYPE {declared}")),
                    Dialect::MySql => Some(format!("MODIFY COLUMN {column} {declared}")),
                    // Its types have no lengths.
                    Dialect::Sqlite => None,
                });
            }
            Some(_) => {}
        }
    }
    let statements = clauses
        .iter()
        .map(|it| format!("ALTER TABLE {} {it}", name.sql()));
    statements.collect()
}
