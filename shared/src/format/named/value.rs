//! What a JSON value means as a text, as options, or as an answer.

use serde_json::Value;

use crate::format::key::{self, Key};
use crate::format::{Draft, Numbers, Reason};

/// Reads a scalar as text. `what` names the value in the error, as in `the question`.
pub fn text(value: &Value, what: &str) -> Result<String, Reason> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Null => Ok(String::new()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        Value::Array(_) => Err(format!("{what} is a list, where a text is expected")),
        Value::Object(_) => Err(format!("{what} is an object, where a text is expected")),
    }
}

pub fn texts<'a>(values: impl IntoIterator<Item = &'a Value>) -> Result<Vec<String>, Reason> {
    values.into_iter().map(|value| text(value, "an option")).collect()
}

pub fn id(value: &Value) -> Option<Value> {
    (value.is_number() || value.as_str().is_some_and(|id| !id.is_empty())).then(|| value.clone())
}

/// Looks up an object's member, ignoring letter case. An absent member is null.
pub fn member<'a>(object: &'a Value, name: &str) -> &'a Value {
    let mut members = object.as_object().into_iter().flatten();
    members.find(|(key, _)| key.eq_ignore_ascii_case(name)).map_or(&Value::Null, |(_, value)| value)
}

/// Drafts a question whose options are all in one value.
pub fn listed(
    question: String,
    options: &Value,
    answer: &Value,
    numbers: Option<Numbers>,
) -> Result<Draft, Reason> {
    let (labels, options) = match (options, member(options, "text"), member(options, "label")) {
        (Value::Array(all), ..) if all.iter().any(Value::is_object) => {
            let each = |name| all.iter().map(move |choice| member(choice, name));
            if each("label").chain(each("text")).any(Value::is_null) {
                return Err(r#"an option is a text, or has a "label" and a "text""#.into());
            }
            (texts(each("label"))?, texts(each("text"))?)
        }
        (Value::Array(all), ..) => {
            let draft = Draft::new(question, texts(all)?);
            if answer.is_number() && numbers.is_none() {
                let advice = |reason| format!("{reason}; `--answer-numbers` says otherwise");
                return indexed(draft, answer, 0).map_err(advice);
            }
            // Our own format has a number or null, and its options stay as they are.
            let draft = if answer.is_string() { draft.unlabelled() } else { draft };
            return draft.with_key(&text(answer, "the answer")?, &key::letters(all.len()));
        }
        (_, Value::Array(all), Value::Array(labels)) if all.len() == labels.len() => {
            (texts(labels)?, texts(all)?)
        }
        (Value::Object(by_label), ..) => {
            if by_label.keys().any(|label| key::bare(label).chars().count() > 2) {
                return Err(
                    "the options are an object whose names are not labels such as A and B".into()
                );
            }
            (
                by_label.keys().map(|label| key::bare(label).into()).collect(),
                texts(by_label.values())?,
            )
        }
        // A table's cell may hold the list as JSON text.
        (Value::String(cell), ..)
            if let Ok(list @ Value::Array(_)) = serde_json::from_str(cell) =>
        {
            return listed(question, &list, answer, numbers);
        }
        (Value::String(cell), ..) if cell.starts_with("['") => {
            return Err("the options are a list as Python prints it; save the table with `to_parquet` or `to_json(orient='records')`".into());
        }
        _ => {
            return Err(
                r#"the options must be a JSON list, such as ["yes", "no"], or have a column each"#
                    .into(),
            );
        }
    };
    let (draft, key) = (Draft::new(question, options), text(answer, "the answer")?);
    match numbers {
        Some(_) => draft.with_key(&key, &labels),
        None => draft.with_label(&key, &labels),
    }
}

/// Sets the answer from a number, for a format that numbers its options from `first`.
pub fn indexed(draft: Draft, answer: &Value, first: usize) -> Result<Draft, Reason> {
    let (key, count) = (text(answer, "the answer")?, draft.options.len());
    let index = key::whole_number(&key).and_then(|number| usize::from(number).checked_sub(first));
    match index.filter(|&index| index < count) {
        Some(index) => Ok(Draft { key: Key::Known(index), ..draft }),
        None if key.is_empty() => Ok(draft),
        // The hub gives an unlabelled row the label -1.
        None if key == "-1" => Ok(draft.noting("the answer -1 was read as unknown")),
        None => Err(format!(
            "the answer is {key}, but the options are numbered {first} to {}",
            (first + count).saturating_sub(1)
        )),
    }
}

/// Drafts a question from options with a score each, of which the highest marks the right one.
pub fn scored<'a>(
    question: String,
    options: Vec<String>,
    scores: impl Iterator<Item = &'a Value>,
) -> Result<Draft, Reason> {
    let scores: Option<Vec<f64>> = scores.map(Value::as_f64).collect();
    let scores = scores.filter(|scores| scores.len() == options.len());
    let scores = scores.ok_or("each option needs a number as its score")?;
    let best = scores.iter().copied().fold(0.0, f64::max);
    match (0..scores.len()).filter(|&index| scores[index] == best).collect::<Vec<_>>()[..] {
        _ if best == 0.0 => Ok(Draft::skipped("a question without a right option")),
        [right] => Ok(Draft { key: Key::Known(right), ..Draft::new(question, options) }),
        _ => Ok(Draft::skipped("a question with several right options")),
    }
}
