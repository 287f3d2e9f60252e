//! `.npz` archives: what SciPy's `save_npz` writes, or an array of edges among others.

use std::io::BufReader;

use graph_core::{Error, Result, ensure, error};
use zip::ZipArchive;
use zip::result::ZipError;

use super::edge_index::{has_edge_shape, read_edge_index};
use super::lists::{read_ids, read_offsets, read_weights};
use crate::edges::as_matrix;
use crate::errors::io_error;
use crate::errors::quoted;
use crate::input::CountedFile;
use crate::npy::Array;
use crate::{Destinations, Edges, GraphArrays, Nodes, OptionName, ReadOptions, Storage, limits};

/// The highest compression ratio that deflate can reach. An array that claims more is damaged.
const MAX_COMPRESSION: u64 = 1032;

/// An open `.npz` file.
pub struct Archive<'a> {
    zip: ZipArchive<BufReader<CountedFile<'a>>>,
    size: u64,
}

pub fn read_archive(file: CountedFile, options: &ReadOptions) -> Result<GraphArrays> {
    let mut archive = Archive::open(file)?;
    if archive.has("format.npy") {
        return archive.read_matrix(options);
    }
    let name = archive.name_of_edges()?;
    archive.read(&name, |array| read_edge_index(array, options))
}

fn zip_error(cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => io_error(cause),
        ZipError::FileNotFound => error!(Format, "the archive lacks this array"),
        ZipError::InvalidArchive(cause) => {
            error!(Format, "the archive is truncated or damaged: {cause}")
        }
        _ => error!(Format, "{cause}"),
    }
}

impl<'a> Archive<'a> {
    pub fn open(file: CountedFile<'a>) -> Result<Self> {
        let size = file.size()?;
        let zip = ZipArchive::new(BufReader::new(file)).map_err(zip_error)?;
        Ok(Self { zip, size })
    }

    pub fn names(&self) -> Vec<String> {
        self.zip.file_names().flatten().map(String::from).collect()
    }

    fn has(&self, name: &str) -> bool {
        self.zip.index_for_name(name).is_some()
    }

    /// Passes an array to `read`, and puts its name before any error.
    pub fn read<T>(&mut self, name: &str, read: impl FnOnce(Array) -> Result<T>) -> Result<T> {
        let opened = self
            .zip
            .by_name(name)
            .map_err(zip_error)
            .and_then(|member| {
                let (size, packed) = (member.size(), member.compressed_size().min(self.size));
                ensure!(
                    size <= packed.saturating_mul(MAX_COMPRESSION),
                    Format,
                    "the archive is damaged: it claims {size} bytes, which its {packed} cannot hold"
                );
                Array::new(member, size)
            });
        opened
            .and_then(read)
            .map_err(|error| error.at(name.escape_debug()))
    }

    /// The name of the array of edges: `edge_index`, or else the only integer array with the shape
    /// of one.
    fn name_of_edges(&mut self) -> Result<String> {
        if self.has("edge_index.npy") {
            return Ok("edge_index.npy".to_owned());
        }
        let mut names = self.names();
        let shown = format!("{:?}", &names[..names.len().min(10)]);
        names.retain(|name| name.ends_with(".npy"));
        ensure!(
            !names.is_empty(),
            Format,
            "this archive holds {shown} and no NumPy array: unpack it first"
        );
        if names.len() > 1 {
            names.retain(|name| {
                let is_edges = self.read(name, |array| {
                    Ok(array.is_integer() && has_edge_shape(&array))
                });
                is_edges.unwrap_or(false)
            });
        }
        ensure!(
            names.len() == 1,
            Format,
            "the archive is not one graph: it is no matrix from scipy.sparse.save_npz, and of {shown}, \
             {} are integers of shape [2, E] or [E, 2]. Save the edges as edge_index",
            names.len()
        );
        Ok(names.remove(0))
    }

    fn read_matrix(&mut self, options: &ReadOptions) -> Result<GraphArrays> {
        options.allow_only(&[OptionName::Bipartite], "a SciPy matrix")?;
        let format = self.read("format.npy", |array| array.read_word())?;
        let names = match &format[..] {
            b"coo" => ["row.npy", "col.npy"],
            b"csr" => ["indptr.npy", "indices.npy"],
            b"csc" => ["indices.npy", "indptr.npy"],
            _ => {
                return Err(error!(
                    Format,
                    "the matrix has SciPy's format {}, whose padding would count as edges: save its .tocsr() instead",
                    quoted(&format)
                ));
            }
        };
        let shape = self.read("shape.npy", |array| {
            ensure!(
                array.len == 2,
                Shape,
                "a graph's matrix has 2 dimensions, not {}",
                array.len
            );
            let size = |size| u64::try_from(size).map_err(|_| error!(Shape, "{size} is negative"));
            let shape = array.read_list::<u64>(&Storage::Memory, size)?;
            Ok([shape.host()[0], shape.host()[1]])
        })?;
        let num_edges = self.read("data.npy", |array| Ok(array.len))?;
        let storage = &options.storage;
        storage.ensure_edges_fit(num_edges)?;
        let num_nodes = limits::matrix_nodes(shape, num_edges as u64, options)?;
        let mut graph = if format == b"coo" && self.has("coords.npy") {
            self.read_coordinates(shape, [num_edges, num_nodes], options)?
        } else {
            let [rows, columns] = [0, 1].map(|axis| {
                self.read_axis(
                    names[axis],
                    shape[axis] as usize,
                    [num_edges, num_nodes],
                    storage,
                )
            });
            let edges = Edges::new(rows?.listed(storage)?, columns?);
            GraphArrays::plain(Nodes::new(num_nodes), edges)
        };
        if options.weighted() {
            let weights = self.read("data.npy", |array| read_weights(array, num_edges, options));
            graph.relations[0].weights = Some(weights?);
        }
        let format = format.to_ascii_uppercase().escape_ascii().to_string();
        as_matrix(graph, shape, &format!("SciPy's {format} matrix"), options)
    }

    /// Reads the one array of rows and columns that newer releases of SciPy write.
    fn read_coordinates(
        &mut self,
        shape: [u64; 2],
        [num_edges, num_nodes]: [usize; 2],
        options: &ReadOptions,
    ) -> Result<GraphArrays> {
        let options = ReadOptions {
            weighted: None,
            num_nodes: Some(num_nodes),
            ..options.clone()
        };
        self.read("coords.npy", |array| {
            ensure!(
                array.shape == [2, num_edges as u64],
                Shape,
                "the shape is {:?}, but data.npy calls for [2, {num_edges}]",
                array.shape
            );
            let graph = read_edge_index(array, &options)?;
            graph.relations[0].ensure_between(shape.map(|size| size as usize))?;
            Ok(graph)
        })
    }

    /// Reads the row or the column of each entry, along an axis of length `size`.
    fn read_axis(
        &mut self,
        name: &str,
        size: usize,
        [num_edges, num_nodes]: [usize; 2],
        storage: &Storage,
    ) -> Result<Destinations> {
        let is_compressed = name == "indptr.npy";
        let expected = if is_compressed { size + 1 } else { num_edges };
        self.read(name, |array| {
            ensure!(
                array.len == expected,
                Shape,
                "there are {} elements, but shape.npy and data.npy call for {expected}",
                array.len
            );
            match is_compressed {
                true => {
                    read_offsets(array, [num_edges, num_nodes], storage).map(Destinations::Grouped)
                }
                false => read_ids(array, [size, num_nodes], storage).map(Destinations::Listed),
            }
        })
    }
}
