//! A report: one self-contained HTML file, with its figures and tables also as files of their own.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Table, formats};
use crate::store::file;

pub const PAGE: &str = "report.html";
pub const FIGURES: &str = "figures";
pub const TABLES: &str = "tables";

/// The content of a report.
pub struct Page {
    pub title: String,
    /// Sentences on what was run.
    pub facts: Vec<String>,
    pub parts: Vec<Part>,
}

pub enum Part {
    Figure(Figure),
    Table(Table),
    Folded(Folded),
}

/// Tables that open one by one, and are in the page alone.
pub struct Folded {
    pub title: String,
    pub note: &'static str,
    /// Each table, after the line that opens it.
    pub tables: Vec<(String, Table)>,
}

#[derive(Serialize)]
pub struct Figure {
    /// The name of the figure's file, without `.svg`.
    pub name: String,
    pub caption: String,
    pub svg: String,
}

impl Page {
    pub fn write(&self, folder: &Path) -> Result<()> {
        let save = |subfolder: &str, name: String, content: &[u8]| {
            file::create_folder(&folder.join(subfolder))?;
            file::write_atomically(&folder.join(subfolder).join(name), content)
        };
        for part in &self.parts {
            match part {
                Part::Figure(figure) => {
                    save(FIGURES, format!("{}.svg", figure.name), figure.svg.as_bytes())?;
                }
                Part::Table(table) if !table.rows.is_empty() => {
                    save(TABLES, format!("{}.csv", table.name), &formats::csv(table)?)?;
                    save(
                        TABLES,
                        format!("{}.md", table.name),
                        formats::markdown(table).as_bytes(),
                    )?;
                    save(TABLES, format!("{}.tex", table.name), formats::latex(table).as_bytes())?;
                }
                Part::Table(_) | Part::Folded(_) => {}
            }
        }
        file::write_atomically(&folder.join(PAGE), self.html()?)
    }

    pub fn html(&self) -> Result<String> {
        let parts = self.parts.iter().filter_map(|part| match part {
            Part::Figure(figure) => Some(json!(figure)),
            Part::Table(table) if table.rows.is_empty() => None,
            Part::Table(table) => {
                let tables = [shown(None, table)];
                Some(json!({"title": table.title, "note": table.note, "tables": tables}))
            }
            Part::Folded(Folded { title, note, tables }) => {
                let tables = tables.iter().map(|(line, table)| shown(Some(line), table));
                Some(json!({"title": title, "note": note, "tables": Vec::from_iter(tables)}))
            }
        });
        // minijinja escapes every value as HTML, because the template's name ends in `.html`.
        Ok(minijinja::Environment::new().render_named_str(
            PAGE,
            include_str!("page.html"),
            json!({"title": self.title, "facts": self.facts, "parts": Vec::from_iter(parts)}),
        )?)
    }
}

fn shown(opening_line: Option<&str>, table: &Table) -> Value {
    json!({
        "opening_line": opening_line,
        "kinds": Vec::from_iter(table.by_kind("text", "number")),
        "lines": Vec::from_iter(table.lines()),
    })
}
