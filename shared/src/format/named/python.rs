//! A list or a dictionary as Python and NumPy print it, which is what pandas writes into a cell.

use serde_json::Value;

use crate::format::limits;

/// Parses the whole of `text`.
pub fn parse(text: &str) -> Option<Value> {
    let mut rest = text;
    value(&mut rest, 0).filter(|_| rest.trim().is_empty())
}

fn value(rest: &mut &str, depth: usize) -> Option<Value> {
    limits::check_depth(depth).ok()?;
    *rest = rest.trim_start();
    if take(rest, '[') {
        return items(rest, ']', |rest| value(rest, depth + 1)).map(Value::Array);
    }
    if take(rest, '(') {
        return items(rest, ')', |rest| value(rest, depth + 1)).map(Value::Array);
    }
    if take(rest, '{') {
        let entry = |rest: &mut &str| {
            let name = value(rest, depth + 1).filter(|_| take(rest, ':'))?;
            let name = name.as_str().map_or_else(|| name.to_string(), Into::into);
            Some((name, value(rest, depth + 1)?))
        };
        return items(rest, '}', entry).map(Value::from_iter);
    }
    if rest.starts_with(['\'', '"']) {
        return string(rest).map(Value::String);
    }
    let is_part = |letter: char| letter.is_alphanumeric() || "_.+-".contains(letter);
    let word;
    (word, *rest) = rest.split_at(rest.find(|letter| !is_part(letter)).unwrap_or(rest.len()));
    match word {
        // NumPy wraps values, as in `array(['a'], dtype=object)` and `np.str_('a')`.
        _ if (word == "array" || word.starts_with("np.")) && take(rest, '(') => {
            let wrapped = value(rest, depth + 1)?;
            *rest = rest.split_once(')')?.1;
            Some(wrapped)
        }
        "None" | "nan" => Some(Value::Null),
        // As an option, it should read as Python shows it.
        "True" | "False" => Some(word.into()),
        number => number.strip_suffix('.').unwrap_or(number).parse().ok().map(Value::Number),
    }
}

/// Parses items up to `end`. NumPy puts no commas between them.
fn items<T>(rest: &mut &str, end: char, item: impl Fn(&mut &str) -> Option<T>) -> Option<Vec<T>> {
    let mut all = Vec::new();
    while !take(rest, end) {
        all.push(item(rest)?);
        take(rest, ',');
    }
    Some(all)
}

fn take(rest: &mut &str, mark: char) -> bool {
    rest.trim_start().strip_prefix(mark).map(|after| *rest = after).is_some()
}

fn string(rest: &mut &str) -> Option<String> {
    let (mut letters, mut text) = (rest.chars(), String::new());
    let quote = letters.next()?;
    loop {
        let letter = letters.next()?;
        if letter == quote {
            *rest = letters.as_str();
            return Some(text);
        }
        let escaped = if letter == '\\' { letters.next() } else { None };
        let mut coded = |digits| {
            let code = String::from_iter(letters.by_ref().take(digits));
            char::from_u32(u32::from_str_radix(&code, 16).ok()?)
        };
        text.push(match escaped {
            None => letter,
            Some('n') => '\n',
            Some('r') => '\r',
            Some('t') => '\t',
            Some('x') => coded(2)?,
            Some('u') => coded(4)?,
            Some('U') => coded(8)?,
            Some(mark @ ('\\' | '\'' | '"')) => mark,
            Some(_) => return None,
        });
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    /// Each text is what Python 3.11 or NumPy 2 printed.
    #[test]
    fn what_python_prints_is_read_back() {
        let cases = [
            (
                r#"["it's", 'a "b", c', 'x\\y\n\xa0', 3, None]"#,
                json!(["it's", "a \"b\", c", "x\\y\n\u{a0}", 3, null]),
            ),
            ("['a' 'b'\n 'c']", json!(["a", "b", "c"])),
            ("[ 3.   4.5]", json!([3, 4.5])),
            ("[np.str_('a'), np.int64(2)]", json!(["a", 2])),
            ("{'text': array(['a)', 'b'], dtype='<U2')}", json!({"text": ["a)", "b"]})),
        ];
        for (text, expected) in cases {
            assert_eq!(super::parse(text), Some(expected), "{text}");
        }
        for broken in ["['a' ... 'z']", "['a'", "[a, b]", "['a'] and", &"[".repeat(100_000)] {
            assert_eq!(super::parse(broken), None);
        }
    }
}
