//! A table, and the formats that it is written in. Text from users' files stays text in each.

use anyhow::Result;
use anyorder_shared::metrics::Estimate;
use anyorder_shared::text::{csv_cell, one_line};

pub struct Table {
    /// The name of the table's files, without an extension.
    pub name: &'static str,
    pub title: &'static str,
    pub note: &'static str,
    pub header: Vec<&'static str>,
    /// Each column holds one kind of cell.
    pub rows: Vec<Vec<Cell>>,
}

pub enum Cell {
    Text(String),
    Number(Option<f64>, Unit),
    Estimate(Option<Estimate>, Unit),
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
            Self::Number(Some(value), unit) => unit.show(value),
            Self::Estimate(Some(Estimate { value, interval: [low, high] }), unit) => {
                format!("{} ({}, {})", unit.show(value), unit.show(low), unit.show(high))
            }
            Self::Number(None, _) | Self::Estimate(None, _) => "-".into(),
        }
    }

    fn csv_fields(&self) -> Vec<String> {
        let plain = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
        match self {
            Self::Text(text) => vec![csv_cell(text)],
            Self::Number(value, _) => vec![plain(*value)],
            Self::Estimate(estimate, _) => {
                let parts = estimate.map(|e| [e.value, e.interval[0], e.interval[1]]);
                (0..3).map(|part| plain(parts.map(|parts| parts[part]))).collect()
            }
        }
    }
}

impl Unit {
    pub fn show(self, value: f64) -> String {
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
            let name = name.replace(' ', "_");
            let endings = ["", "_low", "_high"].into_iter().take(cell.csv_fields().len());
            endings.map(move |ending| format!("{name}{ending}"))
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
                // At the start of a row, these would be arguments of the `\\` before it.
                '[' | '*' => format!("{{{letter}}}"),
                '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{letter}"),
                _ => letter.to_string(),
            });
            letters.collect::<String>()
        };
        let row = |line: Vec<String>| line.iter().map(escaped).collect::<Vec<_>>().join(" & ");
        let rows: Vec<_> = self.lines().map(|line| row(line) + " \\\\\n").collect();
        format!(
            "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
            self.by_kind('l', 'r').collect::<String>(),
            rows[0],
            rows[1..].concat(),
        )
    }

    /// For each column, `text` or `number` according to its cells. The table must have a row.
    pub fn by_kind<T: Copy>(&self, text: T, number: T) -> impl Iterator<Item = T> {
        self.rows[0].iter().map(move |cell| if cell.is_text() { text } else { number })
    }

    /// The header, then the rows.
    pub fn lines(&self) -> impl Iterator<Item = Vec<String>> {
        let header = self.header.iter().map(|&name| name.to_owned()).collect();
        [header]
            .into_iter()
            .chain(self.rows.iter().map(|row| row.iter().map(Cell::shown).collect()))
    }
}

/// Escapes `text` so that Markdown shows it as it is, on one line.
pub fn as_markdown(text: &str) -> String {
    let mark = |letter: char| r"\`*_[]<>|&~$".contains(letter).then_some('\\');
    one_line(text).chars().flat_map(|letter| mark(letter).into_iter().chain([letter])).collect()
}
