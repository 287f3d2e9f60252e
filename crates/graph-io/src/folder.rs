//! A folder of `indptr.npy`, `indices.npy` and perhaps `weights.npy`, whose rows are destinations.

use std::path::Path;

use graph_core::{Buffer, Result, ensure, error};

use crate::input::{at, in_file};
use crate::npy::Array;
use crate::{Destinations, GraphArrays, Ids, ReadOptions, Weights, limits};

pub fn read(folder: &Path, options: &ReadOptions) -> Result<GraphArrays> {
    let [indptr, indices, weights] =
        ["indptr.npy", "indices.npy", "weights.npy"].map(|name| folder.join(name));
    if matches!(
        [&indptr, &indices].map(|path| path.try_exists()),
        [Ok(false), Ok(false)]
    ) {
        let error = error!(
            Format,
            "the folder has no indptr.npy and indices.npy. To read an edge list in it, name that \
             file"
        );
        return Err(at(folder.display(), error));
    }
    let sources = in_file(&indices, || {
        let array = Array::open(&indices)?;
        array.expect_list().map(|()| array)
    })?;
    let offsets = in_file(&indptr, || read_offsets(&indptr, sources.len))?;
    let num_nodes = offsets.len() - 1;
    let weights = options
        .weighted()
        .then(|| in_file(&weights, || read_weights(&weights, sources.len)))
        .transpose()?;
    let sources = in_file(&indices, || {
        let check = |id| limits::known_node(id, num_nodes);
        Ok(match u32::try_from(num_nodes) {
            Ok(_) => Ids::U32(sources.read_integers(check)?.into()),
            Err(_) => Ids::U64(sources.read_integers(check)?.into()),
        })
    })?;
    Ok(GraphArrays {
        weights,
        ..GraphArrays::new(num_nodes, sources, Destinations::Grouped(offsets))
    })
}

fn read_offsets(path: &Path, num_edges: usize) -> Result<Buffer<u64>> {
    let offsets = Array::open(path)?.read_integers::<u64>(|_| Ok(()))?;
    let (Some(&first), Some(&last)) = (offsets.first(), offsets.last()) else {
        return Err(error!(
            Shape,
            "the array is empty, but offsets start with 0"
        ));
    };
    ensure!(
        first == 0,
        Shape,
        "index 0: the first offset is {first}, but must be 0"
    );
    for (index, &[before, offset]) in (1usize..).zip(offsets.array_windows()) {
        ensure!(
            before <= offset,
            Shape,
            "index {index}: the offset {offset} is less than the {before} before it, but offsets \
             never decrease"
        );
    }
    ensure!(
        last == num_edges as u64,
        Shape,
        "index {}: the last offset is {last}, but indices.npy has {num_edges} elements",
        offsets.len() - 1
    );
    Ok(offsets.into())
}

fn read_weights(path: &Path, num_edges: usize) -> Result<Weights> {
    let array = Array::open(path)?;
    ensure!(
        array.len == num_edges,
        Shape,
        "there are {} weights, but indices.npy has {num_edges} elements",
        array.len
    );
    array.read_weights()
}
