//! The tables that the log describes, matched with those of the capture.

use std::collections::HashMap;
use std::sync::Arc;

use super::catalogue::{self, Entry, FULL_IDENTITY, PARTITIONED};
use super::control::Control;
use super::drift::excluded_is_gone;
use super::message::Message;
use super::values::Spelling;
use crate::changes::log::{Drift, Shape};
use crate::fault::Result;
use crate::sql::postgres::read_catalogue::{Origin, SourceColumn, columns_from};
use crate::sql::session::{Datum, Session};
use crate::sql::source::{Terms, changed_while_read, only_text};

/// A type that has since been dropped is read as the plain one that it was over, or else as text.
const SURVIVING_TYPE: &str = "
    SELECT coalesce((SELECT oid FROM pg_type WHERE oid = $1::oid),
                    (SELECT oid FROM pg_type WHERE typname = $2 AND typnamespace = 'pg_catalog'::regnamespace),
                    'record'::regtype::oid)::int8";

/// A table as it was at the time of the changes that follow.
pub struct Description {
    pub id: u32,
    schema: String,
    table: String,
    identity: char,
    /// Each with whether it is in the replica identity.
    columns: Vec<(LoggedColumn, bool)>,
}

#[derive(PartialEq, Eq, Hash, Clone)]
struct LoggedColumn {
    name: String,
    type_id: u32,
    modifier: i32,
}

impl Description {
    pub fn parse(mut message: Message) -> Option<Self> {
        let (id, schema, table) = (message.u32()?, message.text()?, message.text()?);
        let identity = message.u8()?.into();
        let columns = (0..message.u16()?).map(|_| {
            let (flags, name) = (message.u8()?, message.text()?);
            let (type_id, modifier) = (message.u32()?, message.u32()? as i32);
            let column = LoggedColumn {
                name,
                type_id,
                modifier,
            };
            Some((column, flags & 1 == 1))
        });
        Some(Self {
            columns: columns.collect::<Option<_>>()?,
            id,
            schema,
            table,
            identity,
        })
    }
}

pub struct Relation {
    pub table: usize,
    /// The error says why its rows cannot be given.
    pub shape: std::result::Result<Arc<Shape>, Drift>,
    /// For each column of the log. One that is left out has none.
    pub spellings: Vec<Option<Spelling>>,
}

pub struct Relations {
    control: Control,
    entries: Vec<Entry>,
    typed: HashMap<LoggedColumn, SourceColumn>,
    /// The plain types that the log says others are over.
    pub base_types: HashMap<u32, String>,
    money_places: usize,
}

impl Relations {
    /// Looks up the columns of today, so that only a changed table needs a session later.
    pub async fn load(control: &mut Control) -> Result<Self> {
        let places = only_text(control, "SELECT scale(0::money::numeric)::text").await?;
        let entries = Vec::from_iter(catalogue::entries(control).await?.into_iter().flatten());
        let mut typed = HashMap::new();
        for entry in &entries {
            let (columns, _) = entry.typed_columns(control).await?;
            let logged = entry.captured().map(|it| LoggedColumn {
                name: it.name.clone(),
                type_id: it.type_id,
                modifier: it.modifier,
            });
            typed.extend(logged.zip(columns));
        }
        Ok(Self {
            control: control.twin(),
            entries,
            typed,
            base_types: HashMap::new(),
            money_places: places.parse().unwrap_or(0),
        })
    }

    /// `None` is a partition, whose changes come as its root's, or a table that is not captured.
    pub async fn relation(&mut self, logged: &Description) -> Result<Option<Relation>> {
        let entries = || self.entries.iter();
        let by_name =
            || entries().position(|it| it.schema == logged.schema && it.table == logged.table);
        let Some(index) = entries().position(|it| it.id == logged.id).or_else(by_name) else {
            return Ok(None);
        };
        let (mut columns, mut spellings) = (Vec::new(), Vec::new());
        for (column, _) in &logged.columns {
            if self.entries[index].exclude.contains(&column.name) {
                spellings.push(None);
                continue;
            }
            let typed = self.typed(column, &logged.table).await?;
            spellings.push(Some(Spelling::of(&typed, self.money_places)));
            columns.push(typed);
        }
        let entry = &self.entries[index];
        let mut shape = shape(entry, logged, &columns).map_err(Drift::Unfollowable);
        // The log may be newer than the entry, but not than a second look.
        if shape.is_ok()
            && namesake(entry, &columns).is_some()
            && let Some(now) = catalogue::entry(&mut self.control, entry.index).await?
            && let Some(name) = namesake(&now, &columns)
        {
            let why = format!("its column {name} was replaced by another of that name");
            shape = Err(Drift::NeedsCopy(why));
        }
        Ok(Some(Relation {
            table: entry.index,
            shape: shape.map(Arc::new),
            spellings,
        }))
    }

    /// Whether the table has partitions, and this one is no longer among them.
    pub async fn has_lost(&mut self, table: usize, partition: u32) -> Result<bool> {
        let lacks_it = |entry: &Entry| {
            let is_the_root = entry.index == table && entry.root().kind == PARTITIONED;
            is_the_root && entry.parts.iter().all(|it| it.id != partition)
        };
        if !self.entries.iter().any(lacks_it) {
            return Ok(false);
        }
        let now = catalogue::entry(&mut self.control, table).await?;
        Ok(now.as_ref().is_some_and(lacks_it))
    }

    async fn typed(&mut self, column: &LoggedColumn, table: &str) -> Result<SourceColumn> {
        if let Some(typed) = self.typed.get(column) {
            return Ok(typed.clone());
        }
        let base = self.base_types.get(&column.type_id).map(String::as_str);
        let parameters = vec![Datum::Integer(column.type_id.into()), base.into()];
        let surviving = self.control.query(SURVIVING_TYPE, parameters).await?;
        let origins = [Origin {
            name: &column.name,
            type_id: surviving.first().map_or(0, |it| it.count(0) as u32),
            modifier: column.modifier,
            ..Origin::default()
        }];
        let mut found = columns_from(&mut self.control, &origins, &mut Terms::default()).await?;
        let typed = found.pop().ok_or_else(|| changed_while_read(table))?;
        self.typed.insert(column.clone(), typed.clone());
        Ok(typed)
    }

    /// Closes the session, if one was needed, as months may pass until the next.
    pub async fn rest(&mut self) {
        let unused = self.control.twin();
        std::mem::replace(&mut self.control, unused).close().await;
    }
}

/// The log has only the names of columns, in their order. A column never moves further back, so a
/// name that has done so is now another's.
fn namesake<'a>(entry: &Entry, logged: &'a [SourceColumn]) -> Option<&'a str> {
    let places: HashMap<_, usize> = entry.captured().map(|it| &it.name).zip(0..).collect();
    let mut names = logged.iter().map(|it| &it.field.name).enumerate();
    let (_, name) = names.find(|(then, name)| places.get(name).is_some_and(|now| now > then))?;
    Some(name.as_str())
}

fn shape(
    entry: &Entry,
    logged: &Description,
    columns: &[SourceColumn],
) -> std::result::Result<Shape, String> {
    let has = |name: &String| logged.columns.iter().any(|it| it.0.name == *name);
    let is_logged = |name: &&String| entry.column(name).is_some_and(|it| !it.is_generated);
    let gone = entry.exclude.iter().filter(is_logged).find(|it| !has(it));
    let has_new = columns
        .iter()
        .any(|it| entry.column(&it.field.name).is_none());
    if let Some(name) = gone.filter(|_| has_new) {
        return Err(excluded_is_gone(name));
    }
    let flagged = logged.columns.iter().filter(|it| it.1);
    let flagged = Vec::from_iter(flagged.map(|it| it.0.name.clone()));
    let key = &entry.root().key;
    // The log does not tell the key of a table whose identity is its whole row, or its partitions'.
    let is_told = logged.identity != FULL_IDENTITY && entry.root().kind != PARTITIONED;
    let is_same = flagged.len() == key.len() && key.iter().all(|it| flagged.contains(it));
    let key = match is_told && !is_same && !flagged.is_empty() {
        true => &flagged,
        false => key,
    };
    catalogue::shape(columns, key).map_err(|_| {
        format!(
            "its key ({}) is not among its captured columns",
            key.join(", ")
        )
    })
}
