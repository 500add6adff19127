//! A cell's text, as Excel shows it.

use calamine::DataRef;

use crate::format::Reason;
use crate::format::text::{is_blank, with_line_feeds};

/// Returns a cell's text. Where that cannot be known, the error says what the cell holds.
pub fn text(value: &DataRef, format: Option<&str>) -> Result<String, String> {
    let typed = |text: &str| with_line_feeds(text.trim_matches(is_blank).into()).into_owned();
    match value {
        DataRef::Empty => Ok(String::new()),
        DataRef::String(text) => Ok(typed(text)),
        DataRef::SharedString(text) => Ok(typed(text)),
        DataRef::Bool(value) => Ok(value.to_string().to_uppercase()),
        DataRef::Int(value) => number(*value as f64, format),
        DataRef::Float(value) => number(*value, format),
        DataRef::Error(error) => Err(format!("the error {error}")),
        // Excel makes a date of `1/2` and of `3-4`, and shows it by the reader's own settings.
        DataRef::DateTime(_) | DataRef::DateTimeIso(_) | DataRef::DurationIso(_) => {
            Err("a date or a time".into())
        }
    }
}

pub fn fault(line: usize, column: usize, what: &str) -> Reason {
    let letter = |index: usize| char::from(b'A' + (index % 26) as u8);
    let tens = (column >= 26).then(|| letter(column / 26 - 1));
    let name: String = tens.into_iter().chain([letter(column)]).collect();
    format!(
        "the cell {name}{line} holds {what}, so its text is not known; format it as Text and \
         type it again, or save the sheet as CSV"
    )
}

fn number(value: f64, format: Option<&str>) -> Result<String, String> {
    // Excel keeps 15 digits, which hides the rounding of 0.1 + 0.2.
    let rounded = |value: f64| format!("{value:.14e}").parse::<f64>().unwrap_or(value);
    let Some(format) = format.filter(|code| !code.eq_ignore_ascii_case("general") && *code != "@")
    else {
        if value == 0.0 || (1e-9..1e15).contains(&value.abs()) {
            return Ok(rounded(value).to_string());
        }
        let sign = if value.abs() < 1.0 { "E" } else { "E+" };
        return Ok(format!("{:e}", rounded(value)).replace('e', sign));
    };
    // `_ ` only leaves room for a bracket.
    let format = format.strip_suffix("_ ").unwrap_or(format);
    let (digits, percent) = format.split_at(format.trim_end_matches('%').len());
    let (whole, decimals) = digits.split_once('.').unwrap_or((digits, ""));
    let (is_grouped, zeros) =
        (whole == "#,##0", |part: &str| part.bytes().all(|byte| byte == b'0'));
    if !(is_grouped || zeros(whole)) || !zeros(decimals) || whole.is_empty() || format.len() > 20 {
        return Err(format!("a number in the format {format}"));
    }
    let value = if percent.is_empty() { value } else { value * 100.0 };
    // Halves round away from zero.
    let scale = 10f64.powi(decimals.len() as i32);
    let shown = format!("{:.*}", decimals.len(), rounded(value.abs() * scale).round() / scale);
    let (units, fraction) = shown.split_at(shown.find('.').unwrap_or(shown.len()));
    let mut units = format!("{units:0>width$}", width = if is_grouped { 1 } else { whole.len() });
    for index in (1..units.len()).rev().skip(2).step_by(3).filter(|_| is_grouped) {
        units.insert(index, ',');
    }
    Ok(format!("{}{units}{fraction}{percent}", if value < 0.0 { "-" } else { "" }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_number_reads_as_it_is_shown() {
        let cases = [
            (0.1 + 0.2, "General", "0.3"),
            (1969.0, "General", "1969"),
            (6.02e23, "General", "6.02E+23"),
            (-1.6e-19, "General", "-1.6E-19"),
            (3.0, "0.0_ ", "3.0"),
            (0.07, "0%", "7%"),
            (0.12345, "0.00%", "12.35%"),
            (2.5, "0", "3"),
            (7.0, "000", "007"),
            (1.5, "0.00", "1.50"),
            (-1234567.0, "#,##0", "-1,234,567"),
            (123456.0, "#,##0.0", "123,456.0"),
        ];
        for (value, format, shown) in cases {
            assert_eq!(super::number(value, Some(format)).as_deref(), Ok(shown));
        }
        assert!(super::number(0.5, Some("# ?/?")).is_err());
    }
}
