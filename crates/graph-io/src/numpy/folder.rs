//! A folder of `indptr.npy`, `indices.npy` and perhaps `weights.npy`, whose rows are destinations.

use std::path::Path;

use graph_core::{Result, ensure};

use super::lists::{read_ids, read_offsets, read_weights};
use crate::errors::in_file;
use crate::input::{ByteCounter, open_array};
use crate::{Destinations, Edges, GraphArrays, Nodes, OptionName, ReadOptions};

const FILES: [&str; 3] = ["indptr.npy", "indices.npy", "weights.npy"];

pub fn is_folder_of_rows(folder: &Path) -> bool {
    FILES[..2].iter().any(|name| folder.join(name).exists())
}

pub fn read_folder(folder: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(folder, || {
        options.allow_only(&[], "a folder of compressed rows")
    })?;
    let paths = FILES.map(|name| folder.join(name));
    let counter = ByteCounter::new(
        &options.progress,
        &paths[..2 + usize::from(options.weighted())],
    );
    let [indptr, indices, weights] = &paths;
    let sources = in_file(indices, || {
        let array = open_array(indices, &counter)?;
        array.expect_list().map(|()| array)
    })?;
    let num_edges = sources.len;
    let offsets = in_file(indptr, || {
        let array = open_array(indptr, &counter)?;
        let rows = array.len.saturating_sub(1);
        let num_nodes = options.num_nodes.unwrap_or(rows);
        ensure!(
            rows <= num_nodes,
            OutOfRange,
            "there are {rows} rows, but {option} is only {num_nodes}",
            option = options.spelling.name(OptionName::NumNodes)
        );
        read_offsets(array, [num_edges, num_nodes], &options.storage)
    })?;
    let num_nodes = offsets.len() - 1;
    let read = || {
        in_file(weights, || {
            read_weights(open_array(weights, &counter)?, num_edges, options)
        })
    };
    let weights = options.weighted().then(read).transpose()?;
    let sources = in_file(indices, || {
        read_ids(sources, [num_nodes; 2], &options.storage)
    })?;
    counter.finish()?;
    let edges = Edges {
        weights,
        ..Edges::new(sources, Destinations::Grouped(offsets))
    };
    let format = "compressed rows, in which row v lists the sources of the edges into v";
    Ok(GraphArrays::plain(Nodes::new(num_nodes), edges).read_as(format))
}
