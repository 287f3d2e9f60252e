//! A block of parsed rows.

use std::fmt::Display;
use std::io::Write;

use graph_core::{Result, ensure, error};

use super::id_cell::marks_a_missing_value;
use super::values::{Time, parse_number, parse_time};
use super::{DeferredChecks, IdCell};
use crate::errors::quoted;
use crate::{OptionName, ReadOptions, Spelling, limits};

/// A column of ids. They are stored as integers until the first that is not one, and from then on
/// all as names.
#[derive(Default)]
pub struct IdColumn {
    integers: Vec<i64>,
    bytes: Vec<u8>,
    ends: Vec<usize>,
}

impl IdColumn {
    pub fn integers(&self) -> Option<&[i64]> {
        self.ends.is_empty().then_some(&self.integers)
    }

    #[inline]
    pub fn push_integer(&mut self, id: i64) {
        self.integers.push(id);
    }

    pub fn push_name(&mut self, name: &[u8]) {
        self.spell_integers();
        self.bytes.extend_from_slice(name);
        self.ends.push(self.bytes.len());
    }

    /// Writes the integers that came since the last name as names, so that the ids stay in order.
    fn spell_integers(&mut self) {
        for id in self.integers.drain(..) {
            let _a_vec_takes_all = write!(self.bytes, "{id}");
            self.ends.push(self.bytes.len());
        }
    }

    /// Every id as text.
    pub fn names(&mut self) -> impl Iterator<Item = &[u8]> {
        self.spell_integers();
        let starts = [0].iter().chain(&self.ends);
        (starts.zip(&self.ends)).map(|(&start, &end)| &self.bytes[start..end])
    }

    fn clear(&mut self) {
        self.integers.clear();
        self.bytes.clear();
        self.ends.clear();
    }
}

/// The parsed columns of one block of rows.
///
/// Methods that take a cell also take its `place` in the file, which deferred checks keep for their
/// messages. An error that a method returns at once lacks the place, and the caller adds it.
#[derive(Default)]
pub struct Rows {
    pub sources: IdColumn,
    pub destinations: IdColumn,
    pub weights: Vec<f64>,
    pub times: Vec<Time>,
    pub types: IdColumn,
    pub checks: DeferredChecks,
}

const ENDS: [&str; 2] = ["source", "destination"];

impl Rows {
    pub fn len(&self) -> usize {
        self.sources.integers.len() + self.sources.ends.len()
    }

    pub fn clear(&mut self) {
        self.sources.clear();
        self.destinations.clear();
        self.weights.clear();
        self.times.clear();
        self.types.clear();
    }

    fn ids(&mut self, end: usize) -> &mut IdColumn {
        match end {
            0 => &mut self.sources,
            _ => &mut self.destinations,
        }
    }

    /// Adds a source if `end` is 0, and a destination otherwise.
    pub fn push_id(
        &mut self,
        end: usize,
        cell: &[u8],
        options: &ReadOptions,
        place: &dyn Display,
    ) -> Result<()> {
        let role = ENDS[end];
        ensure!(!cell.is_empty(), Format, "the {role} is missing");
        if options.named_ids {
            self.ids(end).push_name(cell);
            return Ok(());
        }
        let kind = IdCell::of(cell);
        let shown = || format!("{place}: the {role} {}", quoted(cell));
        match kind {
            IdCell::Integer(id) => return self.push_integer_id(end, id, options, place),
            IdCell::Respelled(id) => {
                self.checks.respelled.get_or_insert_with(shown);
                return self.push_integer_id(end, id, options, place);
            }
            IdCell::FailedFormula => {
                return Err(error!(
                    Format,
                    "the {role} {} is a spreadsheet's error. If it is a name, add {named_ids}",
                    quoted(cell),
                    named_ids = options.spelling.on(OptionName::NamedIds)
                ));
            }
            IdCell::Digits => {}
            IdCell::Ambiguous(_) | IdCell::Name => {
                self.checks.text_ids += 1;
                let cause = || format!("{} {}", shown(), kind.why_no_number());
                self.checks.first_text.get_or_insert_with(cause);
            }
        }
        ensure!(
            options.num_nodes.is_none(),
            Format,
            "the {role} {} {}, but with {option} ids are whole numbers from 0",
            quoted(cell),
            kind.why_no_number(),
            option = options.spelling.name(OptionName::NumNodes)
        );
        ensure!(
            kind == IdCell::Name || !marks_a_missing_value(cell),
            Format,
            "the {role} {} may mark a missing value. Remove such rows or, if it is a name, add \
             {named_ids}",
            quoted(cell),
            named_ids = options.spelling.on(OptionName::NamedIds)
        );
        self.ids(end).push_name(cell);
        Ok(())
    }

    #[inline]
    pub fn push_integer_id(
        &mut self,
        end: usize,
        id: i64,
        options: &ReadOptions,
        place: &dyn Display,
    ) -> Result<()> {
        if let Some(num_nodes) = options.num_nodes {
            limits::below_num_nodes(id.into(), num_nodes, options.spelling)?;
        }
        if id < 0 && !options.named_ids {
            let shown = || format!("{place}: the {} {id}", ENDS[end]);
            self.checks.negative.get_or_insert_with(shown);
        }
        self.ids(end).push_integer(id);
        Ok(())
    }

    pub fn push_weight(
        &mut self,
        cell: &[u8],
        place: &dyn Display,
        spelling: Spelling,
    ) -> Result<()> {
        let weight = parse_number("weight", cell, &mut self.checks.weights, place, spelling)?;
        limits::usable_weight(weight, cell[..cell.len().min(80)].escape_ascii(), spelling)?;
        self.weights.push(weight);
        Ok(())
    }

    pub fn push_time(
        &mut self,
        cell: &[u8],
        place: &dyn Display,
        spelling: Spelling,
    ) -> Result<()> {
        let checks = &mut self.checks;
        let time = parse_time(
            cell,
            &mut checks.numbers_and_dates,
            &mut checks.times,
            place,
            spelling,
        );
        time.map(|time| self.times.push(time))
    }

    pub fn push_type(&mut self, cell: &[u8]) -> Result<()> {
        ensure!(!cell.is_empty(), Format, "the type is missing");
        self.types.push_name(cell);
        Ok(())
    }
}
