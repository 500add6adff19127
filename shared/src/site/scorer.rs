//! One base model, with the adapters and fitted methods that a site names.

use std::collections::HashMap;

use super::{Diagram, Outcome, SiteAdapter, SiteFitted};
use crate::backend::{Backend, LocalBackend, Scorer};
use crate::{
    Adapter, Error, Fitted, LoraSettings, Method, Model, ModelConfig, Prompt, Prompter, Prompting,
    Question, Result, RunSpec, Targets, Tokenizer,
};

/// Scores questions under any spec of a site, for the recordings and in the worker.
pub struct SiteScorer {
    config: ModelConfig,
    tokenizer: Tokenizer,
    /// The model under each adapter, by the adapter's name. `None` is the base model.
    models: HashMap<Option<String>, Model>,
    fitted: Vec<(RunSpec, Fitted)>,
}

impl SiteScorer {
    pub fn new(config: ModelConfig, tokenizer: Tokenizer, base: Model) -> Self {
        let models = HashMap::from([(None, base.remembering())]);
        Self { config, tokenizer, models, fitted: Vec::new() }
    }

    pub fn has_adapter(&self, source: &SiteAdapter) -> bool {
        self.models.contains_key(&Some(source.name.clone()))
    }

    pub fn parse_adapter(&self, config: &[u8], weights: &[u8]) -> Result<Adapter> {
        Adapter::from_peft(&self.config, config, weights)
    }

    pub fn add_adapter(&mut self, source: &SiteAdapter, adapter: Adapter) -> Result<()> {
        let adapter = source.manifest.iter().fold(adapter, Adapter::bound_to);
        let model = self.models[&None].with_adapter(&adapter)?.remembering();
        self.models.insert(Some(source.name.clone()), model);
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
        let model = (self.models.get(&spec.adapter))
            .ok_or_else(|| Error::Adapter("the adapter is not loaded".into()))?;
        let backend: &dyn Backend =
            &LocalBackend::new(&self.config, &self.tokenizer, model.clone());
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
            && spec.adapter.is_none()
            && spec.framing.template.is_none()
            && spec.framing.shots.is_empty()
            && spec.framing.chat.is_none();
        let outcomes = prompts.iter().zip(scores).map(|(prompt, scores)| {
            let diagram =
                is_drawn.then(|| Diagram::of(&prompter, prompt.question())).transpose()?;
            let tokens = Prompt::distinct_tokens(std::slice::from_ref(prompt));
            Ok(Outcome { scores, tokens, diagram })
        });
        Ok((outcomes.collect::<Result<_>>()?, passes))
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
        let model = self.models[&None].with_adapter(&adapter)?;
        Ok(model.score(&[prompter.prompt(&question)?], |_| ()).await?.remove(0).sums)
    }
}
