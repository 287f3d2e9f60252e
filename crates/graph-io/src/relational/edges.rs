//! Reads a table of edges, or a foreign key, and looks its ids up among the nodes.

use std::sync::Arc;

use graph_core::{Error, Result, error};

use super::description::{EdgeTable, Ends};
use super::features::FeatureTables;
use super::{Key, NodeType, Reader};
use crate::edges::{
    Attributes, Columns, IdCell, Integers, Place, Rows, Sink, Value, marks_a_missing_value,
};
use crate::errors::quoted;
use crate::{Column, Destinations, Edges, IdTable, Nodes, OptionName, ReadOptions};

/// A relation whose ends wait for the final numbers of the nodes.
pub struct UnnumberedEdges {
    ends: [Integers; 2],
    edges: Edges,
}

impl UnnumberedEdges {
    /// `numbered` gives a node type's count, and the final number of each node if any has changed.
    pub fn finish(self, numbered: &[(usize, Option<Vec<u64>>)]) -> Result<Edges> {
        let finish = |ids: Integers, node_type: usize| match &numbered[node_type] {
            (count, Some(numbers)) => ids.map(|id| numbers[id as usize] as i64)?.finish(*count),
            (count, None) => ids.finish(*count),
        };
        let ([sources, destinations], [src, dst]) = (self.ends, self.edges.ends);
        Ok(Edges {
            sources: finish(sources, src)?,
            destinations: Destinations::Listed(finish(destinations, dst)?),
            ..self.edges
        })
    }
}

struct EdgeSink<'a> {
    node_types: &'a mut [NodeType],
    ends: &'a Ends<'a>,
    is_foreign_key: bool,
    /// The ends of each of the batch's rows, unless the row is left out.
    batch: Vec<Option<[i64; 2]>>,
    lists: [Integers; 2],
    /// The roles of the columns between the ends and the features.
    roles: Vec<Column>,
    rows: Rows,
    attributes: Attributes,
    features: FeatureTables<'a>,
    /// The number of rows that were dropped, and why the first was.
    dropped: Option<(usize, Error)>,
    options: &'a ReadOptions,
    cell_options: &'a ReadOptions,
}

impl Reader<'_> {
    pub fn read_edges(
        &mut self,
        name: &str,
        ends: &Ends,
        described: &EdgeTable,
        node_types: &mut [NodeType],
    ) -> Result<UnnumberedEdges> {
        let (options, storage) = (self.options, &self.options.storage);
        let weight = described
            .weight
            .as_deref()
            .filter(|_| options.weighted != Some(false));
        let values = [
            (Column::Weight, weight),
            (Column::Time, described.time.as_deref()),
        ];
        let (roles, values): (_, Vec<_>) = values
            .into_iter()
            .filter_map(|(role, name)| Some((role, name?)))
            .unzip();
        let columns = Columns {
            weight: weight.map(|_| 0),
            time: described.time.as_ref().map(|_| 0),
            ..Columns::default()
        };
        let mut sink = EdgeSink {
            node_types,
            ends,
            is_foreign_key: described.foreign_key.is_some(),
            batch: Vec::new(),
            lists: [(); 2].map(|()| Integers::new(storage)),
            roles,
            rows: Rows::default(),
            attributes: Attributes::new(&columns, storage),
            features: FeatureTables::new(described.features.as_ref(), storage)?,
            dropped: None,
            options,
            cell_options: self.cell_options,
        };
        let wanted = ends
            .columns
            .into_iter()
            .chain(values)
            .chain(sink.features.columns());
        self.scan(ends.table, &Vec::from_iter(wanted), &mut sink)?;
        self.check_times(ends.table, sink.rows.checks)?;
        let table = self.shown(ends.table);
        if let Some((count, first)) = sink.dropped {
            let note =
                format!("{table}: dropped {count} edges of {name:?}. The first is on {first}");
            self.reading.notes.push(note);
            self.reading.dropped_edges += count;
        }
        let edges = Edges {
            name: name.into(),
            ends: ends.node_types,
            reverse: described.reverse.as_deref().map(Arc::from),
            features: sink.features.finish().map_err(|error| error.at(&table))?,
            ..Edges::default()
        };
        Ok(UnnumberedEdges {
            ends: sink.lists,
            edges: sink.attributes.attach_to(edges)?,
        })
    }
}

fn find(table: &IdTable, key: Key) -> Option<usize> {
    match key {
        Key::Integer(id) => table.find_integer(id),
        // pandas writes 3.0 for an integer in a column that has missing values.
        Key::Text(id) => match IdCell::of(id) {
            IdCell::Integer(id) => table.find_integer(id),
            IdCell::Respelled(number) => table.find(id).or_else(|| table.find_integer(number)),
            _ => table.find(id),
        },
    }
}

impl EdgeSink<'_> {
    /// The node at one `end` of an edge, or `None` if the row is to be left out.
    fn node(&mut self, end: usize, value: Value, place: &Place) -> Result<Option<i64>> {
        let (column, key) = (self.ends.columns[end], Key::of(value)?);
        // Only text files write a word, such as NULL, for a missing value.
        let is_mark =
            place.is_in_text() && matches!(key, Some(Key::Text(it)) if marks_a_missing_value(it));
        let options = self.options;
        let is_known = |nodes: &Nodes, key: Key| {
            let known = options.known_nodes.get(&nodes.name);
            known.is_some_and(|it| it.find(&key.canonical(options).spelling()).is_some())
        };
        let error = match (key, &mut self.node_types[self.ends.node_types[end]]) {
            (Some(key), NodeType::Listed(nodes, _))
                if end == 0 && self.is_foreign_key && is_known(nodes, key) =>
            {
                return Err(error!(
                    Duplicate,
                    "the store has the node {} already, so its foreign key would give the same \
                     edge twice: list only new rows",
                    quoted(&key.spelling())
                ));
            }
            (Some(key), NodeType::Listed(nodes, _))
                if let Some(node) = nodes.id_table.as_ref().and_then(|it| find(it, key)) =>
            {
                return Ok(Some(node as i64));
            }
            (Some(key), NodeType::Listed(nodes, known)) if is_known(nodes, key) => {
                let number = known.add(&key.canonical(options).spelling())?;
                return Ok(Some(nodes.count as i64 + number));
            }
            (Some(key), NodeType::Open(_, ids)) if !is_mark || self.options.named_ids => {
                return ids.add(&key.canonical(self.options).spelling()).map(Some);
            }
            (Some(key), NodeType::Listed(nodes, _)) if !is_mark => error!(
                NotListed,
                "the {column:?} {} is not an id in the table of {:?}",
                quoted(&key.spelling()),
                nodes.name
            ),
            (Some(key), NodeType::Open(..)) => error!(
                Format,
                "the {column:?} {} may mark a missing value. If it is a name, add {}",
                quoted(&key.spelling()),
                self.options.spelling.on(OptionName::NamedIds)
            ),
            // A foreign key that is null refers to nothing, so there is no edge to lose.
            _ if self.is_foreign_key => return Ok(None),
            _ => error!(Format, "the {column:?} is missing"),
        };
        if !self.options.drop_unknown {
            let option = self.options.spelling.on(OptionName::DropUnknown);
            return Err(Error::new(
                error.kind(),
                format!("{error}. To leave out such edges, add {option}"),
            ));
        }
        self.dropped.get_or_insert_with(|| (0, error.at(place))).0 += 1;
        Ok(None)
    }
}

impl Sink for EdgeSink<'_> {
    fn push(&mut self, column: usize, row: usize, value: Value, place: &Place) -> Result<()> {
        if column == 0 {
            let source = self.node(0, value, place)?;
            self.batch.push(source.map(|source| [source, 0]));
            return Ok(());
        }
        let Some([source, _]) = self.batch[row] else {
            return Ok(());
        };
        if column == 1 {
            self.batch[row] = self.node(1, value, place)?.map(|it| [source, it]);
            return Ok(());
        }
        match self.roles.get(column - 2) {
            Some(&role) => self.rows.push_value(role, value, self.cell_options, place),
            None => (self.features).push(column - 2 - self.roles.len(), value, place),
        }
    }

    fn end_batch(&mut self) -> Result<()> {
        for (end, list) in self.lists.iter_mut().enumerate() {
            list.extend(&Vec::from_iter(
                self.batch.iter().flatten().map(|it| it[end]),
            ))?;
        }
        self.options.storage.ensure_edges_fit(self.lists[0].len())?;
        self.batch.clear();
        self.attributes.append(&mut self.rows)?;
        self.rows.clear();
        self.features.end_batch()
    }
}
