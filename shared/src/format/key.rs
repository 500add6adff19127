//! Answer keys, as people write them.

use super::{Draft, Reason};

impl Draft {
    /// Sets the answer from `key`: one of the row's own `labels`, as in `b`, `B)` or `(B)`, or else
    /// an option's text. An empty key means that the answer is unknown.
    pub(super) fn with_key(mut self, key: &str, labels: &[String]) -> Result<Self, Reason> {
        let key = key.trim();
        if key.is_empty() {
            return Ok(self);
        }
        let bare = key.trim_start_matches('(').trim_end_matches([')', '.']);
        let mut labelled =
            (0..labels.len()).filter(|&index| labels[index].trim().eq_ignore_ascii_case(bare));
        let by_label = labelled.next();
        if labelled.next().is_some() {
            return Err(format!("more than one option has the label {key:?}"));
        }
        let by_text = self.options.iter().position(|option| option.trim() == key);
        match (by_label, by_text) {
            (Some(label), Some(text)) if self.options[label].trim() != key => {
                self.notices.push(format!(
                    "the answer {key:?} was read as a label, though it is also the text of option {}",
                    text + 1
                ));
            }
            // Among numeric options, "2" could as well count them, from 0 or from 1.
            (None, Some(_))
                if key.parse().is_ok_and(|number: usize| number <= self.options.len()) =>
            {
                return Err(format!(
                    "the answer {key:?} could be an option's number or its text; give its label: {}",
                    labels.join(", ")
                ));
            }
            (None, None) => {
                return Err(format!(
                    "the answer {key:?} is neither an option's text nor one of the labels {}",
                    labels.join(", ")
                ));
            }
            _ => {}
        }
        self.answer = by_label.or(by_text);
        Ok(self)
    }
}

/// A, B, C and so on, for as many options as letters go.
pub fn letters(count: usize) -> Vec<String> {
    ('A'..='Z').take(count).map(String::from).collect()
}
