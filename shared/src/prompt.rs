//! From a question to the layout that asks it.

use std::collections::HashSet;
use std::collections::hash_map::{Entry, HashMap};
use std::ops::Range;

use crate::layout::Flow;
use crate::method::Placement;
use crate::model::Batch;
use crate::question::check_answer;
use crate::template::Pieces;
use crate::writer::Writer;
use crate::{
    Error, Framing, Layout, ModelConfig, Permutation, Prompting, Question, Result, Template,
    Tokenising, Tokenizer,
};

/// Parallel branches share positions, so the context alone does not bound a pass's memory.
const MAX_TOKENS: usize = 16_384;
/// Ranked attention holds all its weights at once.
const MAX_RANKED_TOKENS: usize = 4096;

static UNFRAMED: Framing = Framing::plain(Tokenising::Running);

/// A question, laid out for one model.
#[derive(Debug, Clone)]
pub struct Prompt {
    pub(crate) question: Question,
    pub(crate) showings: Vec<Showing>,
    pub(crate) finish: Finish,
}

/// What becomes of the scores that the showings get.
#[derive(Debug, Clone)]
pub(crate) enum Finish {
    /// Their probabilities are averaged.
    Vote,
    /// They are reported with the order that was chosen for the one showing.
    Chosen(Permutation),
    /// Each option's probability is divided by that of its slot.
    Prior(Vec<f64>),
    /// There is no showing, and these are the scores.
    Given(Vec<f64>),
}

impl Prompt {
    /// With its options in the caller's order.
    pub fn question(&self) -> &Question {
        &self.question
    }

    /// One for each order that is shown to the model. `vote` and `cyclic` show more than one, and
    /// `direct` none.
    pub fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.showings.iter().map(|showing| &showing.layout)
    }

    /// In all layouts together.
    pub fn token_count(&self) -> usize {
        self.layouts().map(|layout| layout.tokens().len()).sum()
    }

    /// How many tokens the model computes for `prompts` together. What they have in common, as the
    /// orders of a question have its text, counts once.
    pub fn distinct_tokens(prompts: &[Self]) -> usize {
        let mut seen = HashSet::new();
        let layouts = prompts.iter().flat_map(Self::layouts).filter(|layout| seen.insert(*layout));
        let layouts = Batch::grouped(layouts);
        Batch::passes(layouts, usize::MAX, 1).map(|batch| batch.ids.len()).sum()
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
    pub(crate) config: &'a ModelConfig,
    pub(crate) tokenizer: &'a Tokenizer,
    pub(crate) prompting: Prompting,
    pub(crate) framing: &'a Framing,
}

impl<'a> Prompter<'a> {
    /// Without worked examples or a chat turn.
    pub fn new(config: &'a ModelConfig, tokenizer: &'a Tokenizer, prompting: Prompting) -> Self {
        Self { config, tokenizer, prompting, framing: &UNFRAMED }
    }

    /// Puts worked examples before each question, or a chat turn around it.
    pub fn framed(self, framing: &'a Framing) -> Self {
        Self { framing, ..self }
    }

    /// Fails with [`Error::TooLong`] rather than cut anything. A fitted method's prompts come from
    /// [`Fitted::prompt`](crate::Fitted::prompt).
    pub fn prompt(&self, question: &Question) -> Result<Prompt> {
        let method = self.prompting.method();
        if method.is_fitted() {
            return Err(Error::Prompting(format!("{method} must be fitted first")));
        }
        if method.flow() == Flow::Ranked && !self.config.rotates() {
            return Err(Error::Prompting(format!(
                "{method} needs rotary positions, and this model has learned ones"
            )));
        }
        self.in_orders(question, &self.prompting.orders(question.options()))
    }

    /// Whether the two rules of [`Tokenising`] give this tokenizer, wording and framing different
    /// ids. They differ only at the pieces' edges, which are the same for every question.
    #[doc(hidden)] // For the two applications only.
    pub fn rules_differ(&self) -> bool {
        let ids = |tokenising| -> Result<Vec<Layout>> {
            let framing = Framing { tokenising, ..self.framing.clone() };
            let question = Question::new("Is ice cold?", ["it is", "no"])?;
            let prompter = Prompter { framing: &framing, ..*self };
            let prompt = prompter.in_orders(&question, &[Permutation::identity(2)])?;
            Ok(prompt.layouts().cloned().collect())
        };
        ids(Tokenising::Running) != ids(Tokenising::Isolated)
    }

    pub(crate) fn in_orders(&self, question: &Question, orders: &[Permutation]) -> Result<Prompt> {
        let mut writer = self.writer();
        let showings = orders.iter().map(|order| self.show(question, order, &mut writer));
        let showings = showings.collect::<Result<_>>()?;
        Ok(Prompt { question: question.clone(), showings, finish: Finish::Vote })
    }

    fn show(
        &self,
        question: &Question,
        order: &Permutation,
        writer: &mut Writer,
    ) -> Result<Showing> {
        let (flow, placement) =
            (self.prompting.method().flow(), self.prompting.method().placement());
        let in_shots = if flow == Flow::Ranked { Placement::Sequence } else { placement };
        let mut sets = Vec::new();
        for shot in &self.framing.shots {
            let pieces = self.ask(shot.question(), in_shots, &mut sets, writer)?;
            check_answer(shot.answer, pieces.answers.len())?;
            let answered = [pieces.suffix, &pieces.answers[shot.answer]];
            let answered: Result<Vec<_>> = answered.iter().map(|text| writer.piece(text)).collect();
            sets.push(vec![answered?.concat()]);
        }
        let pieces = self.ask(&question.reordered(order), placement, &mut sets, writer)?;
        sets.push(vec![writer.closing(pieces.suffix)?]);

        // Twins share one branch, so that their scores are equal to the bit.
        let mut answers = Vec::new();
        let mut branch_of_piece = HashMap::new();
        for piece in &pieces.answers {
            if let Entry::Vacant(entry) = branch_of_piece.entry(piece) {
                entry.insert(answers.len());
                answers.push(writer.nonempty_piece(piece)?);
            }
        }
        let answer_in_slot: Vec<_> =
            pieces.answers.iter().map(|piece| branch_of_piece[piece]).collect();
        let layout = self.bounded(Layout::flowing(flow, &sets, &answers))?;
        Ok(Showing { layout, answer_of_option: order.restore(&answer_in_slot) })
    }

    /// Adds a question's prefix and options to `sets`.
    fn ask(
        &self,
        question: &Question,
        placement: Placement,
        sets: &mut Vec<Vec<Vec<u32>>>,
        writer: &mut Writer,
    ) -> Result<Pieces> {
        let pieces = match placement {
            Placement::Hidden => Pieces::cloze(question)?,
            _ => self.prompting.template().pieces(question)?,
        };
        let prefix = match sets.is_empty() {
            true => writer.opening(&pieces.prefix)?,
            false => writer.after_shot(&pieces.prefix)?,
        };
        let mut options: Vec<_> =
            pieces.options.iter().map(|piece| writer.piece(piece)).collect::<Result<_>>()?;
        if placement == Placement::Sequence {
            options = vec![options.concat()];
        }
        sets.extend([vec![prefix], options]);
        Ok(pieces)
    }

    pub(crate) fn writer(&self) -> Writer<'a> {
        let shows_options = self.prompting.method().placement() != Placement::Hidden;
        match self.prompting.template() {
            Template::Paper if shows_options => Writer::apart(self.tokenizer, self.framing),
            _ => Writer::running(self.tokenizer, self.framing),
        }
    }

    /// Checks the layout against the limits, and settles what depends on its length.
    pub(crate) fn bounded(&self, mut layout: Layout) -> Result<Layout> {
        let (length, tokens) = (layout.positions(), layout.tokens().len());
        if length > self.config.context {
            return Err(Error::TooLong { length, limit: self.config.context });
        }
        let limit = if layout.inside.flow == Flow::Ranked { MAX_RANKED_TOKENS } else { MAX_TOKENS };
        if tokens > limit {
            return Err(Error::TooLarge { tokens, limit });
        }
        layout.inside.is_long = self.config.is_long(length);
        Ok(layout)
    }
}
