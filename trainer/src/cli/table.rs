//! A table, as a terminal shows it.

use console::{Alignment, measure_text_width, pad_str, style};

use crate::report::Table;

/// Pads the cells into columns, under a bold header.
pub fn aligned(table: &Table) -> String {
    let lines: Vec<_> = table.lines().collect();
    let width = |column: usize| {
        lines.iter().map(|line| measure_text_width(&line[column])).max().unwrap_or(0)
    };
    let columns: Vec<_> = (table.by_kind(Alignment::Left, Alignment::Right).enumerate())
        .map(|(column, alignment)| (width(column), alignment))
        .collect();
    let padded = |line: &Vec<String>| {
        let cells = line.iter().zip(&columns);
        let cells: Vec<_> =
            cells.map(|(text, &(width, side))| pad_str(text, width, side, None)).collect();
        cells.join("  ").trim_end().to_owned()
    };
    let header = style(padded(&lines[0])).bold().to_string();
    [header].into_iter().chain(lines[1..].iter().map(padded)).collect::<Vec<_>>().join("\n")
}
