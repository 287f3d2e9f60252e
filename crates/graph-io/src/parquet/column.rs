//! The values of one column, whatever its physical and logical type.

use graph_core::{Result, ensure, error};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::DataType;
use parquet::file::reader::RowGroupReader;
use parquet::schema::types::ColumnDescriptor;

use super::parquet_error;
use crate::edges::{EXACT_IN_F64, Time};

const SECONDS_PER_DAY: i64 = 86_400;
const NANOSECONDS: i64 = 1_000_000_000;
/// The Julian day of 1970-01-01, from which Spark's timestamps count.
const EPOCH_DAY: i64 = 2_440_588;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    /// A float, and the bound below which its type represents every integer exactly.
    Float(f64, u64),
    Text(&'a [u8]),
    Moment(Time),
}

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

    fn of_integer(self, number: i128, visit: &mut dyn FnMut(Value) -> Result<()>) -> Result<()> {
        match (self, i64::try_from(number)) {
            (Self::Days, Ok(days)) => visit(Value::Moment(Time::Whole(
                days.saturating_mul(SECONDS_PER_DAY),
            ))),
            (Self::Ticks(per_second), _) => {
                visit(Value::Moment(Time::of_ticks(number, per_second)))
            }
            (Self::Decimal(scale @ 1..), _) => visit(Value::Float(
                number as f64 / 10f64.powi(scale),
                EXACT_IN_F64,
            )),
            (_, Ok(number)) => visit(Value::Integer(number)),
            (_, Err(_)) => visit(Value::Text(number.to_string().as_bytes())),
        }
    }

    fn of_bytes(self, bytes: &[u8], visit: &mut dyn FnMut(Value) -> Result<()>) -> Result<()> {
        let sign = -i128::from(bytes.first().is_some_and(|&byte| byte >= 0x80));
        let number = || {
            bytes
                .iter()
                .fold(sign, |number, &byte| number << 8 | i128::from(byte))
        };
        match self {
            Self::Uuid => {
                let hex = format!("{:032x}", number());
                let groups = [
                    &hex[..8],
                    &hex[8..12],
                    &hex[12..16],
                    &hex[16..20],
                    &hex[20..],
                ];
                visit(Value::Text(groups.join("-").as_bytes()))
            }
            Self::Decimal(_) => self.of_integer(number(), visit),
            _ => visit(Value::Text(bytes)),
        }
    }
}

/// A column of one row group.
pub struct Values {
    reader: ColumnReader,
    meaning: Meaning,
}

type Visit<'a> = dyn FnMut(usize, Value) -> Result<()> + 'a;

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
        Ok(Self { reader, meaning })
    }

    /// Visits the next `len` values, each with its position among them.
    pub fn read(&mut self, len: usize, visit: &mut Visit) -> Result<()> {
        let meaning = self.meaning;
        let is_unsigned = meaning == Meaning::Unsigned;
        match &mut self.reader {
            ColumnReader::BoolColumnReader(reader) => read(reader, len, visit, |&value, visit| {
                visit(Value::Integer(value.into()))
            }),
            ColumnReader::Int32ColumnReader(reader) => read(reader, len, visit, |&value, visit| {
                meaning.of_integer(
                    if is_unsigned {
                        (value as u32).into()
                    } else {
                        value.into()
                    },
                    visit,
                )
            }),
            ColumnReader::Int64ColumnReader(reader) => read(reader, len, visit, |&value, visit| {
                meaning.of_integer(crate::npy::widened(value, is_unsigned), visit)
            }),
            ColumnReader::Int96ColumnReader(reader) => read(reader, len, visit, |value, visit| {
                let [low, high, day] = [0, 1, 2].map(|word| i128::from(value.data()[word]));
                let midnight =
                    (day - i128::from(EPOCH_DAY)) * i128::from(SECONDS_PER_DAY * NANOSECONDS);
                Meaning::Ticks(NANOSECONDS).of_integer(midnight + (high << 32 | low), visit)
            }),
            ColumnReader::FloatColumnReader(reader) => read(reader, len, visit, |&value, visit| {
                visit(Value::Float(value.into(), 1 << f32::MANTISSA_DIGITS))
            }),
            ColumnReader::DoubleColumnReader(reader) => {
                read(reader, len, visit, |&value, visit| {
                    visit(Value::Float(value, EXACT_IN_F64))
                })
            }
            ColumnReader::ByteArrayColumnReader(reader) => {
                read(reader, len, visit, |value, visit| {
                    meaning.of_bytes(value.data(), visit)
                })
            }
            ColumnReader::FixedLenByteArrayColumnReader(reader) => {
                read(reader, len, visit, |value, visit| {
                    meaning.of_bytes(value.data(), visit)
                })
            }
        }
    }
}

fn read<T: DataType>(
    reader: &mut ColumnReaderImpl<T>,
    len: usize,
    visit: &mut Visit,
    convert: impl Fn(&T::T, &mut dyn FnMut(Value) -> Result<()>) -> Result<()>,
) -> Result<()> {
    let (mut levels, mut values) = (Vec::new(), Vec::new());
    let (rows, ..) = reader
        .read_records(len, Some(&mut levels), None, &mut values)
        .map_err(parquet_error)?;
    ensure!(
        rows == len,
        Format,
        "the Parquet file is damaged: a column has too few rows"
    );
    // `values` omits the nulls, so its positions match the rows only up to the first null.
    let first_null = levels.iter().position(|&level| level == 0);
    for (index, value) in values.iter().enumerate().take(first_null.unwrap_or(len)) {
        convert(value, &mut |value| visit(index, value))?;
    }
    match first_null {
        Some(index) => visit(index, Value::Null),
        None => {
            ensure!(
                values.len() == len,
                Format,
                "the Parquet file is damaged: a column has too few values"
            );
            Ok(())
        }
    }
}
