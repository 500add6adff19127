//! Decodes a file's bytes as text, whatever program saved them.

use std::borrow::Cow;
use std::collections::HashSet;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use super::limits;
use crate::{Error, Result};

/// How much of a file the detector reads, around its first byte that is not UTF-8.
const DETECTED_BYTES: usize = 1 << 20;

/// How other files begin, and what to say about each.
const OTHER_FILES: [(&[u8], &str); 5] = [
    (b"\x1f\x8b", "the file is compressed with gzip; unpack it"),
    (b"%PDF-", "the file is a PDF; copy its questions into a spreadsheet or a text file"),
    (b"{\\rtf", "the file is rich text; save it as plain text"),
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
    let (encoding, mark_length) = known.unwrap_or_else(|| (detect(bytes), 0));
    let not_text = || {
        Error::Format(
            "the file is not plain text; if it is UTF-16, give `--encoding utf-16le`".into(),
        )
    };
    if known.is_none() && encoding != UTF_8 {
        if bytes.contains(&0) {
            return Err(not_text());
        }
        refuse_mixed_encodings(bytes, encoding)?;
        let name = encoding.name().replace("windows", "Windows");
        notices.push(format!(
            "the file is not UTF-8 and was read as {name}; `--encoding` names another"
        ));
    }
    let text = encoding
        .decode_without_bom_handling_and_without_replacement(&bytes[mark_length..])
        .ok_or_else(|| Error::Format(format!("the file is not valid {}", encoding.name())))?;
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

/// Valid UTF-8 is not shown to the detector, which reads far more slowly than it is validated.
fn detect(bytes: &[u8]) -> &'static Encoding {
    let valid = Encoding::utf8_valid_up_to(bytes);
    if valid == bytes.len() {
        return UTF_8;
    }
    let start = valid.saturating_sub(DETECTED_BYTES / 2);
    let sample = &bytes[start..bytes.len().min(start + DETECTED_BYTES)];
    // A few symbols are no evidence of a language: the detector takes `40 µF` for Chinese.
    let unusual = || sample.iter().filter(|byte| !byte.is_ascii());
    if unusual().count() * 50 < sample.len() || HashSet::<_>::from_iter(unusual()).len() < 8 {
        return WINDOWS_1252;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, false);
    detector.guess(None, Utf8Detection::Deny)
}

/// Files that were joined may be UTF-8 in one part only, and no one encoding reads them rightly.
/// Other encodings form UTF-8 sequences by chance too, as `ß“` does, but fewer than they break, and
/// those of one byte never form a Western letter or mark.
fn refuse_mixed_encodings(bytes: &[u8], detected: &'static Encoding) -> Result<()> {
    let letters = || {
        bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|own| !own.is_ascii())
    };
    let faults = bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count();
    let is_western = |letter| matches!(letter, '\u{a0}'..='ÿ' | '\u{2000}'..='€');
    if letters().count() <= faults && !(detected.is_single_byte() && letters().any(is_western)) {
        return Ok(());
    }
    let valid = &bytes[..Encoding::utf8_valid_up_to(bytes)];
    let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
    let reason = "the text is not UTF-8 here, though it is elsewhere; save the whole file as \
                  UTF-8, or name its `--encoding`";
    Err(Error::Row { line, reason: reason.into() })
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

/// Whether a character is white space or a byte-order mark, which joined files have in the middle.
pub fn is_blank(letter: char) -> bool {
    letter.is_whitespace() || letter == '\u{feff}'
}
