//! The names of a row's values, and which of them number or letter its options.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::format::{Reason, key};

/// What may stand before an option's letter or number, as in `option_a` and `ans0`.
const OPTION_WORDS: [&str; 14] = [
    "",
    "option",
    "choice",
    "answer",
    "ending",
    "ans",
    "op",
    "opt",
    "sol",
    "alternative",
    "alt",
    "mcanswer",
    "answeroption",
    "answerchoice",
];

pub struct Names<'a> {
    pub headings: &'a [String],
    pub plain: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn new(headings: &'a [String]) -> Self {
        Self { headings, plain: headings.iter().map(|name| plain(name)).collect() }
    }

    /// The column that the user has `given`, or else the one with the earliest of the `usual` names.
    pub fn find(&self, usual: &[&str], given: Option<&String>) -> Result<Option<usize>, Reason> {
        match given {
            Some(given) => self.given(given).map(Some),
            None => usual.iter().find_map(|name| self.only(name).transpose()).transpose(),
        }
    }

    pub fn given(&self, name: &str) -> Result<usize, Reason> {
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

    /// The options' labels in their order, and the column of each. A name such as `ops` looks like
    /// an option's, so where the labels make no series, the commonest word before them decides.
    pub fn labelled(&self, taken: &[usize]) -> Result<(Vec<String>, Vec<usize>), Reason> {
        let mut by_word: BTreeMap<&str, Vec<(String, usize)>> = BTreeMap::new();
        for at in (0..self.plain.len()).filter(|at| !taken.contains(at)) {
            if let Some((word, label)) = label(&self.plain[at]) {
                by_word.entry(word).or_default().push((label, at));
            }
        }
        let mut groups = Vec::from_iter(by_word.into_values());
        groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
        series(groups.concat()).or_else(|fault| match &groups[..] {
            [largest, next, ..] if next.len() < largest.len() => series(largest.clone()),
            _ => Err(fault),
        })
    }

    pub fn lack(&self, name: &str, flag: &str) -> Reason {
        format!("there is no column {name:?} among {}; `{flag}` names another", self.listed())
    }

    fn listed(&self) -> String {
        format!("{:?}", &self.headings[..self.headings.len().min(20)])
    }
}

fn series(mut found: Vec<(String, usize)>) -> Result<(Vec<String>, Vec<usize>), Reason> {
    found.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    let (labels, columns): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    let numbers = |first: usize| (first..).take(labels.len()).map(|n| n.to_string()).collect();
    if labels.len() == 1 || ![key::letters(labels.len()), numbers(0), numbers(1)].contains(&labels)
    {
        return Err(format!(
            "the option columns must be named A, B, C and so on, or be numbered, and are {}; \
             `--option-columns` names them",
            labels.join(", ")
        ));
    }
    Ok((labels, columns))
}

/// A heading without an instruction at its end, as in Kahoot's `Answer 1 - max 75 characters`.
pub fn without_instruction(name: &str) -> &str {
    static INSTRUCTION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\s[-–]\s*(?:[Mm]ax|[Cc]hoose)|\((?:[Mm]ax|[Oo]ptional|[Rr]equired|[Oo]nly)")
            .expect("the pattern is fixed")
    });
    INSTRUCTION.find(name).map_or(name, |found| &name[..found.start()])
}

/// Normalises a name, so that `Correct answer(s):` equals `correct_answer` but `Question #` differs
/// from `Question`.
pub fn plain(name: &str) -> String {
    let name = without_instruction(name).to_lowercase().replace("(s)", "");
    name.chars().filter(|&letter| letter.is_alphanumeric() || "#%".contains(letter)).collect()
}

/// Splits a normalised heading such as `a`, `optiona` or `choice1` into its word and its label.
pub fn label(plain: &str) -> Option<(&'static str, String)> {
    OPTION_WORDS.into_iter().find_map(|word| {
        let label = plain.strip_prefix(word)?;
        let is_plural = !word.is_empty() && label == "s";
        let is_letter = matches!(label.as_bytes(), [b'a'..=b'z']) && !is_plural && plain != "opt";
        (is_letter || label.parse::<u8>().is_ok()).then(|| (word, label.to_uppercase()))
    })
}
