//! Putting counts and users' text into messages, commands and spreadsheets.

use std::fmt::Display;

/// Gives `1 question` or `2 questions`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Puts text on one line, without the control characters that a terminal would obey.
pub fn one_line(text: impl Display) -> String {
    // These would reverse the rest of the line, numbers and all.
    let turns_text = |letter| matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let is_barred_from_xml = ['\u{fffe}', '\u{ffff}'];
    text.to_string()
        .replace(turns_text, "")
        .replace(is_barred_from_xml, "")
        .replace(char::is_control, " ")
}

/// Joins words into a command, from which a POSIX shell gets the same words back.
pub fn shell_command<'a>(words: impl IntoIterator<Item = &'a str>) -> String {
    shlex::Quoter::new().allow_nul(true).join(words).expect("only a NUL could be refused")
}

/// Puts an apostrophe before a cell that a spreadsheet would otherwise run as a formula.
pub fn csv_cell(text: &str) -> String {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula { format!("'{text}") } else { text.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_could_be_a_formula_is_marked_as_text() {
        for formula in ["=1+1", "+1", "-1", "@SUM(A1)", "  =1", "\tx", "\rx"] {
            assert_eq!(csv_cell(formula), format!("'{formula}"));
        }
        for plain in ["", "1+1", "a=b", " x"] {
            assert_eq!(csv_cell(plain), plain);
        }
    }

    #[test]
    #[cfg(unix)]
    fn a_shell_gets_the_words_back() {
        let words = ["", "it's", "$(id) `id` !!", "a\nb", "=x", "*", "~", "\\\"", "5 °C", "{a,b}"];
        let script = shell_command(["printf", "%s\\0"].into_iter().chain(words));
        let output = std::process::Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), words.join("\0") + "\0");
    }
}
