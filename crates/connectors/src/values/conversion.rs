//! Turns a batch into a packet, or says which value does not fit its column.

use model::Failure;

use super::field::{Field, put};
use super::misfit::Misfit;
use super::spelling::Evidence;
use super::survey::Survey;
use super::{ColumnType, Format, Value};
use crate::batch::{Batch, Packet, PacketRow};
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
    columns: Vec<Column>,
    fields: Vec<Field>,
}

impl Conversion {
    pub fn new(source: &dyn Source, columns: Vec<Column>, date_format: Option<String>) -> Self {
        let fields = columns.iter().map(|column| Field {
            kind: column.kind,
            replaces_null: column.replaces_null,
            may_use_decimal_commas: source.may_use_decimal_commas(),
            date_format: date_format.clone(),
            decimal_mark: None,
            date_order: None,
        });
        Self {
            source: source.name().to_owned(),
            fields: fields.collect(),
            columns,
        }
    }

    pub fn columns(&self) -> &[Column] {
        &self.columns
    }

    /// A column whose own numbers do not show its decimal mark follows the other numeric columns.
    pub fn learn(&mut self, survey: &Survey) {
        use ColumnType::{Decimal, Float, Integer, IntegerOrFloat};
        let numeric = self.fields.iter().zip(&survey.fields).filter(|(field, _)| {
            matches!(
                field.kind,
                Integer { .. } | Float { .. } | Decimal(_) | IntegerOrFloat
            )
        });
        let of_all = numeric.fold(Evidence::NONE, |all, (_, seen)| all.and(seen.decimal_mark));
        for (index, field) in self.fields.iter_mut().enumerate() {
            let seen = survey.fields.get(index).cloned().unwrap_or_default();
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
            let converted = match (cell.is_null(), field.replaces_null) {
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
