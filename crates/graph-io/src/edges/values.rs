//! Parses weights and times from text.

use std::fmt::Display;

use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use graph_core::parts::{self, TimeValues};
use graph_core::{Result, ensure, error};

use super::IdCell;
use super::id_cell::{has_thousands, plain_id};
use crate::Spelling;
use crate::errors::quoted;
use crate::storage::{ChunkedList, Storage};

/// Every integer up to this is exact as an `f64`.
pub const EXACT_IN_F64: u64 = 1 << 53;

/// The decimal marks that a column has used so far. They must be all points or all commas.
#[derive(Default)]
pub struct Decimals {
    first_point: Option<String>,
    first_comma: Option<String>,
    /// Whether some comma cannot have been a thousands separator.
    commas_are_decimal: bool,
}

impl Decimals {
    pub fn merge(&mut self, later: Self) {
        self.first_point = self.first_point.take().or(later.first_point);
        self.first_comma = self.first_comma.take().or(later.first_comma);
        self.commas_are_decimal |= later.commas_are_decimal;
    }

    /// Fails if the column mixes points and commas, or if all its commas may be thousands
    /// separators.
    pub fn check(&self) -> Result<()> {
        let Some(number) = &self.first_comma else {
            return Ok(());
        };
        let problem = match &self.first_point {
            Some(point) => format!("has a comma, but the one on {point} has a point"),
            None if self.commas_are_decimal => return Ok(()),
            None => "has either a decimal comma or a thousands separator".to_owned(),
        };
        Err(error!(
            Format,
            "{number} {problem}: write numbers with a decimal point and no thousands separator"
        ))
    }
}

pub fn parse_number(
    role: &str,
    cell: &[u8],
    decimals: &mut Decimals,
    place: &dyn Display,
    spelling: Spelling,
) -> Result<f64> {
    ensure!(
        !cell.is_empty(),
        Format,
        "the {role} is missing{}",
        spelling.which_column()
    );
    let text = str::from_utf8(cell).unwrap_or_default();
    if decimals.first_point.is_none() && cell.contains(&b'.') {
        decimals.first_point = Some(place.to_string());
    }
    let parsed = text.parse().ok().or_else(|| {
        let shown = || format!("{place}: the {role} {}", quoted(cell));
        decimals.first_comma.get_or_insert_with(shown);
        decimals.commas_are_decimal |= !has_thousands(text.trim_start_matches(['-', '+']));
        text.replacen(',', ".", 1).parse().ok()
    });
    parsed.ok_or_else(|| {
        let dates = if role == "time" {
            " or an ISO 8601 date, such as 2024-01-31"
        } else {
            ""
        };
        error!(
            Format,
            "the {role} {} is not a number{dates}{}",
            quoted(cell),
            spelling.which_column()
        )
    })
}

/// One timestamp, kept as an integer where possible so that it is not rounded.
#[derive(Clone, Copy)]
pub enum Time {
    /// An integer.
    Whole(i64),
    /// A number with a fraction.
    Real(f64),
}

impl Time {
    pub(crate) fn of_float(time: f64) -> Result<Self> {
        ensure!(
            time.is_finite(),
            OutOfRange,
            "the time is {time}, but must be finite"
        );
        let is_whole = time.fract() == 0.0 && time.abs() <= EXACT_IN_F64 as f64;
        Ok(if is_whole {
            Self::Whole(time as i64)
        } else {
            Self::Real(time)
        })
    }

    /// Seconds, from a count of ticks.
    pub fn of_ticks(ticks: i128, per_second: i64) -> Self {
        match ticks % i128::from(per_second) {
            0 => Self::Whole((ticks / i128::from(per_second)) as i64),
            _ => Self::Real(parts::seconds(ticks, per_second as u64)),
        }
    }
}

/// Whether the cell starts like an ISO 8601 date.
pub fn is_date(cell: &[u8]) -> bool {
    matches!(cell, [b'0'..=b'9', _, _, _, b'-', b'0'..=b'9', _, b'-', ..])
}

pub fn parse_time(
    cell: &[u8],
    first_number_and_date: &mut [Option<String>; 2],
    decimals: &mut Decimals,
    place: &dyn Display,
    spelling: Spelling,
) -> Result<Time> {
    let is_date = is_date(cell);
    let shown = || format!("{place}: the time {}", quoted(cell));
    first_number_and_date[usize::from(is_date)].get_or_insert_with(shown);
    if let Some((time, [])) = plain_id(cell) {
        return Ok(Time::Whole(time as i64));
    }
    let text = str::from_utf8(cell).unwrap_or_default();
    if let Some(date) = is_date.then(|| parse_date(text)).flatten() {
        let date = date.and_utc();
        let nanoseconds = i128::from(date.timestamp()) * 1_000_000_000
            + i128::from(date.timestamp_subsec_nanos());
        return Ok(Time::of_ticks(nanoseconds, 1_000_000_000));
    }
    if let Ok(time) = text.parse() {
        return Ok(Time::Whole(time));
    }
    let time = parse_number("time", cell, decimals, place, spelling)?;
    ensure!(
        !text.contains("E+") || IdCell::of(cell).is_integer() || text.len() > 16,
        Format,
        "the time {} may have been rounded by a spreadsheet: write it with all its digits",
        quoted(cell)
    );
    Time::of_float(time)
}

/// Parses an ISO 8601 date or time, and converts it to UTC. A time without a zone is taken to be in
/// UTC.
fn parse_date(text: &str) -> Option<NaiveDateTime> {
    let (date, rest) = NaiveDate::parse_and_remainder(text, "%F").ok()?;
    if rest.is_empty() {
        return Some(date.into());
    }
    let clock = rest.strip_prefix(['T', ' '])?;
    let (clock, zone) = NaiveTime::parse_and_remainder(clock, "%T%.f")
        .or_else(|_| NaiveTime::parse_and_remainder(clock, "%R"))
        .ok()?;
    let local = date.and_time(clock);
    if matches!(zone.trim_start(), "" | "UTC") {
        return Some(local);
    }
    let epoch = DateTime::parse_from_str(&format!("1970-01-01 00:00{zone}"), "%F %R%#z").ok()?;
    local.checked_sub_offset(*epoch.offset())
}

/// A list of times that are stored as integers until the first block with a fraction.
pub struct TimeList {
    whole: ChunkedList<i64>,
    real: Option<ChunkedList<f64>>,
}

/// The float of an integer time, in a graph that has times with fractions too.
pub fn exactly(time: i64) -> Result<f64> {
    ensure!(
        time.unsigned_abs() <= EXACT_IN_F64,
        Format,
        "the time {time} would be rounded, since other times have fractions: make all integers"
    );
    Ok(time as f64)
}

impl TimeList {
    pub fn new(storage: &Storage) -> Self {
        Self {
            whole: ChunkedList::new(storage),
            real: None,
        }
    }

    pub fn append(&mut self, times: &[Time]) -> Result<()> {
        let whole = times.iter().map(|time| match *time {
            Time::Whole(time) if self.real.is_none() => Some(time),
            _ => None,
        });
        if let Some(whole) = whole.collect::<Option<Vec<_>>>() {
            return self.whole.extend(&whole, |time| time);
        }
        let real = (self.real).get_or_insert_with(|| ChunkedList::new(self.whole.storage()));
        self.whole.take().drain(|chunk| {
            let chunk: Result<Vec<_>> = chunk.iter().copied().map(exactly).collect();
            real.extend(&chunk?, |time| time)
        })?;
        let floats = times.iter().map(|time| match *time {
            Time::Whole(time) => exactly(time),
            Time::Real(time) => Ok(time),
        });
        real.extend(&floats.collect::<Result<Vec<_>>>()?, |time| time)
    }

    pub fn finish(self) -> Result<TimeValues> {
        match self.real {
            Some(real) => real.finish().map(TimeValues::Real),
            None => self.whole.finish().map(TimeValues::Whole),
        }
    }
}
