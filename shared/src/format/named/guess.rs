//! Guessing from their content what columns with unknown names are, to suggest flags to a user.

use serde_json::Value;

use super::Members;
use super::columns::{ANSWER, QUESTION};
use super::extras::is_inherited;
use super::names::plain;
use super::value::{list, text};
use crate::format::{Settings, key};

struct Column<'a> {
    name: &'a String,
    values: Vec<&'a Value>,
    texts: Vec<String>,
}

impl Column<'_> {
    fn is_named(&self, usual: &[&str]) -> bool {
        usual.contains(&plain(self.name).as_str())
    }

    fn length(&self) -> usize {
        self.texts.iter().map(String::len).sum::<usize>() / self.texts.len()
    }

    fn mostly(&self, is_so: impl Fn(usize, &str) -> bool) -> bool {
        let rows = self.texts.iter().enumerate().filter(|(row, text)| is_so(*row, text));
        2 * rows.count() > self.texts.len()
    }

    /// The name without a last letter or number, which the options' columns may have in common.
    fn stem(&self) -> String {
        let mut stem = plain(self.name);
        stem.pop();
        stem
    }
}

/// `settings`, with the columns that it leaves open named as the `sample` suggests.
pub fn guess_columns(sample: &[Members], settings: &Settings) -> Option<Settings> {
    let column = |name| {
        let values = Vec::from_iter(sample.iter().map(|row| {
            row.iter().find(|(own, _)| own == name).map_or(&Value::Null, |(_, value)| value)
        }));
        let texts = values.iter().map(|value| text(value, "").unwrap_or_default()).collect();
        Column { name, values, texts }
    };
    let named = sample.first()?.iter().map(|(name, _)| name).filter(|name| !name.is_empty());
    let mut columns = Vec::from_iter(named.map(column));
    let given = |name: &Option<String>, column: &Column| name.as_ref() == Some(column.name);

    let is_list = |own: &Column| list(own.values[0]).is_some_and(|all| all.len() > 1);
    let listed = columns.iter().position(is_list).map(|at| columns.remove(at));
    let rank = |own: &Column| {
        let asks = own.mostly(|_, text| text.ends_with(['?', '？', ':']));
        (given(&settings.question_column, own), own.is_named(QUESTION), asks, own.length())
    };
    let question = columns.remove((0..columns.len()).max_by_key(|&at| rank(&columns[at]))?);

    let is_key = |at: usize| {
        columns[at].mostly(|row, key| {
            let is_label =
                key::bare(key).len() == 1 || key::whole_number(key).is_some_and(|n| n < 27);
            let options = listed.iter().flat_map(|own| list(own.values[row])).flatten();
            let others = columns.iter().take(at).map(|other| other.values[row].clone());
            is_label || options.chain(others).any(|option| option == key)
        })
    };
    let is_id = |own: &Column| {
        let name = plain(own.name);
        name.ends_with("id") || ["", "#", "no", "nr", "number", "index"].contains(&name.as_str())
    };
    let answer = (columns
        .iter()
        .position(|own| given(&settings.answer_column, own) || own.is_named(ANSWER)))
    .or_else(|| (0..columns.len()).rfind(|&at| !is_id(&columns[at]) && is_key(at)))
    .map(|at| columns.remove(at));
    columns.retain(|own| !is_id(own) && !is_inherited(own.name, settings) && own.length() > 0);

    let kin =
        |own: &Column| Vec::from_iter(columns.iter().filter(|other| other.stem() == own.stem()));
    let options = match (&listed, columns.iter().map(kin).max_by_key(Vec::len)) {
        (Some(listed), _) => vec![listed],
        (None, Some(series)) if series.len() > 1 => series,
        (None, _) => columns.iter().filter(|own| own.length() < 4 * question.length()).collect(),
    };
    let options = Vec::from_iter(options.into_iter().map(|own| own.name.clone()));
    // The flag separates these names by commas.
    if options.iter().any(|name| name.contains(',')) {
        return None;
    }
    Some(Settings {
        question_column: Some(question.name.clone()),
        option_columns: Some(settings.option_columns.clone())
            .filter(|own| !own.is_empty())
            .unwrap_or(options),
        answer_column: answer.map(|own| own.name.clone()),
        ..settings.clone()
    })
}
