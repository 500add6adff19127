//! Results for people: tables, charts, and the page that holds them.

pub mod chart;
mod formats;
mod page;

pub use anyorder_shared::report::{Cell, SIZE_MARK, Table, Unit, headings};
pub use formats::as_markdown;
pub use page::{FIGURES, Figure, Folded, PAGE, Page, Part, TABLES};

pub const SUMMARY: &str = "summary.json";

/// What a report puts into its folder.
pub const OUTPUTS: [&str; 4] = [SUMMARY, PAGE, FIGURES, TABLES];
