//! Markdown tables, and figures beside their targets.

use std::fmt::{self, Display};

/// The cell of a figure that was not measured.
pub const BLANK: &str = "-";

/// A table that prints each row as soon as it is measured, and nothing if it has none.
pub struct Table<const COLUMNS: usize> {
    heading: Option<(&'static str, [&'static str; COLUMNS])>,
}

impl<const COLUMNS: usize> Table<COLUMNS> {
    /// A table with no rows yet.
    pub fn new(title: &'static str, columns: [&'static str; COLUMNS]) -> Self {
        Self {
            heading: Some((title, columns)),
        }
    }

    /// Prints a row.
    pub fn row(&mut self, cells: [&dyn Display; COLUMNS]) {
        if let Some((title, columns)) = self.heading.take() {
            println!(
                "\n### {title}\n\n| {} |\n{}|",
                columns.join(" | "),
                "|---".repeat(COLUMNS)
            );
        }
        println!("| {} |", cells.map(ToString::to_string).join(" | "));
    }
}

/// A measured value, if there is one, and the target that it is held to, if there is one.
#[derive(Clone, Copy)]
pub struct Figure {
    value: Option<f64>,
    /// The lowest and highest value, if `value` is the median of several.
    range: Option<(f64, f64)>,
    target: Option<Target>,
}

/// A bound on a figure.
#[derive(Clone, Copy)]
pub enum Target {
    /// This or more.
    AtLeast(f64),
    /// This or less.
    AtMost(f64),
    /// Less than this.
    Under(f64),
}

/// `value`, to be shown to three significant digits or as a whole number.
pub fn figure(value: impl Into<Option<f64>>) -> Figure {
    Figure {
        value: value.into(),
        range: None,
        target: None,
    }
}

impl Figure {
    /// The median of `values`, to be shown with their range. There must be at least one.
    pub fn median_of(mut values: Vec<f64>) -> Self {
        values.sort_by(f64::total_cmp);
        let last = values.len() - 1;
        Self {
            range: Some((values[0], values[last])),
            ..figure(values[last / 2].midpoint(values[last.div_ceil(2)]))
        }
    }

    /// The value, if it was measured.
    pub fn value(self) -> Option<f64> {
        self.value
    }

    /// This figure, followed by `target` and whether it is met.
    pub fn against(self, target: impl Into<Option<Target>>) -> Self {
        Self {
            target: target.into(),
            ..self
        }
    }
}

impl Display for Figure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(value) = self.value else {
            return f.write_str(BLANK);
        };
        let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 4.0) as usize;
        write!(f, "{value:.decimals$}")?;
        if let Some((low, high)) = self.range {
            write!(f, " [{} to {}]", figure(low), figure(high))?;
        }
        let (sign, bound, met) = match self.target {
            None => return Ok(()),
            Some(Target::AtLeast(bound)) => ("≥", bound, value >= bound),
            Some(Target::AtMost(bound)) => ("≤", bound, value <= bound),
            Some(Target::Under(bound)) => ("<", bound, value < bound),
        };
        write!(
            f,
            " ({sign} {bound}: {})",
            if met { "met" } else { "**missed**" }
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn verdicts_use_the_unrounded_value() {
        let shown = |value: f64, target| figure(value).against(target).to_string();
        assert_eq!(shown(4.999, Target::AtLeast(5.0)), "5.00 (≥ 5: **missed**)");
        assert_eq!(shown(5.0, Target::AtLeast(5.0)), "5.00 (≥ 5: met)");
        assert_eq!(
            shown(150.2, Target::AtMost(150.0)),
            "150 (≤ 150: **missed**)"
        );
        assert_eq!(shown(2.0, Target::Under(2.0)), "2.00 (< 2: **missed**)");
        assert_eq!(shown(0.1234, Target::Under(2.0)), "0.123 (< 2: met)");
    }

    #[test]
    fn what_was_not_measured_has_no_verdict() {
        assert_eq!(
            figure(None).against(Target::AtLeast(5.0)).to_string(),
            BLANK
        );
    }
}
