//! Distinct values, in first-occurrence order.

use graph_sampling::ops;
use pyo3::prelude::*;

use crate::array::{Array, DType, on_dtype};
use crate::backend::{Backend, on_backend};
use crate::call::run;

/// Evaluates `$body` with `$name` as the elements. Integers are equal if their bits are, so those
/// of one width share the code.
macro_rules! on_values {
    ($array:expr, $name:ident => $body:expr) => {
        on_dtype!(@ $array.element(), T => {
            let $name = $array.trusted_bits::<T>()?;
            $body
        }; Bool u8, U8 u8, I8 u8, U16 u16, I16 u16, U32 u32, I32 u32, U64 u64, I64 u64,
            F16 half::f16, Bf16 half::bf16, F32 f32, F64 f64)
    };
}

/// The values, the inverse, and the counts if they are asked for.
#[pyfunction]
pub fn unique(
    py: Python<'_>,
    backend: Backend,
    values: Array,
    counts: bool,
) -> PyResult<(Array, Array, Option<Array>)> {
    run(py, values.len(), move || {
        on_values!(values, bits => on_backend!(backend, backend => {
            let unique = ops::unique(backend, bits)?;
            let counts = counts.then(|| unique.counts(backend)).transpose()?;
            let distinct = Array::from_bits(unique.values(), values.element());
            Ok((distinct, Array::signed(unique.inverse()), counts.as_ref().map(Array::signed)))
        }))
    })
}

#[pyfunction]
pub fn count_unique(py: Python<'_>, backend: Backend, values: Array) -> PyResult<usize> {
    run(
        py,
        values.len(),
        move || on_values!(values, bits => on_backend!(backend, backend => ops::count_unique(backend, bits))),
    )
}

/// The unique ids, and the positions there of the sources and of the destinations.
#[pyfunction]
pub fn unique_and_compact(
    py: Python<'_>,
    backend: Backend,
    lists: [Array; 3],
) -> PyResult<(Array, Array, Array)> {
    macro_rules! compact {
        ($type:ty, $position:ty) => {{
            let [src, dst, unique_dst] = lists.each_ref().map(Array::trusted::<$type>);
            let compacted = on_backend!(backend, backend => {
                ops::unique_and_compact(backend, src?, dst?, unique_dst?)?
            });
            let ends = [compacted.src(), compacted.dst()];
            let [src, dst] = ends.map(|ends| Array::new(&ends.reinterpret::<$position>()));
            Ok((Array::new(compacted.unique_ids()), src, dst))
        }};
    }
    let size = lists.iter().map(Array::len).sum();
    run(py, size, move || match lists[0].element() {
        DType::I32 => compact!(i32, i32),
        DType::I64 => compact!(i64, i64),
        _ => compact!(u64, i64),
    })
}
