//! A mapping's `filter` and `columns`, applied to each batch.

mod row;
mod scope;

use expression::{Expression, Fault, Program, Type, Written};
use model::{Bindings, FileOptions, MappingRules};

use self::row::SourceRow;
use self::scope::SourceScope;
use crate::batch::{Batch, BatchBuffer, Cell, Form, Grid};
use crate::fault::{Result, refused};
use crate::field::{DataType, Field, Typing};
use crate::reject::Refusal;
use crate::values::{Clues, Conversion, NeedsSurvey, Survey};

/// The expressions of a mapping, before its source's fields are known.
pub struct Expressions {
    filter: Option<Expression>,
    columns: Vec<(String, Expression)>,
    with: Bindings,
}

impl Expressions {
    pub fn parse(rules: &MappingRules, with: &Bindings) -> Result<Self> {
        let parse = |key: &str, text| Expression::parse(text).map_err(|it| in_key(key, &it));
        let column = |(name, text): &(String, String)| {
            let parsed = Expression::parse(text).map_err(|it| in_column(name, &it));
            Ok((name.clone(), parsed?))
        };
        let filter = rules.filter.as_deref().map(|text| parse("filter", text));
        Ok(Self {
            filter: filter.transpose()?,
            columns: rules.columns.iter().map(column).collect::<Result<_>>()?,
            with: with.clone(),
        })
    }

    pub fn fields(&self) -> Vec<&str> {
        let all = self.columns.iter().map(|it| &it.1).chain(&self.filter);
        all.flat_map(Expression::fields).collect()
    }

    pub fn filtered_by(&self) -> Vec<&str> {
        self.filter.iter().flat_map(Expression::fields).collect()
    }

    /// The fields that are read, if `columns` says which.
    pub fn picked(&self) -> Option<Vec<&str>> {
        (!self.columns.is_empty()).then(|| self.fields())
    }
}

fn in_key(key: &str, error: &expression::Error) -> model::Failure {
    refused(format!("{key}: {}", error.message))
}

fn in_column(name: &str, error: &expression::Error) -> model::Failure {
    in_key(&format!("columns.{name}"), error)
}

enum Output {
    Field(usize),
    Computed(Program),
}

pub struct Transform {
    filter: Option<Program>,
    /// `None` passes every field on.
    outputs: Option<Vec<Output>>,
    /// What comes out.
    pub fields: Vec<Field>,
    /// For each of `fields`, the source's fields that it is made of.
    made_of: Vec<Vec<usize>>,
    /// How the expressions read the source's untyped fields.
    pub readers: Conversion,
    /// In a resend, a row that the filter leaves out must stay a reject.
    pub refuses_filtered: bool,
    buffer: BatchBuffer,
    source_rows: Vec<usize>,
}

/// A batch's rows after the expressions.
pub struct Shaped<'a> {
    pub grid: Grid<'a>,
    /// For each row, the batch's row that it came from, unless they are the same.
    pub source_rows: Option<&'a [usize]>,
    pub refusals: Vec<(usize, Refusal)>,
    pub filtered: u64,
}

impl Transform {
    pub fn new(
        expressions: &Expressions,
        source: &dyn crate::source::Source,
        options: &FileOptions,
    ) -> Result<Self> {
        let (source_fields, passed) = (source.fields(), source.passed_fields());
        let scope = SourceScope::new(source.name(), source_fields, &expressions.with);
        // A source with no records may have no fields, and then there is nothing to compute.
        let has_fields = !source_fields.is_empty();
        let filter = expressions.filter.as_ref().filter(|_| has_fields);
        let filter = filter.map(|it| {
            it.compile_condition(&scope)
                .map_err(|it| in_key("filter", &it))
        });
        let mut transform = Self {
            filter: filter.transpose()?,
            outputs: (passed < source_fields.len())
                .then(|| (0..passed).map(Output::Field).collect()),
            fields: source_fields[..passed].to_vec(),
            made_of: (0..passed).map(|it| vec![it]).collect(),
            readers: Conversion::for_expressions(source_fields, options),
            refuses_filtered: false,
            buffer: BatchBuffer::default(),
            source_rows: Vec::new(),
        };
        if expressions.columns.is_empty() || !has_fields {
            return Ok(transform);
        }
        let mut outputs = Vec::new();
        (transform.fields, transform.made_of) = Default::default();
        for (name, expression) in &expressions.columns {
            let fail = |error| in_column(name, &error);
            let made_of = expression.fields().into_iter().map(|it| scope.index_of(it));
            let made_of = made_of
                .collect::<std::result::Result<Vec<_>, _>>()
                .map_err(fail)?;
            let (output, field) = match expression.as_field() {
                Some(_) => (Output::Field(made_of[0]), source_fields[made_of[0]].clone()),
                None => {
                    let program = expression.compile(&scope).map_err(fail)?;
                    let field = Field::new(name, typing_of(program.result_type()));
                    (Output::Computed(program), field)
                }
            };
            outputs.push(output);
            let name = name.clone();
            transform.fields.push(Field { name, ..field });
            transform.made_of.push(made_of);
        }
        transform.outputs = Some(outputs);
        Ok(transform)
    }

    pub fn changes_nothing(&self) -> bool {
        self.filter.is_none() && self.outputs.is_none()
    }

    /// The output that is this field of the source, as it is.
    pub fn output_of(&self, source_field: usize) -> Option<&Field> {
        let is_it = |output: &Output| matches!(output, Output::Field(it) if *it == source_field);
        let index = match &self.outputs {
            Some(outputs) => outputs.iter().position(is_it)?,
            None => source_field,
        };
        self.fields.get(index)
    }

    pub fn learn(&mut self, source: &Survey) {
        self.readers.learn(&source.clues(self.readers.names()));
    }

    /// For each output, how the whole source spells the fields that it is made of.
    pub fn evidence(&self, source: &Survey) -> Vec<Clues> {
        let clues = source.clues(self.readers.names());
        let of_output = |made_of: &Vec<usize>| {
            let each = made_of.iter().map(|index| clues[*index]);
            each.fold(Clues::default(), Clues::and)
        };
        self.made_of.iter().map(of_output).collect()
    }

    pub fn apply<'a>(
        &'a mut self,
        batch: &Batch<'a>,
    ) -> std::result::Result<Shaped<'a>, NeedsSurvey> {
        let (mut refusals, mut filtered) = (Vec::new(), 0);
        if self.changes_nothing() {
            return Ok(Shaped {
                grid: batch.grid,
                source_rows: None,
                refusals,
                filtered,
            });
        }
        self.readers.enter(batch.part);
        self.buffer.clear();
        self.source_rows.clear();
        let mut refused = batch.refusals.iter().peekable();
        for (index, cells) in batch.grid.rows().enumerate() {
            if let Some(refused) = refused.next_if(|it| it.row == index) {
                let row = SourceRow::new(cells, batch.grid.text, &self.readers);
                let filter = self
                    .filter
                    .as_mut()
                    .filter(|_| refused.may_be_filtered && !self.refuses_filtered);
                match filter.map(|filter| filter.test(&row)) {
                    Some(Ok(false)) => filtered += 1,
                    _ => refusals.push((index, refused.refusal.clone())),
                }
                continue;
            }
            let (kept_cells, kept_bytes) = (self.buffer.cells.len(), self.buffer.text.len());
            match self.shape(cells, batch.grid.text) {
                Ok(true) => self.source_rows.push(index),
                Ok(false) if self.refuses_filtered => {
                    let reason =
                        "the mapping's filter leaves the row out. Discard it, or correct it.";
                    refusals.push((index, Refusal::of_row(reason)));
                }
                Ok(false) => filtered += 1,
                Err(refusal) => {
                    self.buffer.cells.truncate(kept_cells);
                    self.buffer.text.truncate(kept_bytes);
                    refusals.push((index, refusal?));
                }
            }
        }
        let mut grid = self.buffer.grid(self.fields.len());
        if self.outputs.is_none() {
            grid.text = batch.grid.text;
        }
        Ok(Shaped {
            grid,
            source_rows: Some(&self.source_rows),
            refusals,
            filtered,
        })
    }

    /// Whether the row passes the filter.
    #[inline]
    fn shape(
        &mut self,
        cells: &[Cell],
        text: &[u8],
    ) -> std::result::Result<bool, std::result::Result<Refusal, NeedsSurvey>> {
        let row = SourceRow::new(cells, text, &self.readers);
        if let Some(filter) = &mut self.filter
            && !filter
                .test(&row)
                .map_err(|fault| row.refusal(fault, None))?
        {
            return Ok(false);
        }
        let Some(outputs) = &mut self.outputs else {
            self.buffer.cells.extend_from_slice(cells);
            return Ok(true);
        };
        for (output, field) in outputs.iter_mut().zip(&self.fields) {
            match output {
                Output::Field(index) => {
                    let value = cells[*index].of(text);
                    if self.buffer.text.len() + value.len() > MAX_BATCH_BYTES {
                        return Err(row.refusal(copies_too_large(), Some(&field.name)));
                    }
                    self.buffer.push(cells[*index].form, value)
                }
                Output::Computed(program) => compute(program, &row, cells, &mut self.buffer)
                    .map_err(|fault| row.refusal(fault, Some(&field.name)))?,
            }
        }
        Ok(true)
    }
}

#[inline]
fn compute(
    program: &mut Program,
    row: &SourceRow,
    cells: &[Cell],
    buffer: &mut BatchBuffer,
) -> std::result::Result<(), Fault> {
    let start = buffer.text.len();
    let form = match program.write(row, &mut buffer.text)? {
        Written::Null => {
            buffer.push_null();
            return Ok(());
        }
        Written::Typed(kind) => form_of(kind),
        // Empty text that an expression gives is not NULL.
        Written::Untyped { field } if cells[field].form == Form::Bare => Form::Quoted,
        Written::Untyped { field } => cells[field].form,
    };
    if buffer.text.len() > MAX_BATCH_BYTES {
        buffer.text.truncate(start);
        let reason = "the computed values are too large. Make the expression give less.".into();
        return Err(Fault::Row {
            field: None,
            reason,
        });
    }
    let (start, end) = (start as u32, buffer.text.len() as u32);
    buffer.cells.push(Cell { start, end, form });
    Ok(())
}

#[cold]
fn copies_too_large() -> Fault {
    Fault::Row {
        field: None,
        reason: "the copied values are too large. Give the field to fewer columns.".into(),
    }
}

/// Far below what a cell's offsets can reach.
const MAX_BATCH_BYTES: usize = 1 << 30;

fn form_of(kind: Type) -> Form {
    match kind {
        Type::Untyped => Form::Quoted,
        Type::Text => Form::Text,
        Type::Boolean => Form::Boolean,
        Type::Integer | Type::Decimal | Type::Float => Form::Number,
        Type::Bytes => Form::Bytes,
        Type::Date | Type::Time | Type::Timestamp | Type::ZonedTimestamp => Form::Moment,
    }
}

fn typing_of(kind: Type) -> Typing {
    match kind {
        Type::Untyped => Typing::Unknown,
        // An expression's whole numbers have no limit.
        Type::Integer => Typing::Hinted(DataType::Integer { bytes: 8 }),
        Type::Decimal => Typing::Declared(DataType::Decimal(None)),
        Type::Float => Typing::Declared(DataType::Float { bytes: 8 }),
        Type::Boolean => Typing::Declared(DataType::Boolean),
        Type::Text => Typing::Declared(DataType::TEXT),
        Type::Bytes => Typing::Declared(DataType::Bytes),
        Type::Date => Typing::Declared(DataType::Date),
        Type::Time => Typing::Declared(DataType::Time),
        Type::Timestamp | Type::ZonedTimestamp => Typing::Declared(DataType::Timestamp {
            is_zoned: kind == Type::ZonedTimestamp,
        }),
    }
}
