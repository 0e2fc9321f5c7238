//! Turns a batch into a packet, or says which value does not fit its column.

use model::{Failure, FileOptions};

use super::field::{Field, put};
use super::misfit::Misfit;
use super::spelling::{Conventions, Evidence};
use super::survey::Survey;
use super::{ColumnType, Format, Value};
use crate::batch::{Batch, Packet, PacketRow, Quoting};
use crate::fault::{refused, shown};
use crate::sink::Column;
use crate::source::Source;

/// [`encode`] for one format.
pub type Encode = fn(&Conversion, &Batch) -> Result<Packet, Unconverted>;

pub enum Unconverted {
    /// Call [`Conversion::learn`] and try again. It is asked for only once.
    NeedsSurvey,
    Failed(Failure),
}

pub struct Conversion {
    source: String,
    names: Vec<String>,
    columns: Vec<Column>,
    fields: Vec<Field>,
}

impl Conversion {
    pub fn new(source: &dyn Source, columns: Vec<Column>, options: &FileOptions) -> Self {
        let fields = columns.iter().map(|column| Field {
            replaces_null: column.replaces_null,
            may_use_decimal_commas: source.may_use_decimal_commas(),
            date_format: options.date_format.clone(),
            quoted_nulls: match column.holds_text {
                true => Vec::new(),
                false => [&[String::new()], options.nulls.as_slice()].concat(),
            },
            element: column.element.map(|kind| Box::new(Field::element(kind))),
            ..Field::new(column.kind)
        });
        Self {
            source: source.name().to_owned(),
            names: source.fields().to_vec(),
            fields: fields.collect(),
            columns,
        }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    pub fn conventions(&self) -> Conventions {
        let fields = self.columns.iter().zip(&self.fields);
        fields
            .filter_map(|(column, field)| Some((column.name.clone(), field.convention.get()?)))
            .collect()
    }

    /// Makes a value fail that cannot be read as the committed rows were.
    pub fn keep_to(&mut self, conventions: &Conventions) {
        for (column, field) in self.columns.iter().zip(&self.fields) {
            field.convention.set(conventions.get(&column.name).copied());
        }
    }

    /// A column whose own numbers do not show its decimal mark follows the other numeric columns.
    pub fn learn(&mut self, survey: &Survey) {
        use ColumnType::{Decimal, Float, Integer, IntegerOrFloat, Money};
        let seen: Vec<_> = self.names.iter().map(|name| survey.field(name)).collect();
        let numeric = self.fields.iter().zip(&seen).filter(|(field, _)| {
            matches!(
                field.kind,
                Integer { .. } | Float { .. } | Decimal(_) | IntegerOrFloat | Money(_)
            )
        });
        let of_all = numeric.fold(Evidence::NONE, |all, (_, seen)| all.and(seen.decimal_mark));
        for (field, seen) in self.fields.iter_mut().zip(seen) {
            let is_silent = seen.decimal_mark == Evidence::NONE;
            field.decimal_mark = Some(if is_silent { of_all } else { seen.decimal_mark });
            field.date_order = Some(seen.date_order);
        }
    }

    #[cold]
    fn unconverted(&self, misfit: Misfit, line: u64, index: usize, text: &[u8]) -> Unconverted {
        if misfit == Misfit::NeedsSurvey {
            return Unconverted::NeedsSurvey;
        }
        let Column { name, declared, .. } = &self.columns[index];
        let (value, problem) = (shown(text), misfit.explain(declared));
        Unconverted::Failed(refused(format!(
            "{} line {line}, column {name}: {value} {problem}",
            self.source
        )))
    }
}

pub fn encode<F: Format>(conversion: &Conversion, batch: &Batch) -> Result<Packet, Unconverted> {
    let mut bytes = Vec::with_capacity(batch.text.len() + 8 * batch.cells.len());
    let mut rows = Vec::with_capacity(batch.lines.len());
    for (cells, line) in batch.rows() {
        rows.push(PacketRow {
            line,
            start: bytes.len(),
        });
        F::begin_row(&mut bytes, batch.width);
        for (index, (cell, field)) in cells.iter().zip(&conversion.fields).enumerate() {
            let text = cell.of(batch.text);
            let is_null = match cell.quoting {
                Quoting::Bare => text.is_empty(),
                _ => field.quoted_nulls.iter().any(|it| it.as_bytes() == text),
            };
            let converted = match (is_null, field.replaces_null) {
                (false, _) => field.convert::<F>(text, &mut bytes),
                (true, false) => put::<F>(&mut bytes, Value::Null),
                (true, true) => Err(Misfit::NullWouldBeReplaced),
            };
            converted.map_err(|misfit| conversion.unconverted(misfit, line, index, text))?;
        }
        F::end_row(&mut bytes);
    }
    Ok(Packet { bytes, rows })
}
