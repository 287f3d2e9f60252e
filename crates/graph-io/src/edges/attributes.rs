//! The weights, times and types that have been read so far.

use graph_core::Result;
use graph_core::weights::Reals;

use super::lists::Integers;
use super::values::TimeList;
use super::{Columns, Names, Rows, plain_id};
use crate::storage::ChunkedList;
use crate::{EdgeTypes, Edges, IdTable, Storage, limits};

pub struct Attributes {
    weights: Option<ChunkedList<f64>>,
    times: Option<TimeList>,
    types: Option<(Integers, Names)>,
    storage: Storage,
}

impl Attributes {
    pub fn new(columns: &Columns, storage: &Storage) -> Self {
        Self {
            weights: columns.weight.map(|_| ChunkedList::new(storage)),
            times: columns.time.map(|_| TimeList::new(storage)),
            types: (columns.edge_type).map(|_| (Integers::new(storage), Names::default())),
            storage: storage.clone(),
        }
    }

    pub fn append(&mut self, rows: &mut Rows) -> Result<()> {
        if let Some(weights) = &mut self.weights {
            weights.extend(&rows.weights, |weight| weight)?;
        }
        if let Some(times) = &mut self.times {
            times.append(&rows.times)?;
        }
        if let Some((types, names)) = &mut self.types {
            types.extend(&names.numbers(rows.types.names())?)?;
        }
        Ok(())
    }

    pub fn attach_to(self, edges: Edges) -> Result<Edges> {
        let weights = self.weights.map(ChunkedList::finish).transpose()?;
        let types = self
            .types
            .map(|(types, names)| edge_types(types, names, &self.storage));
        Ok(Edges {
            weights: weights.map(Reals::F64),
            times: self.times.map(TimeList::finish).transpose()?,
            edge_types: types.transpose()?,
            ..edges
        })
    }
}

/// Numbers the edge types. The file's own numbers are kept only if they leave few gaps, because
/// every type, even an unused one, costs memory for every node.
fn edge_types(types: Integers, names: Names, storage: &Storage) -> Result<EdgeTypes> {
    let limit = limits::plain_types(names.len());
    let plain = names.iter().map(|name| match plain_id(name) {
        Some((number, [])) if number < limit => Some(number as i64),
        _ => None,
    });
    let (types, names): (_, Option<IdTable>) = match plain.collect::<Option<Vec<_>>>() {
        Some(numbers) => (types.map(|number| numbers[number as usize])?, None),
        None => (types, Some(names.into_table()?)),
    };
    let count = types.range().end().max(1) as usize;
    let types = types.finish(count)?.into_buffer(storage)?;
    Ok(EdgeTypes {
        types,
        count,
        names,
    })
}
