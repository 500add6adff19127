//! The one description of how a model is asked, for every command, stored file and page.

use serde::{Deserialize, Serialize};

use crate::prompt::Wording;
use crate::{
    Fitted, Framing, Manifest, Method, ModelConfig, Prompter, Prompting, Result, Template,
    TemplateChoice, Tokenising, Tokenizer,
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
    /// A custom template's strings, any worked examples and chat turn, and the tokenising rule.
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
        let framing = fitted.map(|own| &own.framing).or(trained.map(|own| &own.framing));
        let (template, framing) = (method.default_template(), framing.cloned().unwrap_or_default());
        let spec = Self {
            method,
            adapter: None,
            fitted: None,
            template,
            framing,
            keep_order: false,
            seed: 0,
        };
        let fits = |choice: &TemplateChoice| spec.clone().with_template(choice).prompting().is_ok();
        let of_fitted = fitted.map(|own| TemplateChoice::of(own.template, &own.framing));
        let of_adapter = trained.map(|own| TemplateChoice::of(own.template, &own.framing));
        let choice = (of_fitted.filter(fits))
            .or(of_adapter.filter(|choice| !method.needs_letters() || fits(choice)));
        spec.with_template(&choice.unwrap_or(template.into()))
    }

    /// The template, with its strings if they are a user's.
    pub fn template_choice(&self) -> TemplateChoice {
        TemplateChoice::of(self.template, &self.framing)
    }

    /// Takes another template, whether or not the method can use it.
    pub fn with_template(mut self, choice: &TemplateChoice) -> Self {
        (self.template, self.framing.template) = match choice {
            TemplateChoice::BuiltIn(template) => (*template, None),
            TemplateChoice::Custom(custom) => (Template::Custom, Some(custom.clone())),
        };
        if self.framing.template.as_ref().is_none_or(|custom| !custom.has_system()) {
            self.framing.system_turn = None;
        }
        self
    }

    /// Takes the template that the method really uses, which for `cloze` is mostly its own. It
    /// fails if the method cannot use this one.
    pub fn settled(self) -> Result<Self> {
        let prompting = self.prompting()?;
        let shows_options = |wording: Wording| wording.option.is_some();
        let is_replaced =
            self.framing.template.as_ref().is_some_and(|custom| shows_options(custom.wording()))
                && !shows_options(prompting.wording(&self.framing)?);
        let template = if is_replaced { Template::List } else { prompting.template() };
        let choice = TemplateChoice::of(template, &self.framing);
        Ok(self.with_template(&choice))
    }

    /// Fails if the method cannot use the template.
    pub fn prompting(&self) -> Result<Prompting> {
        let prompting = Prompting::new(self.method, self.template)?;
        prompting.wording(&self.framing)?;
        Ok(prompting.keep_order(self.keep_order).seed(self.seed))
    }

    /// What lays out questions in this way for a local model.
    pub fn prompter<'a>(
        &'a self,
        config: &'a ModelConfig,
        tokenizer: &'a Tokenizer,
    ) -> Result<Prompter<'a>> {
        Ok(Prompter::new(config, tokenizer, self.prompting()?).framed(&self.framing))
    }

    /// A notice, if the model has not learnt to read this template in the layout of `method`.
    /// `trained` is the adapter's manifest.
    pub fn training_mismatch(&self, method: Method, trained: Option<&Manifest>) -> Option<String> {
        let Some(name) = &self.adapter else {
            let lack =
                "set-llm needs an adapter from `anyorder train --method set-llm` to answer well";
            return (method == Method::SetLlm).then(|| lack.into());
        };
        let Manifest { method: layout, template, framing, .. } = trained?;
        let (then, now) = (TemplateChoice::of(*template, framing), self.template_choice());
        (*layout != method || then != now).then(|| {
            let template = then.named_beside(&now);
            format!("the adapter \"{name}\" was trained for {layout} with {template}")
        })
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
