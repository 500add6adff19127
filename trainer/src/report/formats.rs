//! The formats that a table is written in. Text from users' files stays text in each.

use anyhow::Result;
use anyorder_shared::report::{Cell, SIZE_MARK, Table};
use anyorder_shared::text::{csv_cell, one_line};

pub fn csv(table: &Table) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let names = table.header.iter().zip(&table.rows[0]).flat_map(|(name, cell)| {
        let name = name.rsplit_once(SIZE_MARK).map_or(&name[..], |(name, _)| name);
        let name = csv_cell(&name.replace(' ', "_"));
        csv_endings(cell).iter().map(move |ending| format!("{name}{ending}"))
    });
    writer.write_record(names)?;
    for row in &table.rows {
        writer.write_record(row.iter().flat_map(csv_fields))?;
    }
    Ok(writer.into_inner()?)
}

pub fn markdown(table: &Table) -> String {
    let mut lines: Vec<Vec<String>> =
        table.lines().map(|line| line.iter().map(|cell| as_markdown(cell)).collect()).collect();
    lines.insert(1, table.by_kind("---", "--:").map(str::to_owned).collect());
    lines.iter().map(|line| format!("| {} |\n", line.join(" | "))).collect()
}

/// The table as LaTeX, for the booktabs package.
pub fn latex(table: &Table) -> String {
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
    let rows = table.rows.iter().map(|row| line(row.iter().map(cell).collect()));
    format!(
        "\\begin{{tabular}}{{{}}}\n\\toprule\n{}\\midrule\n{}\\bottomrule\n\\end{{tabular}}\n",
        table.by_kind('l', 'r').collect::<String>(),
        line(table.header.iter().map(|name| escaped(&one_line(name))).collect()),
        String::from_iter(rows),
    )
}

/// Escapes `text` so that Markdown shows it as it is, on one line.
pub fn as_markdown(text: &str) -> String {
    let mark = |letter: char| r"\`*_[]<>|&~$".contains(letter).then_some('\\');
    one_line(text).chars().flat_map(|letter| mark(letter).into_iter().chain([letter])).collect()
}

/// What each of a cell's fields in CSV adds to its column's name.
fn csv_endings(cell: &Cell) -> &'static [&'static str] {
    match cell {
        Cell::Text(_) | Cell::Number(..) => &[""],
        Cell::Estimate(..) => &["", "_low", "_high"],
        Cell::Spread(..) => &["", "_sd"],
    }
}

fn csv_fields(cell: &Cell) -> Vec<String> {
    let plain = |value: Option<f64>| value.map(|value| value.to_string()).unwrap_or_default();
    match cell {
        Cell::Text(text) => vec![csv_cell(text)],
        Cell::Number(value, _) => vec![plain(*value)],
        Cell::Spread(mean, deviation, _) => vec![plain(*mean), plain(*deviation)],
        Cell::Estimate(estimate, _) => {
            let parts = estimate.map(|e| [e.value, e.interval[0], e.interval[1]]);
            (0..3).map(|part| plain(parts.map(|parts| parts[part]))).collect()
        }
    }
}
