//! Writing batches.

use std::io::{Seek, Write};

use graph_io::NpzWriter;

use crate::{Batch, Id, Result};

/// Writes a batch as a NumPy `.npz` archive of `int64` arrays: `nodes`, and for each hop `h` from 0
/// at the seeds, `src_h`, `dst_h` and `edge_ids_h`. Equal batches give equal bytes. Features,
/// labels and pairs are not written.
///
/// # Errors
///
/// `Io` if `writer` fails, `Backend` if the download from a device does, and `BadOption` for a
/// batch of a heterogeneous graph.
pub fn write_batch<I: Id>(writer: impl Write + Seek, batch: &Batch<I>) -> Result<()> {
    let (types, relations) = (batch.node_types().len(), batch.relations().len());
    graph_core::ensure!(
        (types, relations) == (1, 1),
        BadOption,
        "a batch file holds one node type and one relation, but this batch has {types} and {relations}"
    );
    let mut archive = NpzWriter::new(writer);
    archive.add_ids("nodes", &batch.nodes().to_host()?)?;
    for (hop, block) in batch.blocks().iter().enumerate() {
        archive.add_ids(&format!("src_{hop}"), &block.src().to_host()?)?;
        archive.add_ids(&format!("dst_{hop}"), &block.dst().to_host()?)?;
        archive.add_ids(&format!("edge_ids_{hop}"), &block.edge_ids().to_host()?)?;
    }
    archive.finish()
}
