//! The one description of how a model is asked, for every command, stored file and page.

use serde::{Deserialize, Serialize};

use crate::{
    Fitted, Framing, Manifest, Method, ModelConfig, Prompter, Prompting, Result, Template,
    Tokenising, Tokenizer,
};

/// Everything that decides how a model scores a question. The model is not part of it, because an
/// evaluation or a site has one model and many of these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    /// How the options are put to the model.
    pub method: Method,
    /// The adapter, by the name that it has in the run or on the site.
    pub adapter: Option<String>,
    /// What was fitted for the method, named in the same way.
    pub fitted: Option<String>,
    /// How the question is worded.
    pub template: Template,
    /// Any worked examples and chat turn, and the tokenising rule.
    pub framing: Framing,
    /// Whether an invariant method leaves the options unsorted.
    pub keep_order: bool,
    /// Fixes any sample of orders that the method takes.
    #[serde(default)]
    pub seed: u64,
}

impl RunSpec {
    /// Takes the template and the framing from what was fitted, or else from the adapter's
    /// manifest, so that the model is asked as it has learned to be. The names are left empty.
    pub fn new(method: Method, trained: Option<&Manifest>, fitted: Option<&Fitted>) -> Self {
        let template = (fitted.map(|fitted| fitted.template))
            .filter(|&template| Prompting::new(method, template).is_ok())
            .or(trained.map(|manifest| manifest.template).filter(|_| !method.needs_letters()))
            .unwrap_or(method.default_template());
        let framing = fitted.map(|own| &own.framing).or(trained.map(|own| &own.framing));
        let framing = framing.cloned().unwrap_or_default();
        Self { method, adapter: None, fitted: None, template, framing, keep_order: false, seed: 0 }
    }

    /// Fails if the method cannot use the template.
    pub fn prompting(&self) -> Result<Prompting> {
        Ok(Prompting::new(self.method, self.template)?.keep_order(self.keep_order).seed(self.seed))
    }

    /// What lays out questions in this way for a local model.
    pub fn prompter<'a>(
        &'a self,
        config: &'a ModelConfig,
        tokenizer: &'a Tokenizer,
    ) -> Result<Prompter<'a>> {
        Ok(Prompter::new(config, tokenizer, self.prompting()?).framed(&self.framing))
    }

    /// Whether this has the tokenising rule of format version 1, and that rule changes what the
    /// model or a selector is shown.
    pub fn needs_old_rule(&self, config: &ModelConfig, tokenizer: &Tokenizer) -> bool {
        // A selector reads each option as the default wording has its answers, whatever the template.
        let of_selector = || Prompter::new(config, tokenizer, Prompting::default()).rules_differ();
        self.framing.tokenising == Tokenising::Isolated
            && (self.prompter(config, tokenizer).is_ok_and(|prompter| prompter.rules_differ())
                || self.method.has_selector() && of_selector())
    }
}
