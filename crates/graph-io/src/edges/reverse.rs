//! Making a graph undirected.

use graph_core::{Features, Result};

use crate::storage::{chunks, values};
use crate::{Destinations, Edges, GraphArrays, Ids, Storage, table};

/// Gives each relation its reverse edges, unless it has them. Those between two node types form a
/// relation of their own.
pub fn make_undirected(graph: &mut GraphArrays, storage: &Storage) -> Result<()> {
    let relations = graph.relations.iter_mut();
    for edges in relations.filter(|it| !it.undirected && it.reverse.is_none()) {
        match edges.ends {
            [src, dst] if src == dst => add_twins(edges, storage)?,
            _ => edges.reverse = Some(format!("rev_{}", edges.name).into()),
        }
    }
    Ok(())
}

/// Appends the reverse of every edge but self-loops, in order and with the same values.
pub fn add_twins(edges: &mut Edges, storage: &Storage) -> Result<()> {
    let (sources, destinations) = (&edges.sources, &edges.destinations.listed(storage)?);
    storage.ensure_edges_fit(2 * sources.count())?;
    let ends = sources.iter().zip(destinations.iter());
    let has_twin = storage.collect(sources.count(), ends.map(|(src, dst)| u8::from(src != dst)))?;
    let twins = Twins {
        count: values(has_twin.host()).map(usize::from).sum(),
        has_twin: has_twin.host(),
        storage,
    };
    (edges.sources, edges.destinations) = (
        twins.ids(sources, destinations)?,
        Destinations::Listed(twins.ids(destinations, sources)?),
    );
    edges.undirected = true;
    for (_, table) in &mut edges.features {
        *table = twins.table(table, table)?;
    }
    edges.change_values(&mut |table| twins.table(table, table))
}

struct Twins<'a> {
    has_twin: &'a [u8],
    count: usize,
    storage: &'a Storage,
}

impl Twins<'_> {
    /// All rows of `own`, followed by the rows of `other` for the edges that have a twin.
    fn table(&self, own: &Features, other: &Features) -> Result<Features> {
        let size = own.row_bytes();
        let mut both = self.storage.output((own.num_rows() + self.count) * size)?;
        chunks(own.bytes().host(), size).try_for_each(|chunk| both.push(chunk))?;
        let mut has_twin = values(self.has_twin);
        for chunk in chunks(other.bytes().host(), size) {
            let flags = Vec::from_iter(has_twin.by_ref().take(chunk.len() / size));
            let mut start = 0;
            for run in flags.chunk_by(PartialEq::eq) {
                both.push(&chunk[start..][..run.len() * size * usize::from(run[0])])?;
                start += run.len() * size;
            }
        }
        table::from_bytes(both.finish()?, own.dtype(), own.row_shape())
    }

    fn ids(&self, own: &Ids, other: &Ids) -> Result<Ids> {
        match (own, other) {
            (Ids::U32(own), Ids::U32(other)) => {
                let both = self.table(&table::from_list(own)?, &table::from_list(other)?)?;
                both.values().map(Ids::U32)
            }
            _ => {
                let wide =
                    |ids: &Ids| table::from_list(&ids.clone().into_buffer::<u64>(self.storage)?);
                self.table(&wide(own)?, &wide(other)?)?
                    .values()
                    .map(Ids::U64)
            }
        }
    }
}
