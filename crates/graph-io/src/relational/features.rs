//! Joins columns of numbers into feature tables.

use graph_core::parts::NamedFeatures;
use graph_core::{Features, Result, ensure, error};

use super::description::{FeatureColumns, OneOrMore};
use crate::edges::{Decimals, Place, Value, marks_a_missing_value, parse_number};
use crate::errors::quoted;
use crate::storage::ChunkedList;
use crate::{Spelling, Storage};

#[derive(Clone, Copy)]
enum Number {
    Whole(i64),
    Real(f32),
}

/// One column's cells in the current batch.
#[derive(Default)]
struct FeatureColumn {
    numbers: Vec<Number>,
    /// How many numbers each cell has, once the first has been seen.
    width: Option<usize>,
    is_list: bool,
    decimals: Decimals,
}

/// A feature table that is being read. It is `float32`, or may stay `int64` until its first float.
pub struct FeatureList {
    columns: Vec<FeatureColumn>,
    whole: ChunkedList<i64>,
    real: Option<ChunkedList<f32>>,
}

impl FeatureList {
    pub fn new(keeps_integers: bool, storage: &Storage) -> Self {
        Self {
            columns: Vec::new(),
            whole: ChunkedList::new(storage),
            real: (!keeps_integers).then(|| ChunkedList::new(storage)),
        }
    }

    pub fn push(&mut self, column: usize, value: Value, place: &Place) -> Result<()> {
        if column >= self.columns.len() {
            self.columns.resize_with(column + 1, FeatureColumn::default);
        }
        let cells = &mut self.columns[column];
        let before = cells.numbers.len();
        match value {
            Value::Numbers(numbers) => {
                ensure!(
                    !numbers.is_empty(),
                    Format,
                    "the list is empty, or has something other than numbers"
                );
                cells
                    .numbers
                    .extend(numbers.iter().copied().map(Number::Real));
                cells.is_list = true;
            }
            _ => cells
                .numbers
                .push(number(value, &mut cells.decimals, place)?),
        }
        let count = cells.numbers.len() - before;
        let width = *cells.width.get_or_insert(count);
        ensure!(
            count == width,
            Shape,
            "the list has {count} numbers, but the first has {width}"
        );
        Ok(())
    }

    pub fn end_batch(&mut self) -> Result<()> {
        let mut columns = Vec::from_iter(
            self.columns
                .iter()
                .map(|it| it.numbers.chunks(it.width.unwrap_or(1))),
        );
        let mut numbers = Vec::new();
        for _ in 0..columns.first().map_or(0, ExactSizeIterator::len) {
            numbers.extend(columns.iter_mut().flat_map(Iterator::next).flatten());
        }
        self.columns.iter_mut().for_each(|it| it.numbers.clear());
        let whole = numbers.iter().map(|number| match *number {
            Number::Whole(number) if self.real.is_none() => Some(number),
            _ => None,
        });
        if let Some(whole) = whole.collect::<Option<Vec<_>>>() {
            return self.whole.extend(&whole, |number| number);
        }
        let real = (self.real).get_or_insert_with(|| ChunkedList::new(self.whole.storage()));
        self.whole
            .take()
            .drain(|chunk| real.extend(chunk, |number| number as f32))?;
        real.extend(&numbers, |number| match number {
            Number::Whole(number) => number as f32,
            Number::Real(number) => number,
        })
    }

    /// The table, which has this many columns if it has no rows.
    pub fn finish(self, columns: usize) -> Result<Features> {
        self.columns.iter().try_for_each(|it| it.decimals.check())?;
        let width = columns.max(self.columns.iter().flat_map(|it| it.width).sum());
        match self.real {
            Some(real) => Features::new(real.finish()?, width),
            None => Features::new(self.whole.finish()?, width),
        }
    }
}

fn number(value: Value, decimals: &mut Decimals, place: &Place) -> Result<Number> {
    let real = match value {
        Value::Integer(number) => return Ok(Number::Whole(number)),
        Value::Float(number, _) => number,
        Value::Text(text) => {
            let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
            let integer = str::from_utf8(text).ok().and_then(|text| text.parse().ok());
            if let Some(number) = integer.or((is("true") || is("false")).then(|| is("true").into()))
            {
                return Ok(Number::Whole(number));
            }
            parse_number("feature", text, decimals, place, Spelling::Fixed).map_err(|_| {
                let fix = match marks_a_missing_value(text) {
                    true => "is missing: fill it in",
                    false => "is not a number: encode text and dates as numbers first",
                };
                error!(Format, "the feature {} {fix}", quoted(text))
            })?
        }
        Value::Null => return Err(error!(Format, "the feature is missing: fill it in")),
        _ => {
            return Err(error!(
                Format,
                "the feature is {}: encode it as a number first",
                value.kind()
            ));
        }
    };
    ensure!(
        (real as f32).is_finite() == real.is_finite(),
        OutOfRange,
        "the feature {real} is too large for float32"
    );
    Ok(Number::Real(real as f32))
}

/// The feature tables that a description asks of one table.
pub struct FeatureTables<'a> {
    /// Each table's name, its number of columns if it was given a list of them, and its values.
    tables: Vec<(&'a str, Option<usize>, FeatureList)>,
    /// Each column's name, its table, and its position in that.
    columns: Vec<(&'a str, usize, usize)>,
}

impl<'a> FeatureTables<'a> {
    pub fn new(wanted: Option<&'a FeatureColumns>, storage: &Storage) -> Result<Self> {
        let wanted = match wanted {
            None => Vec::new(),
            Some(FeatureColumns::Plain(columns)) => vec![("x", &columns[..], true)],
            Some(FeatureColumns::Named(tables)) => {
                Vec::from_iter(tables.iter().map(|(name, columns)| match columns {
                    OneOrMore::One(column) => (&name[..], std::slice::from_ref(column), false),
                    OneOrMore::More(columns) => (&name[..], &columns[..], true),
                }))
            }
        };
        let (mut tables, mut columns) = (Vec::new(), Vec::new());
        for (name, names, is_list) in wanted {
            ensure!(
                !names.is_empty(),
                BadOption,
                "the features {name:?} have no columns"
            );
            columns.extend(
                names
                    .iter()
                    .zip(0..)
                    .map(|(it, at)| (&it[..], tables.len(), at)),
            );
            tables.push((
                name,
                is_list.then_some(names.len()),
                FeatureList::new(!is_list, storage),
            ));
        }
        Ok(Self { tables, columns })
    }

    pub fn columns(&self) -> impl Iterator<Item = &'a str> {
        self.columns.iter().map(|&(name, ..)| name)
    }

    pub fn push(&mut self, column: usize, value: Value, place: &Place) -> Result<()> {
        let (name, table, at) = self.columns[column];
        let pushed = self.tables[table].2.push(at, value, place);
        pushed.map_err(|error| error.at(format_args!("column {name:?}")))
    }

    pub fn end_batch(&mut self) -> Result<()> {
        self.tables
            .iter_mut()
            .try_for_each(|(.., list)| list.end_batch())
    }

    pub fn finish(self) -> Result<NamedFeatures> {
        let finish = |(name, columns, list): (&str, Option<usize>, FeatureList)| {
            let is_flat = columns.is_none() && !list.columns.iter().any(|it| it.is_list);
            let table = list.finish(columns.unwrap_or(1))?;
            Ok((
                name.into(),
                if is_flat {
                    table.with_row_shape(&[])?
                } else {
                    table
                },
            ))
        };
        self.tables.into_iter().map(finish).collect()
    }
}
