//! The cells of tables whose columns have types, such as Parquet and Arrow.

use std::fmt;

use graph_core::{Result, error};

use super::{EXACT_IN_F64, Rows, Time};
use crate::{Column, ReadOptions, limits};

const SECONDS_PER_DAY: i64 = 86_400;

/// One cell.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub enum Value<'a> {
    Null,
    Integer(i64),
    /// A float, and the bound below which its type represents every integer exactly.
    Float(f64, u64),
    Text(&'a [u8]),
    Moment(Time),
    /// A list of numbers, such as an embedding. It is empty if the list has anything else.
    Numbers(&'a [f32]),
}

/// Takes a value that may borrow from its maker.
pub type Visit<'a> = dyn FnMut(Value) -> Result<()> + 'a;

impl Value<'_> {
    /// An `f32`.
    pub fn single(number: f32) -> Self {
        Self::Float(number.into(), 1 << f32::MANTISSA_DIGITS)
    }

    /// An `f64`.
    pub fn double(number: f64) -> Self {
        Self::Float(number, EXACT_IN_F64)
    }

    /// The start of a day, counted from 1970.
    pub fn day(days: i64) -> Self {
        Self::Moment(Time::Whole(days.saturating_mul(SECONDS_PER_DAY)))
    }

    /// A moment, counted in ticks from 1970.
    pub fn ticks(ticks: i128, per_second: i64) -> Self {
        Self::Moment(Time::of_ticks(ticks, per_second))
    }

    /// Visits `digits` times 10 to the power of `-scale`. A whole number is never rounded: it
    /// becomes text if it does not fit 64 bits.
    pub fn decimal(digits: i128, scale: i32, visit: &mut Visit) -> Result<()> {
        let unit = 10i128.checked_pow(scale.unsigned_abs());
        let whole = match scale {
            0 => Some(digits),
            ..0 => unit.and_then(|unit| digits.checked_mul(unit)),
            _ => unit
                .filter(|unit| digits % unit == 0)
                .map(|unit| digits / unit),
        };
        match whole.map(|whole| i64::try_from(whole).or(Err(whole))) {
            Some(Ok(number)) => visit(Value::Integer(number)),
            Some(Err(long)) => visit(Value::Text(long.to_string().as_bytes())),
            // Rounding may hide the fraction, so the float is never taken for an integer.
            None => {
                let number = format!("{digits}e{}", -i64::from(scale)).parse();
                visit(Value::Float(number.unwrap_or(f64::NAN), 0))
            }
        }
    }

    /// Visits a UUID in its usual spelling.
    pub fn uuid(bytes: [u8; 16], visit: &mut Visit) -> Result<()> {
        let hex = format!("{:032x}", u128::from_be_bytes(bytes));
        let groups = [
            &hex[..8],
            &hex[8..12],
            &hex[12..16],
            &hex[16..20],
            &hex[20..],
        ];
        visit(Value::Text(groups.join("-").as_bytes()))
    }

    /// The value as an element of [`Value::Numbers`].
    pub fn element(self) -> Option<f32> {
        match self {
            Self::Integer(number) => Some(number as f32),
            Self::Float(number, _) => Some(number as f32),
            _ => None,
        }
    }

    /// The integer that a float stands for exactly, or else the value itself.
    pub(crate) fn whole(self) -> Self {
        match self {
            Self::Float(id, exact) if id.fract() == 0.0 && id.abs() < exact as f64 => {
                Self::Integer(id as i64)
            }
            _ => self,
        }
    }

    /// What the value is, for a message that says why it cannot serve.
    pub(crate) fn kind(self) -> String {
        match self {
            Self::Null => "null".into(),
            Self::Integer(number) => format!("the integer {number}"),
            Self::Float(number, _) => {
                format!("the float {number}, which is not a whole number or may have been rounded")
            }
            Self::Text(_) => "text".into(),
            Self::Moment(_) => "a date".into(),
            Self::Numbers(_) => "a list".into(),
        }
    }
}

/// Where a cell is, for messages.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// The name of the file within a folder and a colon, or nothing.
    pub part: &'a str,
    /// "row" or "line".
    pub unit: &'static str,
    /// Counted from 1.
    pub number: u64,
}

impl Place<'_> {
    pub(crate) fn is_in_text(&self) -> bool {
        self.unit == "line"
    }
}

impl fmt::Display for Place<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{} {}", self.part, self.unit, self.number)
    }
}

/// Takes a table's cells, in batches of rows.
pub trait Sink {
    /// Takes the cell of the `column`th wanted column in the batch's `row`. Each column comes in
    /// order, and a cell comes after those of the same row in earlier columns. The caller puts the
    /// `place` before an error.
    fn push(&mut self, column: usize, row: usize, value: Value, place: &Place) -> Result<()>;

    /// Called when all cells of a batch have come.
    fn end_batch(&mut self) -> Result<()>;
}

/// The rows in a batch, which is small because a row may hold thousands of features.
pub const BATCH_ROWS: usize = 1 << 10;

impl Rows {
    /// Adds a cell of the column that has this `role`.
    pub(crate) fn push_value(
        &mut self,
        role: Column,
        value: Value,
        options: &ReadOptions,
        place: &Place,
    ) -> Result<()> {
        let (end, spelling) = (usize::from(role == Column::Dst), options.spelling);
        let mut push_time = |time, is_date: bool| {
            let first = &mut self.checks.numbers_and_dates[usize::from(is_date)];
            first.get_or_insert_with(|| format!("{place}: the time"));
            self.times.push(time);
            Ok(())
        };
        match (role, value) {
            (_, Value::Null) => Err(error!(
                Format,
                "the {role} is null: remove such rows, or fill them in"
            )),
            (Column::Time, Value::Moment(time)) => push_time(time, true),
            (Column::Time, Value::Integer(time)) => push_time(Time::Whole(time), false),
            (Column::Time, Value::Float(time, _)) => push_time(Time::of_float(time)?, false),
            (Column::Time, Value::Text(text)) => self.push_time(text, place, spelling),
            (Column::Weight, Value::Integer(weight)) => {
                self.push_value(role, Value::double(weight as f64), options, place)
            }
            (Column::Weight, Value::Float(weight, _)) => {
                limits::usable_weight(weight, weight, spelling).map(|()| self.weights.push(weight))
            }
            (Column::Weight, Value::Text(text)) => self.push_weight(text, place, spelling),
            _ => match (role, value.whole()) {
                (Column::Type, Value::Integer(number)) => {
                    self.types.push_integer(number);
                    Ok(())
                }
                (Column::Type, Value::Text(name)) => self.push_type(name),
                (_, Value::Integer(id)) => self.push_integer_id(end, id, options, place),
                (_, Value::Text(id)) => self.push_id(end, id, options, place),
                _ => Err(error!(
                    Format,
                    "the {role} is {}{}",
                    value.kind(),
                    spelling.which_column()
                )),
            },
        }
    }
}
