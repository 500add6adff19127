//! From a question to the layout that asks it.

use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use crate::method::Placement;
use crate::template::Pieces;
use crate::{Error, Layout, ModelConfig, Permutation, Prompting, Question, Result, Tokenizer};

/// Parallel branches share positions, so the context alone does not bound a pass's memory.
const MAX_TOKENS: usize = 16_384;

/// A question, laid out for one model.
#[derive(Debug, Clone)]
pub struct Prompt {
    question: Question,
    showings: Vec<Showing>,
}

impl Prompt {
    pub fn question(&self) -> &Question {
        &self.question
    }

    /// One for each order that is shown to the model. Only `vote` shows more than one.
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.showings.iter().map(|showing| &showing.layout)
    }

    /// In all layouts together.
    pub fn token_count(&self) -> usize {
        self.layouts().map(|layout| layout.tokens().len()).sum()
    }

    pub(crate) fn showings(&self) -> &[Showing] {
        &self.showings
    }
}

/// A question with its options in one order.
#[derive(Debug, Clone)]
pub(crate) struct Showing {
    pub layout: Layout,
    /// For each option, its answer's index in the layout.
    answer_of_option: Vec<usize>,
}

impl Showing {
    /// For each option, where its answer's tokens lie among the layout's readouts.
    pub fn readouts_by_option(&self) -> impl Iterator<Item = Range<usize>> {
        let mut end = 0;
        let by_answer: Vec<_> = (self.layout.answers().iter())
            .map(|answer| {
                end += answer.len();
                end - answer.len()..end
            })
            .collect();
        self.answer_of_option.iter().map(move |&answer| by_answer[answer].clone())
    }
}

/// Lays out questions for one model, method and template.
#[derive(Clone, Copy)]
pub struct Prompter<'a> {
    config: &'a ModelConfig,
    tokenizer: &'a Tokenizer,
    prompting: Prompting,
}

impl<'a> Prompter<'a> {
    pub fn new(config: &'a ModelConfig, tokenizer: &'a Tokenizer, prompting: Prompting) -> Self {
        Self { config, tokenizer, prompting }
    }

    /// Fails with [`Error::TooLong`] rather than cut anything.
    pub fn prompt(&self, question: &Question) -> Result<Prompt> {
        let orders = self.prompting.orders(question.options());
        let showings = orders.iter().map(|order| self.show(question, order));
        Ok(Prompt { question: question.clone(), showings: showings.collect::<Result<_>>()? })
    }

    fn show(&self, question: &Question, order: &Permutation) -> Result<Showing> {
        let shown = question.reordered(order);
        let placement = self.prompting.method().placement();
        let pieces = match placement {
            Placement::Hidden => Pieces::cloze(&shown)?,
            _ => self.prompting.template().pieces(&shown)?,
        };

        let mut options: Vec<_> = (pieces.options.iter())
            .map(|piece| self.tokenizer.piece(piece))
            .collect::<Result<_>>()?;
        if placement == Placement::Sequence {
            options = vec![options.concat()];
        }
        let prefix = self.tokenizer.opening(&pieces.prefix)?;
        let sets = [vec![prefix], options, vec![self.nonempty_piece(pieces.suffix)?]];

        // Twins share one branch, so that their scores are equal to the bit.
        let mut answers = Vec::new();
        let mut branch_of_piece = HashMap::new();
        for piece in &pieces.answers {
            if let Entry::Vacant(entry) = branch_of_piece.entry(piece) {
                entry.insert(answers.len());
                answers.push(self.nonempty_piece(piece)?);
            }
        }
        let answer_in_slot: Vec<_> =
            pieces.answers.iter().map(|piece| branch_of_piece[piece]).collect();

        let layout = Layout::new(&sets, &answers);
        within(layout.positions(), self.config.context)?;
        within(layout.tokens().len(), MAX_TOKENS)?;
        Ok(Showing { layout, answer_of_option: order.restore(&answer_in_slot) })
    }

    fn nonempty_piece(&self, text: &str) -> Result<Vec<u32>> {
        let ids = self.tokenizer.piece(text)?;
        if ids.is_empty() {
            return Err(Error::Question(format!(
                "the model's tokenizer has no tokens for {text:?}"
            )));
        }
        Ok(ids)
    }
}

fn within(length: usize, limit: usize) -> Result<()> {
    if length > limit {
        return Err(Error::TooLong { length, limit });
    }
    Ok(())
}
