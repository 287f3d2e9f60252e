//! A folder of `indptr.npy`, `indices.npy` and perhaps `weights.npy`, whose rows are destinations.

use std::path::Path;

use graph_core::{Result, ensure};

use super::lists::{read_ids, read_offsets, read_weights};
use crate::input::{Meter, in_file, open_array};
use crate::{Destinations, GraphArrays, ReadOptions};

const FILES: [&str; 3] = ["indptr.npy", "indices.npy", "weights.npy"];

pub fn is_folder_of_rows(folder: &Path) -> bool {
    FILES[..2].iter().any(|name| folder.join(name).exists())
}

pub fn read_folder(folder: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    in_file(folder, || {
        options.allow_only(&[], "a folder of compressed rows")
    })?;
    let paths = FILES.map(|name| folder.join(name));
    let meter = Meter::new(
        &options.progress,
        &paths[..2 + usize::from(options.weighted())],
    );
    let [indptr, indices, weights] = &paths;
    let sources = in_file(indices, || {
        let array = open_array(indices, &meter)?;
        array.expect_list().map(|()| array)
    })?;
    let num_edges = sources.len;
    let offsets = in_file(indptr, || {
        let array = open_array(indptr, &meter)?;
        let rows = array.len.saturating_sub(1);
        let num_nodes = options.num_nodes.unwrap_or(rows);
        ensure!(
            rows <= num_nodes,
            OutOfRange,
            "there are {rows} rows, but --num-nodes is only {num_nodes}"
        );
        read_offsets(array, num_edges, num_nodes)
    })?;
    let num_nodes = offsets.len() - 1;
    let read = || {
        in_file(weights, || {
            read_weights(open_array(weights, &meter)?, num_edges)
        })
    };
    let weights = options.weighted().then(read).transpose()?;
    let sources = in_file(indices, || read_ids(sources, num_nodes, num_nodes))?;
    meter.finish()?;
    Ok(GraphArrays {
        weights,
        ..GraphArrays::new(num_nodes, sources, Destinations::Grouped(offsets))
    })
}
