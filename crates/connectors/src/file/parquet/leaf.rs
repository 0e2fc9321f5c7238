//! One column of a row group, as a stream of values and their levels.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parquet::basic::Encoding;
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::{ByteArray, DataType, FixedLenByteArray, Int96};
use parquet::file::metadata::ColumnChunkMetaData;

use super::decoding::{Decoded, damaged};
use super::pages::Pages;
use super::scalar::Scalar;
use crate::batch::Form;
use crate::file::handle::OpenFile;

/// Where each value is built from the one before, a small page can hold many large ones.
const PREFIXED_ROWS_PER_STEP: usize = 16;

/// Only the list of the column's physical type is used.
#[derive(Default)]
struct Values {
    booleans: Vec<bool>,
    int32s: Vec<i32>,
    int64s: Vec<i64>,
    int96s: Vec<Int96>,
    floats: Vec<f32>,
    doubles: Vec<f64>,
    arrays: Vec<ByteArray>,
    fixed_arrays: Vec<FixedLenByteArray>,
}

/// How far each entry's path is defined, and at which list it repeats. A list of levels that can
/// only be 0 is empty.
#[derive(Default)]
struct Levels {
    definition: Vec<i16>,
    repetition: Vec<i16>,
    count: usize,
}

impl Levels {
    fn read<T: DataType>(
        &mut self,
        reader: &mut ColumnReaderImpl<T>,
        rows: usize,
        values: &mut Vec<T::T>,
    ) -> parquet::errors::Result<()> {
        values.clear();
        self.definition.clear();
        self.repetition.clear();
        let (definition, repetition) = (Some(&mut self.definition), Some(&mut self.repetition));
        (_, _, self.count) = reader.read_records(rows, definition, repetition, values)?;
        Ok(())
    }
}

pub struct Leaf {
    reader: ColumnReader,
    permit: Arc<AtomicBool>,
    rows_per_step: usize,
    scalar: Scalar,
    max_definition: i16,
    levels: Levels,
    values: Values,
    next_level: usize,
    next_value: usize,
}

impl Leaf {
    pub fn new(
        file: &Arc<OpenFile>,
        chunk: &ColumnChunkMetaData,
        scalar: Scalar,
        rows_per_step: usize,
    ) -> Decoded<Self> {
        let permit = Arc::new(AtomicBool::new(false));
        let pages = Pages::new(file, chunk, permit.clone())?;
        Ok(Self {
            reader: get_column_reader(chunk.column_descr_ptr(), Box::new(pages)),
            permit,
            rows_per_step: match chunk.encodings_mask().is_set(Encoding::DELTA_BYTE_ARRAY) {
                true => PREFIXED_ROWS_PER_STEP,
                false => rows_per_step,
            },
            scalar,
            max_definition: chunk.column_descr().max_def_level(),
            levels: Levels::default(),
            values: Values::default(),
            next_level: 0,
            next_value: 0,
        })
    }

    #[inline(always)]
    pub fn has_more(&mut self) -> Decoded<bool> {
        Ok(self.next_level < self.levels.count || self.refill()?)
    }

    /// Each step opens at most one page, so that no more than two are in memory.
    #[inline(never)]
    fn refill(&mut self) -> Decoded<bool> {
        (self.next_level, self.next_value) = (0, 0);
        loop {
            self.permit.store(true, Ordering::Relaxed);
            // The library's decoders index by what the bytes say.
            let stepped = catch_unwind(AssertUnwindSafe(|| self.step()));
            stepped.map_err(|_| damaged("a page cannot be decoded"))??;
            if self.levels.count > 0 || self.permit.load(Ordering::Relaxed) {
                return Ok(self.levels.count > 0);
            }
        }
    }

    fn step(&mut self) -> parquet::errors::Result<()> {
        let (levels, values, rows) = (&mut self.levels, &mut self.values, self.rows_per_step);
        match &mut self.reader {
            ColumnReader::BoolColumnReader(it) => levels.read(it, rows, &mut values.booleans),
            ColumnReader::Int32ColumnReader(it) => levels.read(it, rows, &mut values.int32s),
            ColumnReader::Int64ColumnReader(it) => levels.read(it, rows, &mut values.int64s),
            ColumnReader::Int96ColumnReader(it) => levels.read(it, rows, &mut values.int96s),
            ColumnReader::FloatColumnReader(it) => levels.read(it, rows, &mut values.floats),
            ColumnReader::DoubleColumnReader(it) => levels.read(it, rows, &mut values.doubles),
            ColumnReader::ByteArrayColumnReader(it) => levels.read(it, rows, &mut values.arrays),
            ColumnReader::FixedLenByteArrayColumnReader(it) => {
                levels.read(it, rows, &mut values.fixed_arrays)
            }
        }
    }

    /// That of the next entry, which must be there.
    #[inline(always)]
    pub fn definition(&mut self) -> Decoded<i16> {
        if !self.has_more()? {
            return Err(damaged("a column has fewer values than there are rows"));
        }
        Ok(*self.levels.definition.get(self.next_level).unwrap_or(&0))
    }

    /// That of the next entry. At the column's end it is 0, as it is at a row's start.
    #[inline]
    pub fn repetition(&mut self) -> Decoded<i16> {
        self.has_more()?;
        Ok(*self.levels.repetition.get(self.next_level).unwrap_or(&0))
    }

    /// Takes the next entry, and appends its value's text unless it has none.
    #[inline(always)]
    pub fn take(&mut self, out: &mut Vec<u8>) -> Decoded<Option<Form>> {
        let definition = self.definition()?;
        self.next_level += 1;
        if definition > self.max_definition {
            return Err(damaged("a value's level is impossible"));
        }
        if definition < self.max_definition {
            return Ok(None);
        }
        let (scalar, values, index) = (self.scalar, &self.values, self.next_value);
        self.next_value += 1;
        Ok(Some(match self.reader {
            ColumnReader::BoolColumnReader(_) => Scalar::write_boolean(values.booleans[index], out),
            ColumnReader::Int32ColumnReader(_) => scalar.write_int32(values.int32s[index], out)?,
            ColumnReader::Int64ColumnReader(_) => scalar.write_int64(values.int64s[index], out)?,
            ColumnReader::Int96ColumnReader(_) => Scalar::write_int96(values.int96s[index], out),
            ColumnReader::FloatColumnReader(_) => Scalar::write_float(values.floats[index], out),
            ColumnReader::DoubleColumnReader(_) => Scalar::write_float(values.doubles[index], out),
            ColumnReader::ByteArrayColumnReader(_) => {
                scalar.write_bytes(values.arrays[index].data(), out)?
            }
            ColumnReader::FixedLenByteArrayColumnReader(_) => {
                scalar.write_bytes(values.fixed_arrays[index].data(), out)?
            }
        }))
    }
}
