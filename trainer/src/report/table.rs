//! A table, and the formats that it is written in. Text from users' files stays text in each.

use anyhow::Result;
use anyorder_shared::metrics::Estimate;
use anyorder_shared::text::{csv_cell, one_line};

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

    /// What each of the cell's fields in CSV adds to its column's name.
    fn csv_endings(&self) -> &[&str] {
        match self {
            Self::Text(_) | Self::Number(..) => &[""],
            Self::Estimate(..) => &["", "_low", "_high"],
            Self::Spread(..) => &["", "_sd"],
        }
    }

    fn csv_fields(&self) -> Vec<String> {
        let plain = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        match self {
            Self::Text(text) => vec![csv_cell(text)],
            Self::Number(value, _) => vec![plain(*value)],
            Self::Spread(mean, deviation, _) => vec![plain(*mean), plain(*deviation)],
            Self::Estimate(estimate, _) => {
                let parts = estimate.map(|e| [e.value, e.interval[0], e.interval[1]]);
                (0..3).map(|part| plain(parts.map(|parts| parts[part]))).collect()
            }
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
    pub fn csv(&self) -> Result<Vec<u8>> {
        let mut writer = csv::Writer::from_writer(Vec::new());
        let names = self.header.iter().zip(&self.rows[0]).flat_map(|(name, cell)| {
            let name = name.rsplit_once(SIZE_MARK).map_or(&name[..], |(name, _)| name);
            let name = csv_cell(&name.replace(' ', "_"));
            cell.csv_endings().iter().map(move |ending| format!("{name}{ending}"))
        });
        writer.write_record(names)?;
        for row in &self.rows {
            writer.write_record(row.iter().flat_map(Cell::csv_fields))?;
        }
        Ok(writer.into_inner()?)
    }

    pub fn markdown(&self) -> String {
        let mut lines: Vec<Vec<String>> =
            self.lines().map(|line| line.iter().map(|cell| as_markdown(cell)).collect()).collect();
        lines.insert(1, self.by_kind("---", "--:").map(str::to_owned).collect());
        lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
    }

    /// The table as LaTeX, for the booktabs package.
    pub fn latex(&self) -> String {
        let escaped = |text: &String| {
            let letters = text.chars().map(|letter| match letter {
                '\\' => r"\textbackslash{}".into(),
                '~' => r"\textasciitilde{}".into(),
                '^' => r"\textasciicircum{}".into(),
                '<' => r"\textless{}".into(),
                '>' => r"\textgreater{}".into(),
                '|' => r"\textbar{}".into(),
                '±' => r"$\pm$".into(),
                // At the start of a row, these would be arguments of the `\\` before it.
                '[' | '*' => format!("{{{letter}}}"),
                '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
                _ => letter.to_string(),
            });
            letters.collect::<String>()
        };
        let cell = |cell: &Cell| match escaped(&cell.shown()) {
            text if cell.is_text() || text == "-" => text,
            number => number.replace('-', "$-$"),
        };
        let line = |cells: Vec<String>| cells.join(" & ") + " \\\\\n";
        let rows = self.rows.iter().map(|row| line(row.iter().map(cell).collect()));
        format!(
            "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
            self.by_kind('l', 'r').collect::<String>(),
            line(self.header.iter().map(|name| escaped(&one_line(name))).collect()),
            String::from_iter(rows),
        )
    }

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

/// Escapes `text` so that Markdown shows it as it is, on one line.
pub fn as_markdown(text: &str) -> String {
    let mark = |letter: char| r"\`*_[]<>|&~$".contains(letter).then_some('\\');
    one_line(text).chars().flat_map(|letter| mark(letter).into_iter().chain([letter])).collect()
}
