//! What the worker does for the page besides running the model. The parsers and the statistics that
//! these need would make the page many times larger.

use anyorder_shared::Question;
use anyorder_shared::format::{Names, Settings};
use anyorder_shared::site::{Published, SiteAdapter, SiteModel};
use serde::{Deserialize, Serialize};

use crate::browser::Result;

#[derive(Serialize, Deserialize)]
pub enum Errand {
    /// Reads the question file at `url`, keeping the `columns` that the template shows. The answer
    /// is a [`ReadFile`].
    ReadQuiz { name: String, url: String, columns: Vec<String>, reading: Reading },
    /// Parses a TOML file. The answer is a `CustomTemplate` of this name.
    ReadTemplate { name: String, bytes: Vec<u8> },
    /// Checks that an adapter fits a model, without the model's weights. The answer is a notice, if
    /// there is a doubt.
    CheckAdapter(Box<SiteModel>, Box<SiteAdapter>),
    /// The answer is an `Audit`.
    Audit(Box<Published>),
}

/// What the visitor has said about how to read a question file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub settings: Settings,
    /// Whether `None of the above` and its kind are pinned.
    pub pins_catch_alls: bool,
    /// Whether questions are left out if their meaning still depends on the order.
    pub skips_positional: bool,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct ReadFile {
    pub quiz: Result<Quiz>,
    pub names: Names,
    /// If the file does not read, settings under which it would.
    pub suggestion: Option<Settings>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Quiz {
    /// How the file was read, such as `xlsx, sheet "Quiz"`.
    pub description: String,
    pub rows: Vec<QuizRow>,
    /// A line for each part of the file that gave no question, with the cause.
    pub skipped: Vec<String>,
    pub notices: Vec<String>,
    /// How many questions have an option such as `None of the above` that the file does not pin.
    pub catch_alls: usize,
    /// How many questions mean something else in another order, after any pinning.
    pub positional: usize,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct QuizRow {
    pub line: usize,
    pub question: Question,
    pub answer: Option<usize>,
}
