//! Arrays of any element type and shape, between `.npy` files and [`Features`].

mod bytes;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use graph_core::{Element, Features, Result, ensure, error};
use half::{bf16, f16};
use npyz::{DType, Endianness, Order, TypeStr, WriteOptions, WriterBuilder};

pub use bytes::Access;
use bytes::Bytes;

use crate::Progress;
use crate::input::{Meter, in_file, io_error};
use crate::npy::Array;

const CHUNK_BYTES: usize = 1 << 24;

/// One of the types that a table can hold.
pub struct ElementType {
    /// As NumPy and PyTorch call it.
    pub name: &'static str,
    /// In a `.npy` header, after the byte order.
    code: &'static str,
    is_in: fn(&Features) -> bool,
    table: fn(Bytes, usize) -> Result<Features>,
}

const fn number<T: graph_core::Number>(name: &'static str, code: &'static str) -> ElementType {
    ElementType {
        name,
        code,
        is_in: holds::<T>,
        table: |bytes, width| Features::new(bytes.into_numbers::<T>(), width),
    }
}

fn holds<T: Element>(table: &Features) -> bool {
    table.values::<T>().is_ok()
}

static ELEMENT_TYPES: [ElementType; 13] = [
    ElementType {
        name: "bool",
        code: "b1",
        is_in: holds::<bool>,
        table: |bytes, width| Features::new(bytes.into_booleans()?, width),
    },
    number::<u8>("uint8", "u1"),
    number::<i8>("int8", "i1"),
    number::<u16>("uint16", "u2"),
    number::<i16>("int16", "i2"),
    number::<u32>("uint32", "u4"),
    number::<i32>("int32", "i4"),
    number::<u64>("uint64", "u8"),
    number::<i64>("int64", "i8"),
    number::<f16>("float16", "f2"),
    number::<f32>("float32", "f4"),
    number::<f64>("float64", "f8"),
    // NumPy lacks it, so a file has its bits, and only a manifest can say what they are.
    number::<bf16>("bfloat16", "u2"),
];

impl ElementType {
    pub fn of(table: &Features) -> &'static Self {
        let found = ELEMENT_TYPES.iter().find(|it| (it.is_in)(table));
        found.expect("every element type is listed")
    }

    /// The type of a file's `elements`, which must be the `named` one if there is a name.
    fn in_file(elements: &TypeStr, named: Option<&str>) -> Result<&'static Self> {
        let code = &elements.to_string()[1..];
        let fits = |it: &&Self| it.code == code && named.is_none_or(|name| name == it.name);
        ELEMENT_TYPES.iter().find(fits).ok_or_else(|| {
            let wanted = named.unwrap_or("booleans, integers, or floats of 16 to 64 bits");
            error!(Format, "the elements are {elements}, but must be {wanted}")
        })
    }
}

/// Writes what comes before the bytes of `table` in a `.npy` file.
pub fn write_header(writer: &mut dyn Write, table: &Features) -> io::Result<()> {
    let order = match ElementType::of(table).code {
        code if code.ends_with('1') => format!("'|{code}'"),
        code => format!("'{}{code}'", Endianness::of_machine().to_str()),
    };
    let shape = [&[table.num_rows()], table.row_shape()].concat();
    WriteOptions::new_header_only()
        .dtype(DType::parse(&order)?)
        .shape(&Vec::from_iter(shape.iter().map(|&size| size as u64)))
        .writer(writer)
        .write_header_only()
        .map(drop)
}

/// Reads the table of features in a `.npy` file, or maps it if its layout allows.
pub fn read_features(path: &Path, mmap: bool, progress: &Progress) -> Result<Features> {
    let access = if mmap { Access::Map } else { Access::Read };
    let meter = Meter::new(progress, &[path]);
    let table = read(path, None, access, &meter)?;
    meter.finish().map(|()| table)
}

/// The array in a `.npy` file, with a row for each index of its first dimension. It is read despite
/// `access` if it has the other byte order, Fortran order or an odd header.
pub fn read(
    path: &Path,
    element_name: Option<&str>,
    access: Access,
    meter: &Meter,
) -> Result<Features> {
    in_file(path, || {
        let (file, file_len) = open_regular(path)?;
        let Array {
            element,
            shape,
            order,
            ..
        } = Array::new(&file, file_len)?;
        let element_type = ElementType::in_file(&element, element_name)?;
        let start = (&file).stream_position().map_err(io_error)?;
        let (size, held) = (element.size_field(), file_len - start);
        let shape = Vec::from_iter(shape.iter().map(|&size| size as usize));
        let Some((&rows, row_shape)) = shape.split_first() else {
            return Err(error!(
                Shape,
                "the array is a single value, and has no rows"
            ));
        };
        let (width, size) = (row_shape.iter().product(), size as usize);
        let swapped = size > 1 && element.endianness() != Endianness::of_machine();
        let by_column = order == Order::Fortran && width > 1;
        let as_it_is = !swapped && !by_column && start.is_multiple_of(size as u64) && held > 0;
        let mut bytes;
        if access != Access::Read && as_it_is {
            bytes = Bytes::mapped(&file, start, held as usize, access).map_err(io_error)?;
        } else {
            bytes = Bytes::filled(held as usize, |bytes| {
                bytes.chunks_mut(CHUNK_BYTES).try_for_each(|chunk| {
                    (&file).read_exact(chunk).map_err(io_error)?;
                    if swapped {
                        chunk.chunks_exact_mut(size).for_each(<[u8]>::reverse);
                    }
                    meter.add(chunk.len() as u64)
                })
            })?;
        }
        if by_column && rows > 0 {
            bytes = into_rows(&bytes, size, rows, row_shape)?;
        }
        (element_type.table)(bytes, width)?.with_row_shape(row_shape)
    })
}

/// The file and its length. Opening a pipe would wait for a writer.
pub fn open_regular(path: &Path) -> Result<(File, u64)> {
    let is_regular = fs::metadata(path).map_err(io_error)?.is_file();
    ensure!(is_regular, Io, "this is a folder or a pipe, not a file");
    let file = File::open(path).map_err(io_error)?;
    let len = file.metadata().map_err(io_error)?.len();
    Ok((file, len))
}

/// Puts elements of `size` bytes from Fortran order into C order.
fn into_rows(columns: &[u8], size: usize, rows: usize, row_shape: &[usize]) -> Result<Bytes> {
    // Which column each of a row's values is in.
    let mut order = vec![0];
    for &len in row_shape {
        let stride = order.len();
        let steps = |first: usize| (0..len).map(move |step| first + step * stride);
        order = order.into_iter().flat_map(steps).collect();
    }
    Bytes::filled(columns.len(), |bytes| {
        for (row, values) in bytes.chunks_exact_mut(order.len() * size).enumerate() {
            for (value, column) in values.chunks_exact_mut(size).zip(&order) {
                value.copy_from_slice(&columns[(column * rows + row) * size..][..size]);
            }
        }
        Ok(())
    })
}
