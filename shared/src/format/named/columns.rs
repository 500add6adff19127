//! Which of a row's names is the question, which are the options, and which is the answer.

use serde_json::Value;

use super::value::{id, listed, member, text, texts};
use crate::format::key::{self, Key};
use crate::format::{Draft, Reason, Settings};

// These names are compared without spaces and punctuation. If a row has two from one list, the
// earlier in the list wins.
const QUESTION: &[&str] =
    &["question", "questiontext", "questions", "stem", "prompt", "query", "input"];
const OPTIONS: &[&str] = &["options", "choices", "answers"];
const ANSWER: &[&str] = &[
    "answerkey",
    "correctanswer",
    "rightanswer",
    "correctoption",
    "answer",
    "answerindex",
    "answeridx",
    "correct",
    "key",
    "label",
    "gold",
    "target",
    "solution",
];
/// Under these names, a JSON number counts from 0. Under the others, the file must show how.
const INDEX: &[&str] = &["answer", "answerindex", "answeridx", "label", "gold", "target"];
const ID: &[&str] = &["id", "questionid", "qid"];
const SUBJECT: &[&str] = &["subject", "category", "topic"];
/// This column of CommonsenseQA is known to be no part of the question, so it is not reported as
/// unused.
const BOOKKEEPING: &str = "question_concept";

/// The index within a row of each part of a question.
pub struct Columns {
    question: usize,
    /// The options' columns. A single column holds them all, and with none they are nested in the
    /// question, as in ARC.
    options: Vec<usize>,
    labels: Vec<String>,
    answer: Option<usize>,
    has_indices: bool,
    id: Option<usize>,
    subject: Option<usize>,
}

impl Columns {
    /// Whether a table's row is a header, even if it is not a whole one.
    pub fn are_named_by(cells: &[String], settings: &Settings) -> bool {
        let names: Vec<_> = cells.iter().map(|cell| plain(cell)).collect();
        let has = |usual: &[&str], given: &Option<String>| {
            let given = given.as_deref().map(plain);
            names.iter().any(|name| usual.contains(&name.as_str()) || given.as_ref() == Some(name))
        };
        let has_options = names.iter().filter_map(|name| label(name)).count() >= 2
            || has(OPTIONS, &settings.option_columns.first().cloned());
        let has_question = has(QUESTION, &settings.question_column);
        let has_answer = has(ANSWER, &settings.answer_column);
        [has_question, has_options, has_answer].into_iter().filter(|&has| has).count() >= 2
    }

    pub fn new(headings: &[String], settings: &Settings) -> Result<Self, Reason> {
        let names = Names { headings, plain: headings.iter().map(|name| plain(name)).collect() };
        let question = names.find(QUESTION, settings.question_column.as_ref())?;
        let question = question.ok_or_else(|| names.lack("question", "--question-column"))?;
        let answer = names.find(ANSWER, settings.answer_column.as_ref())?;
        let (labels, options) = match &settings.option_columns[..] {
            [] => match names.find(OPTIONS, None)? {
                Some(list) => (Vec::new(), vec![list]),
                None => names.labelled([Some(question), answer])?,
            },
            given => {
                let options = given.iter().map(|name| names.given(name));
                (key::letters(given.len()), options.collect::<Result<_, _>>()?)
            }
        };
        let [id, subject] = [ID, SUBJECT].map(|usual| names.find(usual, None));
        let has_indices = answer.is_some_and(|at| INDEX.contains(&names.plain[at].as_str()));
        Ok(Self { question, options, labels, answer, has_indices, id: id?, subject: subject? })
    }

    pub fn uses(&self, index: usize) -> bool {
        let single = [Some(self.question), self.answer, self.id, self.subject];
        single.contains(&Some(index)) || self.options.contains(&index)
    }

    pub fn unused<'a>(&self, headings: &'a [String]) -> impl Iterator<Item = &'a String> {
        let unused = headings.iter().enumerate().filter(|&(index, _)| !self.uses(index));
        unused.map(|(_, name)| name).filter(|name| !name.is_empty() && *name != BOOKKEEPING)
    }

    /// Drafts a question from a row's values. The row may be shorter than its header.
    pub fn draft(&self, values: &[Value], settings: &Settings) -> Result<Draft, Reason> {
        let get =
            |index: Option<usize>| index.and_then(|at| values.get(at)).unwrap_or(&Value::Null);
        let (question, answer) = (get(Some(self.question)), get(self.answer));
        let as_typed = (answer.is_number() && !self.has_indices).then(|| answer.to_string().into());
        let answer = as_typed.as_ref().unwrap_or(answer);
        let (stem, choices) = (member(question, "stem"), member(question, "choices"));
        let asked = text(if stem.is_null() { question } else { stem }, "the question")?;
        let draft = match self.options[..] {
            [] if choices.is_null() => {
                return Err(
                    "there is no \"options\" list, and there are no columns A, B and so on; \
                            `--option-columns` names others"
                        .into(),
                );
            }
            [] => listed(asked, choices, answer, settings.answer_numbers)?,
            [list] => listed(asked, get(Some(list)), answer, settings.answer_numbers)?,
            ref each => {
                let draft = Draft::new(asked, texts(each.iter().map(|&index| get(Some(index))))?);
                match each.iter().position(|&index| Some(index) == self.answer) {
                    Some(right) => Draft { key: Key::Known(right), ..draft },
                    None => {
                        let key = text(answer, "the answer")?;
                        if self.answer.is_some() && key.is_empty() {
                            check_for_misplaced_key(&draft.options)?;
                        }
                        draft.unlabelled().with_key(&key, &self.labels)?
                    }
                }
            }
        };
        let subject = text(get(self.subject), "the subject").ok();
        Ok(Draft { id: id(get(self.id)), subject, ..draft })
    }
}

/// A row with fewer options than the others may have its answer where they end.
fn check_for_misplaced_key(cells: &[String]) -> Result<(), Reason> {
    let filled: Vec<_> = cells.iter().filter(|cell| !cell.is_empty()).collect();
    match &filled[..] {
        [others @ .., last]
            if key::letters(others.len()).contains(last)
                && others.iter().all(|cell| cell.len() > 1) =>
        {
            Err(format!(
                "the answer is empty, and the last option is {last:?}; is that in the wrong column?"
            ))
        }
        _ => Ok(()),
    }
}

struct Names<'a> {
    headings: &'a [String],
    plain: Vec<String>,
}

impl Names<'_> {
    fn find(&self, usual: &[&str], given: Option<&String>) -> Result<Option<usize>, Reason> {
        match given {
            Some(given) => self.given(given).map(Some),
            None => usual.iter().find_map(|name| self.only(name).transpose()).transpose(),
        }
    }

    fn given(&self, name: &str) -> Result<usize, Reason> {
        let exact: Vec<_> = (0..self.plain.len()).filter(|&at| self.headings[at] == name).collect();
        match exact[..] {
            [index] => Ok(index),
            _ => self
                .only(&plain(name))?
                .ok_or_else(|| format!("there is no column {name:?} among {}", self.listed())),
        }
    }

    fn only(&self, name: &str) -> Result<Option<usize>, Reason> {
        let mut found = (0..self.plain.len()).filter(|&index| self.plain[index] == name);
        match (found.next(), found.next()) {
            (_, Some(twin)) => {
                Err(format!("there is more than one column {:?}", self.headings[twin]))
            }
            (first, None) => Ok(first),
        }
    }

    /// The labels in their order, and the column of each.
    fn labelled(&self, taken: [Option<usize>; 2]) -> Result<(Vec<String>, Vec<usize>), Reason> {
        let free = (0..self.plain.len()).filter(|&index| !taken.contains(&Some(index)));
        let mut found: Vec<_> = free.filter_map(|at| Some((label(&self.plain[at])?, at))).collect();
        found.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
        let (labels, columns): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let numbers = |first: usize| (first..).take(labels.len()).map(|n| n.to_string()).collect();
        if labels.len() == 1
            || ![key::letters(labels.len()), numbers(0), numbers(1)].contains(&labels)
        {
            return Err(format!(
                "the option columns must be named A, B, C and so on, or be numbered, and are {}; \
                 `--option-columns` names them",
                labels.join(", ")
            ));
        }
        Ok((labels, columns))
    }

    fn lack(&self, name: &str, flag: &str) -> Reason {
        format!("there is no column {name:?} among {}; `{flag}` names another", self.listed())
    }

    fn listed(&self) -> String {
        format!("{:?}", &self.headings[..self.headings.len().min(20)])
    }
}

/// Normalises a name, so that `Correct answer(s):` equals `correct_answer` but `Question #` differs
/// from `Question`.
fn plain(name: &str) -> String {
    let name = name.to_lowercase().replace("(s)", "");
    name.chars().filter(|&letter| letter.is_alphanumeric() || "#%".contains(letter)).collect()
}

/// Extracts an option's label from a normalised heading such as `A`, `Option A` or `choice_1`.
fn label(plain: &str) -> Option<String> {
    let words = ["option", "choice", "answer", "ending"];
    let is_plural = OPTIONS.contains(&plain);
    let label = words.iter().find_map(|word| plain.strip_prefix(word)).unwrap_or(plain);
    let is_letter = matches!(label.as_bytes(), [b'a'..=b'z']) && !is_plural;
    (is_letter || label.parse::<u8>().is_ok()).then(|| label.to_uppercase())
}
