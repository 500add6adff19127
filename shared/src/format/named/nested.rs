//! A row that holds several questions, which share its other values, such as a passage, or
//! a question that holds values of its own.

use serde_json::Value;

use super::Members;
use super::value::{list, member};
use crate::format::limits;

/// What a row may call its questions.
const LISTS: [&str; 3] = ["questions", "problems", "qas"];

/// The questions within a row, without the values that they share, which stay in `members`. They
/// are a list of objects, or lists side by side as in RACE.
pub fn take_questions(members: &mut Members) -> Option<Vec<Members>> {
    let is_list = |(name, value): &(String, Value)| {
        LISTS.iter().any(|own| name.eq_ignore_ascii_case(own))
            || name == "question" && value.is_array()
    };
    let at = members.iter().position(is_list)?;
    let questions = list(&members[at].1).filter(|all| !all.is_empty())?;
    if questions.iter().all(Value::is_object) {
        members.remove(at);
        let each = questions.into_iter().map(|question| match question {
            Value::Object(fields) => fields.into_iter().collect(),
            _ => Members::new(),
        });
        return Some(each.collect());
    }
    let is_beside =
        |value: &Value| value.as_array().is_some_and(|all| all.len() == questions.len());
    let has_options = |(_, value): &(String, Value)| is_beside(value) && value[0].is_array();
    members.iter().find(|member| has_options(member))?;
    let mut rows = vec![Members::new(); questions.len()];
    for (name, values) in members.extract_if(.., |(_, value)| is_beside(value)) {
        // Beside a list of options for each question, these are the keys.
        let name = if name == "answers" && !values[0].is_array() { "answer" } else { &name };
        for (row, value) in rows.iter_mut().zip(values.as_array().into_iter().flatten()) {
            row.push((name.into(), value.clone()));
        }
    }
    Some(rows)
}

/// Makes columns of what a question such as ARC's holds beside its stem and its choices, so that
/// a passage there is used or reported.
pub fn lift_from_question(members: &mut Members) {
    let has_stem = |value: &&Value| !member(value, "stem").is_null();
    let question = members.iter().map(|(_, value)| value).find(has_stem);
    let fields = question.and_then(Value::as_object).into_iter().flatten();
    let is_read = |name: &str| ["stem", "choices"].iter().any(|own| own.eq_ignore_ascii_case(name));
    let others = fields.filter(|(name, _)| !is_read(name)).take(limits::MAX_COLUMNS);
    let lifted = Members::from_iter(others.map(|(name, value)| {
        let is_taken = members.iter().any(|(own, _)| own.eq_ignore_ascii_case(name));
        (if is_taken { format!("question.{name}") } else { name.clone() }, value.clone())
    }));
    members.extend(lifted);
}
