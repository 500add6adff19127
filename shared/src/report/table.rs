//! A table, with its numbers as people are shown them.

use crate::metrics::Estimate;
use crate::text::one_line;

/// What sets a heading's name apart from the number of questions that follows it.
pub const SIZE_MARK: &str = " (n=";

#[derive(Default)]
pub struct Table {
    /// The name of the table's files, without an extension.
    pub name: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    /// CSV drops the end of a heading from [`SIZE_MARK`] on, so that a script can name the column.
    pub header: Vec<String>,
    /// Each column holds one kind of cell.
    pub rows: Vec<Vec<Cell>>,
}

pub enum Cell {
    Text(String),
    Number(Option<f64>, Unit),
    Estimate(Option<Estimate>, Unit),
    /// A mean, and the standard deviation of what it is the mean of.
    Spread(Option<f64>, Option<f64>, Unit),
}

/// How a number is shown to people. CSV always has it whole and unscaled.
#[derive(Clone, Copy)]
pub enum Unit {
    Percent,
    /// A difference of percentages, with its sign.
    Points,
    Decimals(usize),
}

impl Cell {
    pub fn text(text: impl std::fmt::Display) -> Self {
        Self::Text(one_line(text))
    }

    pub fn count(count: usize) -> Self {
        Self::Number(Some(count as f64), Unit::Decimals(0))
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::Text(_))
    }

    pub fn shown(&self) -> String {
        match *self {
            Self::Text(ref text) => text.clone(),
            Self::Number(Some(value), unit) | Self::Spread(Some(value), None, unit) => {
                unit.show(value)
            }
            Self::Spread(Some(mean), Some(deviation), unit) => {
                format!("{} ± {}", unit.show(mean), unit.show(deviation))
            }
            Self::Estimate(Some(Estimate { value, interval: [low, high] }), unit) => {
                format!("{} ({}, {})", unit.show(value), unit.show(low), unit.show(high))
            }
            Self::Number(None, _) | Self::Estimate(None, _) | Self::Spread(None, ..) => "-".into(),
        }
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
        // A sum that is zero but for rounding must not show a minus sign.
        let value = if value.abs() < 1e-12 { 0.0 } else { value };
        match self {
            Self::Percent => format!("{:.1}", 100.0 * value),
            Self::Points => format!("{:+.1}", 100.0 * value),
            Self::Decimals(decimals) => format!("{value:.decimals$}"),
        }
    }
}

impl Table {
    /// For each column, `text` or `number` according to its cells. The table must have a row.
    pub fn by_kind<T: Copy>(&self, text: T, number: T) -> impl Iterator<Item = T> {
        self.rows[0].iter().map(move |cell| if cell.is_text() { text } else { number })
    }

    /// The header, then the rows.
    pub fn lines(&self) -> impl Iterator<Item = Vec<String>> {
        let header = self.header.iter().map(one_line).collect();
        [header]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().map(Cell::shown).collect()))
    }
}

pub fn headings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}
