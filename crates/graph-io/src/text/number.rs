//! The spellings of ids and weights.

use graph_core::{Result, ensure, error};

use super::lines::at_line;
use super::quoted;
use crate::limits;

/// The id at the start of `text` and what follows it, if it is spelled in the usual way.
#[inline]
pub fn plain_id(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut id, mut digits) = (0u64, 0);
    while let Some(digit @ b'0'..=b'9') = text.get(digits) {
        id = id.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
        digits += 1;
    }
    let is_plain = digits == 1 || ((2..20).contains(&digits) && text[0] != b'0');
    is_plain.then(|| (id, &text[digits..]))
}

/// Whether a cell is a number, a mistyped one or a missing one, and so cannot be a column's name.
pub fn looks_numeric(cell: &[u8]) -> bool {
    if cell.first().is_some_and(u8::is_ascii_digit) && !cell.contains(&b' ') {
        return true;
    }
    let text = String::from_utf8_lossy(cell);
    let count = |test: fn(char) -> bool| text.chars().filter(|&c| test(c)).count();
    let (digits, letters) = (count(char::is_numeric), count(char::is_alphabetic));
    let missing = ["na", "nan", "n/a", "null", "none", "inf", "-inf"];
    (letters < digits && (letters == 0 || !text.contains(' ')))
        || missing.iter().any(|word| text.eq_ignore_ascii_case(word))
        || is_failed_formula(cell)
}

/// Whether `text` starts with what a spreadsheet writes for a formula that failed.
pub fn is_failed_formula(text: &[u8]) -> bool {
    let errors = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!"];
    errors
        .iter()
        .any(|error| text.starts_with(error.as_bytes()))
}

/// The id in a cell, which messages call `role`.
pub fn parse_id(role: &str, cell: &[u8]) -> Result<u64> {
    if let Some((id, [])) = plain_id(cell) {
        return Ok(id);
    }
    ensure!(!cell.is_empty(), Format, "the {role} is missing");
    let text = str::from_utf8(cell).unwrap_or_default();
    if let Ok(..0.0) = text.parse::<f64>() {
        return Err(error!(
            OutOfRange,
            "the {role} {} is negative",
            quoted(cell)
        ));
    }
    whole_number(text).map_err(|cause| error!(Format, "the {role} {} {cause}", quoted(cell)))
}

/// An id that has passed through a float, as in `12.0` or `numpy.savetxt`'s `1.200e+01`. The digits
/// are read as text, so none is rounded.
fn whole_number(text: &str) -> Result<u64, &'static str> {
    const NOT_AN_ID: &str = "is not a node id: ids are whole numbers from 0";
    let text = text.strip_prefix('+').unwrap_or(text);
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<u8>().or(Err(NOT_AN_ID))?),
        None => (text, 0),
    };
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    if whole.is_empty()
        || !whole
            .bytes()
            .chain(fraction.bytes())
            .all(|b| b.is_ascii_digit())
    {
        return Err(NOT_AN_ID);
    }
    if whole.len() > 1 && whole.starts_with('0') {
        return Err("has a leading zero, so it may be a name: write ids without leading zeros");
    }
    if mantissa == text && is_thousands(whole, fraction) {
        return Err("may have a thousands separator: write ids as plain digits");
    }
    let Some((shifted, rest)) = fraction.split_at_checked(exponent.into()) else {
        return Err("may have been rounded: write ids with all their digits");
    };
    if rest.bytes().any(|digit| digit != b'0') {
        return Err(NOT_AN_ID);
    }
    let digits = [whole, shifted].concat();
    digits
        .parse()
        .or(Err("is too large: it does not fit in 64 bits"))
}

/// Whether a point or comma between these digits could separate thousands.
fn is_thousands(before: &str, after: &str) -> bool {
    (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3
}

/// Parses one file's weights, which have decimal points or decimal commas throughout.
#[derive(Default)]
pub struct WeightParser {
    first_point: Option<u64>,
    first_comma: Option<(u64, String)>,
    /// Some comma cannot have been a thousands separator.
    commas_are_decimal: bool,
}

impl WeightParser {
    pub fn parse(&mut self, line: u64, cell: &[u8]) -> Result<f64> {
        ensure!(
            !cell.is_empty(),
            Format,
            "the weight, in the third column, is missing"
        );
        let text = str::from_utf8(cell).unwrap_or_default();
        let parsed = text.parse().ok().or_else(|| {
            let (whole, fraction) = text.split_once(',')?;
            self.first_comma.get_or_insert_with(|| (line, quoted(cell)));
            self.commas_are_decimal |= !is_thousands(whole, fraction);
            format!("{whole}.{fraction}").parse().ok()
        });
        let weight: f64 =
            parsed.ok_or_else(|| error!(Format, "the weight {} is not a number", quoted(cell)))?;
        if self.first_point.is_none() && cell.contains(&b'.') {
            self.first_point = Some(line);
        }
        limits::usable_weight(weight, format_args!("{text:.80}"))?;
        Ok(weight)
    }

    /// Fails if the file as a whole leaves the meaning of its commas open.
    pub fn finish(self) -> Result<()> {
        let Some((line, weight)) = self.first_comma else {
            return Ok(());
        };
        let doubt = match self.first_point {
            Some(point) => format!("has a comma, but the one on line {point} has a point"),
            None if self.commas_are_decimal => return Ok(()),
            None => "has either a decimal comma or a thousands separator".to_owned(),
        };
        let fix = "write weights with a decimal point and no thousands separator";
        Err(at_line(
            line,
            error!(Format, "the weight {weight} {doubt}: {fix}"),
        ))
    }
}
