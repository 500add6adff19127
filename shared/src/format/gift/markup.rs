//! The text of a GIFT file: its escapes, and the markup that it names.

use crate::format::html::Shown;

/// The control characters, which a backslash escapes.
const CONTROLS: &str = r"~=#{}:\";

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Plain,
    Html,
    Markdown,
}

impl Markup {
    /// Splits off a prefix such as `[html]`, and returns the markup that it names and the remaining
    /// text.
    pub fn of(text: &str, otherwise: Self) -> (Self, &str) {
        match text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some(("html", rest)) => (Self::Html, rest),
            Some(("markdown", rest)) => (Self::Markdown, rest),
            Some(("plain" | "moodle", rest)) => (Self::Plain, rest),
            _ => (otherwise, text),
        }
    }

    pub fn shown(self, written: &str) -> Shown {
        match self {
            Self::Plain => Shown::plain(&unescaped(written)),
            Self::Markdown => Shown::of_markdown(&unescaped(written)),
            Self::Html => Shown::of_html(&unescaped(written)),
        }
    }
}

/// Yields the characters that are not escaped, each with its byte index.
pub fn unescaped_chars(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut is_escaped = false;
    text.char_indices().filter(move |&(_, letter)| {
        let is_mark = !is_escaped;
        is_escaped = is_mark && letter == '\\';
        is_mark
    })
}

pub fn find(text: &str, mark: &str) -> Option<usize> {
    unescaped_chars(text).map(|(index, _)| index).find(|&index| text[index..].starts_with(mark))
}

/// A line end in the file is only a space; `\n` writes a real one.
pub fn unescaped(written: &str) -> String {
    let (mut text, mut letters) = (String::new(), written.chars().peekable());
    while let Some(letter) = letters.next() {
        let escaped =
            letters.next_if(|&next| letter == '\\' && (next == 'n' || CONTROLS.contains(next)));
        text.push(match (escaped, letter) {
            (Some('n'), _) => '\n',
            (Some(control), _) => control,
            (None, '\n') => ' ',
            (None, _) => letter,
        });
    }
    text
}

/// Whether the text has an HTML entity, such as `&eacute;`.
pub fn has_entity(text: &str) -> bool {
    let is_name = |name: &str| name.len() > 1 && name.chars().all(char::is_alphanumeric);
    text.split('&').skip(1).any(|rest| rest.split_once(';').is_some_and(|(name, _)| is_name(name)))
}
