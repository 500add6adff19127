//! The text of a GIFT file: its escapes, and the HTML that Moodle exports.

use std::sync::LazyLock;

use regex::{Captures, Regex};

/// The control characters, which a backslash escapes.
const CONTROLS: &str = r"~=#{}:\";

#[derive(Clone, Copy, PartialEq)]
pub enum Markup {
    Plain,
    Html,
}

impl Markup {
    /// Splits off a prefix such as `[html]`, and returns the markup that it names and the remaining
    /// text.
    pub fn of(text: &str, otherwise: Self) -> (Self, &str) {
        match text.trim_start().strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            Some(("html", rest)) => (Self::Html, rest),
            Some(("plain" | "markdown" | "moodle", rest)) => (Self::Plain, rest),
            _ => (otherwise, text),
        }
    }

    pub fn text(self, written: &str) -> String {
        let text = unescaped(written);
        let text = if self == Self::Html { without_html(&text) } else { text };
        text.trim().into()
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

/// Removes layout tags and decodes entities. Tags that carry meaning, such as `<sup>`, stay.
fn without_html(html: &str) -> String {
    static TAGS_AND_ENTITIES: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"<(/?(?:p|div|br|span|b|i|u|em|strong))(?: [^<>]*)?/?>|&(#?[a-zA-Z0-9]{2,8});")
            .expect("the pattern is fixed")
    });
    let replaced = |found: &Captures| match (found.get(1), found.get(2)) {
        (Some(tag), _) if ["br", "/p", "/div"].contains(&tag.as_str()) => "\n".into(),
        (_, Some(name)) => entity(name.as_str()).map_or_else(|| found[0].to_owned(), String::from),
        _ => String::new(),
    };
    TAGS_AND_ENTITIES.replace_all(html, replaced).into()
}

/// Whether the text has an HTML entity, such as `&eacute;`.
pub fn has_entity(text: &str) -> bool {
    let is_name = |name: &str| name.len() > 1 && name.chars().all(char::is_alphanumeric);
    text.split('&').skip(1).any(|rest| rest.split_once(';').is_some_and(|(name, _)| is_name(name)))
}

fn entity(name: &str) -> Option<char> {
    match name {
        "amp" => Some('&'),
        "lt" => Some('<'),
        "gt" => Some('>'),
        "quot" => Some('"'),
        "apos" => Some('\''),
        "nbsp" => Some(' '),
        _ => match name.strip_prefix("#x") {
            Some(hex) => char::from_u32(u32::from_str_radix(hex, 16).ok()?),
            None => char::from_u32(name.strip_prefix('#')?.parse().ok()?),
        },
    }
}
