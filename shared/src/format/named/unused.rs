//! The columns that are not used. One may be a passage that the questions need.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::format::Collector;
use crate::text::shell_command;

/// The most columns that are reported.
const MOST: usize = 12;
/// A text of this many characters is more than a tag or a name.
const LONG_TEXT: usize = 80;
/// These are known to be no part of the question: CommonsenseQA's topic, and anyorder's own fields.
const BOOKKEEPING: [&str; 3] = ["question_concept", "option_indices", "columns"];

#[derive(Default)]
pub struct Unused {
    /// Each name, in the order in which they were met, with whether it has held a long text.
    named: Vec<(String, bool)>,
    /// The index of each of a table's columns that has cells but no heading.
    pub unheaded: BTreeSet<usize>,
}

impl Unused {
    pub fn note(&mut self, name: &str, value: &Value) {
        let is_long = is_long(value);
        if let Some((_, has_been_long)) = self.named.iter_mut().find(|(own, _)| own == name) {
            *has_been_long |= is_long;
        } else if !name.is_empty() && !BOOKKEEPING.contains(&name) {
            // A long text is the one that matters, so it has room of its own.
            let room = if is_long { 2 * MOST } else { MOST };
            self.named.extend((self.named.len() < room).then(|| (name.into(), is_long)));
        }
    }

    pub fn report(self, collector: &mut Collector) {
        let is_any = !self.named.is_empty() || !self.unheaded.is_empty();
        let of_answers = (is_any && !collector.has_answers()).then(|| {
            "no row has an answer; if an unused column holds it, `--answer-column` names that"
                .to_owned()
        });
        let of_unheaded = (self.unheaded.iter().take(MOST))
            .map(|index| format!("column {} has no heading and is not used", index + 1));
        let (long, short): (Vec<_>, Vec<_>) =
            self.named.into_iter().partition(|&(_, is_long)| is_long);
        let of_long = long.iter().map(|(name, _)| {
            let flag = shell_command(["--context-column", name]);
            format!("the column {name:?} holds long text and is not used; `{flag}` shows it to the model")
        });
        let of_short = match &Vec::from_iter(short.iter().map(|(name, _)| format!("{name:?}")))[..]
        {
            [] => None,
            [only] => Some(format!("the column {only} is not used")),
            several => Some(format!("the columns {} are not used", several.join(", "))),
        };
        collector.file.notices.extend(of_long.chain(of_short).chain(of_unheaded).chain(of_answers));
    }
}

fn is_long(value: &Value) -> bool {
    let parts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let texts = || parts.iter().filter_map(Value::as_str);
    // An address or a hash has no words.
    texts().flat_map(str::chars).nth(LONG_TEXT).is_some()
        && texts().any(|text| text.contains(' ') || !text.is_ascii())
}
