//! JSON Lines: anyorder's own rows, and those of ARC and CommonsenseQA.

use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Draft, QuestionFile, Reason, key};
use crate::{Error, Result};

pub fn recognises(text: &str) -> bool {
    let opens_object = |text: &str| {
        text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'))
    };
    // A comment or a Markdown fence may come first. It is then refused as the line that it is.
    opens_object(text.trim_start().trim_start_matches('['))
        || text.lines().take(5).any(opens_object)
}

pub fn read(text: &str, file: &mut QuestionFile) -> Result<()> {
    if text.trim_start().starts_with('[') {
        return Err(Error::Format(
            "the file is a JSON array; write one question per line (JSON Lines)".into(),
        ));
    }
    let mut lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
    lines.try_for_each(|(number, line)| file.push(number, draft(line)))
}

#[derive(Deserialize)]
struct Own {
    question: String,
    options: Vec<String>,
    #[serde(default, alias = "answerkey")]
    answer: Value,
}

#[derive(Deserialize)]
struct Arc {
    question: Stem,
    #[serde(default, rename = "answerkey", alias = "answer")]
    key: Value,
}

#[derive(Deserialize)]
struct Stem {
    stem: String,
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    label: String,
    text: String,
}

fn draft(line: &str) -> Result<Draft, Reason> {
    let fields: Map<String, Value> = serde_json::from_str(line).map_err(|error| {
        let message = error.to_string().replace("line 1 column", "column");
        format!("not a whole JSON object ({message}); each question goes on one line")
    })?;
    let row = Value::Object(
        fields.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect(),
    );
    let common = Draft {
        id: row.get("id").filter(|id| !id.is_null()).cloned(),
        subject: row["subject"].as_str().map(str::to_owned),
        ..Draft::default()
    };

    if row["question"].is_object() {
        let Arc { question, key } = fields_of(&row)?;
        let (labels, options): (Vec<_>, _) =
            question.choices.into_iter().map(|choice| (choice.label, choice.text)).unzip();
        let draft = Draft { question: question.stem, options, ..common };
        return match key {
            Value::Null => Ok(draft),
            Value::String(key) => draft.with_key(&key, &labels),
            other => draft.with_key(&other.to_string(), &labels),
        };
    }
    let Own { question, options, answer } = fields_of(&row)?;
    let labels = key::letters(options.len());
    let draft = Draft { question, options, ..common };
    match answer {
        Value::Null => Ok(draft),
        Value::String(key) => draft.with_key(&key, &labels),
        // Pandas writes whole numbers as 1.0 where a column has gaps.
        other => match other.as_f64().filter(|index| *index >= 0.0 && index.fract() == 0.0) {
            Some(index) => Ok(Draft { answer: Some(index as usize), ..draft }),
            None => Err(format!("the answer {other} is not an option's index, counted from 0")),
        },
    }
}

fn fields_of<'a, T: Deserialize<'a>>(row: &'a Value) -> Result<T, Reason> {
    T::deserialize(row).map_err(|error| {
        format!(
            r#"{error}; a row looks like {{"question": "…", "options": ["…", "…"], "answer": 0}}"#
        )
    })
}
