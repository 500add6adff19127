//! The ways of putting a question to a model.
//!
//! All that is particular to a method is in its own file, as a [`Definition`]. The command line,
//! the page and every stored file learn of it from the list below.

mod calibration;
mod cloze;
mod cyclic;
mod definition;
mod direct;
pub(crate) mod ember;
mod fitted;
mod pine;
mod pride;
mod priors;
mod prompting;
mod sbp;
mod set_llm;
mod sorted;
mod standard;
mod unibias;
mod vote;

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Error, Result, Template};
#[cfg(feature = "train")]
pub use definition::FitInput;
use definition::{Definition, Invariance, Templates};
pub use definition::{Estimator, Fitting, FittingData};
pub use fitted::Fitted;
use fitted::FittedState;
pub use prompting::Prompting;

/// Makes [`Method`] from a list of variants and their modules, and [`Learned`] from those that
/// also name the type of what they learn.
macro_rules! methods {
    ($($(#[$attribute:meta])* $variant:ident in $module:ident $(learns $state:ty)?,)*) => {
        /// A way to ask a question. [`Self::summary`] describes each to a user.
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        #[non_exhaustive]
        pub enum Method {
            $($(#[$attribute])* $variant,)*
        }

        impl Method {
            /// Every method, in the order that help lists them.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn definition(self) -> &'static Definition {
                match self {
                    $(Self::$variant => &$module::DEFINITION,)*
                }
            }
        }

        /// What a fitted method has learned, tagged with the method's name as `fitted.json` has it.
        #[derive(Debug, Clone, Serialize, Deserialize)]
        #[serde(tag = "method", rename_all = "kebab-case")]
        enum Learned {
            $($($variant($state),)?)*
        }

        impl Learned {
            fn parts(&self) -> (Method, &dyn FittedState) {
                match self {
                    $($(Self::$variant(state) => (Method::$variant, state as &$state),)?)*
                }
            }

            fn state_mut(&mut self) -> &mut dyn FittedState {
                match self {
                    $($(Self::$variant(state) => state as &mut $state,)?)*
                }
            }
        }
    };
}

// A new method goes last, because programs can see the variants' numbers.
methods! {
    /// The options follow one another, as given.
    Standard in standard,
    /// Set-Based Prompting.
    #[default]
    Sbp in sbp,
    /// The options are not shown.
    Cloze in cloze,
    /// The options follow one another, sorted.
    Sorted in sorted,
    /// The mean over all orders.
    Vote in vote,
    /// The mean over all rotations.
    Cyclic in cyclic,
    /// Set-LLM.
    SetLlm in set_llm,
    /// PINE.
    Pine in pine,
    /// A selector chooses the order.
    Ember in ember learns ember::OrderSelector,
    /// A selector chooses the option.
    Direct in direct learns direct::OptionSelector,
    /// Contextual calibration.
    Calibration in calibration learns priors::Priors,
    /// PriDe.
    Pride in pride learns priors::Priors,
    /// UniBias.
    Unibias in unibias learns unibias::LearnedEdits,
}

impl Method {
    /// Its name on the command line and in all files.
    pub fn name(self) -> &'static str {
        self.definition().name
    }

    /// One line that describes it to a user.
    pub fn summary(self) -> &'static str {
        self.definition().summary
    }

    /// Whether the order of the options leaves the scores unchanged.
    pub fn is_invariant(self) -> bool {
        self.definition().invariance != Invariance::None
    }

    /// Whether it has a layout of its own that an adapter can be trained on.
    pub fn is_trainable(self) -> bool {
        self.definition().is_trainable
    }

    /// Whether its prompts come from a [`Fitted`].
    pub fn is_fitted(self) -> bool {
        !matches!(self.fitting(), Fitting::None)
    }

    /// Whether it corrects a bias among letters, and so takes no other template.
    pub fn needs_letters(self) -> bool {
        matches!(self.definition().templates, Templates::Lettered)
    }

    /// `letters` where it needs them, and otherwise `list`.
    pub fn default_template(self) -> Template {
        if self.needs_letters() { Template::Letters } else { Template::List }
    }

    /// Its name in a heading.
    #[doc(hidden)]
    pub fn title(self) -> &'static str {
        self.definition().title
    }

    /// Whether it can lay out free text for the model to continue.
    #[doc(hidden)]
    pub fn generates(self) -> bool {
        self.definition().generates
    }

    /// How it learns before it answers.
    #[doc(hidden)]
    pub fn fitting(self) -> Fitting {
        self.definition().fitting
    }

    /// Whether what it learns is a [`Selector`](crate::Selector).
    #[doc(hidden)]
    pub fn has_selector(self) -> bool {
        matches!(self.fitting(), Fitting::Selector)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_and_the_command_line_agree_on_each_name() {
        for &method in Method::ALL {
            assert_eq!(serde_json::json!(method), method.name());
            assert_eq!(method.name().parse(), Ok(method));
        }
    }
}
