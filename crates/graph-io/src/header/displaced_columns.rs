//! Detects columns that a Parquet file has moved or left out, compared with the table that was
//! saved. Columns are read by position, so the reader would otherwise take other columns than the
//! user expects.

use graph_core::{Result, ensure};
use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use crate::edges::Columns;
use crate::{OptionName, ReadOptions};

pub struct DisplacedColumns {
    /// The levels of a pandas index, which come first in the frame and last in the file.
    last: Vec<String>,
    /// The keys of partitions, and a named index that pandas saved as a range.
    absent: Vec<String>,
}

impl DisplacedColumns {
    pub fn of(file: &FileMetaData, partition_keys: &[String]) -> Self {
        let mut notes = file.key_value_metadata().into_iter().flatten();
        let pandas = notes.find(|note| note.key == "pandas");
        let pandas: Value = pandas
            .and_then(|note| serde_json::from_str(note.value.as_ref()?).ok())
            .unwrap_or_default();
        let levels = || pandas["index_columns"].as_array().into_iter().flatten();
        let mut last: Vec<_> = levels()
            .filter_map(Value::as_str)
            .map(String::from)
            .collect();
        // A single unnamed level is only the row numbers that remained after filtering, so it is
        // ignored.
        if matches!(&last[..], [name] if Self::is_row_numbers(name)) {
            last.clear();
        }
        let ranges = levels().filter_map(|level| level["name"].as_str().map(String::from));
        let absent = ranges.chain(partition_keys.iter().cloned()).collect();
        Self { last, absent }
    }

    /// Whether a column only holds the row numbers that pandas kept after filtering.
    pub fn is_row_numbers(name: &str) -> bool {
        name == "__index_level_0__"
    }

    /// Fails if columns are displaced, unless the file's column `names` or the options confirm that
    /// `columns` has the right positions.
    pub fn check(&self, names: &[&str], columns: &Columns, options: &ReadOptions) -> Result<()> {
        let Self { last, absent } = self;
        let header: Vec<_> = names.iter().map(|name| name.as_bytes()).collect();
        let is_by_name = columns.reads_named_ends(&header);
        let is_told = options.columns.is_some();
        ensure!(
            absent.is_empty() || is_by_name || is_told,
            Format,
            "the table is partitioned or indexed by {absent:?}, which the file lacks: it has only \
             {names:?}. If those include both ends of an edge, say what each is with {columns}. \
             If not, write the table without partitions, and after reset_index()",
            columns = options.spelling.name(OptionName::Columns)
        );
        let is_settled = match is_told {
            true => is_by_name || columns.count >= names.len() && !Columns::names_ends(&header),
            false => {
                is_by_name
                    && columns
                        .weight
                        .is_none_or(|at| at + last.len() < names.len())
            }
        };
        ensure!(
            last.is_empty() || is_settled,
            Format,
            "pandas saved the index {last:?} last, so the columns are {names:?}. Say what every \
             one is, in that order, with {columns}, or save the table after reset_index()",
            columns = options.spelling.columns_with_example()
        );
        Ok(())
    }
}
