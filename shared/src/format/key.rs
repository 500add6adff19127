//! Answer keys, as people write them.

use super::{Draft, Numbers, Reason, at};
use crate::Result;

/// A row's answer.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Key {
    #[default]
    Unknown,
    Known(usize),
    /// The answer is a bare number, whose meaning only the whole file can show.
    Number(BareNumber),
}

#[derive(Clone, Copy, PartialEq)]
pub struct BareNumber {
    value: u16,
    /// The option whose text is this number, if there is one.
    as_text: Option<usize>,
    /// How the options' own labels count, if they are numbers.
    labelled: Option<Numbers>,
}

impl Key {
    pub fn index(self) -> Option<usize> {
        match self {
            Self::Known(index) => Some(index),
            Self::Unknown | Self::Number(_) => None,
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
                _ => return Err(unknown_key(key, labels)),
            },
        };
        Ok(self)
    }

    /// Sets the answer as [`Self::with_label`] does, but here the labels are not the row's own, so
    /// that a number may mean several things.
    pub fn with_key(mut self, key: &str, labels: &[String]) -> Result<Self, Reason> {
        let Some(value) = whole_number(key.trim()) else {
            // Numbered columns may still have letters for answers.
            let is_numbered = whole_number(bare(key.trim())).is_some();
            let usable = if is_numbered { labels.to_vec() } else { letters(labels.len()) };
            return self.with_label(key, &usable);
        };
        let labelled = match labels.first().map(String::as_str) {
            Some("0") => Some(Numbers::FromZero),
            Some("1") => Some(Numbers::FromOne),
            _ => None,
        };
        let as_text = self.option_with_text(key.trim());
        let as_text = as_text.or_else(|| self.option_with_text(&value.to_string()));
        self.key = Key::Number(BareNumber { value, as_text, labelled });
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

    fn number(&self) -> Option<BareNumber> {
        match self.key {
            Key::Number(number) => Some(number),
            _ => None,
        }
    }

    /// The option that the answer's number stands for under `meaning`, if there is one.
    fn numbered(&self, meaning: Numbers) -> Option<usize> {
        let BareNumber { value, as_text, .. } = self.number()?;
        let index = match meaning {
            Numbers::FromZero => Some(value.into()),
            Numbers::FromOne => usize::from(value).checked_sub(1),
            Numbers::Text => as_text,
        };
        index.filter(|&index| index < self.options.len())
    }
}

fn unknown_key(key: &str, labels: &[String]) -> Reason {
    let is_label = |part: &str| labels.iter().any(|label| label.eq_ignore_ascii_case(part.trim()));
    if key.split([',', ';', '/', '&']).all(is_label) {
        return format!("the answer {key:?} names several options, and a question has one");
    }
    format!(
        "the answer {key:?} is neither an option's text nor one of the labels {}",
        labels.join(", ")
    )
}

fn described(meaning: Numbers) -> &'static str {
    match meaning {
        Numbers::FromZero => "counted from 0",
        Numbers::FromOne => "counted from 1",
        Numbers::Text => "the options' texts",
    }
}

/// Gives all bare numbers the one meaning that fits the whole file, and says which if it was not `given`.
pub fn settle_numbers(
    drafts: &mut [(usize, Draft)],
    given: Option<Numbers>,
) -> Result<Option<String>> {
    let numbered: Vec<_> = drafts.iter().filter(|(_, draft)| draft.number().is_some()).collect();
    let Some(labelled) = numbered.iter().find_map(|(_, draft)| Some(draft.number()?.labelled))
    else {
        return Ok(None);
    };
    // Beside letters or words, a number is an option's text.
    let is_mixed = drafts.iter().any(|(_, draft)| draft.key.index().is_some());
    let mut meanings = match given {
        Some(given) => vec![given],
        None if is_mixed => vec![Numbers::Text],
        None => vec![Numbers::Text, Numbers::FromZero, Numbers::FromOne],
    };
    for &(line, draft) in &numbered {
        let so_far: Vec<_> = meanings.iter().copied().map(described).collect();
        meanings.retain(|&meaning| draft.numbered(meaning).is_some());
        if let Some(BareNumber { value, .. }) = draft.number().filter(|_| meanings.is_empty()) {
            return Err(at(*line)(format!(
                "the answer {value} is none of the {} options, if numbers are {}; \
                 `--answer-numbers` says what they mean",
                draft.options.len(),
                so_far.join(" or ")
            )));
        }
    }
    if labelled.is_some_and(|labelled| meanings.contains(&labelled)) {
        meanings.retain(|&meaning| Some(meaning) == labelled || meaning == Numbers::Text);
    }
    let meaning = meanings[0];
    let differs = |draft: &Draft| {
        let text = |meaning| draft.numbered(meaning).map(|index| draft.options[index].trim());
        meanings.iter().any(|&other| text(other) != text(meaning))
    };
    if let Some((line, _)) = numbered.iter().find(|(_, draft)| differs(draft)) {
        let possible: Vec<_> = meanings.iter().copied().map(described).collect();
        return Err(at(*line)(format!(
            "the answers are numbers, and the file does not show whether they are {}; \
             give `--answer-numbers from-0`, `from-1` or `text`",
            possible.join(" or ")
        )));
    }
    for (_, draft) in drafts {
        draft.key = draft.numbered(meaning).map_or(draft.key, Key::Known);
    }
    let is_news = given.is_none() && meaning != Numbers::Text;
    Ok(is_news.then(|| format!("the answers are numbers, {}", described(meaning))))
}
