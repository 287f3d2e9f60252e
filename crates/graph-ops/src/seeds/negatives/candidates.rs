//! The nodes that one end of a negative pair is drawn from.

use graph_core::{Buffer, Key, Result, check, ensure};

use crate::arrays::time::Times;
use crate::graph::NodeType;

/// The nodes of one type that exist and have a positive weight. They are ordered by time, so that
/// those up to a cut-off are a prefix. A node's *rank* is its position in that order.
#[derive(Debug)]
pub(super) struct Candidates {
    count: usize,
    /// The node at each rank, or `None` if every node's rank is its id.
    nodes: Option<Vec<usize>>,
    /// Whether each node exists, or `None` if all do.
    existing: Option<Buffer<bool>>,
    /// Each node's time, if the sampler is temporal and the nodes have times.
    times: Option<Times>,
    /// Each node's weight relative to the largest, and the running sums of those in rank order.
    weights: Option<(Vec<f64>, Vec<f64>)>,
}

impl Candidates {
    pub fn new(
        name: &str,
        node_type: &NodeType,
        existing: Option<Buffer<bool>>,
        weights: Option<&[f64]>,
        temporal: bool,
    ) -> Result<Self> {
        let times = node_type.times.clone().filter(|_| temporal);
        if existing.is_some() || times.is_some() || weights.is_some() {
            // The nodes, the room to sort them, their weights and the sums of those.
            graph_core::host::ensure_room(node_type.count.saturating_mul(4 * size_of::<u64>()))?;
        }
        let weights = weights
            .map(|weights| relative(name, weights, node_type.count))
            .transpose()?;
        if existing.is_none() && times.is_none() && weights.is_none() {
            return Ok(Self {
                count: node_type.count,
                nodes: None,
                existing,
                times,
                weights: None,
            });
        }
        let can_be_drawn = |&node: &usize| {
            existing.as_ref().is_none_or(|exists| exists.host()[node])
                && weights.as_ref().is_none_or(|weights| weights[node] > 0.0)
        };
        let mut nodes: Vec<usize> = (0..node_type.count).filter(can_be_drawn).collect();
        if let Some(times) = &times {
            let times = times.keys.host();
            nodes.sort_by_key(|&node| times[node]);
        }
        let weights = weights.map(|weights| {
            let sums = running_sums(nodes.iter().map(|&node| weights[node]));
            (weights, sums)
        });
        Ok(Self {
            count: nodes.len(),
            nodes: Some(nodes),
            existing,
            times,
            weights,
        })
    }

    /// The time of the earliest candidate, if there are candidates and they have times.
    pub fn earliest_time(&self) -> Option<u64> {
        Some(self.times.as_ref()?.key(*self.nodes.as_ref()?.first()?))
    }

    /// The candidates whose time is at most `last`. A `last` of `None` is earlier than every time.
    pub fn until(&self, last: Option<u64>) -> Eligible<'_> {
        let len = match (&self.nodes, &self.times) {
            (Some(nodes), Some(times)) => {
                nodes.partition_point(|&node| Some(times.key(node)) <= last)
            }
            _ => self.count,
        };
        Eligible {
            all: self,
            len,
            last,
        }
    }
}

/// The candidates for one negative.
pub(super) struct Eligible<'a> {
    all: &'a Candidates,
    pub len: usize,
    last: Option<u64>,
}

impl Eligible<'_> {
    /// Draws one candidate in proportion to its weight. There must be at least one.
    pub fn draw(&self, key: Key) -> usize {
        self.node(match &self.all.weights {
            Some((_, sums)) => draw_rank(&sums[..self.len], key),
            None => key.below(self.len as u64) as usize,
        })
    }

    pub fn nodes(&self) -> impl Iterator<Item = usize> {
        (0..self.len).map(|rank| self.node(rank))
    }

    /// The weight of any node of the type, which is 0 if it is not one of these candidates.
    pub fn weight(&self, node: usize) -> f64 {
        let (times, existing) = (self.all.times.as_ref(), self.all.existing.as_ref());
        if times.is_some_and(|times| Some(times.key(node)) > self.last)
            || existing.is_some_and(|exists| !exists.host()[node])
        {
            return 0.0;
        }
        self.all
            .weights
            .as_ref()
            .map_or(1.0, |(weights, _)| weights[node])
    }

    /// The sum of the candidates' weights. There must be at least one candidate.
    pub fn total(&self) -> f64 {
        self.all
            .weights
            .as_ref()
            .map_or(self.len as f64, |(_, sums)| sums[self.len - 1])
    }

    /// Draws one candidate in proportion to its weight times its `factor`. Returns `None` if every
    /// factor is 0.
    pub fn draw_by(&self, factor: impl Fn(usize) -> f64, key: Key) -> Option<usize> {
        let factors = self.nodes().map(|node| (node, factor(node)));
        let open: Vec<_> = factors.filter(|&(_, factor)| factor > 0.0).collect();
        let weights = open
            .iter()
            .map(|&(node, factor)| (self.weight(node) * factor).max(f64::MIN_POSITIVE));
        let sums = running_sums(weights);
        (!open.is_empty()).then(|| open[draw_rank(&sums, key)].0)
    }

    fn node(&self, rank: usize) -> usize {
        self.all.nodes.as_ref().map_or(rank, |nodes| nodes[rank])
    }
}

/// Checks the weights and divides them by the largest, so that their sum is finite. A positive
/// weight never underflows to 0.
fn relative(name: &str, weights: &[f64], num_nodes: usize) -> Result<Vec<f64>> {
    check::same_len((name, weights.len()), ("the node type", num_nodes))?;
    for (node, weight) in weights.iter().enumerate() {
        ensure!(
            weight.is_finite() && *weight >= 0.0,
            BadWeight,
            "{name}[{node}] is {weight}, but must be finite and not negative"
        );
    }
    let largest = weights.iter().copied().fold(0.0, f64::max);
    ensure!(
        largest > 0.0 || weights.is_empty(),
        BadWeight,
        "{name} are all 0, so no negative can be drawn"
    );
    let scaled = |&weight: &f64| {
        if weight > 0.0 {
            (weight / largest).max(f64::MIN_POSITIVE)
        } else {
            0.0
        }
    };
    Ok(weights.iter().map(scaled).collect())
}

fn running_sums(weights: impl Iterator<Item = f64>) -> Vec<f64> {
    let add = |sum: &mut f64, weight| {
        *sum += weight;
        Some(*sum)
    };
    weights.scan(0.0, add).collect()
}

fn draw_rank(sums: &[f64], key: Key) -> usize {
    let last = sums.len() - 1;
    let target = key.fraction() * sums[last];
    sums[..last].partition_point(|&sum| sum <= target)
}
