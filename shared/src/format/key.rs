//! Answer keys, as people write them.

use super::draft::SEVERAL_RIGHT;
use super::numbers::{BareNumber, Convention};
use super::{Draft, Numbers, Reason};

/// A row's answer.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Key {
    #[default]
    Unknown,
    Known(usize),
    /// The answer is a bare number, whose meaning only the whole file can show.
    Number(BareNumber),
    /// The answer is this number, which is none of the options under the file's meaning.
    Misfit(i64, Numbers),
}

impl Key {
    /// The right option, if it is known. The error is that the answer is none of the options.
    pub fn index(self) -> Result<Option<usize>, Reason> {
        match self {
            Self::Known(index) => Ok(Some(index)),
            Self::Unknown | Self::Number(_) => Ok(None),
            Self::Misfit(value, meaning) => Err(format!(
                "the answer {value} is none of the options, if numbers are {}; \
                 `--answer-numbers` says what they mean",
                meaning.described()
            )),
        }
    }
}

/// Returns the labels A, B, C and so on for `count` options, up to Z.
pub fn letters(count: usize) -> Vec<String> {
    ('A'..='Z').take(count).map(String::from).collect()
}

/// Extracts the label from a key such as `b`, `B)`, `(B)` or `Option B`.
pub fn bare(key: &str) -> &str {
    let after = |word: &str| {
        let (start, rest) = key.split_at_checked(word.len())?;
        (start.eq_ignore_ascii_case(word) && !rest.is_empty()).then_some(rest)
    };
    let label = ["option", "choice", "answer"].into_iter().find_map(after).unwrap_or(key);
    label.trim_start_matches([' ', '_', '(', '[']).trim_end_matches([')', ']', '.', ':'])
}

/// Parses a whole number. It accepts `1.0`, which pandas writes where a column has gaps.
pub fn whole_number(text: &str) -> Option<u16> {
    let digits = text.strip_suffix(".0").unwrap_or(text);
    digits.parse().ok().filter(|_| !digits.starts_with('+'))
}

pub const HIDDEN: &str = "the answer -1 was read as unknown";

/// Whether a key is -1, which the hub gives a row whose label it hides.
pub fn is_hidden(key: &str) -> bool {
    matches!(key.trim(), "-1" | "-1.0")
}

/// What follows the label in `B) text`, `(b) text` or `B. text`.
pub fn after_label<'a>(option: &'a str, label: &str) -> Option<&'a str> {
    let (prefix, rest) =
        option.strip_prefix('(').unwrap_or(option).split_at_checked(label.len())?;
    let text = rest.strip_prefix(')').or(rest.strip_prefix(". "))?.trim();
    (prefix.eq_ignore_ascii_case(label) && !text.is_empty()).then_some(text)
}

impl Draft {
    /// Strips the letters from options that carry their own, which would reveal the original order.
    pub fn unlabelled(mut self) -> Self {
        let labels = letters(self.options.len());
        let text = |(index, option): (usize, &String)| match option.as_str() {
            "" => Some(String::new()),
            option => after_label(option, labels.get(index)?).map(Into::into),
        };
        match self.options.iter().enumerate().map(text).collect::<Option<Vec<_>>>() {
            Some(texts) if texts != self.options => self.options = texts,
            _ => return self,
        }
        self.noting("the options' own letters were removed")
    }

    /// Sets the answer from one of the row's own `labels`, or else from an option's text. An empty
    /// key means that the answer is unknown.
    pub fn with_label(mut self, key: &str, labels: &[String]) -> Result<Self, Reason> {
        let key = key.trim();
        let labelled = |label: &str| {
            let is_it = |&index: &usize| labels[index].trim().eq_ignore_ascii_case(label);
            match (0..labels.len()).filter(is_it).collect::<Vec<_>>()[..] {
                [_, _, ..] => Err(format!("more than one option has the label {label:?}")),
                ref found => Ok(found.first().copied()),
            }
        };
        if key.is_empty() {
            return Ok(self);
        }
        self.key = match (labelled(bare(key))?, self.option_with_text(key)) {
            (Some(label), Some(text))
                if self.options[label].trim() != self.options[text].trim() =>
            {
                self.notices.push(format!(
                    "the answer {key:?} was read as a label, though it is also the text of option {}",
                    text + 1
                ));
                Key::Known(label)
            }
            (Some(label), _) => Key::Known(label),
            (None, Some(text)) => Key::Known(text),
            // A key such as `B. Paris` has a label and a text, which must agree.
            (None, None) => match key.split_once(' ') {
                Some((label, text))
                    if let Some(index) = labelled(bare(label))?
                        && self.options[index].trim() == text.trim() =>
                {
                    Key::Known(index)
                }
                _ if names_several(key, labels) => return Ok(Self::skipped(SEVERAL_RIGHT)),
                _ => {
                    return Err(format!(
                        "the answer {key:?} is neither an option's text nor one of the labels {}",
                        labels.join(", ")
                    ));
                }
            },
        };
        Ok(self)
    }

    /// Sets the answer as [`Self::with_label`] does, but here the labels are not the row's own, so
    /// that a number may mean several things.
    pub fn with_key(mut self, key: &str, labels: &[String]) -> Result<Self, Reason> {
        if is_hidden(key) && self.option_with_text(key.trim()).is_none() {
            return Ok(self.noting(HIDDEN));
        }
        let Some(value) = whole_number(key.trim()) else {
            // Numbered columns may still have letters for answers.
            let is_numbered = whole_number(bare(key.trim())).is_some();
            let usable = if is_numbered { labels.to_vec() } else { letters(labels.len()) };
            return self.with_label(key, &usable);
        };
        let convention = match labels.first().map(String::as_str) {
            Some("0") => Convention::Labels(Numbers::FromZero),
            Some("1") => Convention::Labels(Numbers::FromOne),
            _ => Convention::None,
        };
        let as_text = self.option_with_text(key.trim());
        let as_text = as_text.or_else(|| self.option_with_text(&value.to_string()));
        self.key = Key::Number(BareNumber { value: value.into(), as_text, convention });
        Ok(self)
    }

    /// Finds the option with this text. Letter case is ignored, unless it tells two options apart.
    pub fn option_with_text(&self, text: &str) -> Option<usize> {
        let options = || self.options.iter().map(|option| option.trim());
        options().position(|option| option == text).or_else(|| {
            let text = text.to_lowercase();
            let mut alike =
                options().enumerate().filter(|(_, option)| option.to_lowercase() == text);
            let (index, first) = alike.next()?;
            alike.all(|(_, other)| other == first).then_some(index)
        })
    }
}

/// Whether a key such as `A, C` or `1;3` lists several of `labels`.
fn names_several(key: &str, labels: &[String]) -> bool {
    let is_label = |part: &str| {
        let is_number =
            whole_number(part).is_some_and(|number| usize::from(number) <= labels.len());
        is_number || labels.iter().any(|label| label.eq_ignore_ascii_case(part))
    };
    let parts = Vec::from_iter(key.split([',', ';', '/', '&']).map(str::trim));
    parts.len() > 1 && parts.into_iter().all(is_label)
}
