//! Writing batches.

use std::io::{Seek, Write};

use graph_io::NpzWriter;
use graph_io::store::IdTables;

use super::GraphFile;
use crate::{Batch, Id, Result};

/// Writes batches as NumPy `.npz` archives. Equal batches give equal bytes.
///
/// | Array | Contents |
/// |---|---|
/// | `nodes` | The graph's ids of the batch's nodes, as `int64` |
/// | `counts` | How many nodes were known before each hop, starting with the seeds, and after the last |
/// | `src_h`, `dst_h`, `edge_ids_h` | The block of hop `h`, from 0 at the seeds, as `int64` |
/// | `src`, `dst`, `edge_ids` | The edges of an induced or bidirectional [subgraph](crate::Subgraph) |
/// | `ids` | With [an id table](Self::ids_from), the file's own id of each node: `int64`, or the bytes of names |
/// | `ids_offsets` | For names: where each starts in `ids`, and then their total |
/// | `node_features_k` | The nodes' rows of table `k`, counted from 0 in the order of attachment |
/// | `edge_features_k`, `edge_ids` | The same for the batch's edges, and the id of each row's edge |
/// | `reduced` | The nodes' rows of a [reduced last hop](crate::SampledEdges::reduced) |
///
/// With several node types or relations, each name starts with `type{t}_` or `relation{r}_`, for
/// its position in the graph. Labels, pairs and seed numbers are not written.
#[derive(Clone, Debug, Default)]
pub struct BatchWriter {
    tables: IdTables,
}

impl BatchWriter {
    /// A writer without id tables.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also writes each node's original id from `file`, if the file's ids are not the node numbers.
    #[must_use]
    pub fn ids_from(mut self, file: &GraphFile) -> Self {
        self.tables = file.tables.clone();
        self
    }

    /// Writes one archive.
    ///
    /// # Errors
    ///
    /// `Io` if `writer` fails, `Backend` if the download from a device does, and `OutOfRange` if a
    /// node is not in its id table.
    pub fn write<I: Id>(&self, writer: impl Write + Seek, batch: &Batch<I>) -> Result<()> {
        let is_plain = (batch.node_types().len(), batch.relations().len()) == (1, 1);
        let prefix = |kind, number| {
            if is_plain {
                String::new()
            } else {
                format!("{kind}{number}_")
            }
        };
        let mut archive = NpzWriter::new(writer);
        for (number, nodes) in batch.node_types().iter().enumerate() {
            let (prefix, ids) = (prefix("type", number), nodes.ids().to_host()?);
            archive.add_ids(&format!("{prefix}nodes"), &ids)?;
            let counts = Vec::from_iter(nodes.counts().iter().map(|&count| count as u64));
            archive.add_ids(&format!("{prefix}counts"), &counts)?;
            if let Some(table) = self.tables.nodes.get(nodes.name()) {
                archive.add_own_ids(&format!("{prefix}ids"), table, &ids)?;
            }
            for (number, (_, table)) in nodes.feature_tables().enumerate() {
                archive.add_table(&format!("{prefix}node_features_{number}"), table)?;
            }
        }
        for (number, edges) in batch.relations().iter().enumerate() {
            let prefix = prefix("relation", number);
            for (hop, block) in edges.blocks().iter().enumerate() {
                archive.add_ids(&format!("{prefix}src_{hop}"), &block.src().to_host()?)?;
                archive.add_ids(&format!("{prefix}dst_{hop}"), &block.dst().to_host()?)?;
                archive.add_ids(
                    &format!("{prefix}edge_ids_{hop}"),
                    &block.edge_ids().to_host()?,
                )?;
            }
            if !edges.is_by_hop() {
                archive.add_ids(&format!("{prefix}src"), &edges.src().to_host()?)?;
                archive.add_ids(&format!("{prefix}dst"), &edges.dst().to_host()?)?;
            }
            if !edges.is_by_hop() || edges.feature_tables().len() > 0 {
                archive.add_ids(&format!("{prefix}edge_ids"), &edges.edge_ids().to_host()?)?;
            }
            for (number, (_, table)) in edges.feature_tables().enumerate() {
                archive.add_table(&format!("{prefix}edge_features_{number}"), table)?;
            }
            if let Ok(reduced) = edges.reduced() {
                archive.add_table(&format!("{prefix}reduced"), reduced)?;
            }
        }
        archive.finish()
    }
}
