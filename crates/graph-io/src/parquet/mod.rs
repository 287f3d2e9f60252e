//! Parquet tables, read a column at a time and without Arrow.

mod column;
mod parts;
mod scan;

use std::fs::File;
use std::path::Path;

use graph_core::{Result, ensure};

use crate::edges::{Columns, EdgeList, Place, Rows, Sink, Value};
use crate::errors::in_file;
use crate::header::DisplacedColumns;
use crate::input::ByteCounter;
use crate::{Column, GraphArrays, OptionName, ReadOptions, Reading};
pub use parts::list as list_parts;
use scan::parquet_error;
pub use scan::{Header, Scan};

pub fn read_file(file: File, options: &ReadOptions, counter: &ByteCounter) -> Result<GraphArrays> {
    read_edges(options, counter, |scan| scan.file(file))
}

pub fn read_folder(folder: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    let parts = parts::list_parquet(folder)?;
    let counter = ByteCounter::new(&options.progress, &parts);
    in_file(folder, || {
        let graph = read_edges(options, &counter, |scan| scan.folder(folder, &parts))?;
        counter.finish().map(|()| graph)
    })
}

fn read_edges(
    options: &ReadOptions,
    counter: &ByteCounter,
    run: impl FnOnce(&mut Scan) -> Result<()>,
) -> Result<GraphArrays> {
    let allowed = [
        OptionName::Columns,
        OptionName::NamedIds,
        OptionName::Bipartite,
    ];
    options.allow_only(&allowed, "Parquet")?;
    let columns = Columns::of(options)?;
    let mut sink = EdgeSink {
        roles: columns.read().map(|(role, _)| role).collect(),
        rows: Rows::default(),
        list: EdgeList::new(&columns, options),
        options,
    };
    // The names of the columns that are read from the first part, and how it is read.
    let mut first: Option<(Vec<String>, Reading)> = None;
    let choose = &mut |header: &Header| {
        let columns = find_columns(header, columns, options)?;
        let positions = Vec::from_iter(columns.read().map(|(_, at)| at));
        let names = Vec::from_iter(positions.iter().map(|&at| header.names[at].to_owned()));
        let own = own_names(header);
        let (first, _) =
            first.get_or_insert_with(|| (names.clone(), columns.describe(own, own.len(), options)));
        ensure!(
            *first == names,
            Format,
            "this part has the columns {names:?} where the first has {first:?}"
        );
        Ok(positions)
    };
    let storage = &options.storage;
    run(&mut Scan {
        choose,
        sink: &mut sink,
        counter,
        storage,
    })?;
    let reading = first.map(|(_, reading)| reading).unwrap_or_default();
    Ok(GraphArrays {
        reading,
        ..sink.list.finish()?
    }
    .read_as("Parquet"))
}

/// The names of the columns, without the one that pandas adds for its row numbers.
fn own_names<'h>(header: &'h Header) -> &'h [&'h str] {
    match header.names.split_last() {
        Some((last, others)) if DisplacedColumns::is_row_numbers(last) => others,
        _ => &header.names,
    }
}

fn find_columns(header: &Header, columns: Columns, options: &ReadOptions) -> Result<Columns> {
    if let Some(named) = &options.column_names {
        return columns.in_header(named, &header.names);
    }
    let displaced = DisplacedColumns::of(header.file, header.partition_keys);
    displaced.check(&header.names, &columns, options)?;
    let names = if options.has_columns() {
        &header.names
    } else {
        own_names(header)
    };
    columns.check_names(
        &Vec::from_iter(names.iter().map(|it| it.as_bytes())),
        options,
    )?;
    for (role, at) in columns.read() {
        ensure!(
            at < names.len(),
            Format,
            "{role} would be column {}, but the table has only {names:?}{}",
            at + 1,
            options.spelling.which_column()
        );
    }
    Ok(columns)
}

struct EdgeSink<'a> {
    roles: Vec<Column>,
    rows: Rows,
    list: EdgeList<'a>,
    options: &'a ReadOptions,
}

impl Sink for EdgeSink<'_> {
    fn push(&mut self, column: usize, _: usize, value: Value, place: &Place) -> Result<()> {
        (self.rows).push_value(self.roles[column], value, self.options, place)
    }

    fn end_batch(&mut self) -> Result<()> {
        self.list.append(&mut self.rows)
    }
}
