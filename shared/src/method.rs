//! The ways of putting a question to a model.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::layout::Flow;
use crate::{Error, Permutation, Result, Template};

/// `vote` asks every order of up to six options.
const MAX_ORDERS: usize = 720;

/// A way to ask a question. [`Self::summary`] describes each to a user.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Method {
    /// The options follow one another, as given.
    Standard,
    /// Set-Based Prompting.
    #[default]
    Sbp,
    /// The options are not shown.
    Cloze,
    /// The options follow one another, sorted.
    Sorted,
    /// The mean over all orders.
    Vote,
    /// The mean over all rotations.
    Cyclic,
    /// Set-LLM.
    SetLlm,
    /// PINE.
    Pine,
    /// A selector chooses the order.
    Ember,
    /// A selector chooses the option.
    Direct,
    /// Contextual calibration.
    Calibration,
    /// PriDe.
    Pride,
    /// UniBias.
    Unibias,
}

/// Where a method puts the options.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Placement {
    /// One after another, in one branch.
    Sequence,
    /// A branch each, all starting at the same position.
    Parallel,
    /// Nowhere.
    Hidden,
}

impl Method {
    /// In the order that help lists them.
    pub const ALL: &[Self] = &[
        Self::Standard,
        Self::Sbp,
        Self::Cloze,
        Self::Sorted,
        Self::Vote,
        Self::Cyclic,
        Self::SetLlm,
        Self::Pine,
        Self::Ember,
        Self::Direct,
        Self::Calibration,
        Self::Pride,
        Self::Unibias,
    ];

    /// As the command line and all files have it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Sbp => "sbp",
            Self::Cloze => "cloze",
            Self::Sorted => "sorted",
            Self::Vote => "vote",
            Self::Cyclic => "cyclic",
            Self::SetLlm => "set-llm",
            Self::Pine => "pine",
            Self::Ember => "ember",
            Self::Direct => "direct",
            Self::Calibration => "calibration",
            Self::Pride => "pride",
            Self::Unibias => "unibias",
        }
    }

    /// One line for a user.
    pub fn summary(self) -> &'static str {
        match self {
            Self::Standard => "Options one after another, as given",
            Self::Sbp => "Set-Based Prompting: options side by side, unaware of each other",
            Self::Cloze => "No options shown; each is scored as the answer",
            Self::Sorted => "Standard, with the options sorted by text",
            Self::Vote => "Standard in every order, with the probabilities averaged",
            Self::Cyclic => "Standard in every rotation, with the probabilities averaged",
            Self::SetLlm => "Set-LLM: SBP in a prompt that is read both ways; needs tuning",
            Self::Pine => "PINE: each attention head places the options by their importance",
            Self::Ember => "EMBER: a small network chooses the order",
            Self::Direct => "EMBER's control: its network chooses the option, with no model",
            Self::Calibration => "Divides by the letters' prior on questions without content",
            Self::Pride => "PriDe: divides by the letters' prior over rotated questions",
            Self::Unibias => "UniBias: silences neurons and heads that favour a letter",
        }
    }

    /// Whether the order of the options leaves the scores unchanged.
    pub fn is_invariant(self) -> bool {
        !matches!(self, Self::Standard | Self::Cyclic) && !self.needs_letters()
    }

    /// Whether it has a layout of its own that an adapter can be trained on.
    pub fn is_trainable(self) -> bool {
        matches!(self, Self::Standard | Self::Sbp | Self::Cloze | Self::Sorted | Self::SetLlm)
    }

    /// Whether its prompts come from a [`Fitted`](crate::Fitted).
    pub fn is_fitted(self) -> bool {
        matches!(self, Self::Ember | Self::Direct) || self.needs_letters()
    }

    /// Whether it corrects a bias among letters, and so takes no other template.
    pub fn needs_letters(self) -> bool {
        matches!(self, Self::Calibration | Self::Pride | Self::Unibias)
    }

    /// `letters` where it needs them, and otherwise `list`.
    pub fn default_template(self) -> Template {
        if self.needs_letters() { Template::Letters } else { Template::List }
    }

    pub(crate) fn placement(self) -> Placement {
        match self {
            Self::Sbp | Self::SetLlm | Self::Pine => Placement::Parallel,
            Self::Cloze => Placement::Hidden,
            _ => Placement::Sequence,
        }
    }

    pub(crate) fn flow(self) -> Flow {
        match self {
            Self::SetLlm => Flow::TwoWay,
            Self::Pine => Flow::Ranked,
            _ => Flow::Causal,
        }
    }
}

impl fmt::Display for Method {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl FromStr for Method {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        (Self::ALL.iter().copied().find(|method| method.name() == name))
            .ok_or_else(|| Error::Prompting(format!("there is no method named `{name}`")))
    }
}

/// A method and a template that go together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Prompting {
    method: Method,
    template: Template,
    keep_order: bool,
    seed: u64,
}

impl Prompting {
    /// `cloze` has one wording of its own, which counts as `list`.
    pub fn new(method: Method, template: Template) -> Result<Self> {
        let refuse = |reason: &str| {
            Err(Error::Prompting(format!("{method} cannot use the letters template: {reason}")))
        };
        let template = match (method.placement(), template) {
            (Placement::Parallel, Template::Letters) => {
                return refuse("a letter in an option's text gives away its position");
            }
            (Placement::Hidden, Template::Letters) => {
                return refuse("it shows no options, so a letter would stand for nothing");
            }
            (Placement::Hidden, _) => Template::List,
            (_, Template::List | Template::Paper) if method.needs_letters() => {
                return Err(Error::Prompting(format!(
                    "{method} cannot use the {template} template: it corrects a bias among letters"
                )));
            }
            _ => template,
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

    /// How they are worded.
    pub fn template(self) -> Template {
        self.template
    }

    /// Whether an invariant method leaves them unsorted.
    pub fn keeps_order(self) -> bool {
        self.keep_order
    }

    pub(crate) fn sorts(self) -> bool {
        self.method == Method::Sorted || self.method.is_invariant() && !self.keep_order
    }

    /// The orders in which the options are shown to the model.
    pub(crate) fn orders(self, options: &[String]) -> Vec<Permutation> {
        let (count, sorted) = (options.len(), Permutation::sorting(options));
        let first = if self.sorts() { sorted.clone() } else { Permutation::identity(count) };
        match self.method {
            // A sample is invariant only if it is drawn from the sorted options' orders.
            Method::Vote if Permutation::all(count).nth(MAX_ORDERS).is_some() => {
                let sample = Permutation::sample(count, MAX_ORDERS, self.seed);
                sample.map(|order| sorted.then(&order)).collect()
            }
            Method::Vote => Permutation::all(count).map(|order| first.then(&order)).collect(),
            Method::Cyclic => Permutation::rotations(count).collect(),
            _ => vec![first],
        }
    }
}
