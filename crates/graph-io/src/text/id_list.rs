//! Lists of node ids: one on each line, or all on one.

use std::io::Read;

use graph_core::{Result, ensure};

use super::heading::{Column, Heading};
use super::lines::{at_line, for_each_line};
use super::number::{looks_numeric, parse_id};
use super::row::Row;
use crate::arrays::GrowingIds;
use crate::{Ids, limits};

static COLUMNS: [Column; 1] = [Column {
    role: "seed",
    names: &["seed", "seeds"],
}];

pub fn read_ids(reader: impl Read, num_nodes: usize) -> Result<Ids> {
    let mut heading = Heading::new(&COLUMNS, 1);
    let mut ids = GrowingIds::new();
    let mut push = |cell: &[u8]| {
        let id = parse_id(COLUMNS[0].role, cell)?;
        limits::known_node(id, num_nodes).map(|()| ids.push(id))
    };
    let (mut cells, mut rows, mut first_long_line) = (Vec::new(), 0u64, None);
    for_each_line(reader, |number, line| {
        let Some(row) = heading.data_row(number, line, &mut cells)? else {
            return Ok(());
        };
        rows += 1;
        if has_several_numbers(&row) {
            first_long_line.get_or_insert(number);
        }
        let Some(long_line) = first_long_line else {
            return push(row.cell(0)).map_err(|error| at_line(number, error));
        };
        ensure!(
            rows == 1 && !heading.exists(),
            Format,
            "line {long_line}: there are several numbers, which may be seeds or other columns: \
             put one seed on each line, or all of them on the only line"
        );
        let mut filled = row.cells().filter(|cell| !cell.is_empty());
        (filled.try_for_each(&mut push)).map_err(|error| at_line(number, error))
    })?;
    heading.finish()?;
    Ok(ids.finish())
}

fn has_several_numbers(row: &Row) -> bool {
    row.cells().skip(1).any(looks_numeric)
}
