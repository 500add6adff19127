//! What an answer that is a bare number means. One meaning holds for a whole file.

use super::key::Key;
use super::{Draft, Numbers, at};
use crate::Result;

const ALL: [Numbers; 3] = [Numbers::Text, Numbers::FromZero, Numbers::FromOne];
/// In anyorder's own format, fewer answers than this often lack a 0 by chance.
const TELLING_ROWS: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub struct BareNumber {
    pub value: i64,
    /// The option whose text is this number, if there is one.
    pub as_text: Option<usize>,
    pub convention: Convention,
}

/// What a row's layout says about its number.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    None,
    /// The options' own labels count in this way.
    Labels(Numbers),
    /// It is a JSON number beside a list, which mostly counts from 0.
    Index,
    /// The row is in anyorder's own format, which counts from 0.
    Own,
    /// The program that made the file counts in this way.
    Fixed(Numbers),
}

impl Numbers {
    pub(super) fn described(self) -> &'static str {
        match self {
            Self::FromZero => "counted from 0",
            Self::FromOne => "counted from 1",
            Self::Text => "the options' texts",
        }
    }
}

impl Draft {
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
            Numbers::FromZero => usize::try_from(value).ok(),
            Numbers::FromOne => usize::try_from(value).ok()?.checked_sub(1),
            Numbers::Text => as_text,
        };
        index.filter(|&index| index < self.options.len())
    }
}

/// Gives all bare numbers the one meaning that fits the file. The result is a notice of which.
pub fn settle(drafts: &mut [(usize, Draft)], given: Option<Numbers>) -> Result<Option<String>> {
    let Some(BareNumber { convention, .. }) = drafts.iter().find_map(|(_, draft)| draft.number())
    else {
        return Ok(None);
    };
    let is_mixed = drafts.iter().any(|(_, draft)| matches!(draft.key, Key::Known(_)));
    let (meaning, notice) = match (given, convention) {
        (Some(meaning), _) | (None, Convention::Fixed(meaning)) => (meaning, None),
        // Beside letters or words, a number is an option's text.
        (None, Convention::None | Convention::Labels(_)) if is_mixed => (Numbers::Text, None),
        (None, _) => infer(drafts, convention)?,
    };
    for (_, draft) in drafts {
        if let Some(BareNumber { value, .. }) = draft.number() {
            draft.key = draft.numbered(meaning).map_or(Key::Misfit(value, meaning), Key::Known);
        }
    }
    Ok(notice)
}

fn infer(drafts: &[(usize, Draft)], convention: Convention) -> Result<(Numbers, Option<String>)> {
    let is_index = matches!(convention, Convention::Index | Convention::Own);
    let candidates = if is_index { &ALL[1..] } else { &ALL[..] };
    // A number that fits under no meaning is a slip, and shows nothing.
    let fits_any = |draft: &Draft| candidates.iter().any(|&own| draft.numbered(own).is_some());
    let rows = Vec::from_iter(drafts.iter().filter(|(_, draft)| fits_any(draft)));
    let misfits = |meaning| rows.iter().filter(move |(_, draft)| draft.numbered(meaning).is_none());
    let mut fitting = candidates.to_vec();
    fitting.retain(|&meaning| misfits(meaning).next().is_none());
    let is_open = fitting.contains(&Numbers::FromZero) && fitting.contains(&Numbers::FromOne);

    if fitting.is_empty() || convention == Convention::Own && fitting == [Numbers::FromOne] {
        // Each meaning leaves rows out. A few are slips, and more are a doubt.
        let [text, zero, one] = ALL.map(|own| misfits(own).count());
        fitting = match () {
            () if !is_index && 3 * text <= zero.min(one) => vec![Numbers::Text],
            () if 3 * zero <= one.min(text) || is_index && zero <= one => vec![Numbers::FromZero],
            () if 3 * one <= zero.min(text) && convention != Convention::Own => {
                vec![Numbers::FromOne]
            }
            () => {
                let (line, draft) = misfits(Numbers::FromZero).next().unwrap_or(&rows[0]);
                return Err(at(*line)(format!(
                    "the answer {} is none of the {} options if they are counted from 0, and the \
                     file does not settle that; give `--answer-numbers from-0` or `from-1`",
                    draft.number().map_or(0, |number| number.value),
                    draft.options.len(),
                )));
            }
        };
    }
    let usual = match convention {
        Convention::Labels(meaning) => Some(meaning),
        _ => is_index.then_some(Numbers::FromZero),
    };
    if usual.is_some_and(|usual| fitting.contains(&usual)) {
        fitting.retain(|&meaning| Some(meaning) == usual || meaning == Numbers::Text);
    }
    let meaning = fitting[0];
    let differs = |draft: &Draft| {
        let text = |meaning| draft.numbered(meaning).map(|index| draft.options[index].trim());
        fitting.iter().any(|&other| text(other) != text(meaning))
    };
    if let Some((line, _)) = rows.iter().find(|(_, draft)| differs(draft)) {
        return Err(at(*line)(format!(
            "the answers are numbers, and the file does not show whether they are {}; \
             give `--answer-numbers from-0`, `from-1` or `text`",
            Vec::from_iter(fitting.iter().map(|own| own.described())).join(" or ")
        )));
    }
    let read_as = format!("the answers are numbers, {}", meaning.described());
    let notice = match (meaning, convention) {
        (Numbers::Text, _) => None,
        (_, Convention::Own) if rows.len() < TELLING_ROWS => None,
        _ if is_open => Some(format!(
            "{read_as} as is usual in this layout, but no row shows it; `--answer-numbers {}` says otherwise",
            if meaning == Numbers::FromZero { "from-1" } else { "from-0" }
        )),
        (Numbers::FromZero, _) if is_index => None,
        _ => Some(read_as),
    };
    Ok((meaning, notice))
}
