//! Decides which of a store's node types and relations those of a file are.

use graph_core::parts::PLAIN;
use graph_core::{Result, ensure, error};

use crate::GraphArrays;
use crate::errors::listed;
use crate::store::manifest::Manifest;

pub(super) struct Matched {
    /// The store's relation for each of the file's.
    pub relations: Vec<usize>,
    /// The store's node types at the two ends of each of those.
    pub ends: Vec<[usize; 2]>,
    /// Pairs of a node type of the file and one of the store. The one type of an edge list has two
    /// such pairs if its relation joins two types.
    pub node_types: Vec<(usize, usize)>,
}

/// A file with one relation needs no names: its edges belong to the `chosen` relation, or the only one.
pub(super) fn find(store: &Manifest, file: &GraphArrays, chosen: Option<&str>) -> Result<Matched> {
    let is_single = file.relations.len() == 1;
    ensure!(
        is_single || chosen.is_none(),
        BadOption,
        "the file has several relations and names them itself, so none can be chosen"
    );
    let relations = Vec::from_iter(store.relations.iter().map(|it| &*it.name));
    let node_types = Vec::from_iter(store.node_types.iter().map(|it| &*it.name));
    let is_original = |&it: &usize| {
        store.relations[it]
            .reverse
            .is_none_or(|reverse| it < reverse)
    };
    let originals = Vec::from_iter((0..relations.len()).filter(is_original));
    let (mut numbers, mut all_ends, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
    for edges in &file.relations {
        let is_unnamed = is_single && chosen.is_none() && *edges.name == *PLAIN.1;
        let number = match (
            position(&relations, "relation", chosen.unwrap_or(&edges.name)),
            &originals[..],
        ) {
            (Err(_), &[only]) if is_unnamed => only,
            (Err(_), _) if is_unnamed => {
                return Err(error!(
                    BadOption,
                    "the store has the relations {}, so choose one with --relation",
                    listed(&relations)
                ));
            }
            (number, _) => number?,
        };
        let stored = &store.relations[number];
        ensure!(
            edges.reverse.is_none() || stored.reverse.is_some(),
            BadOption,
            "{:?} is to have a reverse, but in the store it has none",
            stored.name
        );
        let ends = [stored.src_type, stored.dst_type];
        ensure!(
            edges.ends[0] == edges.ends[1] || ends[0] != ends[1],
            BadOption,
            "the file's sources and destinations are of two types, but those of the store's {:?} \
             are of one",
            stored.name
        );
        for (theirs, own) in edges.ends.into_iter().zip(ends) {
            let (name, stored_name) = (&*file.node_types[theirs].name, node_types.get(own));
            let stored_name = stored_name.ok_or_else(|| error!(Format, "the store is damaged"))?;
            ensure!(
                name == *stored_name || *edges.name == *PLAIN.1,
                BadOption,
                "{:?} has an end of the type {name:?}, but in the store that is {stored_name:?}",
                edges.name
            );
            pairs.push((theirs, own));
        }
        numbers.push(number);
        all_ends.push(ends);
    }
    for (theirs, nodes) in file.node_types.iter().enumerate() {
        if pairs.iter().all(|it| it.0 != theirs) {
            pairs.push((theirs, position(&node_types, "node type", &nodes.name)?));
        }
    }
    pairs.sort_unstable();
    pairs.dedup();
    Ok(Matched {
        relations: numbers,
        ends: all_ends,
        node_types: pairs,
    })
}

fn position(names: &[&str], kind: &str, name: &str) -> Result<usize> {
    let found = names.iter().position(|other| *other == name);
    found.ok_or_else(|| {
        error!(
            NotListed,
            "the store has no {kind} {name:?}, only {}",
            listed(names)
        )
    })
}
