//! Which of a row's names is the question, which are the options, and which is the answer.

use serde_json::Value;

use super::extras::Extras;
use super::names::{Names, label, plain, without_instruction};
use super::value::{id, list, listed, member, single, text, texts};
use crate::format::draft::SEVERAL_RIGHT;
use crate::format::key::{self, Key};
use crate::format::numbers::Convention;
use crate::format::{Draft, Numbers, Reason, Settings};

// These names are compared without spaces and punctuation. If a row has two from one list, the
// earlier in the list wins.
pub const QUESTION: &[&str] = &[
    "question",
    "questiontext",
    "questions",
    "stem",
    "prompt",
    "query",
    "input",
    "goal",
    "sentence",
    "startphrase",
    "ctx",
];
const OPTIONS: &[&str] = &["options", "choices", "answers", "endings", "mc1targets"];
/// These hold the options only where nothing else does, since they may also hold someone's pick.
const LAST_OPTIONS: &[&str] = &["choice", "option"];
pub const ANSWER: &[&str] = &[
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
    "cop",
    "correctindex",
    "correctanswerid",
    "correctanswernum",
    "correctanswers",
    "correctchoice",
    "ans",
    "goldlabel",
];
/// Beside another of [`ANSWER`], these are rather an id, an explanation or a model's score.
const ONLY_ALONE: &[&str] = &["key", "solution", "correct"];
/// Beside another of [`ANSWER`], these are still kept from a template.
const SURELY_ANSWER: &[&str] = &["answer", "label", "gold", "cop"];
/// Under these names, a JSON number is an index. Under the others, it may be an option's text.
const INDEX: &[&str] = &[
    "answer",
    "answerindex",
    "answeridx",
    "label",
    "gold",
    "target",
    "correctindex",
    "correctanswerid",
];
/// How the names of the wrong options begin, where the right one is the answer's own text.
const WRONG: [&str; 3] = ["distractor", "incorrectanswer", "wronganswer"];
const ID: &[&str] = &["id", "questionid", "qid", "exampleid"];
const SUBJECT: &[&str] = &["subject", "category", "topic", "subjectname"];

/// The index within a row of each part of a question.
pub struct Columns {
    question: usize,
    options: Options,
    /// The answer's columns, each with whether a number in it is an index. The first that is
    /// filled counts.
    answers: Vec<(usize, bool)>,
    /// What the layout says of an answer that is an index, or of any number if it is fixed.
    convention: Convention,
    id: Option<usize>,
    subject: Option<usize>,
    pub extras: Extras,
}

enum Options {
    /// They are within the question's value, as in ARC.
    Nested,
    /// One column holds them all.
    Listed(usize),
    /// Each has a label and a column.
    Each(Vec<String>, Vec<usize>),
    /// These columns hold the wrong ones, and the answer is the right one.
    Wrong(Vec<usize>),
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
        let names = Names::new(headings);
        let question = names.find(QUESTION, settings.question_column.as_ref())?;
        let question = question.ok_or_else(|| names.lack("question", "--question-column"))?;
        let answer = names.find(ANSWER, settings.answer_column.as_ref())?;
        let mut taken = Vec::from_iter([question].into_iter().chain(answer));
        let options = Options::find(&names, &taken, settings)?;
        taken.extend(options.columns());
        let others = ANSWER.iter().filter(|name| !ONLY_ALONE.contains(name));
        let others = others.filter_map(|&name| names.find(&[name], None).ok().flatten());
        let others = Vec::from_iter(
            others.filter(|at| !taken.contains(at) && settings.answer_column.is_none()),
        );
        taken
            .extend(others.iter().filter(|&&at| SURELY_ANSWER.contains(&names.plain[at].as_str())));

        let is_own = |at: usize, name: &str| headings[at] == name;
        let convention = match (&options, answer) {
            (Options::Listed(list), answer)
                if is_own(*list, "options") && answer.is_none_or(|at| is_own(at, "answer")) =>
            {
                Convention::Own
            }
            // Kahoot's template has instructions in its headings, and so does Blooket's.
            (Options::Each(labels, _), Some(at))
                if labels[0] == "1" && without_instruction(&headings[at]) != headings[at] =>
            {
                Convention::Fixed(Numbers::FromOne)
            }
            _ => Convention::Index,
        };
        let is_index = |at: usize| (at, INDEX.contains(&names.plain[at].as_str()));
        let answers = answer.into_iter().chain(others).map(is_index).collect();
        let (id, subject) = (names.find(ID, None)?, names.find(SUBJECT, None)?);
        let extras = Extras::new(&names, &taken, settings)?;
        Ok(Self { question, options, answers, convention, id, subject, extras })
    }

    pub fn uses(&self, index: usize) -> bool {
        [Some(self.question), self.id, self.subject].contains(&Some(index))
            || self.answers.iter().any(|&(at, _)| at == index)
            || self.options.columns().contains(&index)
            || self.extras.uses(index)
    }

    /// Whether a table's row has neither a question nor an option.
    pub fn are_blank_in(&self, cells: &[String]) -> bool {
        let mut parts = self.options.columns().iter().chain([&self.question]);
        parts.all(|&at| cells.get(at).is_none_or(String::is_empty))
    }

    /// Drafts a question from a row's values. The row may be shorter than its header.
    pub fn draft(&self, values: &[Value], settings: &Settings) -> Result<Draft, Reason> {
        let get =
            |index: Option<usize>| index.and_then(|at| values.get(at)).unwrap_or(&Value::Null);
        let is_filled =
            |&&(at, _): &&(usize, bool)| !get(Some(at)).is_null() && get(Some(at)) != "";
        let (column, is_index) = self.answers.iter().find(is_filled).copied().unzip();
        let answer = match get(column) {
            // In a quiz on programming, `[1, 2]` is an option's text and no list of keys.
            Value::String(key) if key.starts_with('[') && self.is_option(key, values, settings) => {
                Some(Value::String(key.clone()))
            }
            keys => single(keys),
        };
        let Some(mut answer) = answer else { return Ok(Draft::skipped(SEVERAL_RIGHT)) };
        if answer.is_number() && (is_index == Some(false) || settings.answer_numbers.is_some()) {
            answer = answer.to_string().into();
        }
        let mut draft = self.answered(values, &answer, settings)?;
        if self.answers.iter().any(|&(at, _)| disagree(&answer, get(Some(at)))) {
            draft = draft.noting("two columns give different answers; `--answer-column` names one");
        }
        let subject = text(get(self.subject), "the subject").ok();
        self.extras.add_to(Draft { id: id(get(self.id)), subject, ..draft }, values)
    }

    fn is_option(&self, key: &str, values: &[Value], settings: &Settings) -> bool {
        let has_it = |draft: Draft| draft.option_with_text(key.trim()).is_some();
        matches!(self.options, Options::Wrong(_))
            || self.answered(values, &Value::Null, settings).is_ok_and(has_it)
    }

    /// Drafts a row's question and options, with this `answer`.
    fn answered(
        &self,
        values: &[Value],
        answer: &Value,
        settings: &Settings,
    ) -> Result<Draft, Reason> {
        let get = |at: usize| values.get(at).unwrap_or(&Value::Null);
        let question = get(self.question);
        let (stem, choices) = (member(question, "stem"), member(question, "choices"));
        let asked = text(if stem.is_null() { question } else { stem }, "the question")?;
        let cells = |each: &[usize]| texts(each.iter().map(|&at| get(at)));
        match &self.options {
            Options::Nested if choices.is_null() => {
                Err("there is no \"options\" list, and there are no columns A, B and so on; \
                     `--option-columns` names others"
                    .into())
            }
            Options::Nested => listed(asked, choices, answer, self.convention, settings),
            Options::Listed(at) => listed(asked, get(*at), answer, self.convention, settings),
            Options::Each(labels, each) => {
                self.keyed(Draft::new(asked, cells(each)?), labels, each, answer)
            }
            Options::Wrong(each) => {
                let mut options = vec![text(answer, "the answer")?];
                // Where each has a column, `(1, 2)` is one option.
                options.extend(match list(get(each[0])).filter(|_| each.len() == 1) {
                    Some(all) => texts(&all)?,
                    None => cells(each)?,
                });
                Ok(Draft { key: Key::Known(0), ..Draft::new(asked, options) })
            }
        }
    }

    /// Sets the answer of a row whose options have `labels` and the columns `each`.
    fn keyed(
        &self,
        draft: Draft,
        labels: &[String],
        each: &[usize],
        answer: &Value,
    ) -> Result<Draft, Reason> {
        let column = self.answers.first().map(|&(at, _)| at);
        if let Some(right) = each.iter().position(|&index| Some(index) == column) {
            return Ok(Draft { key: Key::Known(right), ..draft });
        }
        let key = text(answer, "the answer")?;
        if column.is_some() && key.is_empty() {
            check_for_misplaced_key(&draft.options)?;
        }
        let mut draft = draft.unlabelled().with_key(&key, labels)?;
        if let (Key::Number(number), Convention::Fixed(_)) = (&mut draft.key, self.convention) {
            number.convention = self.convention;
        }
        Ok(draft)
    }
}

impl Options {
    fn find(names: &Names, taken: &[usize], settings: &Settings) -> Result<Self, Reason> {
        let given = settings.option_columns.iter().map(|name| names.given(name));
        let (labels, each) = match given.collect::<Result<Vec<_>, _>>()? {
            given if !given.is_empty() => (key::letters(given.len()), given),
            _ => match names.find(OPTIONS, None)? {
                Some(list) => (Vec::new(), vec![list]),
                None => names.labelled(taken)?,
            },
        };
        let is_wrong = |name: &str| {
            let name = name.trim_end_matches(|own: char| own.is_ascii_digit() || own == 's');
            WRONG.contains(&name)
        };
        let wrong = Vec::from_iter((0..names.plain.len()).filter(|&at| is_wrong(&names.plain[at])));
        Ok(match each[..] {
            [] if !wrong.is_empty() && taken.len() > 1 => Self::Wrong(wrong),
            [] => names.find(LAST_OPTIONS, None)?.map_or(Self::Nested, Self::Listed),
            [list] => Self::Listed(list),
            _ => Self::Each(labels, each),
        })
    }

    fn columns(&self) -> &[usize] {
        match self {
            Self::Nested => &[],
            Self::Listed(list) => std::slice::from_ref(list),
            Self::Each(_, each) | Self::Wrong(each) => each,
        }
    }
}

pub fn is_answer_name(name: &str, settings: &Settings) -> bool {
    let name = plain(name);
    ANSWER.contains(&name.as_str()) || settings.answer_column.as_deref().map(plain) == Some(name)
}

/// Whether two answers are both numbers or both letters, and are not the same.
fn disagree(one: &Value, other: &Value) -> bool {
    let [one, other] = [one, other].map(|key| text(key, "").unwrap_or_default().to_lowercase());
    let is_letter = |key: &str| matches!(key.as_bytes(), [b'a'..=b'z']);
    match (key::whole_number(&one), key::whole_number(&other)) {
        (Some(one), Some(other)) => one != other,
        _ => is_letter(&one) && is_letter(&other) && one != other,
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
