//! Passes the cells of chosen columns to a sink, a batch at a time.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use graph_core::{Error, Result, ensure, error};
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::metadata::FileMetaData;
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

use super::column::Values;
use super::parts;
use crate::Storage;
use crate::edges::{BATCH_ROWS, Place, Sink};
use crate::errors::{in_file, io_error};
use crate::input::ByteCounter;

/// What a part of a table says about its columns.
pub struct Header<'a> {
    pub names: Vec<&'a str>,
    pub file: &'a FileMetaData,
    pub partition_keys: &'a [String],
}

pub struct Scan<'a> {
    /// Gives the positions of the wanted columns in each part.
    pub choose: &'a mut dyn FnMut(&Header) -> Result<Vec<usize>>,
    pub sink: &'a mut dyn Sink,
    pub counter: &'a ByteCounter,
    pub storage: &'a Storage,
}

pub fn parquet_error(cause: ParquetError) -> Error {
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

impl Scan<'_> {
    pub fn folder(&mut self, folder: &Path, parts: &[PathBuf]) -> Result<()> {
        parts.iter().try_for_each(|path| {
            let name = path.strip_prefix(folder).unwrap_or(path);
            in_file(name, || {
                let file = File::open(path).map_err(io_error)?;
                self.part(file, &format!("{}: ", name.display()), &parts::keys(name))
            })
        })
    }

    pub fn file(&mut self, file: File) -> Result<()> {
        self.part(file, "", &[])
    }

    fn part(&mut self, file: File, part: &str, partition_keys: &[String]) -> Result<()> {
        // The `parquet` crate panics on some damaged files, where it should return an error.
        catch_unwind(AssertUnwindSafe(|| {
            self.part_unguarded(file, part, partition_keys)
        }))
        .unwrap_or_else(|_| Err(error!(Format, "the Parquet file is damaged")))
    }

    fn part_unguarded(&mut self, file: File, part: &str, partition_keys: &[String]) -> Result<()> {
        let reader = SerializedFileReader::new(file).map_err(parquet_error)?;
        let file = reader.metadata().file_metadata();
        let fields = file.schema_descr().root_schema().get_fields();
        let header = Header {
            names: fields.iter().map(|field| field.name()).collect(),
            file,
            partition_keys,
        };
        let leaves = (self.choose)(&header)?
            .into_iter()
            .map(|at| header.leaf(at));
        let leaves = leaves.collect::<Result<Vec<_>>>()?;
        let mut place = Place {
            part,
            unit: "row",
            number: 1,
        };
        for number in 0..reader.num_row_groups() {
            let group = reader.get_row_group(number).map_err(parquet_error)?;
            self.group(&*group, &leaves, &mut place)?;
        }
        let (claimed, rows) = (file.num_rows(), place.number - 1);
        ensure!(
            claimed == rows as i64,
            Format,
            "the Parquet file is damaged: it claims {claimed} rows, but has {rows}"
        );
        Ok(())
    }

    fn group(
        &mut self,
        group: &dyn RowGroupReader,
        leaves: &[usize],
        place: &mut Place,
    ) -> Result<()> {
        let count = usize::try_from(group.metadata().num_rows()).unwrap_or(usize::MAX);
        self.storage.ensure_edges_fit(count)?;
        (leaves.iter())
            .try_for_each(|&leaf| check_codec(group.metadata().column(leaf).compression()))?;
        let columns = leaves.iter().map(|&leaf| Values::open(group, leaf));
        let mut columns = columns.collect::<Result<Vec<_>>>()?;
        let bytes_per_row = group.metadata().compressed_size().max(0) as f64 / count as f64;
        for start in (0..count).step_by(BATCH_ROWS) {
            let len = BATCH_ROWS.min(count - start);
            for (column, values) in columns.iter_mut().enumerate() {
                values.read(len, &mut |row, value| {
                    let number = place.number + row as u64;
                    let pushed = self
                        .sink
                        .push(column, row, value, &Place { number, ..*place });
                    pushed.map_err(|error| error.at(format_args!("row {number}")))
                })?;
            }
            self.sink.end_batch()?;
            self.counter.add((bytes_per_row * len as f64) as u64)?;
            place.number += len as u64;
        }
        Ok(())
    }
}

impl Header<'_> {
    /// The index of a column among the file's leaf columns. It differs from the column's position
    /// if a nested column, which has several leaves, comes before it.
    fn leaf(&self, at: usize) -> Result<usize> {
        let schema = self.file.schema_descr();
        let mut leaves =
            (0..schema.num_columns()).filter(|&it| schema.get_column_root_idx(it) == at);
        let is_flat = |&leaf: &usize| {
            schema.column(leaf).max_rep_level() == 1 || schema.get_column_root(leaf).is_primitive()
        };
        match (leaves.next().filter(is_flat), leaves.next()) {
            (Some(leaf), None) => Ok(leaf),
            _ => Err(error!(
                Format,
                "the column {:?} holds records or nested lists, which are not read", self.names[at]
            )),
        }
    }
}
