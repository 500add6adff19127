//! From bytes to text, whatever program saved them.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::limits;
use crate::{Error, Result};

/// How other files begin, and what to say about each.
const OTHER_FILES: [(&[u8], &str); 6] = [
    (b"\x1f\x8b", "the file is compressed with gzip; unpack it"),
    (b"%PDF-", "the file is a PDF; copy its questions into a spreadsheet or a text file"),
    (b"{\\rtf", "the file is rich text; save it as plain text"),
    (b"<?xml", "the file is XML; from Moodle, export the questions as GIFT or Aiken"),
    (b"version https://git-lfs", "the file is only a Git LFS pointer; run `git lfs pull`"),
    (
        b"\xd0\xcf\x11\xe0",
        "the file is an older Office document, or has a password; save it as xlsx without one",
    ),
];

/// Line ends become `\n`, inside quoted cells too, so that they never change a score.
pub fn decode<'a>(
    bytes: &'a [u8],
    label: Option<&str>,
    notices: &mut Vec<String>,
) -> Result<Cow<'a, str>> {
    if let Some((_, advice)) = OTHER_FILES.iter().find(|(start, _)| bytes.starts_with(start)) {
        return Err(Error::Format((*advice).into()));
    }
    let given = label.map(encoding_named).transpose()?;
    let known = Encoding::for_bom(bytes).or(given.map(|encoding| (encoding, 0)));
    let (encoding, mark_length) = known.unwrap_or((UTF_8, 0));
    let body = &bytes[mark_length..];
    let not_text = || {
        Error::Format(
            "the file is not plain text; if it is UTF-16, give `--encoding utf-16le`".into(),
        )
    };
    let text = match encoding.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) => text,
        None if known.is_some() => {
            return Err(Error::Format(format!("the file is not valid {}", encoding.name())));
        }
        None if body.contains(&0) => return Err(not_text()),
        None if has_utf8_letters(body) => {
            let valid = &body[..Encoding::utf8_valid_up_to(body)];
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            let reason = "the text is not UTF-8 here, though it is elsewhere; save the whole file \
                          as UTF-8, or name its `--encoding`";
            return Err(Error::Row { line, reason: reason.into() });
        }
        None => {
            notices.push(
                "the file is not UTF-8 and was read as Windows-1252; `--encoding` names another"
                    .into(),
            );
            WINDOWS_1252.decode_without_bom_handling(body).0
        }
    };
    limits::check_file(text.len())?;
    if text.contains('\0') {
        return Err(not_text());
    }
    Ok(with_line_feeds(text))
}

fn encoding_named(label: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| {
        Error::Format(format!(
            "there is no encoding {label:?}; some are windows-1250, macintosh, shift_jis and gbk"
        ))
    })
}

/// Text in a one-byte encoding forms a UTF-8 sequence by chance, as `ß“` does, but rarely, and then
/// not that of a Western letter or mark.
fn has_utf8_letters(bytes: &[u8]) -> bool {
    let letters = || {
        bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|own| !own.is_ascii())
    };
    let faults = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    letters().any(|letter| matches!(letter, '\u{a0}'..='ÿ' | '\u{2000}'..='€'))
        || letters().count() > faults
}

pub fn with_line_feeds(text: Cow<str>) -> Cow<str> {
    let Some((first, rest)) = text.split_once('\r') else { return text };
    let mut fed = String::with_capacity(text.len());
    fed.push_str(first);
    for piece in rest.split('\r') {
        fed.extend(["\n", piece.strip_prefix('\n').unwrap_or(piece)]);
    }
    fed.into()
}

/// Files that were joined have a byte-order mark at each seam.
pub fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}
