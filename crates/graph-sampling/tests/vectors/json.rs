//! The vectors' values as the API's types, and back.

use std::any::type_name;

use graph_sampling::ops::Matrix;
use graph_sampling::{Backend, Buffer, Coo, Csr, Element, Error, Id};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use test_support::{bits, host};

/// Why a case has no output.
#[derive(Debug)]
pub enum Stop {
    Refused(Error),
    Inexpressible(String),
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

pub type Outcome<T = Value> = Result<T, Stop>;

pub trait JsonId: Id + Serialize + DeserializeOwned {}
impl<I: Id + Serialize + DeserializeOwned> JsonId for I {}

/// An integer, or lists of them, as a `T`. Only one that is out of range skips the case: anything
/// else is a broken file.
pub fn parse<T: DeserializeOwned>(value: &Value) -> Outcome<T> {
    T::deserialize(value).map_err(|cause| {
        let why = format!("{value} as {}: {cause}", type_name::<T>());
        assert!(why.contains("invalid value: integer"), "{why}");
        Stop::Inexpressible(why)
    })
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().expect("a list")
}

pub fn flag(value: &Value) -> bool {
    value.as_bool().expect("a boolean")
}

/// The `values` of weights or a bias, which are strings where JSON has no such number.
pub fn reals(weights: &Value) -> Vec<f64> {
    let real = |value: &Value| value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let values = list(&weights["values"]).iter();
    values.map(|value| real(value).expect("a number")).collect()
}

pub fn array<T: Element + Serialize>(buffer: &Buffer<T>) -> Value {
    json!(host(buffer))
}

const VALID: &str = "every input matrix is valid";

pub trait JsonMatrix<I: Id>: Matrix<I> {
    fn read(backend: &impl Backend, matrix: &Value) -> Outcome<Self>;
    fn write(&self) -> Value;
}

fn shape(matrix: &Value) -> Outcome<(usize, usize)> {
    Ok((parse(&matrix["num_rows"])?, parse(&matrix["num_cols"])?))
}

impl<I: JsonId> JsonMatrix<I> for Coo<I> {
    fn read(backend: &impl Backend, matrix: &Value) -> Outcome<Self> {
        let (rows, columns): (Vec<I>, Vec<I>) = (parse(&matrix["row"])?, parse(&matrix["col"])?);
        let mut coo = Self::new(backend, shape(matrix)?, rows, columns).expect(VALID);
        if let Some(ids) = parse::<Option<Vec<I>>>(&matrix["data"])? {
            coo = coo.with_edge_ids(backend, ids).expect(VALID);
        }
        if matrix["row_sorted"] == true {
            coo = coo.declare_rows_sorted(backend).expect(VALID);
        }
        if matrix["col_sorted"] == true {
            coo = coo.declare_columns_sorted(backend).expect(VALID);
        }
        Ok(coo)
    }

    fn write(&self) -> Value {
        json!({
            "num_rows": self.num_rows(),
            "num_cols": self.num_columns(),
            "row": array(self.rows()),
            "col": array(self.columns()),
            "data": self.edge_ids().map(bits),
            "row_sorted": self.rows_sorted(),
            "col_sorted": self.columns_sorted(),
        })
    }
}

impl<I: JsonId> JsonMatrix<I> for Csr<I> {
    fn read(backend: &impl Backend, matrix: &Value) -> Outcome<Self> {
        let offsets: Vec<I> = parse(&matrix["indptr"])?;
        let columns: Vec<I> = parse(&matrix["indices"])?;
        let mut csr = Self::new(backend, shape(matrix)?, offsets, columns).expect(VALID);
        if let Some(ids) = parse::<Option<Vec<I>>>(&matrix["data"])? {
            csr = csr.with_edge_ids(backend, ids).expect(VALID);
        }
        if flag(&matrix["sorted"]) {
            csr = csr.declare_columns_sorted(backend).expect(VALID);
        }
        Ok(csr)
    }

    fn write(&self) -> Value {
        json!({
            "num_rows": self.num_rows(),
            "num_cols": self.num_columns(),
            "indptr": array(self.offsets()),
            "indices": array(self.columns()),
            "data": self.edge_ids().map(bits),
            "sorted": self.columns_sorted(),
        })
    }
}
