//! The roles that a caller can give to the columns of a table.

use std::fmt;
use std::str::FromStr;

use graph_core::{Error, Result, error};

/// What a column of an edge list or a Parquet table holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Column {
    /// `src`: the node that the edge leaves.
    Src,
    /// `dst`: the node that the edge enters.
    Dst,
    /// `weight`: a finite number that is not negative.
    Weight,
    /// `time`: a number, or an ISO 8601 date or time, which becomes seconds since 1970.
    Time,
    /// `type`: the edge's type, as a name or a number.
    Type,
    /// `_`: a column that is not read.
    Ignored,
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Src => "src",
            Self::Dst => "dst",
            Self::Weight => "weight",
            Self::Time => "time",
            Self::Type => "type",
            Self::Ignored => "_",
        })
    }
}

impl FromStr for Column {
    type Err = Error;

    /// Parses `src`, `dst`, `weight`, `time`, `type` or `_`.
    fn from_str(name: &str) -> Result<Self> {
        let all = [
            Self::Src,
            Self::Dst,
            Self::Weight,
            Self::Time,
            Self::Type,
            Self::Ignored,
        ];
        let found = all
            .into_iter()
            .find(|column| column.to_string() == name.trim());
        found.ok_or_else(|| {
            error!(
                BadOption,
                "{name:?} is not a kind of column: say what each holds, in order, with src, dst, \
                 weight, time, type, or _ to ignore it. To choose columns by name, write src=NAME"
            )
        })
    }
}
