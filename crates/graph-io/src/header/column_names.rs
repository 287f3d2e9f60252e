//! Checks that the names in a header agree with the way the columns are about to be read.
//!
//! These names never choose the columns. They can only turn a likely misreading into an error.

use graph_core::{Error, Result, ensure, error};

use super::labels::without_digits;
use crate::edges::Columns;
use crate::errors::{listed, quoted};
use crate::{Column, OptionName, ReadOptions, Spelling};

impl Columns {
    /// Whether a header has names for both a source and a destination.
    pub fn names_ends(names: &[&[u8]]) -> bool {
        let has = |end| names.iter().any(|name| role_named(name) == Some(end));
        has(Column::Src) && has(Column::Dst)
    }

    /// Whether the ids are read from columns that are named as a source and a destination, in
    /// either order.
    pub fn reads_named_ends(&self, names: &[&[u8]]) -> bool {
        Self::names_ends(
            &self
                .ends
                .map(|end| names.get(end).copied().unwrap_or_default()),
        )
    }

    /// Checks the caller's `listed` columns against a header. The list wins, unless it seems to be
    /// meant for a file with another order of columns.
    fn check_listed(&self, listed: &[Column], names: &[&[u8]], spelling: Spelling) -> Result<()> {
        if !Self::names_ends(names) || self.reads_named_ends(names) {
            return Ok(());
        }
        for (at, name) in names.iter().enumerate() {
            match (role_named(name), listed.get(at)) {
                (Some(Column::Weight | Column::Time), Some(Column::Src | Column::Dst)) => {
                    return Err(error!(
                        Format,
                        "{columns} has node ids in column {}, but that is called {}",
                        at + 1,
                        quoted(name),
                        columns = spelling.name(OptionName::Columns)
                    ));
                }
                (Some(Column::Src | Column::Dst), listed) => ensure!(
                    matches!(listed, Some(Column::Src | Column::Dst | Column::Ignored)),
                    Format,
                    "column {} is called {}, but {columns} has the node ids elsewhere. Give it \
                     src or dst there, or _ if it holds none",
                    at + 1,
                    quoted(name),
                    columns = spelling.name(OptionName::Columns)
                ),
                _ => {}
            }
        }
        Ok(())
    }

    /// Fails if a header gives the columns another meaning.
    pub fn check_names(&self, names: &[&[u8]], options: &ReadOptions) -> Result<()> {
        let spelling = options.spelling;
        if let Some(listed) = &options.columns {
            return self.check_listed(listed, names, spelling);
        }
        let mut roles: Vec<_> = names.iter().map(|name| role_named(name)).collect();
        let expected = [
            (Column::Src, Some(0)),
            (Column::Dst, Some(1)),
            (Column::Weight, self.weight),
        ];
        for (column, at) in expected {
            let Some(at) = at.filter(|&at| at < names.len() && roles[at] != Some(column)) else {
                continue;
            };
            let (name, read) = (quoted(names[at]), at + 1);
            if let Some(found) = roles.iter().position(|&role| role == Some(column)) {
                roles.iter_mut().for_each(|role| {
                    _ = role.take_if(|role| {
                        !expected
                            .iter()
                            .any(|(wanted, at)| wanted == role && at.is_some())
                    })
                });
                let list: Vec<_> = roles
                    .iter()
                    .map(|role| role.unwrap_or(Column::Ignored))
                    .take(20)
                    .collect();
                let is_whole = list.contains(&Column::Src) && list.contains(&Column::Dst);
                return Err(error!(
                    Format,
                    "the header has {} in column {}, but by default {column} is column {read}, \
                     {name}. Say what each column is with {}",
                    quoted(names[found]),
                    found + 1,
                    if is_whole {
                        spelling.columns(&list)
                    } else {
                        spelling.columns_with_example()
                    }
                ));
            }
            ensure!(
                !matches!(
                    roles[at],
                    Some(Column::Ignored | Column::Time | Column::Weight)
                ),
                Format,
                "by default {column} is column {read}, but that is called {name}{}. Say what each \
                 column is with {columns}",
                if roles[at] == Some(Column::Ignored) {
                    ", so it may hold row numbers"
                } else {
                    ""
                },
                columns = spelling.columns_with_example()
            );
        }
        if options.format.is_some() {
            return Ok(());
        }
        let starts_as = |at: usize| {
            names
                .get(at)?
                .split(|it| b"_ ".contains(it))
                .next()
                .and_then(role_named)
        };
        if [0, 1].map(starts_as) == [Some(Column::Dst), Some(Column::Src)] {
            let turned = [Column::Dst, Column::Src]
                .into_iter()
                .chain(self.weight.map(|_| Column::Weight));
            let turned = spelling.columns(&Vec::from_iter(turned));
            return Err(doubt(
                "the header seems to have the destination first",
                names,
                &turned,
                options,
            ));
        }
        if names.len() < 3 {
            return Ok(());
        }
        if !Self::marks_ends(names) {
            let reason = "the header does not say which columns are the ends of an edge";
            // The example names the next two columns, unless the third cannot hold node ids.
            let first = match roles[2] {
                Some(Column::Time | Column::Weight) => 0,
                _ => 1,
            };
            let example = by_name(names, first, options);
            return Err(doubt(reason, names, &example, options));
        }
        ensure!(
            self.weight.is_none() || names.len() == 3 || roles[2] == Some(Column::Weight),
            Format,
            "any of the columns {} may hold the weights. Say which, as in {}",
            listed(&names[2..]),
            by_name(names, 0, options)
        );
        Ok(())
    }

    /// Whether a header shows that its first two columns are the ends: they are called so, or they
    /// alone have the same name apart from digits, as in `node1,node2,weight`.
    pub fn marks_ends(names: &[&[u8]]) -> bool {
        let [first, second, others @ ..] = names else {
            return false;
        };
        let is_like_first = |name: &&[u8]| without_digits(name).eq(without_digits(first));
        Self::names_ends(&names[..2]) || is_like_first(second) && !others.iter().any(is_like_first)
    }
}

/// The option that takes the usual columns by name, starting at the `first`.
fn by_name(names: &[&[u8]], first: usize, options: &ReadOptions) -> String {
    let roles = options.usual_columns().iter().copied();
    let named = Vec::from_iter(roles.zip(names[first..].iter().copied()));
    options.spelling.named_columns(&named)
}

/// The error for a table whose first two columns may not be the ends of its edges. `cells` are its
/// names or its first row, and `otherwise` is the option for another reading.
pub fn doubt(reason: &str, cells: &[&[u8]], otherwise: &str, options: &ReadOptions) -> Error {
    error!(
        Format,
        "{reason}. The columns are {}. If the first two are the source and the destination, add \
         {}. If not, say how to read it, as with {otherwise}",
        listed(cells),
        options.spelling.columns(options.usual_columns())
    )
}

/// The name in lower case, without spaces or punctuation.
fn bare(cell: &[u8]) -> Vec<u8> {
    let mut name = cell.to_ascii_lowercase();
    name.retain(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
    name
}

/// The role that a column with this name usually has. A column of row numbers is `Ignored`.
pub fn role_named(cell: &[u8]) -> Option<Column> {
    let name = bare(cell);
    let name = ["id", "name", "node"]
        .iter()
        .fold(&name[..], |name, suffix| {
            name.strip_suffix(suffix.as_bytes())
                .filter(|stem| !stem.is_empty())
                .unwrap_or(name)
        });
    match name {
        b"source" | b"src" | b"from" | b"head" | b"subject" => Some(Column::Src),
        b"destination" | b"dest" | b"dst" | b"target" | b"to" | b"tail" | b"object" => {
            Some(Column::Dst)
        }
        b"weight" | b"weights" => Some(Column::Weight),
        b"time" | b"timestamp" | b"date" => Some(Column::Time),
        b"unnamed0" | b"indexlevel0" | b"index" => Some(Column::Ignored),
        _ => cell.is_empty().then_some(Column::Ignored),
    }
}
