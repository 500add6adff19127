//! What a selector reads of a question: the model's frozen token embeddings, without positions.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::Selector;
use crate::prompt::PieceEncoder;
use crate::{Error, Framing, Model, Question, Result, Tokenizer};

/// Embeddings are small, and this brings them near the size of the first layer's weights.
const SCALE: f32 = 8.0;
/// Keeps one read of embeddings within WebGPU's default limit for a buffer.
const TOKENS_AT_ONCE: usize = 4096;

/// One question, as a selector's input.
#[derive(Debug, Clone, PartialEq)]
pub struct SelectorInput {
    /// The embeddings of each option and then of the question, with a row for each token that is
    /// read.
    pub(super) texts: Vec<Vec<Arc<[f32]>>>,
    /// Each option's full tokens and text, which break ties between ratings.
    pub(super) options: Vec<(Vec<u32>, String)>,
}

impl SelectorInput {
    /// How many tokens the selector reads of the question and its options.
    pub fn tokens(&self) -> usize {
        self.texts.iter().map(Vec::len).sum()
    }
}

impl Selector {
    /// The options that the selector reads. EMBER has no say over a pinned one.
    fn options_of(&self, question: &Question) -> Result<Vec<String>> {
        if self.is_direct {
            return Ok(question.options().into());
        }
        let movable = question.movable().into_iter();
        match Vec::from_iter(movable.map(|index| question.options()[index].clone())) {
            options if options.len() > Self::MAX_OPTIONS => Err(Error::Question(format!(
                "ember takes at most {} options, because it rates every order and their number is the factorial",
                Self::MAX_OPTIONS
            ))),
            options if options.len() < 2 => {
                Err(Error::Question("ember needs two options that are not pinned".into()))
            }
            options => Ok(options),
        }
    }

    /// Tokenises and embeds each question. The results share the rows of equal tokens. For `ember`,
    /// too many options are an [`Error::Question`].
    pub async fn read(
        &self,
        tokenizer: &Tokenizer,
        model: &Model,
        questions: &[Question],
    ) -> Result<Vec<SelectorInput>> {
        let framing = Framing::plain(self.tokenising);
        let mut encoder = PieceEncoder::running(tokenizer, &framing);
        let options: Vec<_> =
            questions.iter().map(|question| self.options_of(question)).collect::<Result<_>>()?;
        let mut tokenise = |(question, options): (&Question, &Vec<String>)| {
            let asked = Vec::from_iter(question.context().into_iter().chain([question.text()]));
            let texts = options.iter().cloned().chain([asked.join("\n")]);
            texts.map(|text| encoder.nonempty_piece(&format!(" {text}"))).collect()
        };
        let ids: Vec<Vec<Vec<u32>>> =
            questions.iter().zip(&options).map(&mut tokenise).collect::<Result<_>>()?;
        let rows = self
            .embed(model, ids.iter().flatten().flatten().map(|&id| id as usize).collect())
            .await?;

        let input = |(options, ids): (Vec<String>, Vec<Vec<u32>>)| {
            let (count, settings) = (options.len(), self.settings);
            let limits = std::iter::repeat_n(settings.option_tokens, count)
                .chain([settings.question_tokens]);
            let texts = ids.iter().zip(limits).map(|(ids, limit)| {
                let last = &ids[ids.len().saturating_sub(limit)..];
                last.iter().map(|&id| rows[&(id as usize)].clone()).collect()
            });
            SelectorInput {
                texts: texts.collect(),
                options: ids.into_iter().zip(options).collect(),
            }
        };
        Ok(options.into_iter().zip(ids).map(input).collect())
    }

    /// Reads the model's embedding of each token, scales it, and averages its channels in pairs.
    async fn embed(
        &self,
        model: &Model,
        ids: BTreeSet<usize>,
    ) -> Result<HashMap<usize, Arc<[f32]>>> {
        let mut rows = HashMap::new();
        for ids in Vec::from_iter(ids).chunks(TOKENS_AT_ONCE) {
            let values = model.engine.embed(ids).await?;
            let width = values.len() / ids.len();
            if width != self.embedding {
                return Err(Error::Fitted(format!(
                    "the selector reads embeddings of {} channels, and this model's have {width}",
                    self.embedding
                )));
            }
            let pool = |pair: &[f32]| SCALE * pair.iter().sum::<f32>() / pair.len() as f32;
            let pooled = values.chunks(width).map(|row| row.chunks(2).map(pool).collect());
            rows.extend(ids.iter().copied().zip(pooled));
        }
        Ok(rows)
    }
}
