//! What a user can say about a file that its content does not show.

use serde::Serialize;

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
    /// Those of the options, or the one that holds a list of them.
    pub option_columns: Vec<String>,
    /// That of the answer. If it is one of the options' columns, that option is the right one.
    pub answer_column: Option<String>,
    /// What an answer that is a bare number means.
    pub answer_numbers: Option<Numbers>,
}

/// A kind of question file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// JSON Lines or a JSON array, in anyorder's layout or a benchmark's.
    Json,
    /// Cells between commas, semicolons, tabs or bars, with or without a header.
    Csv,
    /// Cells between tabs.
    Tsv,
    /// CSV or a workbook that has no header, whatever its first row looks like.
    Mmlu,
    /// An Excel workbook. It needs the feature `binary-formats`.
    Xlsx,
    /// Parquet, as on the Hugging Face hub. It needs the feature `binary-formats`.
    Parquet,
    /// Moodle's Aiken format.
    Aiken,
    /// Moodle's GIFT format.
    Gift,
}

/// A meaning of an answer such as `2`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Numbers {
    /// The third option.
    #[serde(rename = "from-0")]
    FromZero,
    /// The second option.
    #[serde(rename = "from-1")]
    FromOne,
    /// The option that reads `2`.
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
