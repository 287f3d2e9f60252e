//! The options of negative sampling, whose arrays are prepared once for any number of loaders.

use graph_sampling::{self as library, Result};
use pyo3::prelude::*;

use crate::array::{Array, DType};
use crate::call::run;

#[pyclass(frozen, from_py_object, module = "graph_sampling._native")]
#[derive(Clone)]
pub struct Negatives(pub library::Negatives);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    amount: Amount,
    src_weights: Option<Array>,
    dst_weights: Option<Array>,
    filtered: bool,
    known: Option<(Array, Array)>,
    distinct: bool,
    candidates: Option<Array>,
}

#[derive(Clone, Copy, FromPyObject)]
enum Amount {
    PerLink(usize),
    Ratio(f64),
}

impl Options {
    fn build(&self) -> Result<library::Negatives> {
        let mut negatives = match (self.amount, &self.candidates) {
            (Amount::Ratio(ratio), _) => library::Negatives::binary(ratio),
            (Amount::PerLink(per_link), None) => library::Negatives::triplet(per_link),
            (Amount::PerLink(per_link), Some(lists)) => match lists.element() {
                DType::I32 => library::Negatives::given(lists.trusted::<i32>()?, per_link),
                _ => library::Negatives::given(lists.trusted::<i64>()?, per_link),
            },
        };
        negatives = negatives.filtered(self.filtered).distinct(self.distinct);
        if let Some(weights) = &self.src_weights {
            negatives = negatives.src_weights(&weights.trusted::<f64>()?.to_host()?);
        }
        if let Some(weights) = &self.dst_weights {
            negatives = negatives.dst_weights(&weights.trusted::<f64>()?.to_host()?);
        }
        Ok(match &self.known {
            Some((src, dst)) => negatives.known_pairs(src.trusted::<i64>()?, dst.trusted()?),
            None => negatives,
        })
    }
}

#[pymethods]
impl Negatives {
    #[new]
    fn new(py: Python<'_>, options: Options) -> PyResult<Self> {
        let size = options
            .known
            .as_ref()
            .map_or(0, |(sources, _)| sources.len());
        run(py, size, move || options.build().map(Self))
    }
}
