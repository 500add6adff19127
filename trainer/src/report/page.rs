//! A report: one self-contained HTML file, with its figures and tables also as files of their own.

use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::Table;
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
        let mut parts = Vec::new();
        for part in &self.parts {
            match part {
                Part::Figure(figure) => {
                    save(FIGURES, format!("{}.svg", figure.name), figure.svg.as_bytes())?;
                    parts.push(json!(figure));
                }
                Part::Table(table) if table.rows.is_empty() => {}
                Part::Table(table) => {
                    save(TABLES, format!("{}.csv", table.name), &table.csv()?)?;
                    save(TABLES, format!("{}.md", table.name), table.markdown().as_bytes())?;
                    save(TABLES, format!("{}.tex", table.name), table.latex().as_bytes())?;
                    parts.push(json!({
                        "title": table.title,
                        "note": table.note,
                        "kinds": table.by_kind("text", "number").collect::<Vec<_>>(),
                        "lines": table.lines().collect::<Vec<_>>(),
                    }));
                }
            }
        }
        // minijinja escapes every value as HTML, because the template's name ends in `.html`.
        let html = minijinja::Environment::new().render_named_str(
            PAGE,
            include_str!("page.html"),
            json!({"title": self.title, "facts": self.facts, "parts": parts}),
        )?;
        file::write_atomically(&folder.join(PAGE), html)
    }
}
