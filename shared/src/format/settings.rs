//! What a user can say about a file that its content does not show.

use serde::Serialize;

use super::Format;

/// How to read a file. The default leaves everything to its content.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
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
}

/// A meaning of an answer such as `2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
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
    pub(super) fn names_columns(&self) -> bool {
        self.question_column.is_some()
            || self.answer_column.is_some()
            || !self.option_columns.is_empty()
    }
}
