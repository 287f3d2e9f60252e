//! Converts arrays of any element type and shape between `.npy` files and [`Features`].

mod bytes;

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;

use crc32fast::Hasher;
use graph_core::{Buffer, DType, Element, Features, Result, ensure, error, on_dtype};
use npyz::{Endianness, Order, TypeStr, WriteOptions, WriterBuilder};

pub use bytes::{Access, Bytes, release};

use crate::Progress;
use crate::errors::{in_file, io_error};
use crate::input::ByteCounter;
use crate::npy::Array;

/// A chunk is still in the cache when its checksum is taken.
const CHUNK_BYTES: usize = 1 << 19;

/// How a `.npy` header names `dtype`, after the byte order: a letter and a size, such as `f4`.
fn npy_code(dtype: DType) -> String {
    match dtype {
        // NumPy has no bfloat16. The file holds its bits, and a store's manifest names the type.
        DType::Bf16 => npy_code(DType::U16),
        _ => format!("{}{}", &dtype.name()[..1], dtype.size()),
    }
}

/// The type of a file's `elements`. If a manifest has `named` a type, the file must hold that one.
pub fn dtype_in_file(elements: &TypeStr, named: Option<&str>) -> Result<DType> {
    let code = &elements.to_string()[1..];
    let is_allowed = |dtype: DType| named.map_or(dtype != DType::Bf16, |name| name == dtype.name());
    let mut all = DType::ALL.iter().copied();
    all.find(|&dtype| npy_code(dtype) == code && is_allowed(dtype))
        .ok_or_else(|| {
            let wanted = named.unwrap_or("booleans, integers, or floats of 16 to 64 bits");
            error!(Format, "the elements are {elements}, but must be {wanted}")
        })
}

/// Writes the `.npy` header for `table`.
pub fn write_header(writer: &mut dyn Write, table: &Features) -> io::Result<()> {
    let order = match npy_code(table.dtype()) {
        code if code.ends_with('1') => format!("'|{code}'"),
        code => format!("'{}{code}'", Endianness::of_machine().to_str()),
    };
    let shape = [&[table.num_rows()], table.row_shape()].concat();
    WriteOptions::new_header_only()
        .dtype(npyz::DType::parse(&order)?)
        .shape(&Vec::from_iter(shape.iter().map(|&size| size as u64)))
        .writer(writer)
        .write_header_only()
        .map(drop)
}

/// Reads the table of features in a `.npy` file, or maps it if its layout allows.
pub fn read_features(path: &Path, mmap: bool, progress: &Progress) -> Result<Features> {
    let access = if mmap { Access::Map } else { Access::Read };
    let counter = ByteCounter::new(progress, &[path]);
    let table = read(path, None, access, None, &counter)?;
    counter.finish().map(|()| table)
}

/// Loads the array in a `.npy` file, with a row for each index of its first dimension. Whatever
/// `access` says, the array is read and not mapped if it has the other byte order, Fortran order,
/// or a header that leaves its elements unaligned. What is read is also added to `checksum`.
pub fn read(
    path: &Path,
    element_name: Option<&str>,
    access: Access,
    mut checksum: Option<&mut Hasher>,
    counter: &ByteCounter,
) -> Result<Features> {
    in_file(path, || {
        let (file, file_len) = open_regular(path)?;
        let Array {
            element,
            shape,
            order,
            ..
        } = Array::new(&file, file_len)?;
        let dtype = dtype_in_file(&element, element_name)?;
        let start = (&file).stream_position().map_err(io_error)?;
        let (size, held) = (element.size_field(), file_len - start);
        let shape = Vec::from_iter(shape.iter().map(|&size| size as usize));
        let Some((&rows, row_shape)) = shape.split_first() else {
            return Err(error!(
                Shape,
                "the array is a single value, and has no rows"
            ));
        };
        let (width, size): (usize, _) = (row_shape.iter().product(), size as usize);
        let swapped = size > 1 && element.endianness() != Endianness::of_machine();
        let by_column = order == Order::Fortran && width > 1;
        let as_it_is = !swapped && !by_column && start.is_multiple_of(size as u64) && held > 0;
        let mut bytes;
        if access != Access::Read && as_it_is {
            bytes = Bytes::mapped(&file, start, held as usize, access).map_err(io_error)?;
        } else {
            if let Some(checksum) = &mut checksum {
                let mut header = vec![0; start as usize];
                let read = (&file)
                    .rewind()
                    .and_then(|()| (&file).read_exact(&mut header));
                read.map_err(io_error)?;
                checksum.update(&header);
            }
            bytes = Bytes::filled(held as usize, |bytes| {
                bytes.chunks_mut(CHUNK_BYTES).try_for_each(|chunk| {
                    (&file).read_exact(chunk).map_err(io_error)?;
                    checksum.iter_mut().for_each(|it| it.update(chunk));
                    if swapped {
                        chunk.chunks_exact_mut(size).for_each(<[u8]>::reverse);
                    }
                    counter.add(chunk.len() as u64)
                })
            })?;
        }
        if by_column && rows > 0 {
            bytes = into_rows(&bytes, size, rows, row_shape)?;
        }
        from_bytes(bytes, dtype, row_shape)
    })
}

/// The table that has these bytes.
pub fn from_bytes(bytes: Bytes, dtype: DType, row_shape: &[usize]) -> Result<Features> {
    let width = row_shape.iter().product();
    let table = match dtype {
        DType::Bool => Features::new(bytes.into_booleans()?, width),
        _ => on_dtype!(dtype, T => Features::new(bytes.into_numbers::<T>(), width)),
    };
    table?.with_row_shape(row_shape)
}

/// A new table with these `rows` of `table`.
pub fn select(table: &Features, rows: impl ExactSizeIterator<Item = usize>) -> Result<Features> {
    let (from, size) = (table.bytes().host(), table.row_bytes());
    let bytes = Bytes::filled(rows.len() * size, |to| {
        for (to, row) in to.chunks_exact_mut(size).zip(rows) {
            to.copy_from_slice(&from[row * size..][..size]);
        }
        Ok(())
    })?;
    from_bytes(bytes, table.dtype(), table.row_shape())
}

/// The table with one of these values in each row.
pub fn from_list<T: Element>(values: &Buffer<T>) -> Result<Features> {
    Features::list(values)
}

/// Opens a regular file, and returns its length too. A pipe is refused, because opening it would
/// wait for a writer.
pub fn open_regular(path: &Path) -> Result<(File, u64)> {
    let is_regular = fs::metadata(path).map_err(io_error)?.is_file();
    ensure!(is_regular, Io, "this is a folder or a pipe, not a file");
    let file = File::open(path).map_err(io_error)?;
    let len = file.metadata().map_err(io_error)?.len();
    Ok((file, len))
}

/// Puts elements of `size` bytes from Fortran order into C order.
fn into_rows(columns: &[u8], size: usize, rows: usize, row_shape: &[usize]) -> Result<Bytes> {
    // For each value of a row in C order, the column that holds it in Fortran order.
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
