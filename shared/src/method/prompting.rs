//! A method together with a template that it can use.

use super::definition::Ordering;
use super::{Invariance, Method, Templates};
use crate::backend::Capability;
use crate::prompt::{Placement, Wording};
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
    /// counts as `list`. A custom template is checked when a prompt is made with its strings.
    pub fn new(method: Method, mut template: Template) -> Result<Self> {
        if let Some(wording) = template.wording() {
            check(method, wording).map_err(|reason| refusal(method, template.name(), reason))?;
            if matches!(method.definition().templates, Templates::Own(_)) {
                template = Template::List;
            }
        }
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

    /// The strings that prompts are written with. It fails if `framing` lacks those of a custom
    /// template, or if the method cannot use them.
    pub(crate) fn wording(self, framing: &Framing) -> Result<Wording<'_>> {
        let wording = match (self.template.wording(), &framing.template) {
            (Some(built_in), _) => built_in,
            (None, Some(custom)) => {
                let wording = custom.wording();
                check(self.method, wording).map_err(|reason| {
                    let label = wording.label().map(|label| format!(" ({})", custom.cite(label)));
                    let reason = format!("{reason}{}", label.unwrap_or_default());
                    refusal(self.method, custom.name(), &reason)
                })?;
                wording
            }
            (None, None) => {
                return Err(Error::Prompting("the custom template's strings are missing".into()));
            }
        };
        Ok(match self.method.definition().templates {
            Templates::Own(own) if wording.option.is_some() => own,
            _ => wording,
        })
    }

    pub(crate) fn sorts(self) -> bool {
        match self.method.definition().invariance {
            Invariance::None => false,
            Invariance::Inherent => !self.keep_order,
            Invariance::BySorting => true,
        }
    }

    /// The sorted order if the method sorts the options, and otherwise the given one.
    pub(crate) fn first_order(self, question: &Question) -> Permutation {
        match (self.sorts(), self.method.definition().placement) {
            (false, _) => Permutation::identity(question.options().len()),
            (true, Placement::Sequence) => question.sorting(),
            // Parallel options have no slots, so a pinned one is a branch like any other.
            (true, Placement::Parallel) => Permutation::sorting(question.options()),
        }
    }

    /// The orders in which the options are shown to the model.
    pub(crate) fn orders(self, question: &Question) -> Vec<Permutation> {
        let ordering = Ordering { question, first: self.first_order(question), seed: self.seed };
        (self.method.definition().orders)(ordering)
    }

    /// Fails on the first thing that the method or its wording needs and a backend lacks.
    pub(crate) fn check_support(
        self,
        framing: &Framing,
        supports: impl Fn(Capability) -> bool,
    ) -> Result<()> {
        let of_wording =
            (!self.wording(framing)?.answers_with_letters()).then_some(Capability::AnyContinuation);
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
        Prompt::new(self, framing, question, self.orders(question))
    }
}

/// The error is the reason why `method` cannot use `wording`.
fn check(method: Method, wording: Wording) -> Result<(), &'static str> {
    match (method.definition().templates, wording.label()) {
        (Templates::Unlettered, Some(_)) => {
            Err("a letter in an option's text gives away its position")
        }
        (Templates::Lettered, None) => Err("it corrects a bias among letters"),
        (Templates::Lettered, Some(_)) if wording.answers_with_text() => Err(
            "it corrects a bias among letters, so `answer` must be the letter without the option",
        ),
        (Templates::Own(_), Some(_)) => {
            Err("it shows no options, so a letter would stand for nothing")
        }
        _ => Ok(()),
    }
}

fn refusal(method: Method, template: &str, reason: &str) -> Error {
    Error::Prompting(format!("{method} cannot use the {template} template: {reason}"))
}
