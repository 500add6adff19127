//! From bytes to text, whatever program saved them.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};

use crate::{Error, Result};

/// Line ends become `\n`, inside quoted cells too, so that they never change a score.
pub fn decode(bytes: &[u8], notices: &mut Vec<String>) -> Result<String> {
    let marked = Encoding::for_bom(bytes);
    let (encoding, mark_length) = marked.unwrap_or((UTF_8, 0));
    let body = &bytes[mark_length..];
    let text = match encoding.decode_without_bom_handling_and_without_replacement(body) {
        Some(text) => text,
        None if marked.is_some() => {
            return Err(Error::Format(format!(
                "the file is marked as {}, but is not valid as that",
                encoding.name()
            )));
        }
        None if has_utf8_letters(body) && !body.contains(&0) => {
            let valid = &body[..Encoding::utf8_valid_up_to(body)];
            let line = valid.iter().filter(|&&byte| byte == b'\n').count() + 1;
            let reason =
                "the text is not UTF-8 here, though it is elsewhere; save the whole file as UTF-8"
                    .into();
            return Err(Error::Row { line, reason });
        }
        None => {
            notices.push("the file is not UTF-8 and was read as Windows-1252".into());
            WINDOWS_1252.decode_without_bom_handling(body).0
        }
    };
    if text.contains('\0') {
        return Err(Error::Format(
            "the file is not plain text; save it as UTF-8 text, with questions as CSV or JSON Lines".into(),
        ));
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

/// Text in a one-byte encoding almost never forms a valid UTF-8 sequence by chance.
fn has_utf8_letters(bytes: &[u8]) -> bool {
    bytes.utf8_chunks().any(|chunk| !chunk.valid().is_ascii())
}
