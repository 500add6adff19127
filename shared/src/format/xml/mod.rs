//! Reads the XML that learning platforms export: Moodle's own, and QTI 1.2.
//!
//! `element` hands over one question's tree at a time, and `moodle` and `qti` interpret it.

mod element;
mod moodle;
mod qti;

use std::collections::HashSet;

use super::Collector;
use super::text::is_blank;
use crate::{Error, Result};
use element::Elements;

/// The texts and the right option of each QTI item in an archive's earlier documents.
pub type Seen = HashSet<(String, Option<usize>)>;

pub fn recognises(text: &str) -> bool {
    let starts = ["<?xml", "<!DOCTYPE", "<!doctype", "<!--", "<quiz", "<questestinterop"];
    let text = text.trim_start_matches(is_blank);
    let first_word = text.split([' ', '\n', '\t', '>']).next().unwrap_or_default();
    starts.iter().any(|start| text.starts_with(start))
        || text.starts_with('<') && first_word.ends_with(":questestinterop")
}

pub fn read(text: &str, collector: &mut Collector) -> Result<()> {
    let root = read_document(text, &mut Seen::new(), collector)?;
    match root.as_str() {
        moodle::ROOT | qti::ROOT => Ok(()),
        other => Err(Error::Format(format!("the file is XML with the root <{other}>; {KNOWN}"))),
    }
}

pub const KNOWN: &str = "Moodle XML and QTI 1.2 are read, so export it as one of those";

/// Reads a document's questions, if it is of a known kind, and returns the name of its root. An
/// archive may hold a QTI item in several documents, so those in `seen` are passed over.
pub fn read_document(text: &str, seen: &mut Seen, collector: &mut Collector) -> Result<String> {
    let mut elements = Elements::new(text);
    let root = elements.root()?;
    let (mut subject, mut found) = (None, Seen::new());
    if root == moodle::ROOT {
        while let Some(question) = elements.next_named(&["question"])? {
            collector.file.description = "Moodle XML".into();
            if let Some(draft) = moodle::draft(&question, &mut subject) {
                collector.push(question.line, question.check_texts().map(|()| draft))?;
            }
        }
    } else if root == qti::ROOT {
        collector.file.description = "QTI 1.2".into();
        let outcome = read_items(&mut elements, seen, &mut found, collector);
        // The items before a break are kept, so their copies must be known too.
        seen.extend(found);
        outcome?;
    }
    Ok(root)
}

fn read_items(
    elements: &mut Elements,
    seen: &Seen,
    found: &mut Seen,
    collector: &mut Collector,
) -> Result<()> {
    while let Some(part) = elements.next_named(&qti::PARTS)? {
        let Some(draft) = qti::draft(&part) else { continue };
        let identity = (qti::content(&part), draft.key.index().unwrap_or_default());
        if !seen.contains(&identity) {
            collector.push(part.line, part.check_texts().map(|()| draft))?;
            found.insert(identity);
        }
    }
    Ok(())
}
