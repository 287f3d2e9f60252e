//! Which column of a table holds what.

use graph_core::{Result, ensure, error};

use crate::errors::{listed, quoted};
use crate::{Column, OptionName, ReadOptions, Reading};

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
    /// The columns that the options ask for. If those go by name, the positions are among the
    /// option's names until [`Self::in_header`] has found them.
    pub fn of(options: &ReadOptions) -> Result<Self> {
        let named = options.column_names.iter().flatten();
        let named = Vec::from_iter(named.map(|&(role, _)| role));
        let usual = options.usual_columns();
        let columns = options.columns.as_deref();
        let columns = columns.unwrap_or(if options.has_columns() { &named } else { usual });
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

    /// Replaces each position among the `named` columns by that name's position in `header`.
    pub fn in_header(
        self,
        named: &[(Column, String)],
        header: &[impl AsRef<[u8]>],
    ) -> Result<Self> {
        let found = named.iter().map(|(_, name)| position_of(name, header));
        let found = found.collect::<Result<Vec<_>>>()?;
        let ends = self.ends.map(|at| found[at]);
        ensure!(
            ends[0] != ends[1],
            BadOption,
            "src and dst are the same column"
        );
        Ok(Self {
            ends,
            weight: self.weight.map(|at| found[at]),
            time: self.time.map(|at| found[at]),
            edge_type: self.edge_type.map(|at| found[at]),
            count: found.iter().max().map_or(0, |last| last + 1),
        })
    }

    /// The columns that are read, with their positions.
    pub fn read(&self) -> impl Iterator<Item = (Column, usize)> + use<> {
        let all = [
            (Column::Src, Some(self.ends[0])),
            (Column::Dst, Some(self.ends[1])),
            (Column::Weight, self.weight),
            (Column::Time, self.time),
            (Column::Type, self.edge_type),
        ];
        all.into_iter().filter_map(|(role, at)| Some((role, at?)))
    }

    /// Says which of a table's `width` columns are read. `names` is empty if it has no header.
    pub fn describe(
        &self,
        names: &[impl AsRef<[u8]>],
        width: usize,
        options: &ReadOptions,
    ) -> Reading {
        const SHOWN: usize = 10;
        let column = |at: usize| match names.get(at) {
            Some(name) => format!("{} {}", at + 1, quoted(name.as_ref())),
            None => (at + 1).to_string(),
        };
        let read = self
            .read()
            .map(|(role, at)| format!("{role} is column {}", column(at)));
        let mut reading = Reading {
            may_be_bipartite: true,
            ..Reading::default()
        };
        reading.details.push(Vec::from_iter(read).join(", "));
        let ignored = Vec::from_iter((0..width).filter(|&at| self.read().all(|(_, it)| it != at)));
        if ignored.is_empty() {
            return reading;
        }
        let mut shown = Vec::from_iter(ignored.iter().take(SHOWN).map(|&at| column(at))).join(", ");
        if ignored.len() > SHOWN {
            shown += &format!(" and {} more", ignored.len() - SHOWN);
        }
        let ignored = match ignored.len() {
            1 => format!("column {shown} was ignored"),
            _ => format!("the columns {shown} were ignored"),
        };
        match options.has_columns() {
            true => reading.details.push(ignored),
            false => reading
                .notes
                .push(ignored + &options.spelling.which_column()),
        }
        reading
    }
}

/// The position of the only column called `name`.
pub fn position_of(name: &str, header: &[impl AsRef<[u8]>]) -> Result<usize> {
    let mut found = (0..header.len()).filter(|&at| header[at].as_ref() == name.as_bytes());
    match (found.next(), found.next()) {
        (Some(at), None) => Ok(at),
        (Some(_), Some(_)) => Err(error!(Format, "several columns are called {name:?}")),
        (None, _) => Err(error!(
            Format,
            "there is no column {name:?}, only {}",
            listed(header)
        )),
    }
}
