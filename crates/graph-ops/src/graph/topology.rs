//! Turning a user's edges into a matrix whose rows are destinations.

use graph_core::{Buffer, Csr, CsrParts, Id, Queue, Result, Test, check, ensure};

/// A relation's edges, in a matrix whose rows are destinations.
pub(super) struct Topology<I: Id> {
    pub csr: CsrParts<I>,
    /// Whether the edge ids are known to be 0, 1, 2 and so on, in some order.
    pub consecutive_ids: bool,
}

impl<I: Id> Topology<I> {
    /// Checks an edge list against the numbers of source and destination nodes, and sorts it by
    /// destination.
    pub fn from_edges(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        sources: &Buffer<I>,
        destinations: &Buffer<I>,
    ) -> Result<Self> {
        check::same_len(
            ("sources", sources.len()),
            ("destinations", destinations.len()),
        )?;
        let sources = queue.place("sources", sources)?;
        let destinations = queue.place("destinations", destinations)?;
        check::in_range(queue, "sources", &sources, num_src, "nodes")?;
        check::in_range(queue, "destinations", &destinations, num_dst, "nodes")?;
        // Edges that are already in order need no table of ids, nor a lookup for every pick.
        let csr = match queue.find(&destinations, Test::Descent)? {
            Some(_) => Self::sorted(queue, (num_src, num_dst), &sources, &destinations, None)?,
            None => CsrParts {
                num_columns: num_src,
                offsets: crate::arrays::offsets_of_sorted(queue, &destinations, num_dst)?,
                columns: sources,
                edge_ids: None,
                columns_sorted: false,
            },
        };
        Ok(Self {
            csr,
            consecutive_ids: true,
        })
    }

    /// Takes a matrix with a row per destination and a column per source.
    pub fn from_csr(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        csr: &Csr<I>,
    ) -> Result<Self> {
        let (rows, columns) = (csr.num_rows(), csr.num_columns());
        ensure!(
            (rows, columns) == (num_dst, num_src),
            Shape,
            "the matrix has {rows} rows and {columns} columns, but needs a row for each of \
             {num_dst} destinations and a column for each of {num_src} sources"
        );
        let consecutive_ids = csr.edge_ids().is_none();
        Ok(Self {
            csr: CsrParts::placed(queue, "the matrix", csr)?,
            consecutive_ids,
        })
    }

    pub fn sorted(
        queue: &mut impl Queue,
        (num_src, num_dst): (usize, usize),
        sources: &Buffer<I>,
        destinations: &Buffer<I>,
        edge_ids: Option<&Buffer<u64>>,
    ) -> Result<CsrParts<I>> {
        crate::arrays::offsets_len(queue, num_dst)?;
        let rows = queue.group(destinations, num_dst, sources, edge_ids)?;
        Ok(CsrParts {
            num_columns: num_src,
            offsets: rows.offsets,
            columns: rows.columns,
            edge_ids: Some(rows.edge_ids),
            columns_sorted: false,
        })
    }
}
