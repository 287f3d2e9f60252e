//! Which column of a table holds what.

use graph_core::{Result, ensure, error};

use crate::{Column, OptionName, ReadOptions};

/// The position of each column that is read.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    /// The positions of the source and of the destination.
    pub ends: [usize; 2],
    pub weight: Option<usize>,
    pub time: Option<usize>,
    pub edge_type: Option<usize>,
    /// How many columns the options describe.
    pub count: usize,
}

impl Columns {
    pub fn of(options: &ReadOptions) -> Result<Self> {
        let usual = [Column::Src, Column::Dst, Column::Weight];
        let usual = &usual[..2 + usize::from(options.weighted())];
        let columns = options.columns.as_deref().unwrap_or(usual);
        let find = |column: Column| {
            let mut found = (0..columns.len()).filter(|&at| columns[at] == column);
            let first = found.next();
            ensure!(
                found.next().is_none(),
                BadOption,
                "{columns} has {column} twice",
                columns = options.spelling.name(OptionName::Columns)
            );
            Ok(first)
        };
        let need = |column| {
            find(column)?.ok_or_else(|| {
                error!(
                    BadOption,
                    "{columns} has no {column}, but one is needed",
                    columns = options.spelling.name(OptionName::Columns)
                )
            })
        };
        Ok(Self {
            ends: [need(Column::Src)?, need(Column::Dst)?],
            weight: match options.weighted {
                Some(true) => Some(need(Column::Weight)?),
                Some(false) => None,
                None => find(Column::Weight)?,
            },
            time: find(Column::Time)?,
            edge_type: find(Column::Type)?,
            count: columns.len(),
        })
    }
}
