//! An evaluation's figures and tables. The command line writes its report from them, and a
//! visitor's browser derives them again to check that report.

mod summary;
mod table;
pub mod tables;

pub use summary::{Difference, EntrySummary, Outline, OutlineEntry, Summary};
pub use table::{Cell, SIZE_MARK, Table, Unit, headings};
