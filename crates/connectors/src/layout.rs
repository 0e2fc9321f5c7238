//! Lays a source's fields out as a target's columns: those of a table that exists, or of a new one.
//! Everything here blocks.

use std::sync::Arc;

use model::{FileFormat, FileOptions, Mode, Target};

use crate::batch::BatchEnd;
use crate::converter::Converter;
use crate::fault::{Result, crashed, refused};
use crate::field::{DataType, Field, Typing};
use crate::matching::{Names, columns_for};
use crate::request::Site;
use crate::sink::{Column, NewTable, Table};
use crate::source::{Destination, Source};
use crate::transform::{Expressions, Transform};
use crate::values::{Conversion, Encode, NeedsSurvey, Survey};

pub struct Layout {
    pub source: Box<dyn Source>,
    expressions: Expressions,
    options: FileOptions,
    target: Target<crate::request::Database>,
    max_rejects: u64,
    /// Of the source, once it has been read whole.
    survey: Option<Survey>,
}

impl Layout {
    pub fn new(source: Box<dyn Source>, site: &Site) -> Result<Self> {
        let mapping = &site.mapping;
        Ok(Self {
            source,
            expressions: Expressions::parse(&mapping.rules, &mapping.with)?,
            options: match &mapping.source {
                model::Source::Files { options, .. } => options.clone(),
                model::Source::Queue { options, .. } => FileOptions {
                    date_format: options.date_format.clone(),
                    decimal_mark: options.decimal_mark,
                    ..FileOptions::default()
                },
                model::Source::Database { .. } | model::Source::Changes { .. } => {
                    FileOptions::default()
                }
            },
            target: mapping.target.clone(),
            max_rejects: mapping.rules.max_rejects,
            survey: None,
        })
    }

    fn fit(&mut self, whole_rows: Destination) -> Result<()> {
        match self.expressions.picked() {
            Some(names) => self.source.fit(Destination::Picked(&names)),
            None => self.source.fit(whole_rows),
        }
    }

    fn transform(&self) -> Result<Transform> {
        Transform::new(&self.expressions, self.source.as_ref(), &self.options)
    }

    /// False for messages of which none could be read so far.
    pub fn has_outputs(&self) -> Result<bool> {
        Ok(!self.transform()?.fields.is_empty())
    }

    /// For a stretch that has no rows to write.
    pub fn no_columns(&self) -> Result<(Transform, Vec<Column>)> {
        Ok((self.transform()?, Vec::new()))
    }

    /// A table whose types hold every value, with notes on fields that had to stay text.
    pub fn new_table(&mut self, needs_digits: bool) -> Result<(NewTable, Vec<String>)> {
        self.fit(Destination::New)?;
        // Only JSON Lines can hold no rows without naming their columns.
        let needs_fields = !matches!(&self.target, Target::File(it)
            if it.format.or(FileFormat::of_path(&it.path)) == Some(FileFormat::JsonLines));
        if needs_fields && self.source.fields().is_empty() {
            return Err(refused(format!(
                "{} has no rows, so its fields are not known, and {} cannot be created from it.",
                self.source.name(),
                self.target.name()
            )));
        }
        let mut transform = self.transform()?;
        let is_settled = |field: &Field| match field.typing {
            Typing::Declared(DataType::Decimal(None)) => !needs_digits,
            typing => matches!(typing, Typing::Declared(_)),
        };
        let survey = match transform.fields.iter().all(is_settled) {
            true => Survey::default(),
            false => self.survey_outputs(&mut transform)?,
        };
        let is_picked = self.expressions.picked().is_some();
        let clues = self.survey.as_ref().map(|it| transform.evidence(it));
        let (mut columns, mut notes) = (Vec::new(), Vec::new());
        let unfiltered = self.survey.as_ref().unwrap_or(&survey);
        for (index, field) in transform.fields.iter().enumerate() {
            // An unnamed field needs a column only if it has values. Those in filtered rows count,
            // as a value with no column makes its row a reject before the filter sees it.
            if is_picked
                || unfiltered.has_values(&field.name)
                || !self.source.is_unnamed(&field.name)
            {
                let clues = clues.as_ref().map(|it| it[index]).unwrap_or_default();
                columns.push(survey.column(field, clues, &mut notes));
            }
        }
        let key = self.new_key(&transform)?;
        Ok((NewTable { columns, key }, notes))
    }

    fn survey_outputs(&mut self, transform: &mut Transform) -> Result<Survey> {
        let reopen = self.source.opener();
        if transform.changes_nothing() {
            let survey = Survey::of(reopen()?, &self.options, self.max_rejects)?;
            return Ok(self.survey.insert(survey).clone());
        }
        let mut source = reopen()?;
        let mut inputs = Survey::new(source.fields(), &self.options, self.max_rejects);
        let mut outputs = Survey::new(&transform.fields, &self.options, 0);
        loop {
            let batch = source.read(usize::MAX)?;
            inputs.see_batch(&batch)?;
            let grid = match transform.apply(&batch) {
                Ok(shaped) => shaped.grid,
                Err(NeedsSurvey) => {
                    transform.learn(&Survey::of(reopen()?, &self.options, u64::MAX)?);
                    transform.apply(&batch).map_err(|_| crashed())?.grid
                }
            };
            outputs.see(grid, batch.part);
            match batch.end {
                BatchEnd::WithinPart | BatchEnd::OfCommit | BatchEnd::OfStretch => {}
                BatchEnd::OfPart => transform.readers.keep_to(&Default::default()),
                BatchEnd::OfSource => break,
            }
        }
        self.survey = Some(inputs);
        Ok(outputs)
    }

    /// The mapping's `key`, or for an upsert the source's own.
    fn new_key(&self, transform: &Transform) -> Result<Vec<String>> {
        let Target::Table(target) = &self.target else {
            return Ok(Vec::new());
        };
        if target.key.is_empty() && target.mode == Mode::Upsert {
            let fields = self.source.fields();
            let key = self.source.key().into_iter().map(|name| {
                let index = fields.iter().position(|field| field.name == name)?;
                Some(transform.output_of(index)?.name.clone())
            });
            let key = key.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
            return key.ok_or_else(|| {
                refused(format!(
                    "The table {} does not exist, so nothing says which columns upsert is to \
                     match by. Set key on the target.",
                    target.table
                ))
            });
        }
        let names = Names::new(transform.fields.iter().map(|it| it.name.as_str()));
        let find = |name: &String| match names.find(name) {
            Ok(index) => Ok(transform.fields[index].name.clone()),
            Err(_) => Err(refused(format!(
                "key: the load has no column {name}. {}",
                names.hint(name, "columns")
            ))),
        };
        target.key.iter().map(find).collect()
    }

    /// Settles the source's fields for this table. Do this before the source resumes.
    pub fn fit_to(&mut self, table: &Table) -> Result<()> {
        let writable = table.columns.iter().filter(|it| !it.is_generated);
        let names = Names::new(writable.map(|it| it.name.as_str()));
        self.fit(Destination::Existing(&names))
    }

    /// The table's column for each value of a row.
    pub fn columns(&self, table: &Table) -> Result<(Transform, Vec<Column>)> {
        let transform = self.transform()?;
        let origin = match self.expressions.picked() {
            Some(_) => "columns",
            None => self.source.name(),
        };
        let columns = columns_for(origin, &transform.fields, table, self.target.name())?;
        Ok((transform, columns))
    }

    pub fn into_converter(
        self,
        transform: Transform,
        columns: Vec<Column>,
        encode: Encode,
    ) -> (Box<dyn Source>, Converter) {
        let mut converter = Converter {
            fields: Arc::from(self.source.fields()),
            reopen: self.source.opener(),
            conversion: Conversion::new(&transform.fields, columns, &self.options),
            transform,
            encode,
            keeps_rows: self.max_rejects > 0,
            records: 0,
        };
        if let Some(survey) = &self.survey {
            converter.learn(survey);
        }
        (self.source, converter)
    }
}

/// Runs a blocking step of `layout` off the runtime's threads.
pub async fn with_layout<T: Send + 'static>(
    mut layout: Layout,
    step: impl FnOnce(&mut Layout) -> Result<T> + Send + 'static,
) -> Result<(Layout, T)> {
    crate::halt::blocking(move || step(&mut layout).map(|value| (layout, value))).await
}
