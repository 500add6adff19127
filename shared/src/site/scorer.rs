//! One base model, with the adapters and fitted methods that a site names.

use serde::{Deserialize, Serialize};

use super::{Diagram, Outcome, PromptText, SiteAdapter, SiteFitted};
use crate::backend::generation::{Writer, Written, likeliest};
use crate::backend::{Backend, LocalBackend, Scorer};
use crate::{
    Adapter, Error, Fitted, LoraSettings, Method, Model, ModelConfig, Prompt, Prompter, Prompting,
    Question, Result, RunSpec, Targets, Tokenizer,
};

/// Scores questions under any spec of a site, for the recordings and in the worker.
pub struct SiteScorer {
    config: ModelConfig,
    tokenizer: Tokenizer,
    base: Model,
    adapted: Vec<(SiteAdapter, Model)>,
    fitted: Vec<(RunSpec, Fitted)>,
}

/// A tagged prompt to continue, always with the likeliest token.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Writing {
    pub spec: RunSpec,
    pub prompt: String,
    pub end_tokens: Vec<u32>,
    pub max_tokens: usize,
}

impl SiteScorer {
    pub fn new(config: ModelConfig, tokenizer: Tokenizer, base: Model) -> Self {
        Self {
            config,
            tokenizer,
            base: base.remembering(),
            adapted: Vec::new(),
            fitted: Vec::new(),
        }
    }

    pub fn has_adapter(&self, source: &SiteAdapter) -> bool {
        self.adapted.iter().any(|(own, _)| own == source)
    }

    /// Drops all other adapters, whose names may be given to new ones.
    pub fn keep_adapters(&mut self, wanted: &[SiteAdapter]) {
        self.adapted.retain(|(own, _)| wanted.contains(own));
    }

    pub fn config(&self) -> &ModelConfig {
        &self.config
    }

    pub fn add_adapter(&mut self, source: &SiteAdapter, adapter: Adapter) -> Result<()> {
        let adapter = source.manifest.iter().fold(adapter, Adapter::bound_to);
        self.adapted.push((source.clone(), self.base.with_adapter(&adapter)?.remembering()));
        Ok(())
    }

    /// Whether the adapter was trained under the old tokenising rule, and that changes its prompts.
    pub fn keeps_old_rule(&self, source: &SiteAdapter) -> bool {
        let as_trained = source.manifest.as_ref().map(|manifest| source.spec(manifest.method));
        as_trained.is_some_and(|spec| spec.needs_old_rule(&self.config, &self.tokenizer))
    }

    pub fn add_fitted(&mut self, source: &SiteFitted, fitted: Fitted) {
        self.fitted.push((source.spec.clone(), fitted));
    }

    /// Scores `questions`, and counts the passes that it took. What has been asked before takes
    /// none.
    pub async fn answer(
        &self,
        spec: &RunSpec,
        questions: &[Question],
    ) -> Result<(Vec<Outcome>, usize)> {
        let backend: &dyn Backend =
            &LocalBackend::new(&self.config, &self.tokenizer, self.model(spec)?.clone());
        let fitted = (self.fitted.iter())
            .find(|(known, _)| known.method == spec.method && known.fitted == spec.fitted)
            .map(|(_, fitted)| fitted);
        let scorer = Scorer::new(spec, fitted, backend)?;
        let mut prompts = Vec::new();
        for question in questions {
            prompts.push(scorer.prompt(question).await?);
        }
        let mut passes = 0;
        let scores = backend.score(&prompts, |_| passes += 1).await?;

        let prompter = spec.prompter(&self.config, &self.tokenizer)?;
        let is_drawn = matches!(spec.method, Method::Standard | Method::Sbp)
            && *spec == RunSpec::new(spec.method, None, None);
        let outcomes = prompts.iter().zip(scores).map(|(prompt, scores)| {
            let diagram =
                is_drawn.then(|| Diagram::of(&prompter, prompt.question())).transpose()?;
            let tokens = Prompt::distinct_tokens(std::slice::from_ref(prompt));
            Ok(Outcome { scores, tokens, diagram, prompt: PromptText::of(prompt) })
        });
        Ok((outcomes.collect::<Result<_>>()?, passes))
    }

    /// Continues a prompt, and hands `show` the new text piece by piece.
    pub async fn write(&self, writing: &Writing, mut show: impl FnMut(&str)) -> Result<Written> {
        let Writing { spec, prompt, end_tokens, max_tokens } = writing;
        let layout = spec.prompter(&self.config, &self.tokenizer)?.tagged(prompt)?;
        let (model, tokenizer) = (self.model(spec)?, &self.tokenizer);
        let show = |piece: &str| {
            show(piece);
            true
        };
        let writer = Writer { model, tokenizer, end_tokens, max_tokens: *max_tokens };
        writer.write(&layout, likeliest, show).await
    }

    fn model(&self, spec: &RunSpec) -> Result<&Model> {
        let Some(name) = &spec.adapter else { return Ok(&self.base) };
        let found = self.adapted.iter().find(|(source, _)| source.name == *name);
        found.map(|(_, model)| model).ok_or(Error::Adapter("the adapter is not loaded".into()))
    }

    /// The scores of a fixed question under a fixed adapter, which exercises every kind of kernel.
    /// Comparing them exposes a device that computes wrongly without an error.
    pub async fn known_answer(&self) -> Result<Vec<f64>> {
        let settings = LoraSettings { rank: 2, alpha: 2.0, targets: Targets::Attention };
        let mut adapter = Adapter::untrained(&self.config, settings, 0);
        let mut random = fastrand::Rng::with_seed(0);
        adapter.values_mut().fill_with(|| (random.f32() - 0.5) / 8.0);
        let question = Question::new("Is ice cold?", ["it is", "no"])?;
        let prompter = Prompter::new(&self.config, &self.tokenizer, Prompting::default());
        let model = self.base.with_adapter(&adapter)?;
        Ok(model.score(&[prompter.prompt(&question)?], |_| ()).await?.remove(0).sums)
    }
}
