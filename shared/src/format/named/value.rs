//! What a JSON value means as a text, as options, or as an answer.

use serde_json::Value;

use super::names::plain;
use super::python;
use crate::format::draft::SEVERAL_RIGHT;
use crate::format::key::{self, Key};
use crate::format::numbers::{BareNumber, Convention};
use crate::format::{Draft, Numbers, Reason, Settings};

/// What an object that stands for an option may call its text, and the mark of the right one.
const OPTION_TEXT: [&str; 8] =
    ["text", "answertext", "optiontext", "answer", "option", "choice", "content", "value"];
const OPTION_MARK: [&str; 5] = ["correct", "iscorrect", "isright", "right", "isanswer"];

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

/// The list or object that a table's cell holds as JSON, or as Python prints it.
fn in_cell(value: &Value) -> Option<Value> {
    let cell = value.as_str().filter(|cell| cell.starts_with(['[', '{', '(']))?;
    serde_json::from_str(cell).ok().or_else(|| python::parse(cell))
}

/// The items of a list, which may be written in a cell.
pub fn list(value: &Value) -> Option<Vec<Value>> {
    in_cell(value).as_ref().unwrap_or(value).as_array().cloned()
}

/// The one key in an answer that may be a list, or `None` if it lists several.
pub fn single(answer: &Value) -> Option<Value> {
    // `(2)` is a label, and `(1, 2)` may be an option's text.
    let is_bracketed = answer.as_str().is_none_or(|key| key.starts_with('['));
    match list(answer).filter(|_| is_bracketed).as_deref() {
        None => Some(answer.clone()),
        Some([]) => Some(Value::Null),
        Some([only]) => Some(only.clone()),
        Some(_) => None,
    }
}

/// Drafts a question whose options are all in one value. `convention` is that of an answer that is
/// a JSON number.
pub fn listed(
    question: String,
    options: &Value,
    answer: &Value,
    convention: Convention,
    settings: &Settings,
) -> Result<Draft, Reason> {
    let parsed = in_cell(options);
    let (options, key) = (parsed.as_ref().unwrap_or(options), text(answer, "the answer")?);
    let (labels, options) = match (options, member(options, "text"), member(options, "label")) {
        (Value::Array(all), ..) if all.iter().any(Value::is_object) => {
            let [shown, labels, marks] = [&OPTION_TEXT[..], &["label", "key"], &OPTION_MARK]
                .map(|names| field_of_each(all, names));
            let lack = r#"an option is a text, or an object with a "text""#;
            let labels = labels.map(texts).transpose()?;
            let (options, labels) = match shown {
                Some(shown) => (texts(shown)?, labels),
                None => (labels.ok_or(lack)?, None),
            };
            let credits = match marks {
                Some(marks) => Some(marks.into_iter().map(credit).collect::<Result<Vec<_>, _>>()?),
                None => weights(all),
            };
            if let Some(credits) = credits {
                let draft = Draft::new(question, options).with_credits(&credits);
                return check_agreement(&draft, answer, labels, settings).map(|()| draft);
            }
            (labels, options)
        }
        (Value::Array(all), ..) => (None, texts(all)?),
        (_, Value::Array(all), Value::Array(labels)) if all.len() == labels.len() => {
            (Some(texts(labels)?), texts(all)?)
        }
        // TruthfulQA's targets, as the hub has them.
        _ if let Value::Array(all) = member(options, "choices")
            && let Value::Array(scores) = member(options, "labels") =>
        {
            return scored(question, texts(all)?, scores.iter());
        }
        (Value::Object(by_label), ..) => {
            if by_label.keys().any(|label| key::bare(label).chars().count() > 2) {
                return Err(
                    "the options are an object whose names are not labels such as A and B".into()
                );
            }
            let labels = by_label.keys().map(|label| key::bare(label).into());
            (Some(labels.collect()), texts(by_label.values())?)
        }
        _ => {
            return Err(
                r#"the options must be a list, such as ["yes", "no"], or have a column each"#
                    .into(),
            );
        }
    };
    let (letters, draft) = (key::letters(options.len()), Draft::new(question, options));
    // Our own format has a number or null, and its options stay as they are.
    let is_own = convention == Convention::Own && !answer.is_string();
    match labels {
        Some(labels) if settings.answer_numbers.is_some() => draft.with_key(&key, &labels),
        Some(labels) => draft.with_label(&key, &labels),
        None => {
            let draft = if is_own { draft } else { draft.unlabelled() };
            match answer.as_f64().filter(|number| number.fract() == 0.0) {
                Some(-1.0) => Ok(draft.noting(key::HIDDEN)),
                Some(number) => {
                    let number = BareNumber { value: number as i64, as_text: None, convention };
                    Ok(Draft { key: Key::Number(number), ..draft })
                }
                None => draft.with_key(&key, &letters),
            }
        }
    }
}

/// Each object's value under the first of `names` that any of them has.
fn field_of_each<'a>(objects: &'a [Value], names: &[&str]) -> Option<Vec<&'a Value>> {
    let field = |object: &'a Value, name: &str| {
        let mut members = object.as_object().into_iter().flatten();
        members.find(|(own, _)| {
            own.eq_ignore_ascii_case(name) || own.len() > name.len() && plain(own) == name
        })
    };
    let name =
        names.iter().find(|name| objects.iter().any(|object| field(object, name).is_some()))?;
    let value = |object| field(object, name).map_or(&Value::Null, |(_, value)| value);
    Some(objects.iter().map(value).collect())
}

/// What each option earns, where the right one has 100 percent, as in Canvas's API.
fn weights(options: &[Value]) -> Option<Vec<f64>> {
    let percents = field_of_each(options, &["weight", "fraction"])?;
    let credits = Vec::from_iter(percents.iter().map(|own| own.as_f64().unwrap_or(0.0) / 100.0));
    credits.contains(&1.0).then_some(credits)
}

/// Fails if a row's `answer` names another option than the one that is marked as right.
fn check_agreement(
    draft: &Draft,
    answer: &Value,
    labels: Option<Vec<String>>,
    settings: &Settings,
) -> Result<(), Reason> {
    let (Key::Known(marked), key) = (draft.key, text(answer, "the answer")?) else { return Ok(()) };
    let labels = labels.unwrap_or_else(|| key::letters(draft.options.len()));
    let by_label = Draft::new(String::new(), draft.options.clone()).with_label(&key, &labels);
    let mut named = Vec::from_iter(by_label.ok().and_then(|own| own.key.index().ok().flatten()));
    let firsts = match settings.answer_numbers {
        Some(Numbers::FromOne) => 1..2,
        None if answer.is_string() => 0..2,
        _ => 0..1,
    };
    if let Some(number) = key::whole_number(&key).map(usize::from) {
        named.extend(firsts.filter_map(|first| number.checked_sub(first)));
    }
    if named.is_empty() || named.contains(&marked) {
        return Ok(());
    }
    Err(format!(
        "option {} is marked as right, but the answer {key} names another; \
         `--answer-numbers` says how a number counts",
        marked + 1
    ))
}

/// What an option earns by its mark as right or wrong.
fn credit(mark: &Value) -> Result<f64, Reason> {
    match text(mark, "an option's mark")?.to_lowercase().as_str() {
        "true" | "1" | "1.0" | "yes" => Ok(1.0),
        "false" | "0" | "0.0" | "no" | "" => Ok(0.0),
        other => Err(format!("an option is marked {other:?}, which is neither true nor false")),
    }
}

/// Sets the answer from a number, for a format that numbers its options from `first`.
pub fn indexed(draft: Draft, answer: &Value, first: usize) -> Result<Draft, Reason> {
    let (key, count) = (text(answer, "the answer")?, draft.options.len());
    let index = key::whole_number(&key).and_then(|number| usize::from(number).checked_sub(first));
    match index.filter(|&index| index < count) {
        Some(index) => Ok(Draft { key: Key::Known(index), ..draft }),
        None if key.is_empty() => Ok(draft),
        None if key::is_hidden(&key) => Ok(draft.noting(key::HIDDEN)),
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
        _ => Ok(Draft::skipped(SEVERAL_RIGHT)),
    }
}
