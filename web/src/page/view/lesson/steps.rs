//! The lesson's steps. Their fixed texts must be true of every question.

use anyorder_shared::Method;
use anyorder_shared::site::Site;

use super::claims::{self, Claim};
use crate::state::STEP_LABELS;
use crate::state::choice::MethodChoice;

/// One page of the lesson.
pub struct Step {
    pub title: &'static str,
    pub text: &'static str,
    /// What the answers on the screen show.
    pub here: Claim,
    /// What has been measured on many questions.
    pub in_general: Claim,
    pub stage: Stage,
    /// The methods that the step shows, or none if the site lacks what it is about.
    pub methods: fn(&Site) -> Vec<MethodChoice>,
}

/// What a step draws beside the editor.
#[derive(Clone, Copy)]
pub enum Stage {
    Orders,
    Mask,
    /// A panel for each method, or this text if there are none.
    Panels(&'static str),
    Costs,
    Prediction,
}

pub const STEPS: [Step; STEP_LABELS.len()] = [
    Step {
        title: "Same question, same answer?",
        text: "Drag an option to another place, and watch the model's answer. Where the options stand should make no difference.",
        here: claims::positional,
        in_general: claims::nothing,
        stage: Stage::Orders,
        methods: |_| vec![MethodChoice::plain(Method::Standard)],
    },
    Step {
        title: "It reads from left to right",
        text: "Each piece of text, or token, has a position and sees only what came before it. The last option sees all the others, and the first sees none. Move one, and the positions move with it.",
        here: claims::nothing,
        in_general: claims::nothing,
        stage: Stage::Mask,
        methods: |_| vec![MethodChoice::plain(Method::Standard)],
    },
    Step {
        title: "Put the options side by side",
        text: "Set-Based Prompting starts every option at the same position and hides the options from each other. Drag one now: the blocks trade places, but no token's position or view changes.",
        here: claims::nothing,
        in_general: claims::nothing,
        stage: Stage::Mask,
        methods: |_| vec![MethodChoice::plain(Method::Sbp)],
    },
    Step {
        title: "Steady need not be right",
        text: "The model never learned to read options side by side. The second panel adds a small adapter that was trained to.",
        here: claims::tuning,
        in_general: claims::tuning_measured,
        stage: Stage::Panels(
            "This site has no adapter for SBP. `anyorder train` makes one, and you can add it under Models.",
        ),
        methods: |site| {
            let tuned = MethodChoice::tuned(site);
            if tuned.adapter.is_some() {
                vec![MethodChoice::plain(Method::Sbp), tuned]
            } else {
                Vec::new()
            }
        },
    },
    Step {
        title: "Or let a network pick the order",
        text: "EMBER leaves the model alone and shows it one order, the same however you arrange the options. But its network has seen answers. The control asks that network alone: where it does as well, the gain is not the model's.",
        here: claims::selector,
        in_general: claims::selector_measured,
        stage: Stage::Panels(
            "This site has no selector for this model. `anyorder fit ember` makes one.",
        ),
        methods: |site| {
            let fitted = |wanted| MethodChoice::first_fitted(site, |method| method == wanted);
            [Method::Ember, Method::Direct].into_iter().filter_map(fitted).collect()
        },
    },
    Step {
        title: "What each remedy costs",
        text: "Asking in many orders and voting needs no training, but more work for each question. SBP and EMBER answer in a single pass, and any training is done once, beforehand.",
        here: claims::cost,
        in_general: claims::nothing,
        stage: Stage::Costs,
        methods: |site| {
            let ember = MethodChoice::first_fitted(site, |method| method == Method::Ember);
            let [standard, vote] = [Method::Standard, Method::Vote].map(MethodChoice::plain);
            [standard, vote, MethodChoice::tuned(site)].into_iter().chain(ember).collect()
        },
    },
    Step {
        title: "Will it flip?",
        text: "Here is the model's answer, and the same question in another order. Predict whether the answer changes, and then find out.",
        here: claims::positional,
        in_general: claims::nothing,
        stage: Stage::Prediction,
        methods: |_| vec![MethodChoice::plain(Method::Standard)],
    },
];
