//! One string of a template: text, with placeholders in braces.

/// Follows a column's name, to show `high_school_biology` as `high school biology`.
const AS_WORDS: &str = ":words";

/// A part of a pattern.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Segment<'a> {
    Text(&'a str),
    Placeholder {
        name: &'a str,
        as_words: bool,
    },
    /// A brace that neither belongs to a placeholder nor is doubled, with the rest of its line.
    Stray(&'a str),
}

pub(super) fn segments(mut rest: &str) -> impl Iterator<Item = Segment<'_>> {
    std::iter::from_fn(move || {
        let (segment, length) = match rest.find(['{', '}']) {
            None if rest.is_empty() => return None,
            None => (Segment::Text(rest), rest.len()),
            Some(0) if rest.starts_with("{{") || rest.starts_with("}}") => {
                (Segment::Text(&rest[..1]), 2)
            }
            Some(0) => placeholder(rest)
                .unwrap_or_else(|| (Segment::Stray(rest.lines().next().unwrap_or(rest)), 1)),
            Some(brace) => (Segment::Text(&rest[..brace]), brace),
        };
        rest = &rest[length..];
        Some(segment)
    })
}

/// The placeholder that `text` starts with, and its length.
fn placeholder(text: &str) -> Option<(Segment<'_>, usize)> {
    let inside = text.strip_prefix('{')?;
    let end = inside.find(['{', '}', '"', '\n']).filter(|&end| inside[end..].starts_with('}'))?;
    let (written, plain) = (&inside[..end], inside[..end].strip_suffix(AS_WORDS));
    let name = plain.unwrap_or(written).trim();
    let placeholder = Segment::Placeholder { name, as_words: plain.is_some() };
    (!name.is_empty() && !name.contains(':')).then_some((placeholder, end + 2))
}

/// The names of a pattern's placeholders.
pub(super) fn names(pattern: &str) -> impl Iterator<Item = &str> {
    segments(pattern).filter_map(|segment| match segment {
        Segment::Placeholder { name, .. } => Some(name),
        Segment::Text(_) | Segment::Stray(_) => None,
    })
}

/// Replaces the placeholders in one pass, so that a value which contains one stays text. The error
/// is a name that has no value.
pub(super) fn fill<'a, 'v>(
    pattern: &'a str,
    value: impl Fn(&str) -> Option<&'v str>,
) -> Result<String, &'a str> {
    let mut text = String::new();
    for segment in segments(pattern) {
        match segment {
            Segment::Text(part) => text += part,
            Segment::Stray(line) => text += &line[..1],
            Segment::Placeholder { name, as_words: false } => text += value(name).ok_or(name)?,
            Segment::Placeholder { name, .. } => {
                text += &value(name).ok_or(name)?.replace('_', " ");
            }
        }
    }
    Ok(text)
}
