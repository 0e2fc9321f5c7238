//! Matches the columns of a table map with the catalogue's, by name.
//!
//! The map says how each value was stored at its own time. The catalogue adds what the map lacks,
//! such as that 16 bytes are a UUID. Where they disagree, the table has been altered since.

use std::sync::Arc;

use super::table_map::{MappedColumn, Storage, TableMap};
use super::values::Decoder;
use crate::batch::{BatchBuffer, Cell};
use crate::changes::log::{Drift, RowAt, Shape};
use crate::changes::mysql::charsets::Charsets;
use crate::changes::mysql::cursor::{Cursor, has_bit};
use crate::changes::mysql::definition::{Column, Definition};
use crate::changes::mysql::drifts;
use crate::changes::mysql::source::Table;
use crate::sql::mysql::read_values::Wire;

/// The beginnings of the names of columns that the servers add for their indexes.
const HIDDEN: [&str; 2] = ["DB_ROW_HASH_", "!hidden!"];

pub struct Layout {
    pub shape: Arc<Shape>,
    slots: Vec<Slot>,
}

struct Slot {
    storage: Storage,
    /// The index of its field, unless it is left out.
    field: Option<(usize, Decoder)>,
    names_the_row: bool,
}

/// The columns that the images of one event have.
#[derive(Clone, Copy)]
pub struct Image<'a> {
    present: &'a [u8],
    null_bytes: usize,
    is_old: bool,
}

impl Layout {
    pub fn new(
        map: &TableMap,
        table: &Table,
        definition: &Definition,
        charsets: &Charsets,
    ) -> Result<Self, Drift> {
        let mut found = Vec::new();
        for mapped in &map.columns {
            let name = String::from_utf8_lossy(mapped.name.ok_or_else(drifts::no_metadata)?);
            let column = definition.column(&name);
            let is_left_out = table.excludes(&name) || HIDDEN.iter().any(|it| name.starts_with(it));
            match column {
                None if !is_left_out => return Err(drifts::column_gone(&name)),
                Some(column) if !is_stored_so(mapped, column, charsets) => {
                    return Err(drifts::column_changed(&name));
                }
                _ => found.push(column.map(|it| &it.field.name)),
            }
        }
        let is_in_key = |at: &usize| {
            let name = found.get(*at).copied().flatten();
            name.is_some_and(|name| definition.key.contains(name))
        };
        if !definition.key.is_empty() && (map.key.is_empty() || !map.key.iter().all(is_in_key)) {
            return Err(drifts::key_changed());
        }
        let is_mapped = |column: &&Column| found.contains(&Some(&column.field.name));
        let columns = Vec::from_iter(definition.columns.iter().filter(is_mapped));
        let shape = definition
            .shape_of(&columns)
            .ok_or_else(drifts::key_changed)?;
        let slots = map.columns.iter().zip(&found).map(|(mapped, name)| {
            let index = columns.iter().position(|it| Some(&it.field.name) == *name);
            let decoder = |column: &Column| Decoder::new(mapped, column, charsets.of(column));
            Slot {
                storage: mapped.storage,
                field: index.map(|index| (index, decoder(columns[index]))),
                names_the_row: shape.key.is_empty()
                    || index.is_some_and(|it| shape.key.contains(&it)),
            }
        });
        let slots = slots.collect();
        Ok(Self { shape, slots })
    }

    /// `None` unless it has every column that is needed.
    pub fn image<'a>(&self, present: &'a [u8], is_old: bool) -> Option<Image<'a>> {
        if present.len() != self.slots.len().div_ceil(8) {
            return None;
        }
        let mut count = 0_usize;
        for (index, slot) in self.slots.iter().enumerate() {
            match has_bit(present, index) {
                true => count += 1,
                false if slot.field.is_some() && (!is_old || slot.names_the_row) => return None,
                false => {}
            }
        }
        let null_bytes = count.div_ceil(8);
        // A row of no columns takes no bytes, so an event would have them without end.
        (count > 0).then_some(Image {
            present,
            null_bytes,
            is_old,
        })
    }

    /// Of an old image, only what names the row is decoded.
    pub fn read(&self, image: Image, rows: &mut Cursor, out: &mut BatchBuffer) -> Option<RowAt> {
        let (nulls, first) = (rows.take(image.null_bytes)?, out.cells.len());
        out.cells
            .resize(first + self.shape.fields.len(), Cell::NULL);
        let slots = self.slots.iter().enumerate();
        for (place, (_, slot)) in slots.filter(|it| has_bit(image.present, it.0)).enumerate() {
            if has_bit(nulls, place) {
                continue;
            }
            let value = slot.storage.take(rows)?;
            if let Some((index, decoder)) = &slot.field
                && (!image.is_old || slot.names_the_row)
            {
                decoder.push(value, out)?;
                out.cells.swap_remove(first + index);
            }
        }
        Some(first as RowAt)
    }
}

fn is_stored_so(mapped: &MappedColumn, column: &Column, charsets: &Charsets) -> bool {
    let has_its_charset = || {
        let stored = mapped.collation.and_then(|it| charsets.name_of(it));
        stored.filter(|it| *it != "binary") == column.charset.as_deref()
    };
    mapped.storage.is_of(&column.data_type)
        && match mapped.storage {
            Storage::Integer(_) => mapped.is_unsigned == (column.wire == Wire::Unsigned),
            Storage::Char { .. } | Storage::Varying(_) | Storage::Blob(_) => has_its_charset(),
            Storage::Enum(_) | Storage::Set(_) => has_its_charset(),
            _ => true,
        }
}
