//! What is trained and tested, and how much of it.

use anyorder_shared::Method;
use serde::Serialize;

use crate::run::reproduce::Size;
use crate::run::train::{Loss, Recipe, Settings};

/// A method that is tested, and the arm whose adapter it runs under, if any.
#[derive(Clone, Copy, PartialEq)]
pub struct TestedMethod(pub Method, pub Option<Arm>);

/// An adapter that the experiment trains.
#[derive(Clone, Copy, PartialEq)]
pub struct Arm {
    pub name: &'static str,
    pub layout: Method,
    pub loss: Loss,
}

const fn arm(name: &'static str, layout: Method, loss: Loss) -> Arm {
    Arm { name, layout, loss }
}

pub const TREATMENT: Arm = arm("treatment-margin", Method::Sbp, Loss::Margin);
pub const CONTROL: Arm = arm("control-margin", Method::Standard, Loss::Margin);
pub const ANSWER_TREATMENT: Arm = arm("treatment-answer", Method::Sbp, Loss::Answer);
const ANSWER_CONTROL: Arm = arm("control-answer", Method::Standard, Loss::Answer);
/// This arm is not in the paper. It tells how much of a gain needs the options to be shown at all.
pub const CLOZE: Arm = arm("cloze-margin", Method::Cloze, Loss::Margin);

const ARMS: [Arm; 5] = [TREATMENT, CONTROL, ANSWER_TREATMENT, ANSWER_CONTROL, CLOZE];

pub const STANDARD: TestedMethod = TestedMethod(Method::Standard, None);
pub const SBP: TestedMethod = TestedMethod(Method::Sbp, None);

/// The paper scores its controls under SBP only; here one is also scored as it was trained.
const TESTED_METHODS: [TestedMethod; 9] = [
    STANDARD,
    SBP,
    TestedMethod(Method::Cloze, None),
    TREATMENT.under_sbp(),
    CONTROL.under_sbp(),
    ANSWER_TREATMENT.under_sbp(),
    ANSWER_CONTROL.under_sbp(),
    CONTROL.as_trained(),
    CLOZE.as_trained(),
];

impl Arm {
    pub const fn under_sbp(self) -> TestedMethod {
        TestedMethod(Method::Sbp, Some(self))
    }

    pub const fn as_trained(self) -> TestedMethod {
        TestedMethod(self.layout, Some(self))
    }
}

impl TestedMethod {
    pub fn key(self) -> String {
        match self {
            Self(method, None) => method.to_string(),
            Self(method, Some(arm)) => format!("{method}+{}", arm.name),
        }
    }
}

/// The most rows that each use gets; `None` is all.
#[derive(Clone, Copy, Serialize)]
pub struct Amounts {
    pub training: Option<usize>,
    pub validation: Option<usize>,
    pub test: Option<usize>,
    pub lines: Option<usize>,
    pub orders: usize,
    /// An arm that no claim needs, and that this size has no time for.
    #[serde(skip)]
    left_out: Option<Arm>,
}

impl Amounts {
    pub fn new(size: Size, limit: Option<usize>) -> Self {
        let (rows, orders) = match size {
            Size::Cpu => ([384, 32, 160, 32].map(Some), 4),
            Size::Medium => ([4096, 128, 700, 128].map(Some), 4),
            Size::Full => ([None; 4], 24),
        };
        let [training, validation, test, lines] =
            rows.map(|most| most.into_iter().chain(limit).min());
        let left_out = (size == Size::Medium).then_some(ANSWER_CONTROL);
        Self { training, validation, test, lines, orders, left_out }
    }

    pub(super) fn arms(&self) -> Vec<Arm> {
        ARMS.into_iter().filter(|&arm| Some(arm) != self.left_out).collect()
    }

    pub(super) fn tested_methods(&self) -> Vec<TestedMethod> {
        let is_run = |tested: &TestedMethod| tested.1.is_none() || tested.1 != self.left_out;
        TESTED_METHODS.into_iter().filter(is_run).collect()
    }
}

pub fn settings(size: Size, recipe: Recipe) -> Settings {
    match size {
        // The paper's rate needs thousands of steps to move an adapter, and the smaller sizes have 96
        // and 1,024.
        Size::Cpu => {
            Settings { lr: 3e-4, epochs: 1, validate_every: Some(48), ..recipe.settings() }
        }
        Size::Medium => {
            Settings { lr: 3e-4, epochs: 1, validate_every: Some(512), ..recipe.settings() }
        }
        Size::Full => Settings { validate_every: Some(500), ..recipe.settings() },
    }
}
