//! Keeping all the times of a graph on one scale.

use std::sync::Arc;

use graph_core::{ArrayOps, Backend, Cores, Id, MemoryOps, Result};

use super::time_tables::TimeTables;
use super::{Graph, Relation};
use crate::arrays::time::{Clock, Times};

impl<B: Backend, I: Id> Graph<B, I> {
    /// Sets the times of a node type, and records them as source times on the edges that leave it.
    pub(super) fn set_node_times(&mut self, node_type: usize, times: Times) -> Result<()> {
        let queue = &mut self.backend.queue(Cores::All)?;
        let keys = queue.place("times", &times.keys)?;
        for number in 0..self.relations.len() {
            if self.relations[number].src_type == node_type {
                let relation = self.relations[number].with(queue, |queue, csr, attributes| {
                    attributes.source_times = Some(queue.gather(&keys, &csr.columns)?);
                    Ok(())
                })?;
                self.relations.set(number, relation);
            }
        }
        let nodes = Arc::make_mut(&mut self.node_types[node_type]);
        (nodes.times, nodes.time_tables) = (Some(times), TimeTables::default());
        Ok(())
    }

    /// The common clock of all the graph's times, or `BadOption` if they cannot be compared.
    fn common_clock(&self) -> Result<Option<Clock>> {
        let nodes = self.node_types.iter();
        let nodes = nodes.filter_map(|nodes| Some((&nodes.name, nodes.times.as_ref()?.clock)));
        let edges = self.relations.iter();
        let edges = edges.filter_map(|edges| Some((&edges.name, edges.attributes.clock?)));
        nodes.chain(edges).try_fold(None, |others, (name, own)| {
            let Some(others) = others.filter(|&others| others != own) else {
                return Ok(Some(own));
            };
            let name = format!("the times of {name:?}");
            Clock::join((&name, own), ("the graph's other times", others)).map(Some)
        })
    }

    /// Converts all of the graph's times to their common scale, after one list has changed.
    pub(super) fn with_one_scale(mut self) -> Result<Self> {
        self.clock = self.common_clock()?;
        let Some(Clock { scale, .. }) = self.clock else {
            return Ok(self);
        };
        for number in 0..self.node_types.len() {
            let times = self.node_types[number].times.as_ref();
            if let Some(times) = times.filter(|times| times.clock.scale != scale) {
                self.set_node_times(number, times.rescaled(scale)?)?;
            }
        }
        let queue = &mut self.backend.queue(Cores::All)?;
        for number in 0..self.relations.len() {
            let relation = &self.relations[number];
            if relation
                .attributes
                .clock
                .is_some_and(|own| own.scale != scale)
                && let Some(times) = relation.times()?
            {
                let Times { keys, clock } = times.rescaled(scale)?;
                let relation = relation.with(queue, |queue, _, attributes| {
                    attributes.times = Some(queue.place("times", &keys)?);
                    attributes.clock = Some(clock);
                    Ok(())
                })?;
                self.relations.set(number, relation);
            }
        }
        Ok(self)
    }
}

impl<I: Id> Relation<I> {
    /// Its edges' own times in storage order, on the host.
    pub(super) fn times(&self) -> Result<Option<Times>> {
        let times = self.attributes.times.as_ref().zip(self.attributes.clock);
        let download = |(keys, clock): (&graph_core::Buffer<u64>, _)| {
            let keys = keys.download()?;
            Ok(Times { keys, clock })
        };
        times.map(download).transpose()
    }
}
