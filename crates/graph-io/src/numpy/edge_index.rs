//! Reads edges from one array of shape `[2, E]`, with the sources in the first row, or of shape
//! `[E, 2]`.

use graph_core::{Result, ensure, error};
use npyz::Order;

use crate::edges::{Columns, EdgeList, column_of_pairs};
use crate::npy::{Array, widened};
use crate::{Column, GraphArrays, IdTable, OptionName, ReadOptions, limits};

pub fn has_edge_shape(array: &Array) -> bool {
    matches!(array.shape[..], [2, _] | [_, 2])
}

pub fn read_edge_index(array: Array, options: &ReadOptions) -> Result<GraphArrays> {
    options.allow_only(
        &[OptionName::Columns, OptionName::Bipartite],
        "a NumPy array",
    )?;
    ensure!(
        options.column_names.is_none(),
        BadOption,
        "the columns of a NumPy array have no names: list them in order"
    );
    let (shape, order) = (array.shape.clone(), array.order);
    ensure!(
        has_edge_shape(&array),
        Shape,
        "the shape is {shape:?}, but a graph's is [2, E] or [E, 2]{}",
        match shape[..] {
            [_] => ". For indptr.npy and indices.npy, name their folder",
            [rows, columns] if rows == columns =>
                ". For a dense matrix, save numpy.argwhere(matrix)",
            _ => "",
        }
    );
    array.expect_integers()?;
    ensure!(
        !options.weighted(),
        Format,
        "an array of edges has no weights: leave out {weighted}",
        weighted = options.spelling.on(OptionName::Weighted)
    );
    let columns = Columns::of(options)?;
    ensure!(
        options
            .columns
            .as_ref()
            .is_none_or(|columns| columns.len() == 2),
        BadOption,
        "for a NumPy array, {columns} is {} or {}",
        options.spelling.list(&[Column::Src, Column::Dst]),
        options.spelling.list(&[Column::Dst, Column::Src]),
        columns = options.spelling.name(OptionName::Columns)
    );
    // A [2, 2] array is read as [2, E], unless the caller has said what its columns are.
    let has_row_per_edge = shape[1] == 2 && (shape[0] != 2 || options.columns.is_some());
    let (num_edges, is_unsigned) = (array.len / 2, array.is_unsigned());
    options.storage.ensure_edges_fit(num_edges)?;

    let place = |position: usize| match (position as u64, order) {
        (at, Order::C) => format!("index [{}, {}]", at / shape[1], at % shape[1]),
        (at, Order::Fortran) => format!("index [{}, {}]", at % shape[0], at / shape[0]),
    };
    let (mut list, mut first_negative, mut least) = (EdgeList::new(&columns, options), None, 0);
    let mut extend = |column: usize, ids: &[i64]| match column == columns.ends[0] {
        true => list.extend_sources(ids),
        false => list.extend_destinations(ids),
    };
    array.for_each_chunk(|start, chunk| {
        if let Some(num_nodes) = options.num_nodes {
            for (position, &id) in (start..).zip(chunk) {
                let checked =
                    limits::below_num_nodes(widened(id, is_unsigned), num_nodes, options.spelling);
                checked.map_err(|error| error.at(place(position)))?;
            }
        }
        least = chunk.iter().copied().fold(least, i64::min);
        if least < 0 && first_negative.is_none() {
            first_negative = (start..).zip(chunk.iter().copied()).find(|&(_, id)| id < 0);
        }
        if has_row_per_edge == (order == Order::C) {
            return (0..2).try_for_each(|column| extend(column, &column_of_pairs(chunk, column)));
        }
        let (first, second) = chunk.split_at(num_edges.saturating_sub(start).min(chunk.len()));
        extend(0, first).and_then(|()| extend(1, second))
    })?;
    if let Some((position, id)) =
        first_negative.filter(|_| !is_unsigned && limits::may_mark_a_missing_value(least))
    {
        let error = error!(
            OutOfRange,
            "the id {id} is negative, which may mark padding or a missing value: remove such edges"
        );
        return Err(error.at(place(position)));
    }
    let mut graph = list.finish()?;
    let nodes = &mut graph.node_types[0];
    if let Some(ids) = nodes
        .id_table
        .as_ref()
        .and_then(IdTable::integers)
        .filter(|_| is_unsigned && least < 0)
    {
        // As in text files, ids of 2^63 and above become names.
        let ids = ids.host().iter().map(|&bits| (bits as u64).to_string());
        nodes.id_table = Some(IdTable::of_distinct_names(ids)?);
    }
    graph.reading.may_be_bipartite = options.num_nodes.is_none();
    let each = if has_row_per_edge { "row" } else { "column" };
    Ok(graph.read_as(format!(
        "a NumPy array of shape {shape:?}, with an edge in each {each}"
    )))
}
