//! Results for people: tables, charts, and the page that holds them.

pub mod chart;
mod page;
mod table;

pub use page::{FIGURES, Figure, Folded, PAGE, Page, Part, TABLES};
pub use table::{Cell, SIZE_MARK, Table, Unit, as_markdown, headings};

pub const SUMMARY: &str = "summary.json";

/// What a report puts into its folder.
pub const OUTPUTS: [&str; 4] = [SUMMARY, PAGE, FIGURES, TABLES];
