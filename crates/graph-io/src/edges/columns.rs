//! Which column of a table holds what.

use graph_core::{Result, ensure, error};

use crate::text::quoted;
use crate::{Column, ReadOptions};

/// The position of each column that is read.
#[derive(Clone, Copy, Default)]
pub struct Columns {
    /// The source's and the destination's.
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
                "--columns has {column} twice"
            );
            Ok(first)
        };
        let need = |column| {
            find(column)?
                .ok_or_else(|| error!(BadOption, "--columns has no {column}, but one is needed"))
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

    /// Fails if a header gives the default columns another meaning.
    pub fn check_names(&self, names: &[&[u8]], options: &ReadOptions) -> Result<()> {
        let mut roles: Vec<_> = names.iter().map(|name| role_named(name)).collect();
        if options.columns.is_some() {
            // The options overrule a header, unless they seem meant for another file.
            let is_value =
                |&end: &usize| matches!(roles.get(end), Some(Some(Column::Weight | Column::Time)));
            let names_ends =
                roles.contains(&Some(Column::Src)) && roles.contains(&Some(Column::Dst));
            return match self.ends.into_iter().find(is_value).filter(|_| names_ends) {
                Some(end) => Err(error!(
                    Format,
                    "--columns has node ids in column {}, but that is called {}",
                    end + 1,
                    quoted(names[end])
                )),
                None => Ok(()),
            };
        }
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
                    .map(|role| role.unwrap_or(Column::Ignored).to_string())
                    .collect();
                let list = list[..list.len().min(20)].join(",");
                let is_whole = list.contains("src") && list.contains("dst");
                return Err(error!(
                    Format,
                    "the header has {} in column {}, but by default {column} is column {read}, {name}. \
                     Say what each column is with --columns {}",
                    quoted(names[found]),
                    found + 1,
                    if is_whole {
                        &list
                    } else {
                        "and a list such as _,src,dst"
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
                 column is with --columns and a list such as _,src,dst",
                if roles[at] == Some(Column::Ignored) {
                    ", so it may hold row numbers"
                } else {
                    ""
                }
            );
        }
        Ok(())
    }
}

/// What headers usually mean by this name. Row numbers are `Ignored`.
pub fn role_named(cell: &[u8]) -> Option<Column> {
    let mut name = cell.to_ascii_lowercase();
    name.retain(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii());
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
