//! Takes tables from pandas, Polars and others through the Arrow C stream interface.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::types::*;
use arrow_array::{Array, RecordBatch, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, TimeUnit};
use graph_core::error;
use graph_sampling::Result;
use graph_sampling::io::relational::{BATCH_ROWS, Place, Sink, Table, Value, Visit, position_of};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

/// All batches of a stream, which can be read only once. They share the producer's memory.
pub struct ArrowTable {
    names: Vec<String>,
    batches: Vec<RecordBatch>,
}

impl ArrowTable {
    pub fn take(capsule: &Bound<'_, PyCapsule>, name: &str) -> PyResult<Arc<dyn Table>> {
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        #[allow(unsafe_code)]
        // SAFETY: a capsule of that name holds a stream. This moves it out, and marks it as released.
        let stream = unsafe { FFI_ArrowArrayStream::from_raw(stream.cast().as_ptr()) };
        // The producer may need the GIL on threads of its own.
        let table = capsule.py().detach(|| -> Result<Self, ArrowError> {
            let reader = RecordBatchStreamReader::try_new(stream)?;
            Ok(Self {
                names: reader
                    .schema()
                    .fields()
                    .iter()
                    .map(|it| it.name().clone())
                    .collect(),
                batches: reader.collect::<Result<_, _>>()?,
            })
        });
        Ok(Arc::new(table.map_err(|cause| {
            PyValueError::new_err(format!("{name}: {cause}"))
        })?))
    }
}

impl Table for ArrowTable {
    fn scan(&self, columns: &[&str], sink: &mut dyn Sink) -> Result<()> {
        let positions = columns.iter().map(|name| position_of(name, &self.names));
        let (positions, mut first) = (positions.collect::<Result<Vec<_>>>()?, 1);
        for batch in &self.batches {
            for start in (0..batch.num_rows()).step_by(BATCH_ROWS) {
                let len = BATCH_ROWS.min(batch.num_rows() - start);
                for (column, &at) in positions.iter().enumerate() {
                    let values = batch.column(at).slice(start, len);
                    let cells = cells(&*values)
                        .map_err(|it| it.at(format_args!("column {:?}", columns[column])))?;
                    for row in 0..len {
                        let place = Place {
                            part: "",
                            unit: "row",
                            number: first + row as u64,
                        };
                        cells(row, &mut |value| sink.push(column, row, value, &place))
                            .map_err(|it| it.at(place))?;
                    }
                }
                sink.end_batch()?;
                first += len as u64;
            }
        }
        Ok(())
    }
}

/// Visits the value in a row of a column.
type CellReader<'a> = Box<dyn Fn(usize, &mut Visit) -> Result<()> + 'a>;

fn cells(array: &dyn Array) -> Result<CellReader<'_>> {
    let present = present_cells(array)?;
    Ok(Box::new(move |row, visit| match array.is_null(row) {
        true => visit(Value::Null),
        false => present(row, visit),
    }))
}

fn present_cells(array: &dyn Array) -> Result<CellReader<'_>> {
    macro_rules! numbers {
        ($type:ty, $it:ident => $value:expr) => {{
            let values = array.as_primitive::<$type>();
            Box::new(move |row, visit| {
                let $it = values.value(row);
                visit($value)
            })
        }};
    }
    macro_rules! exact {
        ($type:ty, $scale:expr) => {{
            let values = array.as_primitive::<$type>();
            Box::new(move |row, visit| {
                Value::decimal(values.value(row).into(), $scale.into(), visit)
            })
        }};
    }
    macro_rules! text {
        ($values:expr) => {{
            let values = $values;
            Box::new(move |row, visit| visit(Value::Text(values.value(row).as_ref())))
        }};
    }
    Ok(match *array.data_type() {
        DataType::Null => Box::new(|_, visit| visit(Value::Null)),
        DataType::Boolean => {
            let values = array.as_boolean();
            Box::new(|row, visit| visit(Value::Integer(values.value(row).into())))
        }
        DataType::Int8 => numbers!(Int8Type, it => Value::Integer(it.into())),
        DataType::Int16 => numbers!(Int16Type, it => Value::Integer(it.into())),
        DataType::Int32 => numbers!(Int32Type, it => Value::Integer(it.into())),
        DataType::Int64 => numbers!(Int64Type, it => Value::Integer(it)),
        DataType::UInt8 => numbers!(UInt8Type, it => Value::Integer(it.into())),
        DataType::UInt16 => numbers!(UInt16Type, it => Value::Integer(it.into())),
        DataType::UInt32 => numbers!(UInt32Type, it => Value::Integer(it.into())),
        DataType::UInt64 => exact!(UInt64Type, 0),
        DataType::Decimal32(_, scale) => exact!(Decimal32Type, scale),
        DataType::Decimal64(_, scale) => exact!(Decimal64Type, scale),
        DataType::Decimal128(_, scale) => exact!(Decimal128Type, scale),
        DataType::Float16 => {
            numbers!(Float16Type, it => Value::Float(it.into(), 1 << half::f16::MANTISSA_DIGITS))
        }
        DataType::Float32 => numbers!(Float32Type, it => Value::single(it)),
        DataType::Float64 => numbers!(Float64Type, it => Value::double(it)),
        DataType::Date32 => numbers!(Date32Type, it => Value::day(it.into())),
        DataType::Date64 => numbers!(Date64Type, it => Value::ticks(it.into(), 1000)),
        DataType::Timestamp(unit, _) => match unit {
            TimeUnit::Second => numbers!(TimestampSecondType, it => Value::ticks(it.into(), 1)),
            TimeUnit::Millisecond => {
                numbers!(TimestampMillisecondType, it => Value::ticks(it.into(), 1000))
            }
            TimeUnit::Microsecond => {
                numbers!(TimestampMicrosecondType, it => Value::ticks(it.into(), 1_000_000))
            }
            TimeUnit::Nanosecond => {
                numbers!(TimestampNanosecondType, it => Value::ticks(it.into(), 1_000_000_000))
            }
        },
        DataType::Utf8 => text!(array.as_string::<i32>()),
        DataType::LargeUtf8 => text!(array.as_string::<i64>()),
        DataType::Utf8View => text!(array.as_string_view()),
        DataType::Binary => text!(array.as_binary::<i32>()),
        DataType::LargeBinary => text!(array.as_binary::<i64>()),
        DataType::BinaryView => text!(array.as_binary_view()),
        DataType::FixedSizeBinary(16) => {
            let values = array.as_fixed_size_binary();
            Box::new(|row, visit| {
                Value::uuid(values.value(row).try_into().unwrap_or_default(), visit)
            })
        }
        DataType::Dictionary(..) => {
            let coded = array.as_any_dictionary();
            // If there are no values, every row is null.
            let keys = if coded.values().is_empty() {
                Vec::new()
            } else {
                coded.normalized_keys()
            };
            let values = cells(coded.values())?;
            Box::new(move |row, visit| values(keys[row], visit))
        }
        DataType::List(_) => {
            let lists = array.as_list::<i32>();
            list_cells(lists.values(), |row| lists.value_offsets()[row] as usize)?
        }
        DataType::LargeList(_) => {
            let lists = array.as_list::<i64>();
            list_cells(lists.values(), |row| lists.value_offsets()[row] as usize)?
        }
        DataType::FixedSizeList(_, len) => {
            list_cells(array.as_fixed_size_list().values(), move |row| {
                row * len as usize
            })?
        }
        ref other => {
            return Err(error!(
                Format,
                "the type {other} is not read: cast it to a string, an integer or a float"
            ));
        }
    })
}

/// The cells of lists, of which that in a row begins at `start(row)` among the `elements`.
fn list_cells<'a>(
    elements: &'a dyn Array,
    start: impl Fn(usize) -> usize + 'a,
) -> Result<CellReader<'a>> {
    let elements = cells(elements)?;
    Ok(Box::new(move |row, visit| {
        let (range, mut numbers) = (start(row)..start(row + 1), Vec::new());
        for at in range.clone() {
            elements(at, &mut |value| {
                numbers.extend(value.element());
                Ok(())
            })?;
        }
        visit(Value::Numbers(if numbers.len() == range.len() {
            &numbers
        } else {
            &[]
        }))
    }))
}
