//! Reads a file whose nodes and edges are to be appended to a store, and gives them its numbers.

mod matching;
mod rows;

use std::path::Path;
use std::sync::Arc;

use graph_core::host::HostMemory;
use graph_core::parts::NodeTypeParts;
use graph_core::{Features, Result, ensure};

use super::{IdTables, Store};
use crate::errors::in_file;
use crate::{
    Destinations, Edges, GraphArrays, Ids, KnownIds, Nodes, ReadOptions, Reading, Storage, limits,
    read_graph, table,
};

/// What a file adds to a store.
#[derive(Debug)]
pub struct Additions {
    /// For each of the store's node types, only the new nodes.
    pub nodes: Vec<Nodes>,
    /// The new edges, with the store's names and numbers.
    pub relations: Vec<Edges>,
    /// The store's id tables, with the new ids at their ends.
    pub tables: IdTables,
    /// How the file was read.
    pub reading: Reading,
    old: Vec<NodeTypeParts>,
}

impl Additions {
    /// Reads the file at `path`. If it has one relation, that is the store's `relation`.
    pub fn read(
        store: &Store,
        path: &Path,
        relation: Option<&str>,
        options: &ReadOptions,
    ) -> Result<Self> {
        ensure!(
            !super::is_store(path),
            BadOption,
            "{}: a store cannot be appended, only a file that can be converted",
            path.display()
        );
        let old = (0..store.manifest.node_types.len()).map(|number| store.node_type(number));
        let old = old.collect::<Result<Vec<_>>>()?;
        let known = Vec::from_iter(old.iter().map(|nodes| KnownIds {
            count: nodes.count,
            table: store.tables.nodes.get(&nodes.name).cloned(),
        }));
        let options = &ReadOptions {
            known_nodes: old
                .iter()
                .map(|it| Arc::clone(&it.name))
                .zip(known.clone())
                .collect(),
            ..options.clone()
        };
        let mut file = read_graph(path, options).or_else(|error| {
            // A day's few rows may leave in doubt that the ids are names, but the store does not.
            let named = ReadOptions {
                named_ids: true,
                ..options.clone()
            };
            let is_settled = !options.named_ids && known.iter().all(KnownIds::are_names);
            let file = is_settled.then(|| read_graph(path, &named).ok());
            file.flatten().ok_or(error)
        })?;
        let mut additions = Self {
            nodes: old.iter().map(|it| Nodes::named(&it.name, 0)).collect(),
            relations: Vec::new(),
            tables: store.tables.clone(),
            reading: std::mem::take(&mut file.reading),
            old,
        };
        in_file(path, || {
            additions.add(store, (file, relation), known, options)
        })?;
        Ok(additions)
    }

    fn add(
        &mut self,
        store: &Store,
        (file, relation): (GraphArrays, Option<&str>),
        mut known: Vec<KnownIds>,
        options: &ReadOptions,
    ) -> Result<()> {
        let matched = matching::find(&store.manifest, &file, relation)?;
        let new_edges: usize = file.relations.iter().map(|it| it.sources.count()).sum();
        let plain_limit = limits::plain_ids(store.num_edges() + new_edges);
        let mut numbers = Vec::new();
        for &(theirs, own) in &matched.node_types {
            let nodes = &file.node_types[theirs];
            let ids = KnownIds {
                count: nodes.count,
                table: nodes.id_table.clone(),
            };
            let exists = existing(&file, &matched, (theirs, own))?;
            // A count that the file declares is no gap in its ids.
            let limit = plain_limit.max(ids.table.as_ref().map_or(ids.count as u64, |_| 0));
            let listed = (0..ids.count).filter(|&node| exists[node] != 0);
            known[own].ensure_same_kind(&ids, listed.clone(), options)?;
            let found = known[own].add(&ids, listed, limit)?;
            self.nodes[own].inferred_count = nodes.inferred_count;
            self.nodes[own].count = known[own].count - self.old[own].count;
            if let Some(table) = &known[own].table {
                self.tables
                    .nodes
                    .insert(Arc::clone(&self.old[own].name), table.clone());
            }
            let added = self.add_values(own, nodes, &found, store);
            added.map_err(|error| error.at(format_args!("nodes.{}", nodes.name)))?;
            numbers.push(((theirs, own), found));
        }
        for (mut edges, &number) in file.relations.into_iter().zip(&matched.relations) {
            let stored = &store.manifest.relations[number];
            let renumbered = |end: usize, own: usize, ids: &mut dyn Iterator<Item = u64>| {
                let found = numbers.iter().find(|it| it.0 == (edges.ends[end], own));
                let found = &found.expect("each end is matched").1;
                let ids = ids.map(|id| found[id as usize]);
                Ids::collect(
                    edges.sources.count(),
                    known[own].count,
                    ids,
                    &Storage::Memory,
                )
            };
            let sources = renumbered(0, stored.src_type, &mut edges.sources.iter())?;
            let destinations = renumbered(1, stored.dst_type, &mut edges.destinations.iter())?;
            (edges.sources, edges.destinations) = (sources, Destinations::Listed(destinations));
            edges.name = Arc::clone(&stored.name);
            ensure!(
                stored.mask.is_none() || edges.sources.count() == 0,
                BadOption,
                "the store has a mask, which a file cannot extend: append in Python or Rust"
            );
            if edges.undirected {
                ensure!(
                    store.manifest.extra.undirected.contains(&number),
                    BadOption,
                    "the file is read as undirected, but the store was not: leave that option out, \
                     or convert the store's own file again with it"
                );
                drop_twins(&mut edges)?;
            }
            self.renumber_types(
                &mut edges,
                stored.edge_types.as_ref().map(|it| it.num_types),
            )?;
            let old_tables = store.features(&stored.features);
            for (name, table) in &mut edges.features {
                *table = rows::like_old(table, name, &old_tables)?;
            }
            self.relations.push(edges);
        }
        Ok(())
    }

    /// Takes the times and features of a table of `nodes`, which have these `numbers` in the store.
    fn add_values(
        &mut self,
        own: usize,
        nodes: &Nodes,
        numbers: &[u64],
        store: &Store,
    ) -> Result<()> {
        for (name, table) in &nodes.features {
            self.add_features(own, name, table, &numbers[..table.num_rows()])?;
        }
        if let Some(times) = &nodes.times {
            let per_second = store.manifest.ticks_per_second.unwrap_or(1);
            self.nodes[own].times = Some(self.rows_of(own).new_times(times, numbers, per_second)?);
        }
        Ok(())
    }

    /// Gives the new nodes of the type at this position their rows of `table`, whose row `n` is that
    /// of the node `numbers[n]`. It may also have old nodes, with the rows that the store has.
    pub fn add_features(
        &mut self,
        node_type: usize,
        name: &str,
        table: &Features,
        numbers: &[u64],
    ) -> Result<()> {
        let rows = self.rows_of(node_type).new_features(name, table, numbers)?;
        graph_core::parts::put_features(&mut self.nodes[node_type].features, name, rows);
        Ok(())
    }

    fn rows_of(&self, node_type: usize) -> rows::NodeRows<'_> {
        let old = &self.old[node_type];
        rows::NodeRows {
            old,
            ids: KnownIds {
                count: old.count + self.nodes[node_type].count,
                table: self.tables.nodes.get(&old.name).cloned(),
            },
        }
    }

    /// Gives the edges' types the numbers that they have among the store's `count` types.
    fn renumber_types(&mut self, edges: &mut Edges, count: Option<usize>) -> Result<()> {
        let Some((types, count)) = edges.edge_types.as_mut().zip(count) else {
            return Ok(());
        };
        let table = self.tables.edge_types.get(&edges.name).cloned();
        let mut known = KnownIds { count, table };
        let theirs = KnownIds {
            count: types.count,
            table: types.names.take(),
        };
        let mut is_used = vec![false; theirs.count];
        (types.types.host().iter()).for_each(|&it| is_used[it as usize] = true);
        let used = (0..theirs.count).filter(|&it| is_used[it]);
        let numbers = known.add(&theirs, used, limits::plain_types(count + theirs.count))?;
        let renumbered = types
            .types
            .host()
            .iter()
            .map(|&it| numbers[it as usize] as u32);
        (types.types, types.count) = (graph_core::host::collect(renumbered)?.into(), known.count);
        (self.tables.edge_types).extend(known.table.map(|it| (Arc::clone(&edges.name), it)));
        Ok(())
    }
}

/// For each node of the file's type `theirs`, 1 if it is a node of the store's type `own`. A number
/// that no edge names is none, unless the file lists or declares the nodes of just that type.
fn existing(
    file: &GraphArrays,
    matched: &matching::Matched,
    (theirs, own): (usize, usize),
) -> Result<HostMemory<u8>> {
    let nodes = &file.node_types[theirs];
    let mut exists = HostMemory::zeroed(nodes.count)?;
    let is_split = matched
        .node_types
        .iter()
        .any(|it| it.0 == theirs && it.1 != own);
    if !nodes.inferred_count && !is_split {
        exists.fill(1);
        return Ok(exists);
    }
    for (edges, ends) in file.relations.iter().zip(&matched.ends) {
        for (end, ids) in [edges.sources.iter(), edges.destinations.iter()]
            .into_iter()
            .enumerate()
        {
            if (edges.ends[end], ends[end]) == (theirs, own) {
                ids.for_each(|id| exists[id as usize] = 1);
            }
        }
    }
    Ok(exists)
}

/// Leaves out the reverses that follow a file's own edges, because the graph adds them again.
fn drop_twins(edges: &mut Edges) -> Result<()> {
    let ends = edges.sources.iter().zip(edges.destinations.iter());
    let count = (edges.sources.count() + ends.filter(|(src, dst)| src == dst).count()) / 2;
    let first = |ids: &Ids| match ids {
        Ids::U32(ids) => ids.slice(0..count).map(Ids::U32),
        Ids::U64(ids) => ids.slice(0..count).map(Ids::U64),
    };
    let destinations = first(&edges.destinations.listed(&Storage::Memory)?)?;
    (edges.sources, edges.destinations) =
        (first(&edges.sources)?, Destinations::Listed(destinations));
    let mut first_rows = |it: &Features| table::select(it, 0..count);
    for (_, table) in &mut edges.features {
        *table = first_rows(table)?;
    }
    edges.change_values(&mut first_rows)
}
