//! What a row may have beside its question, options and answer: a passage, pins, and the columns
//! that a template shows.

use serde_json::Value;

use super::names::{Names, plain};
use super::value::{list, text, texts};
use crate::format::{Draft, Reason, Settings, key};

const CONTEXT: &[&str] = &[
    "context",
    "passage",
    "article",
    "premise",
    "paragraph",
    "story",
    "florespassage",
    "ctx",
    "dialogue",
];

/// The index within a row of each of those parts.
pub struct Extras {
    context: Vec<usize>,
    pinned: Option<usize>,
    /// Each column that is kept, by the name that the template has for it.
    kept: Vec<(String, usize)>,
    /// The object in which anyorder's own format has the columns that were kept.
    own_columns: Option<usize>,
}

impl Extras {
    /// `taken` are the columns of the question, its options and its answer. A template gets none
    /// of those, since they would fix the order or give the answer away.
    pub fn new(names: &Names, taken: &[usize], settings: &Settings) -> Result<Self, Reason> {
        let free = |name: &str| names.given(name).ok().filter(|at| !taken.contains(at));
        let context = match settings.context_column.as_deref() {
            Some("none") => Vec::new(),
            Some(given) => vec![names.given(given)?],
            None => CONTEXT.iter().filter_map(|name| free(name)).collect(),
        };
        let kept = settings.columns.iter().filter_map(|name| Some((name.clone(), free(name)?)));
        let kept = kept.collect();
        Ok(Self { context, pinned: free("pinned"), kept, own_columns: free("columns") })
    }

    pub fn has_passage(&self) -> bool {
        !self.context.is_empty()
    }

    pub fn uses(&self, index: usize) -> bool {
        self.context.contains(&index)
            || self.pinned == Some(index)
            || self.kept.iter().any(|&(_, at)| at == index)
    }

    pub fn add_to(&self, mut draft: Draft, values: &[Value]) -> Result<Draft, Reason> {
        let get = |at: usize| values.get(at).unwrap_or(&Value::Null);
        let mut passages = Vec::new();
        for &at in &self.context {
            let advice = |reason| format!("{reason}; `--context-column` names another, or `none`");
            let listed = sentences(get(at));
            passages
                .push(lines(listed.as_ref().unwrap_or(get(at)), "the passage").map_err(advice)?);
        }
        passages.retain(|passage| !passage.trim().is_empty());
        passages.dedup();
        draft.context = passages.join("\n");
        for (name, value) in
            self.own_columns.and_then(|at| get(at).as_object()).into_iter().flatten()
        {
            draft.columns.push((name.clone(), lines(value, name)?));
        }
        for (name, at) in &self.kept {
            draft.columns.push((name.clone(), lines(get(*at), name)?));
        }
        if let Some(pins) = self.pinned.map(get).filter(|_| draft.skip.is_none()) {
            draft.pinned = pinned(pins, &draft)?;
        }
        Ok(draft)
    }
}

/// Whether a value that stands beside several questions belongs to each.
pub fn is_inherited(name: &str, settings: &Settings) -> bool {
    let mut given = settings.context_column.iter().chain(&settings.columns);
    CONTEXT.contains(&plain(name).as_str()) || given.any(|own| own.eq_ignore_ascii_case(name))
}

/// The list of texts that pandas has printed into a cell. `[1, 2]` may be the passage itself.
fn sentences(cell: &Value) -> Option<Value> {
    cell.as_str().filter(|cell| cell.starts_with('['))?;
    list(cell).filter(|all| all.iter().all(Value::is_string)).map(Value::Array)
}

/// Reads a text, or a list of them with a line for each.
fn lines(value: &Value, what: &str) -> Result<String, Reason> {
    match value {
        Value::Array(all) => {
            Ok(all.iter().map(|line| text(line, what)).collect::<Result<Vec<_>, _>>()?.join("\n"))
        }
        _ => text(value, what),
    }
}

/// Pins are indices in a list. In a cell, a bare number could count from 0 or from 1, so they are
/// letters there, or an option's text.
fn pinned(pins: &Value, draft: &Draft) -> Result<Vec<usize>, Reason> {
    let letters = key::letters(draft.options.len());
    let by_name = |pin: &str| {
        let by_letter =
            letters.iter().position(|letter| letter.eq_ignore_ascii_case(key::bare(pin)));
        by_letter.or_else(|| draft.option_with_text(pin))
    };
    let unknown = |pin: &str| {
        format!("the pin {pin:?} is neither a letter, an option's text, nor an index in a list")
    };
    if let Some(all) = list(pins) {
        let find = |(pin, text): (&Value, String)| {
            pin.as_u64()
                .map(|index| index as usize)
                .or_else(|| by_name(&text))
                .ok_or(unknown(&text))
        };
        return all.iter().zip(texts(&all)?).map(find).collect();
    }
    match text(pins, "the pin")?.trim() {
        "" | "false" | "FALSE" => Ok(Vec::new()),
        whole if let Some(index) = by_name(whole) => Ok(vec![index]),
        several => several.split(',').map(|pin| by_name(pin.trim()).ok_or(unknown(pin))).collect(),
    }
}
