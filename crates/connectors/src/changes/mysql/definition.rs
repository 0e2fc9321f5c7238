//! A captured table as the catalogue has it now.

use std::sync::Arc;

use model::Lack;
use sqlx::{Column as _, Connection};
use xxhash_rust::xxh3::Xxh3;

use super::drifts::unfollowable;
use super::obstacles;
use super::source::{Source, Table, is_same_word};
use super::stamp::Stamp;
use crate::changes::log::{Drift, Shape, SourceTable};
use crate::fault::{Result, crashed, refused};
use crate::field::Field;
use crate::sql::mysql::read_catalogue::{self, declarations};
use crate::sql::mysql::read_values::Wire;
use crate::sql::mysql::session::MySqlSession;
use crate::sql::source::changed_while_read;

/// No such database, and no such table.
const MISSING: [u16; 2] = [1049, 1146];

pub struct Column {
    pub field: Field,
    pub wire: Wire,
    pub data_type: String,
    /// With its lengths and attributes.
    pub declared: String,
    pub charset: Option<String>,
    /// Whether adding it leaves NULL in the rows that there are.
    pub starts_null: bool,
}

pub struct Definition {
    /// Without those that are left out.
    pub columns: Vec<Column>,
    pub key: Vec<String>,
    pub left_out: Vec<String>,
    /// Why its changes cannot be captured.
    pub obstacles: Vec<Lack>,
    text_hash: u64,
}

impl Definition {
    /// It takes one query if the table is as it was.
    pub async fn read(
        source: &Source,
        session: &mut MySqlSession,
        index: usize,
    ) -> Result<Option<Arc<Self>>> {
        let show = format!("SHOW CREATE TABLE {}", source.tables[index].name.sql());
        let shown = session.fetch_unless(&MISSING, show).await?;
        let Some(shown) = shown.and_then(|mut rows| rows.pop()) else {
            return Ok(None);
        };
        let (text, mut hash) = (shown.text(1), Xxh3::new());
        let lasting = text
            .split(' ')
            .filter(|it| !it.starts_with("AUTO_INCREMENT="));
        lasting.for_each(|word| hash.update(word.as_bytes()));
        let known = || source.definitions.lock().map_err(|_| crashed());
        let latest = known()?.get(&index).cloned();
        if let Some(latest) = latest.filter(|it| it.text_hash == hash.digest()) {
            return Ok(Some(latest));
        }
        let table = &source.tables[index];
        let mut definition = Self::describe(session, table).await?;
        let charsets = &source.traits(session).await?.charsets;
        let mut found = obstacles::of_table(table, text);
        found.extend(obstacles::of_columns(table, &definition, charsets));
        definition.obstacles = found;
        definition.text_hash = hash.digest();
        definition
            .columns
            .retain(|it| !table.excludes(&it.field.name));
        let definition = Arc::new(definition);
        known()?.insert(index, definition.clone());
        Ok(Some(definition))
    }

    /// With all its columns.
    async fn describe(session: &mut MySqlSession, table: &Table) -> Result<Self> {
        let declared = declarations(session, &table.name).await?;
        // The driver would answer with the columns that the same statement had before.
        let cleared = session.connection.clear_cached_statements().await;
        cleared.map_err(|error| session.server().failure(&error))?;
        let all = read_catalogue::select_all(&table.name, &declared);
        let mut columns = Vec::new();
        for sent in session.columns_of(&all).await? {
            let changed = || changed_while_read(&table.name.name);
            let declared = declared.get(sent.name()).ok_or_else(changed)?;
            let mut wire = match Wire::of(sent.type_info()) {
                Wire::Timestamp { .. } if declared.is_in_utc() => {
                    Wire::Timestamp { is_zoned: true }
                }
                wire => wire,
            };
            let mut field = read_catalogue::field(&sent, wire);
            declared.refine(&mut field, &mut wire);
            // MariaDB names it for an ENUM or a SET of bytes, and for no other type.
            let charset = declared.charset().filter(|it| *it != "binary");
            columns.push(Column {
                field,
                wire,
                data_type: declared.data_type().to_owned(),
                declared: declared.column_type().to_owned(),
                charset: charset.map(str::to_owned),
                starts_null: declared.starts_null(),
            });
        }
        // The server names rows by a unique key where there is no primary one.
        let row_key_width = declared.values().filter(|it| it.is_in_row_key()).count();
        let names_rows = |name: &String| {
            declared.get(name).is_some_and(|it| it.is_in_row_key()) && !table.excludes(name)
        };
        let keys = read_catalogue::keys(session, &table.name).await?;
        let mut keys = keys.into_iter();
        let key = keys.find(|key| {
            key.is_primary
                || (!key.may_repeat
                    && key.columns.len() == row_key_width
                    && key.columns.iter().all(names_rows))
        });
        Ok(Self {
            columns,
            key: key.map(|it| it.columns).unwrap_or_default(),
            left_out: table.exclude.clone(),
            obstacles: Vec::new(),
            text_hash: 0,
        })
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        (self.columns.iter()).find(|it| is_same_word(&it.field.name, name))
    }

    /// `None` unless the key is among the columns.
    pub fn shape_of(&self, columns: &[&Column]) -> Option<Arc<Shape>> {
        let index = |name: &String| columns.iter().position(|it| it.field.name == *name);
        Some(Arc::new(Shape {
            fields: columns.iter().map(|it| it.field.clone()).collect(),
            key: self.key.iter().map(index).collect::<Option<_>>()?,
        }))
    }

    /// Fails if there is an obstacle.
    pub async fn table(&self, session: &mut MySqlSession, table: &Table) -> Result<SourceTable> {
        if let Some(obstacle) = self.obstacles.first() {
            return Err(refused(&obstacle.problem));
        }
        let shape = self.shape_of(&Vec::from_iter(&self.columns));
        Ok(SourceTable {
            shape: shape.ok_or_else(|| changed_while_read(&table.name.name))?,
            estimated_rows: read_catalogue::estimate(session, &table.name).await?.rows,
            stamp: Stamp::of(self).to_string(),
        })
    }

    /// The first obstacle, as what has become of the table.
    pub fn obstacle(&self) -> Option<Drift> {
        let problem = self.obstacles.first()?.problem.trim_end_matches('.');
        let what = format!("it can no longer be captured. {problem}");
        Some(unfollowable(what))
    }
}
