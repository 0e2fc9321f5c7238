//! How a table's shape in the log stands to the one that its target was made for.

use serde::{Deserialize, Serialize};

use super::log::Shape;
use crate::field::{DataType, Field, Native, Typing};
use crate::sink::{NewColumn, NewTable};
use crate::sql::Dialect;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct KeptShape {
    pub columns: Vec<KeptColumn>,
    pub key: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct KeptColumn {
    pub name: String,
    typing: Typing,
    native: Option<String>,
    /// Transactions up to this order may lack the column, or have it narrower.
    since: u64,
}

pub enum Fit {
    /// Rows of that shape can be applied, in transactions up to this order.
    Until(u64),
    /// The target must first be given this shape.
    Grows(KeptShape),
    /// A clause that says what cannot be followed.
    Breaks(String),
}

impl KeptShape {
    pub fn of(shape: &Shape) -> Self {
        let columns = shape.fields.iter().map(|it| KeptColumn::of(it, 0));
        let key = shape.key.iter().map(|it| shape.fields[*it].name.clone());
        Self {
            columns: columns.collect(),
            key: key.collect(),
        }
    }

    pub fn column(&self, name: &str) -> Option<&KeptColumn> {
        self.columns.iter().find(|it| it.name == name)
    }

    pub fn has_key(&self, key: &[String]) -> bool {
        self.key.len() == key.len() && key.iter().all(|it| self.key.contains(it))
    }

    pub fn fields(&self) -> Vec<Field> {
        let columns = self.columns.iter();
        columns.map(|it| Field::new(&it.name, it.typing)).collect()
    }

    pub fn new_table(&self, source: Dialect) -> NewTable {
        let columns = self.columns.iter().map(|column| NewColumn {
            name: column.name.clone(),
            data_type: column.data_type(),
            native: column.native.clone().map(|declared| Native {
                dialect: source,
                declared,
            }),
            digits: None,
            has_written_cells: false,
        });
        NewTable {
            columns: columns.collect(),
            key: self.key.clone(),
        }
    }

    /// `shape` is that of a transaction of this order. What it adds is taken to be there from `since` on.
    pub fn fit(&self, shape: &Shape, order: u64, since: u64) -> Fit {
        let given = Self::of(shape);
        let (mut grown, mut until, mut grows) = (self.clone(), u64::MAX, false);
        for own in &mut grown.columns {
            match given.column(&own.name) {
                Some(theirs) if own.is_like(theirs) => {}
                theirs if order <= own.since && theirs.is_none_or(|it| it.widens_to(own)) => {
                    until = until.min(own.since);
                }
                Some(theirs) if own.widens_to(theirs) => {
                    *own = KeptColumn {
                        since,
                        ..theirs.clone()
                    };
                    grows = true;
                }
                Some(theirs) => {
                    let (name, from, to) = (&own.name, own.type_name(), theirs.type_name());
                    return Fit::Breaks(format!("its column {name} went from {from} to {to}"));
                }
                None => {
                    return Fit::Breaks(format!("its column {} was dropped or renamed", own.name));
                }
            }
        }
        if !self.has_key(&given.key) {
            let (from, to) = (self.key.join(", "), given.key.join(", "));
            return Fit::Breaks(format!("its key went from ({from}) to ({to})"));
        }
        for added in shape
            .fields
            .iter()
            .filter(|it| self.column(&it.name).is_none())
        {
            grown.columns.push(KeptColumn::of(added, since));
            grows = true;
        }
        match grows {
            true => Fit::Grows(grown),
            false => Fit::Until(until),
        }
    }
}

impl KeptColumn {
    fn of(field: &Field, since: u64) -> Self {
        Self {
            name: field.name.clone(),
            typing: field.typing,
            native: field.native.as_ref().map(|it| it.declared.clone()),
            since,
        }
    }

    /// It holds every value, even where the source only means a type.
    fn data_type(&self) -> DataType {
        match self.typing {
            Typing::Declared(data_type) => data_type,
            Typing::Hinted(DataType::Boolean) => DataType::Integer { bytes: 2 },
            Typing::Hinted(_) | Typing::Unknown => DataType::TEXT,
        }
    }

    fn type_name(&self) -> String {
        let general = || format!("{:?}", self.data_type());
        self.native.clone().unwrap_or_else(general)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        self.typing == other.typing && self.native == other.native
    }

    /// Whether each of its values is a value of `wider`, with the same text.
    pub fn widens_to(&self, wider: &Self) -> bool {
        use DataType::{Bytes, Decimal, Integer, Text, Time, Timestamp};
        let [own, theirs] = [self, wider].map(|it| it.native.as_deref().unwrap_or("text"));
        let is_string = |declared: &str| {
            let family = declared.split('(').next().unwrap_or_default();
            let endings = ["text", "varchar", "varying", "blob", "varbinary"];
            endings.iter().any(|it| family.ends_with(it)) && !declared.ends_with(']')
        };
        let are_strings = is_string(own) && is_string(theirs);
        let has_more_members = (own.starts_with("enum(") || own.starts_with("set("))
            && theirs.starts_with(own.trim_end_matches(')'));
        match (self.data_type(), wider.data_type()) {
            _ if has_more_members => true,
            _ if matches!(self.typing, Typing::Hinted(DataType::Time)) => {
                self.typing == wider.typing && places(own) <= places(theirs)
            }
            (Integer { bytes }, Integer { bytes: more }) => bytes <= more,
            (Integer { .. }, Decimal(limits)) => limits.is_none_or(|it| it.0 >= 19 && it.1 == 0),
            (Decimal(Some((digits, scale))), Decimal(limits)) => {
                limits.is_none_or(|it| it.0 >= digits && it.1 == scale)
            }
            (Text { max_chars }, Text { max_chars: more }) => {
                are_strings && max_chars.unwrap_or(usize::MAX) <= more.unwrap_or(usize::MAX)
            }
            (Bytes, Bytes) => are_strings,
            (kind @ (Time | Timestamp { .. }), other) => {
                kind == other && places(own) <= places(theirs)
            }
            _ => false,
        }
    }
}

/// Of a second. Where a type states none, PostgreSQL keeps six, and MySQL none.
fn places(declared: &str) -> u8 {
    match declared.bytes().find(u8::is_ascii_digit) {
        Some(digit) => digit - b'0',
        None if declared.ends_with("zone") => 6,
        None => 0,
    }
}
