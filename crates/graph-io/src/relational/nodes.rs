//! Reads a table of nodes.

use graph_core::{Result, ensure, error, host};

use super::description::NodeTable;
use super::features::FeatureTables;
use super::{Key, Reader};
use crate::arrays::change_times;
use crate::edges::{Names, Place, Rows, Sink, TimeList, Value};
use crate::errors::quoted;
use crate::{Column, Nodes, ReadOptions};

struct NodeSink<'a> {
    ids: Names,
    /// The row or line that each id is on.
    places: Vec<u64>,
    rows: Rows,
    times: Option<TimeList>,
    features: FeatureTables<'a>,
    options: &'a ReadOptions,
}

impl Reader<'_> {
    pub fn read_nodes(
        &mut self,
        name: &str,
        [table, id]: [&str; 2],
        described: &NodeTable,
    ) -> Result<Nodes> {
        let (options, storage) = (self.options, &self.options.storage);
        let mut sink = NodeSink {
            ids: Names::default(),
            places: Vec::new(),
            rows: Rows::default(),
            times: described.time.as_ref().map(|_| TimeList::new(storage)),
            features: FeatureTables::new(described.features.as_ref(), storage)?,
            options: self.cell_options,
        };
        let own = [id].into_iter().chain(described.time.as_deref());
        self.scan(
            table,
            &Vec::from_iter(own.chain(sink.features.columns())),
            &mut sink,
        )?;
        self.check_times(table, sink.rows.checks)?;
        let finish = || {
            let (ids, numbers) = super::ordered(sink.ids, options)?;
            ids.prepare_lookups()?;
            let mut nodes = Nodes {
                times: sink.times.map(TimeList::finish).transpose()?,
                features: sink.features.finish()?,
                ..Nodes::listed(name, ids)
            };
            if let Some(numbers) = &numbers {
                change_times(&mut nodes.times, &mut |times| {
                    storage.reorder(times, numbers)
                })?;
                for (_, table) in &mut nodes.features {
                    *table = storage.reorder(table, numbers)?;
                }
            }
            Ok(nodes)
        };
        finish().map_err(|error: graph_core::Error| error.at(self.shown(table)))
    }
}

impl NodeSink<'_> {
    fn push_id(&mut self, value: Value, place: &Place) -> Result<()> {
        let key = Key::of(value)?.ok_or_else(|| error!(Format, "the id is missing"))?;
        let id = key.spelling();
        let number = self.ids.add(&id)? as usize;
        ensure!(
            number == self.places.len(),
            Duplicate,
            "the id {} is on {} {} too, but each node must have one row",
            quoted(&id),
            place.unit,
            self.places[number]
        );
        host::reserve(&mut self.places, 1).map(|()| self.places.push(place.number))
    }
}

impl Sink for NodeSink<'_> {
    fn push(&mut self, column: usize, _: usize, value: Value, place: &Place) -> Result<()> {
        match column.checked_sub(1 + usize::from(self.times.is_some())) {
            Some(column) => self.features.push(column, value, place),
            None if column == 0 => self.push_id(value, place),
            None => (self.rows).push_value(Column::Time, value, self.options, place),
        }
    }

    fn end_batch(&mut self) -> Result<()> {
        (self.times.iter_mut()).try_for_each(|times| times.append(&self.rows.times))?;
        self.rows.clear();
        self.features.end_batch()
    }
}
