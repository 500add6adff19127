//! A method together with a template that it can use.

use super::definition::Ordering;
use super::{Invariance, Method, Templates};
use crate::backend::Capability;
use crate::prompt::Wording;
use crate::{Error, Framing, Permutation, Prompt, Question, Result, Template};

/// A method and a template that go together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Prompting {
    method: Method,
    template: Template,
    keep_order: bool,
    seed: u64,
}

impl Prompting {
    /// Fails if the method cannot use the template. `cloze` has one wording of its own, which
    /// counts as `list`.
    pub fn new(method: Method, template: Template) -> Result<Self> {
        let refuse = |reason: &str| {
            Err(Error::Prompting(format!("{method} cannot use the {template} template: {reason}")))
        };
        let template = match (method.definition().templates, template.wording().has_letters()) {
            (Templates::Unlettered, true) => {
                return refuse("a letter in an option's text gives away its position");
            }
            (Templates::Lettered, false) => return refuse("it corrects a bias among letters"),
            (Templates::Own(_), true) => {
                return refuse("it shows no options, so a letter would stand for nothing");
            }
            (Templates::Own(_), false) => Template::List,
            (Templates::Any | Templates::Unlettered | Templates::Lettered, _) => template,
        };
        Ok(Self { method, template, keep_order: false, seed: 0 })
    }

    /// Attention adds its keys in memory order, so invariant methods sort the options to be exact
    /// to the bit. This turns that off, to show that the invariance is the model's.
    ///
    /// `sorted` is nothing but its sort, and keeps it.
    pub fn keep_order(self, keep_order: bool) -> Self {
        Self { keep_order, ..self }
    }

    /// Fixes the sample of orders that `vote` takes for more than six options.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// How the options are laid out.
    pub fn method(self) -> Method {
        self.method
    }

    /// How the question is worded.
    pub fn template(self) -> Template {
        self.template
    }

    /// Whether an invariant method leaves the options unsorted.
    pub fn keeps_order(self) -> bool {
        self.keep_order
    }

    pub(crate) fn wording(self) -> Wording<'static> {
        match self.method.definition().templates {
            Templates::Own(wording) => wording,
            Templates::Any | Templates::Unlettered | Templates::Lettered => self.template.wording(),
        }
    }

    pub(crate) fn sorts(self) -> bool {
        match self.method.definition().invariance {
            Invariance::None => false,
            Invariance::Inherent => !self.keep_order,
            Invariance::BySorting => true,
        }
    }

    /// The sorted order if the method sorts the options, and otherwise the given one.
    pub(crate) fn first_order(self, options: &[String]) -> Permutation {
        match self.sorts() {
            true => Permutation::sorting(options),
            false => Permutation::identity(options.len()),
        }
    }

    /// The orders in which the options are shown to the model.
    pub(crate) fn orders(self, options: &[String]) -> Vec<Permutation> {
        let ordering = Ordering { options, first: self.first_order(options), seed: self.seed };
        (self.method.definition().orders)(ordering)
    }

    /// Fails on the first thing that the method or its wording needs and a backend lacks.
    pub(crate) fn check_support(self, supports: impl Fn(Capability) -> bool) -> Result<()> {
        let of_wording =
            (!self.wording().answers_with_letters()).then_some(Capability::AnyContinuation);
        let mut needs = self.method.definition().needs.iter().copied().chain(of_wording);
        match needs.find(|&capability| !supports(capability)) {
            Some(lack) => {
                Err(Error::Prompting(format!("{} needs {}", self.method, lack.refusal())))
            }
            None => Ok(()),
        }
    }

    /// Writes a question out as text, unless the method must be fitted for that.
    pub(crate) fn unfitted_prompt(self, framing: &Framing, question: &Question) -> Result<Prompt> {
        if self.method.is_fitted() {
            return Err(Error::Prompting(format!("{} must be fitted first", self.method)));
        }
        Prompt::new(self, framing, question, self.orders(question.options()))
    }
}
