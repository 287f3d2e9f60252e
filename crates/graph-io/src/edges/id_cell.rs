//! Classifies the text of an id as an integer, a name, or something ambiguous.

/// What a cell in a column of ids holds.
#[derive(Clone, Copy, PartialEq)]
pub enum IdCell {
    /// A 64-bit integer, written in the usual way.
    Integer(i64),
    /// An integer that was written as a float or with a plus sign: `12.0`, `1.200e+01`, `+12`.
    Respelled(i64),
    /// Digits that must be kept as a name, because they have a leading zero or do not fit 64 bits.
    Digits,
    /// Text that is a name if the other ids are names, but a damaged or missing number if they are
    /// numbers. The string says why.
    Ambiguous(&'static str),
    /// What a spreadsheet writes for a formula that failed.
    FailedFormula,
    /// Any other text.
    Name,
}

const MISSING: [&str; 9] = [
    "na", "nan", "n/a", "null", "none", "inf", "-inf", "\\n", "<na>",
];

/// Whether programs write exactly this for a missing value. Other spellings, as in `Nan` or `Na`, may
/// well be names.
pub fn marks_a_missing_value(cell: &[u8]) -> bool {
    let marks = [
        "NA", "N/A", "n/a", "<NA>", "NaN", "nan", "NULL", "null", "None", "\\N",
    ];
    marks.iter().any(|mark| mark.as_bytes() == cell)
}

impl IdCell {
    pub fn of(cell: &[u8]) -> Self {
        if let Some((id, [])) = plain_id(cell) {
            return Self::Integer(id as i64);
        }
        let starts_like_a_number = matches!(cell, [b'0'..=b'9' | b'+' | b'-' | b'.', ..]);
        if (MISSING.iter()).any(|word| cell.eq_ignore_ascii_case(word.as_bytes())) {
            Self::Ambiguous("may mark a missing value")
        } else if is_failed_formula(cell) {
            Self::FailedFormula
        } else if starts_like_a_number {
            str::from_utf8(cell).map_or(Self::Name, Self::of_number)
        } else {
            Self::Name
        }
    }

    fn of_number(text: &str) -> Self {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let signed = |digits: &str| {
            let id: i128 = digits.parse().ok()?;
            i64::try_from(if text.starts_with('-') { -id } else { id }).ok()
        };
        if is_digits(unsigned) {
            return match signed(unsigned) {
                _ if unsigned.starts_with('0') => Self::Digits,
                Some(id) if text.starts_with('+') => Self::Respelled(id),
                Some(id) => Self::Integer(id),
                None => Self::Digits,
            };
        }
        if has_thousands(unsigned) {
            return Self::Ambiguous("may have a thousands separator");
        }
        if text.replacen(',', ".", 1).parse::<f64>().is_err() {
            return Self::Name;
        }
        match whole_number(unsigned).map(|digits| signed(&digits)) {
            Ok(Some(id)) => Self::Respelled(id),
            Ok(None) => Self::Ambiguous(ROUNDED),
            Err(cause) => Self::Ambiguous(cause),
        }
    }

    /// Whether the cell is a number, even a damaged or missing one, and so cannot be a column's
    /// name.
    pub fn is_number(self) -> bool {
        self != Self::Name
    }

    pub fn is_integer(self) -> bool {
        matches!(self, Self::Integer(_) | Self::Respelled(_))
    }

    /// Why the cell is not a usable integer, worded to follow the cell in a message.
    pub fn why_no_number(self) -> &'static str {
        match self {
            Self::Digits => "has a leading zero or too many digits",
            Self::Ambiguous(cause) => cause,
            _ => "is not a number",
        }
    }
}

const ROUNDED: &str = "may have been rounded";

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The digits of a float that is an integer. They are read as text, so none is rounded.
fn whole_number(text: &str) -> Result<String, &'static str> {
    const NOT_WHOLE: &str = "is not a whole number";
    let (mantissa, exponent) = match text.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, exponent.parse::<u8>().or(Err(NOT_WHOLE))?),
        None => (text, 0),
    };
    let (whole, fraction) = mantissa.split_once(['.', ',']).unwrap_or((mantissa, ""));
    let (places, has_leading_zero) = (exponent.into(), whole.len() > 1 && whole.starts_with('0'));
    if whole.is_empty() || has_leading_zero {
        return Err(NOT_WHOLE);
    }
    let Some((shifted, rest)) = fraction.split_at_checked(places) else {
        // R writes 100000 as 1e+05, wherever that is exact and shorter.
        let is_from_r = text.contains("e+") && text.len() <= places && places < 15;
        return is_from_r
            .then(|| format!("{whole}{fraction:0<places$}"))
            .ok_or(ROUNDED);
    };
    // Without a point, 1234e0 is more likely hexadecimal.
    let is_whole = mantissa != whole && rest.bytes().all(|digit| digit == b'0');
    is_whole.then(|| [whole, shifted].concat()).ok_or(NOT_WHOLE)
}

/// Whether the text is digits in groups of three, as in `1,234` or `1.234.567`.
pub fn has_thousands(text: &str) -> bool {
    let mut groups = text.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
    let first = groups.next().unwrap_or_default();
    first.len() <= 3
        && first != text
        && is_digits(first)
        && !first.starts_with('0')
        && groups.all(|group| group.len() == 3 && is_digits(group))
}

/// Parses the id at the start of `text`, and returns it with the rest of the text. It accepts only
/// digits without a leading zero, and few enough to be sure that they fit an `i64`.
#[inline(always)]
pub fn plain_id(text: &[u8]) -> Option<(u64, &[u8])> {
    let (mut id, mut digits) = text.first_chunk().map_or((0, 0), leading_digits);
    if digits % 8 == 0 {
        while let Some(digit @ b'0'..=b'9') = text.get(digits) {
            id = id.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            digits += 1;
        }
    }
    let is_plain = digits == 1 || ((2..19).contains(&digits) && text[0] != b'0');
    is_plain.then(|| (id, &text[digits..]))
}

/// The value and the number of the digits at the start of `bytes`, computed without branches. A
/// loop would mispredict its exit for nearly every id.
#[inline(always)]
fn leading_digits(bytes: &[u8; 8]) -> (u64, usize) {
    const ONES: u64 = u64::MAX / 255;
    let values = u64::from_le_bytes(*bytes) ^ (ONES * b'0' as u64);
    let others = (values.wrapping_add(ONES * (0x80 - 10)) | values) & (ONES * 0x80);
    let count = others.trailing_zeros() / 8;
    let mut value = values.unbounded_shl(64 - 8 * count);
    value = (value * 10 + (value >> 8)) & 0x00ff_00ff_00ff_00ff;
    value = (value * 100 + (value >> 16)) & 0x0000_ffff_0000_ffff;
    value = (value * 10_000 + (value >> 32)) & 0xffff_ffff;
    (value, count as usize)
}

/// Whether a cell is a number, a mistyped one or a missing one.
pub fn looks_numeric(cell: &[u8]) -> bool {
    if cell.first().is_some_and(u8::is_ascii_digit) && !cell.contains(&b' ') {
        return true;
    }
    let text = String::from_utf8_lossy(cell);
    let count = |test: fn(char) -> bool| text.chars().filter(|&c| test(c)).count();
    let (digits, letters) = (count(char::is_numeric), count(char::is_alphabetic));
    (letters < digits && (letters == 0 || !text.contains(' '))) || IdCell::of(cell).is_number()
}

/// Whether `text` starts with what a spreadsheet writes for a formula that failed.
pub fn is_failed_formula(text: &[u8]) -> bool {
    let errors = ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#NUM!", "#DIV/0!"];
    errors
        .iter()
        .any(|error| text.starts_with(error.as_bytes()))
}
