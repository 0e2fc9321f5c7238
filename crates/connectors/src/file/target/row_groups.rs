//! Turns spooled rows into a Parquet file, one row group at a time.

use std::fs::File;
use std::io::{self, Write};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::basic::{Compression, LogicalType, TimeUnit, Type as Physical};
use parquet::column::writer::{
    ColumnCloseResult, ColumnWriter, ColumnWriterImpl, get_column_writer,
};
use parquet::data_type::{ByteArray, DataType as PhysicalType};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesPtr};
use parquet::file::writer::{SerializedFileWriter, SerializedPageWriter, TrackedWrite};
use parquet::schema::types::{ColumnDescPtr, Type};

use super::schema::{FileColumn, SHORT_DECIMAL_DIGITS};
use super::spool::{cells, split_cell};
use crate::field::DataType;
use crate::values::Number;

/// Of spooled rows, which are in memory while their group is written.
const GROUP_BYTES: usize = 16 << 20;
/// A column with more distinct values than fill this gains too little from a dictionary.
const DICTIONARY_BYTES: usize = 128 << 10;
const VALUES_PER_BATCH: usize = 2048;
const MAX_THREADS: usize = 4;

/// Takes the spool's bytes, cut anywhere.
pub struct RowGroups<'a> {
    writer: SerializedFileWriter<&'a File>,
    columns: &'a [FileColumn],
    /// The open group's cells, for each column.
    gathered: Vec<Vec<u8>>,
    gathered_bytes: usize,
    next_column: usize,
    /// The start of a value whose end is yet to come.
    pending: Vec<u8>,
}

impl<'a> RowGroups<'a> {
    pub fn new(file: &'a File, columns: &'a [FileColumn]) -> io::Result<Self> {
        Ok(Self {
            writer: begin_file(file, columns).map_err(into_io)?,
            columns,
            gathered: vec![Vec::new(); columns.len()],
            gathered_bytes: 0,
            next_column: 0,
            pending: Vec::new(),
        })
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.gathered_bytes > 0 {
            self.write_group().map_err(into_io)?;
        }
        self.writer.close().map(drop).map_err(into_io)
    }

    /// Columns are encoded side by side, and then added in order.
    fn write_group(&mut self) -> Result<()> {
        self.gathered_bytes = 0;
        let (columns, properties) = (self.columns, self.writer.properties());
        let schema = self.writer.schema_descr();
        let waiting = Mutex::new(self.gathered.iter_mut().map(std::mem::take).enumerate());
        let work = || {
            let next = || waiting.lock().ok()?.next();
            let encode = |(index, cells): (usize, Vec<u8>)| {
                let data_type = columns[index].data_type;
                let chunk = encode_chunk(schema.column(index), properties, data_type, cells.into());
                (index, chunk)
            };
            std::iter::from_fn(next).map(encode).collect::<Vec<_>>()
        };
        let threads = std::thread::available_parallelism().map_or(1, |it| it.get());
        let mut chunks = std::thread::scope(|scope| {
            let others = Vec::from_iter((1..threads.min(MAX_THREADS)).map(|_| scope.spawn(work)));
            let mut chunks = work();
            for other in others {
                chunks.extend(other.join().expect("encoding does not panic"));
            }
            chunks
        });
        chunks.sort_by_key(|(index, _)| *index);

        let mut group = self.writer.next_row_group()?;
        for (_, chunk) in chunks {
            let (pages, closed) = chunk?;
            group.append_column(&pages, closed)?;
        }
        group.close().map(drop)
    }
}

impl Write for RowGroups<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut pending = std::mem::take(&mut self.pending);
        pending.extend_from_slice(bytes);
        let mut rest = pending.as_slice();
        while let Some((_, after)) = split_cell(rest) {
            let cell = &rest[..rest.len() - after.len()];
            self.gathered[self.next_column].extend_from_slice(cell);
            self.gathered_bytes += cell.len();
            self.next_column += 1;
            if self.next_column == self.columns.len() {
                self.next_column = 0;
                if self.gathered_bytes >= GROUP_BYTES {
                    self.write_group().map_err(into_io)?;
                }
            }
            rest = after;
        }
        pending.drain(..pending.len() - rest.len());
        self.pending = pending;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn into_io(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => cause.downcast().map_or_else(io::Error::other, |it| *it),
        error => io::Error::other(error),
    }
}

fn begin_file<'a>(
    file: &'a File,
    columns: &[FileColumn],
) -> Result<SerializedFileWriter<&'a File>> {
    let fields = columns.iter().map(|it| field_for(it).map(Arc::new));
    let schema = Type::group_type_builder("schema").with_fields(fields.collect::<Result<_>>()?);
    // Page indexes would be held in memory until the file's end.
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_dictionary_page_size_limit(DICTIONARY_BYTES)
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true);
    SerializedFileWriter::new(file, schema.build()?.into(), properties.build().into())
}

fn field_for(column: &FileColumn) -> Result<Type> {
    let plain = |physical| Type::primitive_type_builder(&column.name, physical);
    let typed = |physical, logical| plain(physical).with_logical_type(Some(logical));
    let field = match column.data_type {
        DataType::Boolean => plain(Physical::BOOLEAN),
        DataType::Integer { bytes: 2 } => typed(Physical::INT32, LogicalType::integer(16, true)),
        DataType::Integer { bytes: 8 } => plain(Physical::INT64),
        DataType::Integer { .. } => plain(Physical::INT32),
        DataType::Float { bytes: 4 } => plain(Physical::FLOAT),
        DataType::Float { .. } => plain(Physical::DOUBLE),
        DataType::Decimal(Some((precision, scale))) => {
            let logical = LogicalType::decimal(scale, precision);
            let field = match precision {
                ..=SHORT_DECIMAL_DIGITS => typed(Physical::INT64, logical),
                _ => typed(Physical::FIXED_LEN_BYTE_ARRAY, logical).with_length(16),
            };
            field.with_precision(precision).with_scale(scale)
        }
        DataType::Decimal(None) | DataType::Text { .. } => {
            typed(Physical::BYTE_ARRAY, LogicalType::String)
        }
        DataType::Bytes => plain(Physical::BYTE_ARRAY),
        DataType::Date => typed(Physical::INT32, LogicalType::Date),
        DataType::Time => typed(Physical::INT64, LogicalType::time(false, TimeUnit::MICROS)),
        DataType::Timestamp { is_zoned } => {
            let logical = LogicalType::timestamp(is_zoned, TimeUnit::MICROS);
            typed(Physical::INT64, logical)
        }
        DataType::Json => typed(Physical::BYTE_ARRAY, LogicalType::Json),
        DataType::Uuid => typed(Physical::FIXED_LEN_BYTE_ARRAY, LogicalType::Uuid).with_length(16),
    };
    field.build()
}

fn encode_chunk(
    column: ColumnDescPtr,
    properties: &WriterPropertiesPtr,
    data_type: DataType,
    spooled: Bytes,
) -> Result<(Bytes, ColumnCloseResult)> {
    let mut pages = TrackedWrite::new(Vec::new());
    let page_writer = Box::new(SerializedPageWriter::new(&mut pages));
    let mut writer = get_column_writer(column, properties.clone(), page_writer);
    let decimal = match data_type {
        DataType::Decimal(limits) => limits,
        _ => None,
    };
    match (&mut writer, decimal) {
        (ColumnWriter::BoolColumnWriter(it), _) => put(it, &spooled, |cell| Some(cell == [1])),
        (ColumnWriter::Int32ColumnWriter(it), _) => put_fixed(it, &spooled, i32::from_le_bytes),
        (ColumnWriter::Int64ColumnWriter(it), None) => put_fixed(it, &spooled, i64::from_le_bytes),
        (ColumnWriter::Int64ColumnWriter(it), Some(limits)) => {
            put(it, &spooled, |cell| unscaled(cell, limits)?.try_into().ok())
        }
        (ColumnWriter::FloatColumnWriter(it), _) => put_fixed(it, &spooled, f32::from_le_bytes),
        (ColumnWriter::DoubleColumnWriter(it), _) => put_fixed(it, &spooled, f64::from_le_bytes),
        (ColumnWriter::ByteArrayColumnWriter(it), _) => {
            put(it, &spooled, |cell| Some(spooled.slice_ref(cell).into()))
        }
        (ColumnWriter::FixedLenByteArrayColumnWriter(it), _) => {
            let mut arena = bytes::BytesMut::new();
            put(it, &spooled, |cell| {
                let value = match decimal {
                    Some(limits) => unscaled(cell, limits)?.to_be_bytes(),
                    None => crate::values::uuid(cell)?,
                };
                if arena.capacity() < value.len() {
                    arena.reserve(VALUES_PER_BATCH * value.len());
                }
                arena.extend_from_slice(&value);
                Some(ByteArray::from(arena.split().freeze()).into())
            })
        }
        (ColumnWriter::Int96ColumnWriter(_), _) => Err(unfit()),
    }?;
    let closed = writer.close()?;
    Ok((pages.into_inner()?.into(), closed))
}

fn put<T: PhysicalType>(
    writer: &mut ColumnWriterImpl<T>,
    spooled: &[u8],
    mut convert: impl FnMut(&[u8]) -> Option<T::T>,
) -> Result<()> {
    let (mut values, mut levels) = (Vec::new(), Vec::new());
    let mut cells = cells(spooled);
    loop {
        for cell in cells.by_ref().take(VALUES_PER_BATCH) {
            levels.push(i16::from(cell.is_some()));
            if let Some(cell) = cell {
                values.push(convert(cell).ok_or_else(unfit)?);
            }
        }
        if levels.is_empty() {
            return Ok(());
        }
        writer.write_batch(&values, Some(&levels), None)?;
        values.clear();
        levels.clear();
    }
}

fn put_fixed<T: PhysicalType, const BYTES: usize>(
    writer: &mut ColumnWriterImpl<T>,
    spooled: &[u8],
    convert: impl Fn([u8; BYTES]) -> T::T,
) -> Result<()> {
    put(writer, spooled, |cell| cell.try_into().ok().map(&convert))
}

fn unfit() -> ParquetError {
    ParquetError::General("a staged value is not of its column's type".into())
}

/// The number is known to fit the precision and the scale.
#[inline]
fn unscaled(text: &[u8], (precision, scale): (i32, i32)) -> Option<i128> {
    let number = Number::parse(text)?;
    let powers = -scale..=number.top().min(precision - scale - 1);
    let size = powers
        .rev()
        .fold(0, |sum, power| 10 * sum + i128::from(number.digit(power)));
    Some(if number.is_negative { -size } else { size })
}
