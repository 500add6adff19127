//! One base model, with the adapters and fitted methods that settings name.

use std::collections::HashMap;

use super::{Diagram, Outcome, Setting, SiteAdapter, SiteFitted};
use crate::{
    Adapter, Error, Fitted, LoraSettings, Method, Model, ModelConfig, Prompt, Prompter, Prompting,
    Question, Result, Targets, Tokenising, Tokenizer,
};

pub struct Answerer {
    config: ModelConfig,
    tokenizer: Tokenizer,
    /// By the adapter's name.
    models: HashMap<Option<String>, Model>,
    fitted: Vec<(Setting, Fitted)>,
}

impl Answerer {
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
        source.manifest.as_ref().is_some_and(|own| {
            let differs = |prompting| {
                let prompter = Prompter::new(&self.config, &self.tokenizer, prompting);
                prompter.framed(&own.framing).rules_differ()
            };
            own.framing.tokenising == Tokenising::Isolated
                && Prompting::new(own.method, own.template).is_ok_and(differs)
        })
    }

    pub fn add_fitted(&mut self, source: &SiteFitted, fitted: Fitted) {
        self.fitted.push((source.setting.clone(), fitted));
    }

    /// Also returns how many passes that took: none for what has been asked before.
    pub async fn answer(
        &self,
        setting: &Setting,
        questions: &[Question],
    ) -> Result<(Vec<Outcome>, usize)> {
        let Setting { method, template, keep_order, seed, .. } = *setting;
        let model = (self.models.get(&setting.adapter))
            .ok_or_else(|| Error::Adapter("the adapter is not loaded".into()))?;
        let fitted = self
            .fitted
            .iter()
            .find(|(own, _)| own.method == method && own.fitted == setting.fitted);
        let prompting = Prompting::new(method, template)?.keep_order(keep_order).seed(seed);
        let prompter =
            Prompter::new(&self.config, &self.tokenizer, prompting).framed(&setting.framing);
        let mut prompts = Vec::new();
        for question in questions {
            prompts.push(match fitted {
                Some((_, fitted)) => fitted.prompt(&prompter, model, question).await?,
                None => prompter.prompt(question)?,
            });
        }
        let mut passes = 0;
        let scores = model.score(&prompts, |_| passes += 1).await?;

        let is_drawn = matches!(method, Method::Standard | Method::Sbp)
            && setting.adapter.is_none()
            && setting.framing.shots.is_empty()
            && setting.framing.chat.is_none();
        let outcomes = prompts.iter().zip(scores).map(|(prompt, scores)| {
            let diagram =
                is_drawn.then(|| Diagram::of(&prompter, prompt.question())).transpose()?;
            let tokens = Prompt::distinct_tokens(std::slice::from_ref(prompt));
            Ok(Outcome { scores, tokens, diagram })
        });
        Ok((outcomes.collect::<Result<_>>()?, passes))
    }

    /// The scores of a fixed question under a fixed adapter, which takes every kind of kernel. A
    /// device that fails in silence gives others.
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
