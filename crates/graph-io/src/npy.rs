//! NumPy's `.npy` files. `npyz` parses the header; the elements are decoded here, a cache-sized
//! chunk at a time, into their final memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use graph_core::host::HostMemory;
use graph_core::{Error, Float, Id, Number, Result, ensure, error};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar, TypeStr};

use crate::Weights;
use crate::input::{at, io_error};

pub const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER_BYTES: u64 = 10_000;
const CHUNK_ELEMENTS: usize = 1 << 14;

/// An open file that holds exactly the elements that its header claims.
pub struct Array {
    file: File,
    data_start: u64,
    element: TypeStr,
    pub shape: Vec<u64>,
    pub order: Order,
    pub len: usize,
}

impl Array {
    pub fn open(path: &Path) -> Result<Self> {
        Self::new(File::open(path).map_err(io_error)?)
    }

    pub fn new(mut file: File) -> Result<Self> {
        let metadata = file.metadata().map_err(io_error)?;
        ensure!(
            metadata.is_file(),
            Io,
            "an .npy array must be a regular file, not a pipe or a folder"
        );
        let header = read_header(&mut file)?;
        let element = match header.dtype() {
            DType::Plain(element) if !header.uses_pickled_array() => element,
            _ => return Err(not_plain()),
        };
        let data_start = file.stream_position().map_err(io_error)?;
        let (shape, held) = (header.shape(), metadata.len().saturating_sub(data_start));
        let claimed = header.len().saturating_mul(element.size_field());
        let array = Self {
            file,
            data_start,
            element,
            shape: shape.to_vec(),
            order: header.order(),
            len: usize::try_from(header.len()).unwrap_or(usize::MAX),
        };
        // Other types are refused by name when they are read.
        let is_number = array.is_integer() || array.element.type_char() == TypeChar::Float;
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

    fn is_integer(&self) -> bool {
        matches!(self.element.type_char(), TypeChar::Int | TypeChar::Uint)
    }

    /// Fails unless this is one list. A single row or column counts as one.
    pub fn expect_list(&self) -> Result<()> {
        let shape = &self.shape;
        ensure!(
            shape.iter().filter(|&&size| size != 1).count() <= 1,
            Shape,
            "the shape is {shape:?}, but must have one dimension"
        );
        Ok(())
    }

    /// NumPy's index of the element at `position` in the file, for a list or a matrix.
    pub fn place(&self, position: usize) -> String {
        let at = position as u64;
        match (&self.shape[..], self.order) {
            (&[_, columns], Order::C) => format!("index [{}, {}]", at / columns, at % columns),
            (&[rows, _], Order::Fortran) => format!("index [{}, {}]", at % rows, at / rows),
            _ => format!("index {at}"),
        }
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

    /// Passes the integers to `store` in chunks, in the file's order, with each chunk's position.
    /// Fails at the first that is negative or fails `check`, which must pass every number below
    /// one that it passes.
    pub fn for_each_chunk(
        &self,
        mut check: impl FnMut(u64) -> Result<()>,
        mut store: impl FnMut(usize, &[u64]),
    ) -> Result<()> {
        self.expect_integers()?;
        let sign_bit = match self.element.type_char() {
            TypeChar::Int => 1 << (8 * self.element.size_field() - 1),
            _ => 0,
        };
        let mut check = |bits: u64| {
            let negative = i128::from(bits) - 2 * i128::from(sign_bit);
            ensure!(bits & sign_bit == 0, OutOfRange, "{negative} is negative");
            check(bits)
        };
        self.for_each_chunk_of_bits(|start, chunk| {
            if check(chunk.iter().copied().fold(0, u64::max)).is_err() {
                for (position, &bits) in (start..).zip(chunk) {
                    check(bits).map_err(|error| at(self.place(position), error))?;
                }
            }
            store(start, chunk);
            Ok(())
        })
    }

    /// A list of integers that pass `check`, as for [`Self::for_each_chunk`], and so fit `I`.
    pub fn read_integers<I: Id>(
        &self,
        check: impl FnMut(u64) -> Result<()>,
    ) -> Result<HostMemory<I>> {
        self.expect_integers()?;
        self.expect_list()?;
        let mut values = HostMemory::zeroed(self.len)?;
        self.for_each_chunk(check, |start, chunk| store(&mut values[start..], chunk))?;
        Ok(values)
    }

    /// A list of floats, each finite and not negative.
    pub fn read_weights(&self) -> Result<Weights> {
        self.expect_list()?;
        match (self.element.type_char(), self.element.size_field()) {
            (TypeChar::Float, 4) => Ok(Weights::F32(self.read_floats()?.into())),
            (TypeChar::Float, 8) => Ok(Weights::F64(self.read_floats()?.into())),
            _ => Err(error!(
                Format,
                "the elements are {}, but weights must be float32 or float64: convert them with \
                 .astype('float32')",
                self.element
            )),
        }
    }

    fn read_floats<W: Float>(&self) -> Result<HostMemory<W>> {
        let mut weights = HostMemory::<W>::zeroed(self.len)?;
        self.for_each_chunk_of_bits(|start, chunk| {
            let weights = &mut weights[start..][..chunk.len()];
            store(weights, chunk);
            for (position, &weight) in (start..).zip(&*weights) {
                crate::limits::usable_weight(weight.into(), weight)
                    .map_err(|error| at(self.place(position), error))?;
            }
            Ok(())
        })?;
        Ok(weights)
    }

    /// Visits each element's bits, extended with zeros.
    fn for_each_chunk_of_bits(
        &self,
        mut visit: impl FnMut(usize, &[u64]) -> Result<()>,
    ) -> Result<()> {
        let size = self.element.size_field() as usize;
        let decode = match size {
            1 => decode::<1>,
            2 => decode::<2>,
            4 => decode::<4>,
            _ => decode::<8>,
        };
        let mut file = &self.file;
        file.seek(SeekFrom::Start(self.data_start))
            .map_err(io_error)?;
        let (mut bytes, mut bits) = (vec![0; CHUNK_ELEMENTS * size], vec![0; CHUNK_ELEMENTS]);
        for start in (0..self.len).step_by(CHUNK_ELEMENTS) {
            let count = CHUNK_ELEMENTS.min(self.len - start);
            let bytes = &mut bytes[..count * size];
            file.read_exact(bytes).map_err(io_error)?;
            if self.element.endianness() == Endianness::Big {
                bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            decode(bytes, &mut bits);
            visit(start, &bits[..count])?;
        }
        Ok(())
    }
}

/// Narrows `bits` into the start of `values`.
pub fn store<T: Number>(values: &mut [T], bits: &[u64]) {
    for (value, &bits) in values.iter_mut().zip(bits) {
        *value = T::with_bits(bits);
    }
}

fn decode<const SIZE: usize>(little_endian: &[u8], bits: &mut [u64]) {
    for (bits, element) in bits.iter_mut().zip(little_endian.as_chunks::<SIZE>().0) {
        let mut wide = [0; 8];
        wide[..SIZE].copy_from_slice(element);
        *bits = u64::from_le_bytes(wide);
    }
}

fn not_plain() -> Error {
    error!(
        Format,
        "the array holds records or pickled objects, which are never loaded: save plain numbers"
    )
}

/// Leaves the file at its first element. `npyz` trusts a header's length, nesting and sizes, so
/// those are checked first.
pub fn read_header(file: &mut File) -> Result<NpyHeader> {
    let mut bytes = Vec::new();
    file.rewind().map_err(io_error)?;
    let mut start = (&*file).take(12 + MAX_HEADER_BYTES);
    start.read_to_end(&mut bytes).map_err(io_error)?;
    let (claimed, rest) = match *bytes.strip_prefix(MAGIC).unwrap_or_default() {
        [1, _, a, b, ref rest @ ..] => (u32::from_le_bytes([a, b, 0, 0]), rest),
        [_, _, a, b, c, d, ref rest @ ..] => (u32::from_le_bytes([a, b, c, d]), rest),
        _ => return Err(error!(Format, "the file has no whole .npy header")),
    };
    ensure!(
        u64::from(claimed) <= MAX_HEADER_BYTES,
        Format,
        "the header claims {claimed} bytes, but the limit is {MAX_HEADER_BYTES}"
    );
    let held = rest.len();
    let text = rest.get(..claimed as usize).ok_or_else(|| {
        error!(
            Format,
            "the file is truncated: its header claims {claimed} bytes, but has {held}"
        )
    })?;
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
        crate::text::quoted(text.trim_ascii())
    );
    let mut unread = &bytes[..];
    let header = NpyHeader::from_reader(&mut unread).map_err(io_error)?;
    let data_start = (bytes.len() - unread.len()) as u64;
    file.seek(SeekFrom::Start(data_start)).map_err(io_error)?;
    Ok(header)
}
