//! What a user can say about a file that its content does not show.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Format;

/// How to read a file. The default leaves everything to its content.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Settings {
    /// The file's format.
    pub format: Option<Format>,
    /// A label of the WHATWG Encoding Standard, such as `shift_jis`. A byte-order mark overrules it.
    pub encoding: Option<String>,
    /// The name of a workbook's sheet.
    pub sheet: Option<String>,
    /// The column or field of the question.
    pub question_column: Option<String>,
    /// The columns or fields of the options, or the single one that holds a list of them.
    pub option_columns: Vec<String>,
    /// The column or field of the answer. If it is one of the options' columns, that option is the
    /// right one.
    pub answer_column: Option<String>,
    /// What an answer that is a bare number means.
    pub answer_numbers: Option<Numbers>,
    /// The column or field of the passage, or `none` to read no passage.
    pub context_column: Option<String>,
    /// The other columns to keep with each question, for a template to show.
    #[serde(skip)]
    pub columns: Vec<String>,
    /// Whether a row that cannot be used fails the file, where it would otherwise be skipped.
    #[serde(skip)]
    pub strict: bool,
}

/// A meaning of an answer such as `2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Numbers {
    /// Options are counted from 0, so `2` is the third.
    #[serde(rename = "from-0")]
    FromZero,
    /// Options are counted from 1, so `2` is the second.
    #[serde(rename = "from-1")]
    FromOne,
    /// The number is an option's text, so `2` is the option that reads `2`.
    #[serde(rename = "text")]
    Text,
}

impl Settings {
    /// The command line's words for these settings, each as `--flag` and its value.
    pub(super) fn flags(&self) -> Vec<String> {
        let fields = serde_json::json!(self);
        let flag = |(name, value): (&String, &Value)| {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let value = Vec::from_iter(items.iter().filter_map(Value::as_str)).join(",");
            (!value.is_empty()).then(|| [format!("--{}", name.replace('_', "-")), value])
        };
        fields.as_object().into_iter().flatten().filter_map(flag).flatten().collect()
    }

    pub(super) fn names_columns(&self) -> bool {
        self.question_column.is_some()
            || self.answer_column.is_some()
            || !self.option_columns.is_empty()
    }
}
