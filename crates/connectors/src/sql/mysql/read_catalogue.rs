//! What MySQL and MariaDB say about a source's columns, keys and size.

use std::collections::HashMap;

use sqlx::mysql::MySqlColumn;
use sqlx::{Column, TypeInfo};

use super::catalogue::{OF_TABLE, by_name};
use super::declare::UTC_COMMENT;
use super::read_values::Wire;
use crate::batch::Form;
use crate::fault::Result;
use crate::field::{DataType, Field, Native, Typing};
use crate::sql::Dialect;
use crate::sql::name::TableName;
use crate::sql::session::{Row, Session};
use crate::sql::source::{Estimate, UniqueKey};

/// It holds every BIGINT UNSIGNED.
const UNSIGNED_64: DataType = DataType::Decimal(Some((20, 0)));

/// A column as its table declares it.
pub struct Declared(Row);

pub async fn declarations(
    session: &mut dyn Session,
    table: &TableName,
) -> Result<HashMap<String, Declared>> {
    let sql = format!(
        "SELECT column_name, data_type, column_type, character_maximum_length, numeric_precision,
                numeric_scale, collation_name, column_comment, extra LIKE '%INVISIBLE%', ordinal_position,
                character_set_name, column_key = 'PRI',
                is_nullable = 'YES' AND extra NOT LIKE '%GENERATED%'
                    AND (column_default IS NULL /*M! OR column_default = 'NULL' */)
         FROM information_schema.columns WHERE {OF_TABLE}"
    );
    let rows = session.query(&sql, by_name(table)).await?.into_iter();
    Ok(rows
        .map(|row| (row.text(0).to_owned(), Declared(row)))
        .collect())
}

/// `*` leaves out the invisible columns. A list of all would leave out in silence those that the
/// user may not read, as the catalogue does.
pub fn select_all(table: &TableName, declared: &HashMap<String, Declared>) -> String {
    let mut invisible = Vec::from_iter(declared.values().map(|it| &it.0).filter(|it| it.flag(8)));
    invisible.sort_by_key(|row| row.count(9));
    let names = invisible.iter().map(|row| table.list([row.text(0)]));
    let list = Vec::from_iter(["*".to_owned()].into_iter().chain(names));
    format!("SELECT {} FROM {}", list.join(", "), table.sql())
}

impl Declared {
    pub fn is_in_utc(&self) -> bool {
        self.0.text(7) == UTC_COMMENT
    }

    pub fn data_type(&self) -> &str {
        self.0.text(1)
    }

    pub fn column_type(&self) -> &str {
        self.0.text(2)
    }

    /// `None` unless it holds text.
    pub fn charset(&self) -> Option<&str> {
        self.0.some_text(10).filter(|it| *it != "binary")
    }

    /// Of the primary key, or of the unique key that the server takes for it.
    pub fn is_in_row_key(&self) -> bool {
        self.0.flag(11)
    }

    /// Whether a row that is given no value for it has NULL.
    pub fn starts_null(&self) -> bool {
        self.0.flag(12)
    }

    pub fn order(&self) -> String {
        format!("{} {}", self.0.text(2), self.0.text(6))
    }

    /// Adds what a result's own description leaves out.
    pub fn refine(&self, field: &mut Field, wire: &mut Wire) {
        let Self(row) = self;
        let (data_type, declared) = (row.text(1), row.text(2));
        let limits = (row.integer(4) as i32, row.integer(5) as i32);
        let max_chars = Some(row.count(3) as usize).filter(|it| *it > 0);
        if (*wire, limits.0) == (Wire::Bits, 1) {
            *wire = Wire::Flag;
        }
        let narrower = match (*wire, data_type) {
            (Wire::Flag, _) => Some(DataType::Boolean),
            (Wire::Bits, _) if limits.0 < 64 => Some(DataType::Integer { bytes: 8 }),
            (Wire::Decimal, "decimal") => Some(DataType::Decimal(Some(limits))),
            (Wire::As(Form::Text), "char" | "varchar") => Some(DataType::Text { max_chars }),
            (Wire::As(Form::Text), "uuid") => Some(DataType::Uuid),
            _ => None,
        };
        field.typing = narrower.map_or(field.typing, Typing::Declared);
        let is_unfit = match data_type {
            // Only MariaDB has these.
            "uuid" | "inet4" | "inet6" => true,
            // The catalogue shows an emoji as a question mark.
            "enum" | "set" => declared.contains('?'),
            // Their limits are in bytes, and a new table is in UTF-8.
            "tinytext" | "text" | "mediumtext" => !row.text(6).starts_with("utf8"),
            _ => false,
        };
        field.native = (!is_unfit).then(|| Native {
            dialect: Dialect::MySql,
            declared: declared.to_owned(),
        });
    }
}

pub fn field(column: &MySqlColumn, wire: Wire) -> Field {
    let integer = |bytes| DataType::Integer { bytes };
    let typed = |typing| Field::new(column.name(), typing);
    typed(Typing::Declared(match (column.type_info().name(), wire) {
        ("NULL", _) => return typed(Typing::Unknown),
        // These two also hold numbers up to 127, and times beyond a day.
        ("BOOLEAN", _) => return typed(Typing::Hinted(DataType::Boolean)),
        (_, Wire::Time) => return typed(Typing::Hinted(DataType::Time)),
        ("TINYINT" | "TINYINT UNSIGNED" | "SMALLINT" | "YEAR", _) => integer(2),
        ("SMALLINT UNSIGNED" | "MEDIUMINT" | "MEDIUMINT UNSIGNED" | "INT", _) => integer(4),
        ("INT UNSIGNED", _) | (_, Wire::Signed) => integer(8),
        (_, Wire::Unsigned | Wire::Bits | Wire::Flag) => UNSIGNED_64,
        (_, Wire::Single) => DataType::Float { bytes: 4 },
        (_, Wire::Double) => DataType::Float { bytes: 8 },
        (_, Wire::Decimal) => DataType::Decimal(None),
        (_, Wire::Date) => DataType::Date,
        (_, Wire::Timestamp { is_zoned }) => DataType::Timestamp { is_zoned },
        (_, Wire::As(Form::Json)) => DataType::Json,
        (_, Wire::As(Form::Bytes)) => DataType::Bytes,
        (_, Wire::As(_)) => DataType::TEXT,
    }))
}

/// An index of the beginnings or the hashes of values gives no order, so its key is checked.
pub async fn keys(session: &mut dyn Session, table: &TableName) -> Result<Vec<UniqueKey>> {
    let sql = format!(
        "SELECT index_name, column_name, nullable = 'YES', sub_part IS NOT NULL OR index_type <> 'BTREE'
         FROM information_schema.statistics WHERE {OF_TABLE} AND non_unique = 0
         ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index"
    );
    let rows = session.query(&sql, by_name(table)).await?;
    let indexes = rows.chunk_by(|one, other| one.text(0) == other.text(0));
    let keys = indexes.map(|parts| UniqueKey {
        columns: parts.iter().map(|it| it.text(1).to_owned()).collect(),
        is_primary: parts[0].text(0) == "PRIMARY",
        may_be_null: parts.iter().any(|it| it.flag(2)),
        may_repeat: parts.iter().any(|it| it.flag(3)),
    });
    Ok(keys.collect())
}

pub async fn estimate(session: &mut dyn Session, table: &TableName) -> Result<Estimate> {
    let sql = format!(
        "SELECT table_rows, avg_row_length FROM information_schema.tables WHERE {OF_TABLE}"
    );
    let found = session.query(&sql, by_name(table)).await?.pop();
    Ok(found.map_or_else(Estimate::default, |row| Estimate {
        rows: row.count(0),
        row_bytes: row.count(1),
    }))
}
