//! Copying one rank's share out of a mapped store.

use std::ops::Range;

use graph_core::parts::{NamedFeatures, RelationParts, ShardParts, ShardRange};
use graph_core::{Features, Id, MappedFiles, Result, check, ensure, error, host};

use super::{Store, manifest};
use crate::table::release;

/// No more of a file than this is in the process's memory at a time.
const CHUNK_BYTES: usize = 4 << 20;

impl Store {
    /// The share of `rank` among `ranks`. Each relation is cut where it balances the edges.
    pub fn shard<I: Id>(&self, rank: usize, ranks: usize) -> Result<ShardParts<I>> {
        let mut ranges = Vec::new();
        let mut parts = self.parts_with(|number, edges| {
            let (parts, range) = self.rows_of(number, edges, (rank, ranks))?;
            ranges.push(range);
            Ok(parts)
        })?;
        let share = |tables: &mut NamedFeatures| {
            tables.iter_mut().try_for_each(|(_, table)| {
                let [start, end] = [rank, rank + 1].map(|it| even_cut(table.num_rows(), it, ranks));
                copy_rows(table, start..end).map(|rows| *table = rows)
            })
        };
        parts
            .node_types
            .iter_mut()
            .try_for_each(|it| share(&mut it.features))?;
        parts
            .relations
            .iter_mut()
            .try_for_each(|it| share(&mut it.features))?;
        self.mapped_files.ensure_unchanged()?;
        parts.mapped_files = MappedFiles::default();
        let checksum = crc32fast::hash(self.manifest.to_json()?.as_bytes()).into();
        Ok(ShardParts {
            parts,
            ranges,
            checksum,
        })
    }

    fn rows_of<I: Id>(
        &self,
        number: usize,
        edges: &manifest::Relation,
        (rank, ranks): (usize, usize),
    ) -> Result<(RelationParts<I>, ShardRange)> {
        let damaged = |error| self.locate_error(error);
        let (offsets, num_edges) = (self.list::<u64>(&edges.offsets)?, edges.num_edges);
        let offsets = offsets.host();
        let (row_cuts, cuts) = self.cuts(edges, offsets, ranks).map_err(damaged)?;
        let rows = row_cuts[rank]..row_cuts[rank + 1];
        let (first_edge, end) = (offsets[rows.start], offsets[rows.end]);

        let mut own = self.clone();
        let mut rebased = Vec::new();
        host::reserve(&mut rebased, rows.len() + 1)?;
        for chunk in offsets[rows.start..=rows.end].chunks(CHUNK_BYTES / size_of::<u64>()) {
            rebased.extend(chunk.iter().map(|offset| offset.wrapping_sub(first_edge)));
            release(chunk);
        }
        release(offsets);
        own.arrays
            .insert(edges.offsets.clone(), Features::list(rebased)?);
        let types = edges.edge_types.as_ref().map(|it| &it.file);
        let optional = [&edges.edge_ids, &edges.weights, &edges.mask, &edges.times];
        for file in optional
            .into_iter()
            .flatten()
            .chain(types)
            .chain([&edges.sources])
        {
            let array = &self.arrays[file];
            check::same_len((file, array.num_rows()), ("the manifest", num_edges))
                .map_err(damaged)?;
            own.arrays.insert(
                file.clone(),
                copy_rows(array, first_edge as usize..end as usize)?,
            );
        }
        if let Some(file) = &edges.rows {
            own.arrays
                .insert(file.clone(), copy_rows(&self.arrays[file], rows)?);
        }
        let edges = manifest::Relation {
            num_edges: (end - first_edge) as usize,
            ..edges.clone()
        };
        Ok((
            own.relation(number, &edges)?,
            ShardRange {
                cuts,
                first_edge,
                num_edges,
            },
        ))
    }

    /// Where each rank's part starts and the last ends, among the rows and among the nodes.
    fn cuts(
        &self,
        edges: &manifest::Relation,
        offsets: &[u64],
        ranks: usize,
    ) -> Result<(Vec<usize>, Vec<u64>)> {
        let (file, num_edges) = (&edges.offsets, edges.num_edges);
        let nodes = self.manifest.node_types.get(edges.dst_type);
        let nodes =
            nodes.ok_or_else(|| error!(Format, "there is no node type {}", edges.dst_type))?;
        let rows = (edges.rows.as_ref()).map_or(nodes.num_nodes, |it| self.arrays[it].num_rows());
        ensure!(
            offsets.len().checked_sub(1) == Some(rows)
                && [offsets[0], offsets[rows]] == [0, num_edges as u64],
            Format,
            "{file} must cut {num_edges} edges into {rows} rows"
        );
        let first_row =
            |rank| offsets.partition_point(|&it| it < even_cut(num_edges, rank, ranks) as u64);
        let row_cuts = Vec::from_iter(
            [0].into_iter()
                .chain((1..ranks).map(first_row))
                .chain([rows]),
        );
        let node_of = |&row: &usize| match &edges.rows {
            Some(file) if row > 0 => self.node_at(file, row).unwrap_or(nodes.num_nodes as u64),
            _ => row as u64,
        };
        let mut cuts = Vec::from_iter(row_cuts.iter().map(node_of));
        cuts[ranks] = nodes.num_nodes as u64;
        let ascend = row_cuts.is_sorted() && row_cuts.iter().is_sorted_by_key(|&row| offsets[row]);
        ensure!(
            ascend && cuts.is_sorted(),
            Format,
            "the rows of {:?} do not ascend",
            edges.name
        );
        Ok((row_cuts, cuts))
    }
}

fn even_cut(len: usize, rank: usize, ranks: usize) -> usize {
    (len as u128 * rank as u128 / ranks as u128) as usize
}

fn copy_rows(table: &Features, rows: Range<usize>) -> Result<Features> {
    let (all, size) = (table.bytes().host(), table.row_bytes());
    // Opening the store has read all of a list of booleans, to check it.
    release(all);
    table.with_filled_rows(rows.len(), |bytes| {
        let chunks = all[rows.start * size..rows.end * size].chunks(CHUNK_BYTES);
        for (to, from) in bytes.chunks_mut(CHUNK_BYTES).zip(chunks) {
            to.copy_from_slice(from);
            release(from);
        }
        release(all);
        Ok(())
    })
}
