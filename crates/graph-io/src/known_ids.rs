//! The ids of a store's nodes or edge types, and the numbers that those of a later file get.

use std::borrow::Cow;

use graph_core::{Result, ensure, host};

use crate::edges::{IdCell, Names};
use crate::errors::quoted;
use crate::{IdTable, OptionName, ReadOptions};

/// Things that are numbered from 0, and whose ids are those numbers unless they have a table.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub struct KnownIds {
    pub count: usize,
    pub table: Option<IdTable>,
}

impl KnownIds {
    /// The number of the id that is written as `id`.
    pub fn find(&self, id: &[u8]) -> Option<usize> {
        match &self.table {
            Some(table) => table.find(id),
            None => plain_number(id).filter(|&number| number < self.count),
        }
    }

    pub(crate) fn are_names(&self) -> bool {
        (self.table.as_ref()).is_some_and(|it| it.integers().is_none())
    }

    pub(crate) fn has_negative(&self) -> bool {
        let integers = self.table.as_ref().and_then(IdTable::integers);
        integers.is_some_and(|ids| ids.host().iter().any(|&id| id < 0))
    }

    /// The id of `number`, as a file writes it.
    pub(crate) fn spelling(&self, number: usize) -> Cow<'_, [u8]> {
        match &self.table {
            Some(table) => table.spelling(number),
            None => number.to_string().into_bytes().into(),
        }
    }

    /// Fails if these are the ids of nodes, and the `file`'s ids with these `numbers` are of another
    /// kind, and so were probably not meant as new nodes.
    pub(crate) fn ensure_same_kind(
        &self,
        file: &Self,
        mut numbers: impl Iterator<Item = usize>,
        options: &ReadOptions,
    ) -> Result<()> {
        let first =
            |ids: &Self, numbers: &mut dyn Iterator<Item = usize>, is_it: fn(IdCell) -> bool| {
                let table = ids.table.as_ref().filter(|it| it.integers().is_none())?;
                let found = numbers
                    .map(|it| table.spelling(it))
                    .find(|id| is_it(IdCell::of(id)));
                found
                    .filter(|_| !options.named_ids)
                    .map(|id| quoted(&id).to_string())
            };
        let named_ids = options.spelling.on(OptionName::NamedIds);
        if let Some(id) = first(file, &mut numbers, |kind| !kind.is_integer()) {
            ensure!(
                self.are_names() || self.count == 0,
                Format,
                "the file has the id {id}, but the store's ids are whole numbers. If it is a new \
                 node, add {named_ids}"
            );
        }
        if let Some(id) = first(self, &mut (0..self.count), |kind| {
            matches!(kind, IdCell::Respelled(_))
        }) {
            ensure!(
                file.count == 0,
                Format,
                "the store has the id {id}, which the file would read as a number: add {named_ids}"
            );
        }
        Ok(())
    }

    /// Adds those of the `file`'s ids with these `numbers` that are new, in that order. Ids stay
    /// plain numbers if all are below `plain_limit`. Returns the number here of each that was listed.
    pub(crate) fn add(
        &mut self,
        file: &Self,
        numbers: impl Iterator<Item = usize> + Clone,
        plain_limit: u64,
    ) -> Result<Vec<u64>> {
        let mut found = host::collect((0..file.count).map(|_| u64::MAX))?;
        let (limit, mut new) = (plain_limit.max(self.count as u64), Names::default());
        let plain = |number| plain_number(&file.spelling(number)).filter(|&it| (it as u64) < limit);
        if self.table.is_none() && numbers.clone().all(|it| plain(it).is_some()) {
            for (number, own) in numbers.filter_map(|it| Some((it, plain(it)?))) {
                (found[number], self.count) = (own as u64, self.count.max(own + 1));
            }
            return Ok(found);
        }
        self.table.iter().try_for_each(IdTable::prepare_lookups)?;
        for number in numbers {
            let id = file.spelling(number);
            found[number] = match self.find(&id) {
                Some(own) => own as u64,
                None => self.count as u64 + new.add(&id)? as u64,
            };
        }
        let old = self.table.clone().map_or_else(
            || {
                host::collect((0..self.count).map(|it| it as i64))
                    .map(|it| IdTable::of_distinct_integers(it.into()))
            },
            Ok,
        );
        let table = old?.append(&new.into_table_in_order()?)?;
        (self.count, self.table) = (table.len(), Some(table));
        Ok(found)
    }
}

fn plain_number(id: &[u8]) -> Option<usize> {
    match IdCell::of(id) {
        IdCell::Integer(id) => id.try_into().ok(),
        _ => None,
    }
}
