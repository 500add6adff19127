//! Results for people: tables, charts, and the page that holds them.

pub mod chart;
mod page;
mod table;

pub use page::{Figure, PAGE, Page, Part};
pub use table::{Cell, Table, Unit, as_markdown};

pub const SUMMARY: &str = "summary.json";

/// What a report puts into its folder.
pub const OUTPUTS: [&str; 4] = [SUMMARY, PAGE, page::FIGURES, page::TABLES];
