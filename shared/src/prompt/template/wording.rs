//! A template's strings, and how they turn a question into text.

use super::pattern::{Segment, fill, names, segments};
use crate::prompt::Pieces;
use crate::{Error, Permutation, Question, Result};

pub(super) const QUESTION: &str = "question";
pub(super) const CONTEXT: &str = "context";
pub(super) const OPTION: &str = "option";
/// The placeholders that name an option's slot, from A and from 1.
pub(super) const LABELS: [&str; 2] = ["letter", "number"];
const LETTERS: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The strings of a template. Each may show the question, its context and its columns. The two
/// that are written for each option may also show that option and its label.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wording<'a> {
    /// What is said once, before any worked examples.
    pub system: Option<&'a str>,
    pub prefix: &'a str,
    /// How each option is shown. `None` shows no options.
    pub option: Option<&'a str>,
    pub suffix: &'a str,
    /// What is scored for each option.
    pub answer: &'a str,
    /// Whether each piece is tokenised as a text of its own, as in the code of SBP's authors.
    pub is_tokenised_apart: bool,
}

impl<'a> Wording<'a> {
    fn names(self) -> impl Iterator<Item = &'a str> {
        let always = [self.prefix, self.suffix, self.answer];
        self.system.into_iter().chain(self.option).chain(always).flat_map(names)
    }

    /// The placeholder that gives away an option's position, if there is one.
    pub fn label(self) -> Option<&'a str> {
        self.names().find(|name| LABELS.contains(name))
    }

    /// Whether the answers are bare labels, which a model's likeliest next tokens can score.
    pub fn answers_with_letters(self) -> bool {
        let parts = Vec::from_iter(segments(self.answer.trim()));
        matches!(parts[..], [Segment::Placeholder { name, .. }] if LABELS.contains(&name))
    }

    /// Whether an option's text is part of what is scored.
    pub fn answers_with_text(self) -> bool {
        names(self.answer).any(|name| name == OPTION)
    }

    pub fn places_context(self) -> bool {
        self.names().any(|name| name == CONTEXT)
    }

    /// The placeholders that stand for other columns of the row.
    pub fn columns(self) -> Vec<&'a str> {
        let is_own =
            |name: &&str| [QUESTION, CONTEXT, OPTION].contains(name) || LABELS.contains(name);
        let names = Vec::from_iter(self.names().filter(|name| !is_own(name)));
        let mut columns = Permutation::sorting(&names).arrange(&names);
        columns.dedup();
        columns
    }

    /// Writes out a question with its options in the order that they have.
    pub fn pieces(self, question: &Question) -> Result<Pieces> {
        let options = question.options();
        if options.len() > LETTERS.len() && self.names().any(|name| name == LABELS[0]) {
            return Err(Error::Question(format!(
                "the letters template names at most 26 options, and this question has {}",
                options.len()
            )));
        }
        let write = |pattern: &str, slot: usize| {
            let number = (slot + 1).to_string();
            let value = |name: &str| match name {
                QUESTION => Some(question.text()),
                CONTEXT => Some(question.context().unwrap_or_default()),
                OPTION => Some(options[slot].as_str()),
                _ if name == LABELS[0] => LETTERS.get(slot..=slot),
                _ if name == LABELS[1] => Some(number.as_str()),
                _ => question.columns().get(name).map(String::as_str),
            };
            fill(pattern, value).map_err(|name| {
                Error::Question(format!(
                    "the template shows {{{name}}}, and the question has no such column"
                ))
            })
        };
        let for_each_option = |pattern: &str| -> Result<Vec<String>> {
            (0..options.len()).map(|slot| write(pattern, slot)).collect()
        };
        let mut prefix = write(self.prefix, 0)?;
        // A template may also place the passage by the name of its column.
        let is_placed = |context: &&str| {
            let is_it = |name| question.columns().get(name).is_some_and(|value| value == context);
            self.places_context() || self.names().any(is_it)
        };
        if let Some(context) = question.context().filter(|context| !is_placed(context)) {
            prefix = format!("{context}\n{prefix}");
        }
        Ok(Pieces {
            system: self.system.map(|system| write(system, 0)).transpose()?,
            prefix,
            options: self.option.map(for_each_option).transpose()?.unwrap_or_default(),
            suffix: write(self.suffix, 0)?,
            answers: for_each_option(self.answer)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Template;

    #[test]
    fn a_placeholder_in_a_users_text_stays_text() {
        let question = Question::new("Is {option} set?", ["{letter}", "{question}"]).unwrap();
        let pieces = Template::Letters.wording().unwrap().pieces(&question).unwrap();
        assert_eq!(pieces.prefix, "Question: Is {option} set?\nOptions:");
        assert_eq!(pieces.options, ["\nA. {letter}", "\nB. {question}"]);
        assert_eq!(pieces.answers, [" A", " B"]);
    }

    #[test]
    fn a_context_stands_before_the_prefix_unless_the_template_places_it() {
        let question = Question::new("Who?", ["a", "b"]).unwrap().with_context(" Ann ran. ");
        let question = question.with_column("subject", "old_tales");
        let prefix = |prefix| {
            Wording { prefix, ..Template::List.wording().unwrap() }
                .pieces(&question)
                .unwrap()
                .prefix
        };
        assert_eq!(prefix("Q: {question}"), "Ann ran.\nQ: Who?");
        assert_eq!(prefix("{question} In: {context}"), "Who? In: Ann ran.");
        assert_eq!(
            prefix("{{{subject}}} {subject:words}{context}"),
            "{old_tales} old talesAnn ran."
        );
    }
}
