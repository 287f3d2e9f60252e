//! Seed nodes and links as the Python half describes them.

use graph_core::ensure;
use graph_sampling::{Buffer, Exclude, Id, LinkSeeds, NodeSeeds, Result};
use pyo3::prelude::*;

use crate::array::Array;
use crate::negatives::Negatives;
use crate::times::GivenTimes;

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct SeedOptions {
    seeds: Seeds,
    /// For seed nodes: relations, each with edge ids.
    exclude_edges: Vec<(String, Array)>,
    /// Whether to exclude those only from their own relation and its declared reverse.
    alone: bool,
    cutoffs: Option<GivenTimes>,
    labels: Option<Array>,
}

#[derive(FromPyObject)]
enum Seeds {
    Plain(Array),
    Typed(Vec<(String, Array)>),
    Links(Links),
    /// The names of node types, and each seed's place among those and its id.
    Mixed(Vec<String>, Array, Array),
    /// The number of GraphSAINT's steps.
    Steps(usize),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Links {
    /// Edge ids, or sources and destinations.
    targets: (Array, Option<Array>),
    relation: Option<String>,
    reverse_relation: Option<String>,
    negatives: Option<Negatives>,
    exclude: Option<String>,
    /// If negatives follow PyG's rules, whether a mask shows those that do not exist.
    pyg_mask: Option<bool>,
}

pub enum NodesOrLinks<I: Id> {
    Nodes(NodeSeeds<I>),
    Links(LinkSeeds<I>),
}

impl SeedOptions {
    /// The number of seeds, if they are nodes that exclude no edges, and so need no index.
    pub fn plain_len(&self) -> Option<usize> {
        match &self.seeds {
            _ if !self.exclude_edges.is_empty() => None,
            Seeds::Plain(ids) | Seeds::Mixed(_, _, ids) => Some(ids.len()),
            Seeds::Typed(lists) => Some(lists.iter().map(|(_, ids)| ids.len()).sum()),
            Seeds::Steps(count) => Some(*count),
            Seeds::Links(_) => None,
        }
    }

    /// The seeds of a sampler that Python gives only a list.
    pub fn ids<T: Id>(&self) -> Result<Buffer<T>> {
        match &self.seeds {
            Seeds::Plain(ids) => ids.trusted(),
            _ => unreachable!("Python passes a list"),
        }
    }

    /// The seeds of a sampler that Python gives only nodes.
    pub fn nodes<I: Id>(&self) -> Result<NodeSeeds<I>> {
        match self.build()? {
            NodesOrLinks::Nodes(nodes) => Ok(nodes),
            NodesOrLinks::Links(_) => unreachable!("Python passes nodes"),
        }
    }

    pub fn build<I: Id>(&self) -> Result<NodesOrLinks<I>> {
        macro_rules! annotated {
            ($seeds:expr) => {{
                let mut seeds = $seeds;
                if let Some(cutoffs) = &self.cutoffs {
                    seeds = seeds.checked_cutoffs(cutoffs.checked("cutoffs"));
                }
                match &self.labels {
                    Some(labels) => seeds.labels(labels.table()?),
                    None => seeds,
                }
            }};
        }
        let mut nodes = match &self.seeds {
            Seeds::Plain(ids) => NodeSeeds::new(ids.trusted()?),
            Seeds::Typed(lists) => typed_seeds(lists)?,
            Seeds::Mixed(names, types, ids) => mixed_seeds(names, types, ids)?,
            Seeds::Steps(_) => unreachable!("steps are only counted"),
            Seeds::Links(links) => return Ok(NodesOrLinks::Links(annotated!(links.seeds()?))),
        };
        for (relation, edges) in &self.exclude_edges {
            nodes = nodes.exclude_edges(relation, edges.trusted::<u64>()?);
        }
        Ok(NodesOrLinks::Nodes(annotated!(nodes.alone(self.alone))))
    }
}

fn typed_seeds<I: Id>(lists: &[(String, Array)]) -> Result<NodeSeeds<I>> {
    ensure!(!lists.is_empty(), BadOption, "seeds names no node type");
    let first = NodeSeeds::of_type(&lists[0].0, lists[0].1.trusted()?);
    let mut rest = lists[1..].iter();
    rest.try_fold(first, |seeds, (name, ids)| {
        Ok(seeds.and(name, ids.trusted()?))
    })
}

fn mixed_seeds<I: Id>(names: &[String], types: &Array, ids: &Array) -> Result<NodeSeeds<I>> {
    let (types, ids) = (types.trusted::<u32>()?, ids.trusted::<I>()?);
    let (types, ids) = (types.to_host()?, ids.to_host()?);
    let (mut seeds, mut first) = (NodeSeeds::of_type(&names[0], Vec::new()), 0);
    for run in types.chunk_by(|one, other| one == other) {
        seeds = seeds.and(&names[run[0] as usize], ids[first..][..run.len()].to_vec());
        first += run.len();
    }
    Ok(seeds)
}

impl Links {
    fn seeds<I: Id>(&self) -> Result<LinkSeeds<I>> {
        let mut links = match &self.targets {
            (edges, None) => LinkSeeds::edges(edges.trusted()?),
            (src, Some(dst)) => LinkSeeds::pairs(src.trusted()?, dst.trusted()?),
        };
        if let Some(name) = &self.relation {
            links = links.relation(name);
        }
        if let Some(name) = &self.reverse_relation {
            links = links.reverse_relation(name);
        }
        if let Some(Negatives(negatives)) = &self.negatives {
            links = links.negatives(match self.pyg_mask {
                Some(mask) => negatives.clone().as_in_pyg(mask),
                None => negatives.clone(),
            });
        }
        Ok(match self.exclude.as_deref() {
            None => links,
            Some("targets") => links.exclude(Exclude::Targets),
            Some("targets_and_reverses") => links.exclude(Exclude::TargetsAndReverses),
            Some(_) => links.exclude(Exclude::Nothing),
        })
    }
}
