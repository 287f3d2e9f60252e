//! The values of one column, whatever its physical and logical type.

use graph_core::{Result, ensure, error};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;

use super::parquet_error;
use crate::edges::{Value, Visit};

const NANOSECONDS: i64 = 1_000_000_000;
const NANOSECONDS_PER_DAY: i128 = 86_400 * NANOSECONDS as i128;
/// The Julian day of 1970-01-01, from which Spark's timestamps count.
const EPOCH_DAY: i128 = 2_440_588;

/// What the stored integers or bytes stand for.
#[derive(Clone, Copy, PartialEq)]
enum Meaning {
    Plain,
    Unsigned,
    Days,
    /// A timestamp with this many ticks per second.
    Ticks(i64),
    /// A decimal with this many digits after the point.
    Decimal(i32),
    Uuid,
}

impl Meaning {
    fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType::{DATE, DECIMAL, TIMESTAMP_MICROS, TIMESTAMP_MILLIS, UINT_32, UINT_64};
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Timestamp(timestamp)), _) => Self::Ticks(match timestamp.unit {
                TimeUnit::MILLIS => 1000,
                TimeUnit::MICROS => 1_000_000,
                TimeUnit::NANOS => NANOSECONDS,
            }),
            (Some(LogicalType::Uuid), _) => Self::Uuid,
            (_, TIMESTAMP_MILLIS) => Self::Ticks(1000),
            (_, TIMESTAMP_MICROS) => Self::Ticks(1_000_000),
            (_, DATE) => Self::Days,
            (_, DECIMAL) => Self::Decimal(column.type_scale()),
            (_, UINT_32 | UINT_64) => Self::Unsigned,
            _ => Self::Plain,
        }
    }

    fn of_integer(self, number: i128, visit: &mut Visit) -> Result<()> {
        match (self, i64::try_from(number)) {
            (Self::Days, Ok(days)) => visit(Value::day(days)),
            (Self::Ticks(per_second), _) => visit(Value::ticks(number, per_second)),
            (Self::Decimal(scale), _) => Value::decimal(number, scale, visit),
            (_, Ok(number)) => visit(Value::Integer(number)),
            (_, Err(_)) => Value::decimal(number, 0, visit),
        }
    }

    fn of_bytes(self, bytes: &[u8], visit: &mut Visit) -> Result<()> {
        match (self, bytes.try_into()) {
            (Self::Uuid, Ok(bytes)) => Value::uuid(bytes, visit),
            (Self::Decimal(_), _) => {
                ensure!(
                    bytes.len() <= 16,
                    Format,
                    "a decimal has more than 38 digits"
                );
                let sign = -i128::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
                let number = bytes
                    .iter()
                    .fold(sign, |it, &byte| it << 8 | i128::from(byte));
                self.of_integer(number, visit)
            }
            _ => visit(Value::Text(bytes)),
        }
    }
}

/// A column of one row group.
pub struct Values {
    reader: ColumnReader,
    meaning: Meaning,
    nesting: Nesting,
}

/// How to tell values from nulls, and where a row's list ends.
#[derive(Clone, Copy)]
struct Nesting {
    /// The definition level of a value that is present.
    present: i16,
    is_list: bool,
}

type VisitRow<'a> = dyn FnMut(usize, Value) -> Result<()> + 'a;

impl Values {
    pub fn open(group: &dyn RowGroupReader, leaf: usize) -> Result<Self> {
        let chunk = group.metadata().column(leaf);
        let (column, start) = (
            chunk.column_descr(),
            chunk
                .dictionary_page_offset()
                .unwrap_or(chunk.data_page_offset()),
        );
        ensure!(
            start >= 0 && chunk.compressed_size() >= 0,
            Format,
            "the Parquet file is damaged: the column {:?} has a negative place or size",
            column.name()
        );
        let (reader, meaning) = (
            group.get_column_reader(leaf).map_err(parquet_error)?,
            Meaning::of(column),
        );
        let is_readable = match reader {
            ColumnReader::FixedLenByteArrayColumnReader(_) => {
                matches!(meaning, Meaning::Uuid | Meaning::Decimal(_)) && column.type_length() <= 16
            }
            _ => true,
        };
        if !is_readable {
            return Err(error!(
                Format,
                "the column {:?} has a type that is not read: cast it to a string, an integer or a float",
                column.name()
            ));
        }
        let nesting = Nesting {
            present: column.max_def_level(),
            is_list: column.max_rep_level() > 0,
        };
        Ok(Self {
            reader,
            meaning,
            nesting,
        })
    }

    /// Visits the next `len` values, each with its position among them.
    pub fn read(&mut self, len: usize, visit: &mut VisitRow) -> Result<()> {
        let (meaning, rows) = (self.meaning, (len, self.nesting));
        let is_unsigned = meaning == Meaning::Unsigned;
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => read(reader, rows, visit, |&value, visit| {
                visit(Value::Integer(value.into()))
            }),
            ColumnReader::Int32ColumnReader(reader) => {
                read(reader, rows, visit, |&value, visit| {
                    meaning.of_integer(
                        if is_unsigned {
                            (value as u32).into()
                        } else {
                            value.into()
                        },
                        visit,
                    )
                })
            }
            ColumnReader::Int64ColumnReader(reader) => {
                read(reader, rows, visit, |&value, visit| {
                    meaning.of_integer(crate::npy::widened(value, is_unsigned), visit)
                })
            }
            ColumnReader::Int96ColumnReader(reader) => read(reader, rows, visit, |value, visit| {
                let [low, high, day] = [0, 1, 2].map(|word| i128::from(value.data()[word]));
                let midnight = (day - EPOCH_DAY) * NANOSECONDS_PER_DAY;
                Meaning::Ticks(NANOSECONDS).of_integer(midnight + (high << 32 | low), visit)
            }),
            ColumnReader::FloatColumnReader(reader) => {
                read(reader, rows, visit, |&value, visit| {
                    visit(Value::single(value))
                })
            }
            ColumnReader::DoubleColumnReader(reader) => {
                read(reader, rows, visit, |&value, visit| {
                    visit(Value::double(value))
                })
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, rows, visit, |value, visit| {
                    meaning.of_bytes(value.data(), visit)
                })
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, rows, visit, |value, visit| {
                    meaning.of_bytes(value.data(), visit)
                })
            }
        }
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    (len, nesting): (usize, Nesting),
    visit: &mut VisitRow,
    convert: impl Fn(&T::T, &mut Visit) -> Result<()>,
) -> Result<()> {
    let (mut levels, mut repeats, mut values) = (Vec::new(), Vec::new(), Vec::new());
    let (rows, ..) = reader
        .read_records(len, Some(&mut levels), Some(&mut repeats), &mut values)
        .map_err(parquet_error)?;
    let damaged = || {
        error!(
            Format,
            "the Parquet file is damaged: a column has too few values"
        )
    };
    if rows != len {
        return Err(damaged());
    }
    // `values` omits the nulls.
    let mut values = values.iter();
    let mut next = |at: usize, visit: &mut Visit| match levels.get(at) {
        Some(&level) if level < nesting.present => visit(Value::Null),
        _ => convert(values.next().ok_or_else(damaged)?, visit),
    };
    if !nesting.is_list {
        return (0..len).try_for_each(|row| next(row, &mut |value| visit(row, value)));
    }
    let (mut numbers, mut start) = (Vec::new(), 0);
    for (row, list) in repeats.chunk_by(|_, &next| next > 0).enumerate() {
        let mut is_whole = true;
        numbers.clear();
        for at in start..start + list.len() {
            next(at, &mut |value| {
                is_whole &= value.element().map(|number| numbers.push(number)).is_some();
                Ok(())
            })?;
        }
        visit(row, Value::Numbers(if is_whole { &numbers } else { &[] }))?;
        start += list.len();
    }
    Ok(())
}
