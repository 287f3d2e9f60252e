//! NumPy's `.npy` files. `npyz` parses the header; the elements are decoded here, a cache-sized
//! chunk at a time, into their final memory.

use std::io::Read;

use graph_core::weights::Reals;
use graph_core::{Buffer, Error, Features, Float, Number, Result, ensure, error, on_dtype};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use crate::errors::{io_error, quoted};
use crate::table::{self, Bytes};
use crate::{ReadOptions, Storage, limits};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// The limit that NumPy itself puts on a header.
const MAX_HEADER_BYTES: u64 = 10_000;
const CHUNK_ELEMENTS: usize = 1 << 14;

/// An open array: its header, and a stream at its first element. For arrays of numbers, the
/// stream's size has been checked against the header.
pub struct Array<'a> {
    reader: Box<dyn Read + 'a>,
    pub element: TypeStr,
    pub shape: Vec<u64>,
    pub order: Order,
    pub len: usize,
}

impl<'a> Array<'a> {
    /// Reads the header from `reader`, which must hold `size` bytes in all.
    pub fn new(reader: impl Read + 'a, size: u64) -> Result<Self> {
        let mut counted = reader.take(size);
        let header = read_header(&mut counted)?;
        let element = match header.dtype() {
            DType::Plain(element) if !header.uses_pickled_array() => element,
            _ => return Err(not_plain()),
        };
        let (shape, held) = (header.shape(), counted.limit());
        let claimed = header.len().saturating_mul(element.size_field());
        let array = Self {
            reader: Box::new(counted.into_inner()),
            element,
            shape: shape.to_vec(),
            order: header.order(),
            len: usize::try_from(header.len()).unwrap_or(usize::MAX),
        };
        // Arrays of other types fail later, when they are read, with a message that names the type.
        let is_number = array.is_integer()
            || matches!(array.element.type_char(), TypeChar::Float | TypeChar::Bool);
        ensure!(
            claimed == held || !is_number,
            Format,
            "the file is {}: the shape {shape:?} of {} needs {claimed} bytes after the header, \
             but there are {held}",
            if held < claimed {
                "truncated"
            } else {
                "longer than its array"
            },
            array.element
        );
        Ok(array)
    }

    pub fn is_unsigned(&self) -> bool {
        self.element.type_char() == TypeChar::Uint
    }

    pub fn is_integer(&self) -> bool {
        matches!(self.element.type_char(), TypeChar::Int | TypeChar::Uint)
    }

    /// Fails unless the array has one dimension. A single row or column is accepted too.
    pub fn expect_list(&self) -> Result<()> {
        let shape = &self.shape;
        ensure!(
            shape.iter().filter(|&&size| size != 1).count() <= 1,
            Shape,
            "the shape is {shape:?}, but must have one dimension"
        );
        Ok(())
    }

    /// Fails unless the elements are integers.
    pub fn expect_integers(&self) -> Result<()> {
        let (found, fix) = match self.element.type_char() {
            _ if self.is_integer() => return Ok(()),
            TypeChar::Bool => ("booleans", ": numpy.flatnonzero turns a mask into ids"),
            TypeChar::Float => ("floats", ": convert them with .astype('int64')"),
            _ => ("not numbers", ""),
        };
        let element = &self.element;
        Err(error!(
            Format,
            "the elements are {found} ({element}), but must be integers{fix}"
        ))
    }

    /// Passes the integers to `visit` in the file's order, a chunk at a time, with the position of
    /// each chunk's first element. Every chunk but the last has an even length. Unsigned values of
    /// 2^63 and above keep their bits, and so look negative: see [`widened`].
    pub fn for_each_chunk(self, mut visit: impl FnMut(usize, &[i64]) -> Result<()>) -> Result<()> {
        self.expect_integers()?;
        self.for_each_chunk_of_bits(&mut visit)
    }

    /// Reads a list of integers. `convert` checks each one and turns it into a value that fits `T`.
    pub fn read_list<T: Number>(
        self,
        storage: &Storage,
        convert: impl Fn(i128) -> Result<u64>,
    ) -> Result<Buffer<T>> {
        self.expect_integers()?;
        self.expect_list()?;
        let is_unsigned = self.is_unsigned();
        self.read_each(storage, |bits| {
            convert(widened(bits, is_unsigned)).map(T::with_bits)
        })
    }

    /// Reads the array as a table with a row for each index of its first dimension.
    pub fn read_table(self, storage: &Storage) -> Result<Features> {
        let dtype = table::dtype_in_file(&self.element, None)?;
        let shape = Vec::from_iter(self.shape.iter().skip(1).map(|&size| size as usize));
        ensure!(
            self.order == Order::C || shape.iter().all(|&size| size == 1),
            Format,
            "the array is in Fortran order: save numpy.ascontiguousarray of it"
        );
        let bytes =
            on_dtype!(dtype, T => self.convert(storage, |bits| Ok(T::with_bits(bits as u64))));
        table::from_bytes(bytes?, dtype, &shape)
    }

    fn read_each<T: Number>(
        self,
        storage: &Storage,
        convert: impl Fn(i64) -> Result<T>,
    ) -> Result<Buffer<T>> {
        self.convert(storage, convert).map(Bytes::into_numbers)
    }

    fn convert<T: Number>(
        self,
        storage: &Storage,
        convert: impl Fn(i64) -> Result<T>,
    ) -> Result<Bytes> {
        let mut output = storage.output(self.len.saturating_mul(size_of::<T>()))?;
        let mut values = vec![T::zeroed(); CHUNK_ELEMENTS];
        self.for_each_chunk_of_bits(&mut |start, chunk| {
            for ((index, value), &bits) in (start..).zip(&mut values).zip(chunk) {
                *value = convert(bits).map_err(|error| at_index(index, error))?;
            }
            output.push(&values[..chunk.len()])
        })?;
        output.finish()
    }

    /// Reads a list of weights, each of which must be finite and not negative.
    pub fn read_weights(self, options: &ReadOptions) -> Result<Reals> {
        self.expect_list()?;
        match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Float, 4) => self
                .read_floats(options, |bits| f32::from_bits(bits as u32))
                .map(Reals::F32),
            (TypeChar::Float, 8) => self
                .read_floats(options, |bits| f64::from_bits(bits as u64))
                .map(Reals::F64),
            (TypeChar::Int | TypeChar::Bool, _) => self
                .read_floats(options, |bits| bits as f64)
                .map(Reals::F64),
            (TypeChar::Uint, _) => self
                .read_floats(options, |bits| bits as u64 as f64)
                .map(Reals::F64),
            _ => Err(error!(
                Format,
                "the elements are {}, but weights must be integers, float32 or float64: convert them \
                 with .astype('float32')",
                self.element
            )),
        }
    }

    fn read_floats<W: Float>(
        self,
        options: &ReadOptions,
        convert: impl Fn(i64) -> W,
    ) -> Result<Buffer<W>> {
        self.read_each(&options.storage, |bits| {
            let weight = convert(bits);
            limits::usable_weight(weight.into(), weight, options.spelling).map(|()| weight)
        })
    }

    /// Reads the start of an array that holds one string, either as bytes or as ASCII in a wider
    /// encoding.
    pub fn read_word(self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.reader
            .take(64)
            .read_to_end(&mut bytes)
            .map_err(io_error)?;
        bytes.retain(|&byte| byte != 0);
        Ok(bytes)
    }

    /// Visits each element's bits, extended with its sign if it has one.
    fn for_each_chunk_of_bits(
        mut self,
        visit: &mut dyn FnMut(usize, &[i64]) -> Result<()>,
    ) -> Result<()> {
        let size = self.element.size_field() as usize;
        let decode = match size {
            1 => decode::<1>,
            2 => decode::<2>,
            4 => decode::<4>,
            _ => decode::<8>,
        };
        let spare_bits = if self.element.type_char() == TypeChar::Int {
            64 - 8 * size
        } else {
            0
        };
        let (mut bytes, mut bits) = (vec![0; CHUNK_ELEMENTS * size], vec![0; CHUNK_ELEMENTS]);
        for start in (0..self.len).step_by(CHUNK_ELEMENTS) {
            let count = CHUNK_ELEMENTS.min(self.len - start);
            let bytes = &mut bytes[..count * size];
            self.reader.read_exact(bytes).map_err(io_error)?;
            if self.element.endianness() == Endianness::Big {
                bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            decode(bytes, spare_bits, &mut bits);
            visit(start, &bits[..count])?;
        }
        // A zip archive verifies its checksum only when a read reaches the end.
        self.reader.read(&mut [0]).map(drop).map_err(io_error)
    }
}

/// The value of an element that [`Array::for_each_chunk`] gives.
pub fn widened(bits: i64, is_unsigned: bool) -> i128 {
    if is_unsigned {
        (bits as u64).into()
    } else {
        bits.into()
    }
}

#[cold]
fn at_index(index: usize, error: Error) -> Error {
    error.at(format_args!("index {index}"))
}

fn decode<const SIZE: usize>(little_endian: &[u8], spare_bits: usize, bits: &mut [i64]) {
    for (bits, element) in bits.iter_mut().zip(little_endian.as_chunks::<SIZE>().0) {
        let mut wide = [0; 8];
        wide[..SIZE].copy_from_slice(element);
        *bits = i64::from_le_bytes(wide) << spare_bits >> spare_bits;
    }
}

fn not_plain() -> Error {
    error!(
        Format,
        "the array holds records or pickled objects, which are never loaded: save plain numbers"
    )
}

/// Reads the header, and leaves the file at its first element. `npyz` trusts a header's length,
/// nesting and sizes, so those are checked first.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut bytes = Vec::new();
    let mut read =
        |count, bytes: &mut Vec<u8>| file.take(count).read_to_end(bytes).map_err(io_error);
    read(8, &mut bytes)?;
    ensure!(
        MAGIC.iter().zip(&bytes).all(|(due, found)| due == found),
        Format,
        "only a .npy file is read here, and this has no such header: write the array with numpy.save"
    );
    read(if bytes.get(6) == Some(&1) { 2 } else { 4 }, &mut bytes)?;
    let claimed = match *bytes.strip_prefix(MAGIC).unwrap_or_default() {
        [1, _, a, b] => u32::from_le_bytes([a, b, 0, 0]),
        [_, _, a, b, c, d] => u32::from_le_bytes([a, b, c, d]),
        _ => return Err(error!(Format, "the file has no whole .npy header")),
    };
    ensure!(
        u64::from(claimed) <= MAX_HEADER_BYTES,
        Format,
        "the header claims {claimed} bytes, but the limit is {MAX_HEADER_BYTES}"
    );
    let held = read(claimed.into(), &mut bytes)?;
    ensure!(
        held == claimed as usize,
        Format,
        "the file is truncated: its header claims {claimed} bytes, but has {held}"
    );
    let text = &bytes[bytes.len() - held..];
    if text.iter().filter(|byte| b"{[(".contains(byte)).count() > 2 {
        return Err(not_plain());
    }
    // The only numbers in a plain array's header are its element size and its dimensions.
    let shown = String::from_utf8_lossy(text);
    let size = shown
        .split(|c: char| !c.is_ascii_digit())
        .filter(|digits| !digits.is_empty())
        .try_fold(1u64, |size, n| {
            size.checked_mul(n.parse::<u64>().ok()?.max(1))
        });
    ensure!(
        size.is_some(),
        Format,
        "the header claims more bytes than any file holds: {}",
        quoted(text.trim_ascii())
    );
    // Python 2 writes an L after a long integer.
    for at in bytes.len() - held..bytes.len() {
        if bytes[at] == b'L' && bytes[at - 1].is_ascii_digit() {
            bytes[at] = b' ';
        }
    }
    NpyHeader::from_reader(&bytes[..]).map_err(io_error)
}
