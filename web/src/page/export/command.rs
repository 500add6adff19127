//! The command line that gives a panel's numbers.

use anyorder_shared::Question;
use anyorder_shared::site::{Setting, SiteModel};

pub fn score(model: &SiteModel, setting: &Setting, question: &Question) -> String {
    let mut words = vec!["anyorder", "score", "--model", &model.name];
    words.extend(["--method", setting.method.name()]);
    match &setting.fitted {
        Some(fitted) => words.extend(["--fitted", fitted]),
        None => {
            words.extend(["--adapter", setting.adapter.as_deref().unwrap_or("none")]);
            words.extend(["--template", setting.template.name()]);
        }
    }
    words.extend(setting.keep_order.then_some("--keep-order"));
    words.extend(model.is_eight_bit.then_some(["--precision", "int8"]).into_iter().flatten());
    words.extend(["--", question.text()]);
    words.extend(question.options().iter().map(String::as_str));
    Vec::from_iter(words.into_iter().map(quoted)).join(" ")
}

/// For a POSIX shell.
fn quoted(word: &str) -> String {
    match word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_./=".contains(letter)) {
        true if !word.starts_with('=') => word.into(),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
