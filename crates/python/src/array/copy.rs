//! Private copies of the arrays that the library uses as indices. Python code cannot change such a
//! copy after it has been checked.

use graph_core::host::HostMemory;
use graph_core::{Cores, MemoryOps, Number, Queue, View, error};
use graph_sampling::{Backend as _, Buffer, Location, Result};
use half::{bf16, f16};

use super::{Array, DType, buffer, on_dtype};
use crate::backend::{Backend, on_backend};

/// A copy of `array` as `dtype`, in the memory of `backend`. A change of type always goes through
/// the host.
pub fn private(array: &Array, name: &str, dtype: DType, backend: &Backend) -> Result<Array> {
    let from = array.values.location();
    let on_device = on_backend!(backend, backend => {
        let queue = &mut backend.queue(Cores::All)?;
        let stays = from != Location::Host && from == queue.location();
        let plain = dtype == array.dtype && dtype != DType::Bool;
        (stays && plain).then(|| on_dtype!(dtype, T => duplicate::<T>(queue, array)))
    });
    let values = match on_device {
        Some(copy) => copy?.values,
        None => {
            let values = array.values.download()?;
            let host = Array {
                values,
                ..array.clone()
            };
            let values = convert(&host, name, dtype)?.values;
            on_backend!(backend, backend => values.upload(backend))?
        }
    };
    Ok(Array {
        values,
        dtype,
        shape: array.shape.clone(),
        private: true,
    })
}

fn duplicate<T: Number>(queue: &mut impl Queue, array: &Array) -> Result<Array> {
    let mut copy = queue.list::<T>(array.len())?;
    queue.append(&mut copy, View::from(&array.numbers()?))?;
    queue.wait()?;
    Ok(Array::new(&copy.into_buffer(array.len())))
}

fn convert(array: &Array, name: &str, dtype: DType) -> Result<Array> {
    macro_rules! to {
        ($convert:expr) => {
            on_dtype!(array.dtype, T => Array::new(&map::<T, _>(array, name, $convert)?))
        };
    }
    Ok(match dtype {
        DType::Bool => {
            let bytes = map(array, name, |byte: u8| Some(u8::from(byte != 0)))?;
            Array::new(&buffer::as_bools(&bytes))
        }
        _ if dtype == array.dtype => on_dtype!(dtype, T => {
            let mut copy = HostMemory::<T>::zeroed(array.len())?;
            copy.copy_from_slice(&array.numbers()?.to_host()?);
            Array::new(&copy.into())
        }),
        DType::I32 => to!(|value| i32::try_from(value.whole()?).ok()),
        DType::I64 => to!(|value| i64::try_from(value.whole()?).ok()),
        DType::U32 => to!(|value| u32::try_from(value.whole()?).ok()),
        DType::U64 => to!(|value| u64::try_from(value.whole()?).ok()),
        DType::F32 => to!(|value| Some(value.real() as f32)),
        DType::F64 => to!(|value| Some(value.real())),
        _ => unreachable!("Python asks for no other conversion"),
    })
}

fn map<T: Number, U: Number>(
    array: &Array,
    name: &str,
    convert: impl Fn(T) -> Option<U>,
) -> Result<Buffer<U>> {
    let values = array.numbers::<T>()?;
    let (values, mut copy) = (values.to_host()?, HostMemory::zeroed(values.len())?);
    for (at, (to, &value)) in copy.iter_mut().zip(&*values).enumerate() {
        *to = convert(value).ok_or_else(|| does_not_fit(name, at, &value, U::DTYPE))?;
    }
    Ok(copy.into())
}

#[cold]
fn does_not_fit(
    name: &str,
    at: usize,
    value: &dyn ToString,
    dtype: DType,
) -> graph_sampling::Error {
    let value = value.to_string();
    match value.starts_with('-') {
        true => error!(
            OutOfRange,
            "{name}[{at}] is {value}, but cannot be negative"
        ),
        false => error!(
            OutOfRange,
            "{name}[{at}] is {value}, which is too large for {}",
            dtype.name()
        ),
    }
}

trait Value: Copy {
    fn whole(self) -> Option<i128>;
    fn real(self) -> f64;
}

macro_rules! value {
    ($($type:ty),*: |$value:ident| $whole:expr, $real:expr) => {$(
        impl Value for $type {
            fn whole(self) -> Option<i128> {
                let $value = self;
                $whole
            }

            fn real(self) -> f64 {
                let $value = self;
                $real
            }
        }
    )*};
}
value!(u8, i8, u16, i16, u32, i32, u64, i64: |value| Some(value.into()), value as f64);
value!(f16, bf16, f32: |_value| None, _value.into());
value!(f64: |_value| None, _value);
