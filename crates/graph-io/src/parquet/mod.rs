//! Parquet tables, read a column at a time and without Arrow.

mod column;
mod parts;

use std::fmt;
use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use graph_core::{Error, Result, ensure, error};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use crate::edges::{Columns, EXACT_IN_F64, EdgeList, Rows, Time};
use crate::errors::{in_file, io_error};
use crate::header::DisplacedColumns;
use crate::input::ByteCounter;
use crate::{Column, GraphArrays, OptionName, ReadOptions, limits};
use column::{Value, Values};

const BATCH_ROWS: usize = 1 << 14;

pub fn read_file(file: File, options: &ReadOptions, counter: &ByteCounter) -> Result<GraphArrays> {
    let mut table = Table::new(options, counter)?;
    table.add(file, "", &[])?;
    table.list.finish()
}

pub fn read_folder(folder: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    let parts = parts::list(folder)?;
    let counter = ByteCounter::new(&options.progress, &parts);
    in_file(folder, || {
        let mut table = Table::new(options, &counter)?;
        for path in &parts {
            let name = path.strip_prefix(folder).unwrap_or(path);
            let file = in_file(name, || File::open(path).map_err(io_error))?;
            table.add(file, &format!("{}: ", name.display()), &parts::keys(name))?;
        }
        counter.finish()?;
        table.list.finish()
    })
}

/// A row of a part, counted from 1.
struct Place<'a> {
    part: &'a str,
    row: usize,
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}row {}", self.part, self.row)
    }
}

struct Table<'a> {
    options: &'a ReadOptions,
    counter: &'a ByteCounter,
    columns: Columns,
    /// The columns that are read, with their positions.
    wanted: Vec<(Column, usize)>,
    /// The names of those columns in the first part, which every later part must match.
    names: Option<Vec<String>>,
    list: EdgeList,
}

fn parquet_error(cause: ParquetError) -> Error {
    error!(
        Format,
        "the Parquet file is damaged, or needs a feature that is not built in: {cause}"
    )
}

fn check_codec(codec: Compression) -> Result<()> {
    let name = match codec {
        Compression::BROTLI(_) => "Brotli",
        Compression::LZO => "LZO",
        _ => return Ok(()),
    };
    Err(error!(
        Format,
        "the codec {name} is not supported: save the table with Snappy, Zstandard, gzip or LZ4, as in \
         to_parquet(path, compression=\"zstd\")"
    ))
}

impl<'a> Table<'a> {
    fn new(options: &'a ReadOptions, counter: &'a ByteCounter) -> Result<Self> {
        options.allow_only(&[OptionName::Columns, OptionName::NamedIds], "Parquet")?;
        let columns = Columns::of(options)?;
        let wanted = [
            (Column::Src, Some(columns.ends[0])),
            (Column::Dst, Some(columns.ends[1])),
            (Column::Weight, columns.weight),
            (Column::Time, columns.time),
            (Column::Type, columns.edge_type),
        ];
        Ok(Self {
            options,
            counter,
            columns,
            wanted: wanted
                .into_iter()
                .filter_map(|(role, at)| Some((role, at?)))
                .collect(),
            names: None,
            list: EdgeList::new(&columns, options),
        })
    }

    /// Appends the rows of a file. `part` starts every message about it.
    fn add(&mut self, file: File, part: &str, partition_keys: &[String]) -> Result<()> {
        // The `parquet` crate panics on some damaged files, where it should return an error.
        let added = catch_unwind(AssertUnwindSafe(|| {
            self.add_unguarded(file, part, partition_keys)
        }));
        let added = added.unwrap_or_else(|_| Err(error!(Format, "the Parquet file is damaged")));
        added.map_err(|error| match part.strip_suffix(": ") {
            Some(name) => error.at(name),
            None => error,
        })
    }

    fn add_unguarded(&mut self, file: File, part: &str, partition_keys: &[String]) -> Result<()> {
        let reader = SerializedFileReader::new(file).map_err(parquet_error)?;
        let leaves = self.find_leaves(&reader, partition_keys)?;
        let mut place = Place { part, row: 1 };
        for number in 0..reader.num_row_groups() {
            let group = reader.get_row_group(number).map_err(parquet_error)?;
            self.add_group(&*group, &leaves, &mut place)?;
        }
        let claimed = reader.metadata().file_metadata().num_rows();
        ensure!(
            claimed == place.row as i64 - 1,
            Format,
            "the Parquet file is damaged: it claims {claimed} rows, but has {}",
            place.row - 1
        );
        Ok(())
    }

    /// The index of each wanted column among the file's leaf columns. It differs from the column's
    /// position if a nested column, which has several leaves, comes before it.
    fn find_leaves(
        &mut self,
        reader: &dyn FileReader,
        partition_keys: &[String],
    ) -> Result<Vec<usize>> {
        let file = reader.metadata().file_metadata();
        let schema = file.schema_descr();
        let fields = schema.root_schema().get_fields();
        let all: Vec<_> = fields.iter().map(|field| field.name()).collect();
        let header: Vec<_> = all.iter().map(|name| name.as_bytes()).collect();
        DisplacedColumns::of(file, partition_keys).check(&all, &self.columns, self.options)?;
        self.columns.check_names(&header, self.options)?;
        let (mut leaves, mut names) = (Vec::new(), Vec::new());
        for &(role, at) in &self.wanted {
            ensure!(
                at < fields.len(),
                Format,
                "{role} would be column {}, but the table has only {all:?}. {columns} says what \
                 each is",
                at + 1,
                columns = self.options.spelling.name(OptionName::Columns)
            );
            let is_leaf = |&leaf: &usize| {
                schema.get_column_root_idx(leaf) == at && schema.column(leaf).max_rep_level() == 0
            };
            let leaf = (0..schema.num_columns())
                .find(is_leaf)
                .filter(|_| fields[at].is_primitive());
            leaves.push(leaf.ok_or_else(|| {
                error!(
                    Format,
                    "{role} would be {:?}, which holds lists or records. {columns} says what each \
                     column is",
                    all[at],
                    columns = self.options.spelling.name(OptionName::Columns)
                )
            })?);
            names.push(all[at].to_owned());
        }
        let first = self.names.get_or_insert_with(|| names.clone());
        ensure!(
            *first == names,
            Format,
            "this part has the columns {names:?} where the first has {first:?}"
        );
        Ok(leaves)
    }

    fn add_group(
        &mut self,
        group: &dyn RowGroupReader,
        leaves: &[usize],
        place: &mut Place,
    ) -> Result<()> {
        let count = usize::try_from(group.metadata().num_rows()).unwrap_or(usize::MAX);
        limits::listed_edges(self.list.len().saturating_add(count))?;
        (leaves.iter())
            .try_for_each(|&leaf| check_codec(group.metadata().column(leaf).compression()))?;
        let columns = leaves.iter().map(|&leaf| Values::open(group, leaf));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let bytes_per_row = group.metadata().compressed_size().max(0) as f64 / count as f64;
        let mut rows = Rows::default();
        for start in (0..count).step_by(BATCH_ROWS) {
            let len = BATCH_ROWS.min(count - start);
            for (values, &(role, _)) in columns.iter_mut().zip(&self.wanted) {
                values.read(len, &mut |index, value| {
                    let place = Place {
                        row: place.row + index,
                        ..*place
                    };
                    let pushed = push(&mut rows, role, value, self.options, &place);
                    pushed.map_err(|error| error.at(format_args!("row {}", place.row)))
                })?;
            }
            self.list.append(&mut rows)?;
            self.counter.add((bytes_per_row * len as f64) as u64)?;
            place.row += len;
        }
        Ok(())
    }
}

fn push(
    rows: &mut Rows,
    role: Column,
    value: Value,
    options: &ReadOptions,
    place: &Place,
) -> Result<()> {
    let end = usize::from(role == Column::Dst);
    let wrong_kind = |kind| {
        Err(error!(
            Format,
            "the {role} is {kind}. {columns} says what each column is",
            columns = options.spelling.name(OptionName::Columns)
        ))
    };
    match (role, value) {
        (_, Value::Null) => Err(error!(
            Format,
            "the {role} is null: remove such rows, or fill them in"
        )),
        (Column::Time, Value::Moment(time)) => {
            rows.times.push(time);
            Ok(())
        }
        (_, Value::Moment(_)) => wrong_kind("a date"),
        (Column::Time, Value::Integer(time)) => {
            rows.times.push(Time::Whole(time));
            Ok(())
        }
        (Column::Time, Value::Float(time, _)) => {
            Time::of_float(time).map(|time| rows.times.push(time))
        }
        (Column::Time, Value::Text(text)) => rows.push_time(text, place, options.spelling),
        (Column::Weight, Value::Integer(weight)) => push(
            rows,
            role,
            Value::Float(weight as f64, EXACT_IN_F64),
            options,
            place,
        ),
        (Column::Weight, Value::Float(weight, _)) => {
            limits::usable_weight(weight, weight, options.spelling)
                .map(|()| rows.weights.push(weight))
        }
        (Column::Weight, Value::Text(text)) => rows.push_weight(text, place, options.spelling),
        (_, Value::Float(id, exact)) if id.fract() == 0.0 && id.abs() < exact as f64 => {
            push(rows, role, Value::Integer(id as i64), options, place)
        }
        (_, Value::Float(id, _)) => wrong_kind(&format!(
            "the float {id}, which is not a whole number or may have been rounded"
        )),
        (Column::Type, Value::Integer(number)) => {
            rows.types.push_integer(number);
            Ok(())
        }
        (Column::Type, Value::Text(name)) => rows.push_type(name),
        (_, Value::Integer(id)) => rows.push_integer_id(end, id, options, place),
        (_, Value::Text(id)) => rows.push_id(end, id, options, place),
    }
}
