//! What is fitted and tested, and how much of it.

use anyorder_shared::{Difference, Method};
use serde::Serialize;

use crate::run::fit::Settings;
use crate::run::reproduce::Size;

/// Something that is fitted for each set.
#[derive(Clone, Copy)]
pub struct Variant {
    /// Its key in the results.
    pub key: &'static str,
    pub method: Method,
    pub change: fn(&mut Settings),
}

const fn plain(key: &'static str, method: Method) -> Variant {
    Variant { key, method, change: |_| () }
}

const fn ablation(key: &'static str, change: fn(&mut Settings)) -> Variant {
    Variant { key, method: Method::Ember, change }
}

pub const EMBER: Variant = plain("ember", Method::Ember);

const CALIBRATION: Variant = plain("calibration", Method::Calibration);
const UNIBIAS: Variant = plain("unibias", Method::Unibias);
const PRIDE: Variant = plain("pride", Method::Pride);

pub const SUBTRACTION: Variant =
    ablation("ember:subtraction", |settings| settings.network.difference = Difference::Subtraction);
pub const NO_DIVERGENCE: Variant =
    ablation("ember:no-divergence", |settings| settings.objective.divergence = 0.0);
const SMOOTH: Variant = ablation("ember:smooth", |settings| settings.objective.smooth = true);

/// The variants of EMBER that are compared with it. The last is not in the paper.
pub const ABLATIONS: [Variant; 7] = [
    SUBTRACTION,
    NO_DIVERGENCE,
    ablation("ember:decay-0.1", |settings| settings.network.decay = 0.1),
    ablation("ember:decay-0.3", |settings| settings.network.decay = 0.3),
    ablation("ember:decay-0.7", |settings| settings.network.decay = 0.7),
    ablation("ember:decay-0.9", |settings| settings.network.decay = 0.9),
    SMOOTH,
];

/// The key of the selector that was fitted on another set.
pub fn transferred(from: &str) -> String {
    format!("ember:from-{from}")
}

/// How much of each set is used.
#[derive(Clone, Copy, Serialize)]
pub struct Amounts {
    /// The most rows that each set has for each use; `None` is all.
    pub fitting: Option<usize>,
    pub validation: Option<usize>,
    pub test: Option<usize>,
    /// The most tokens of a question in one order.
    pub tokens: Option<usize>,
    /// UniBias's questions per right letter.
    pub support: usize,
    /// Whether all sets use ARC's edits, since each search takes a hundred passes over its support.
    pub shares_unibias: bool,
    /// The numbers of options that are tested besides four.
    pub option_counts: &'static [usize],
    /// Whether all the time goes to ARC, and to the variants that share the base model's passes.
    #[serde(skip)]
    pub is_one_set: bool,
}

impl Amounts {
    pub fn new(size: Size, limit: Option<usize>) -> Self {
        let (rows, tokens, support, option_counts) = match size {
            Size::Cpu => ([80, 16, 48].map(Some), Some(128), 5, &[2, 3][..]),
            Size::Medium => ([None; 3], None, 0, &[][..]),
            Size::Full => ([None; 3], None, Settings::default().support, &[2, 3, 5, 6][..]),
        };
        let [fitting, validation, test] = rows.map(|most| most.into_iter().chain(limit).min());
        let (shares_unibias, is_one_set) = (size == Size::Cpu, size == Size::Medium);
        Self {
            fitting,
            validation,
            test,
            tokens,
            support,
            shares_unibias,
            option_counts,
            is_one_set,
        }
    }

    /// What is fitted on each set.
    pub(super) fn variants(&self) -> Vec<Variant> {
        match self.is_one_set {
            true => vec![CALIBRATION, PRIDE, EMBER, SUBTRACTION, NO_DIVERGENCE, SMOOTH],
            false => [&[CALIBRATION, UNIBIAS, PRIDE, EMBER][..], &ABLATIONS].concat(),
        }
    }
}

pub fn settings(size: Size) -> Settings {
    let mut settings = Settings::default();
    match size {
        // The usual batch would leave three steps an epoch.
        Size::Cpu => (settings.batch, settings.epochs) = (8, 6),
        Size::Medium => {}
        Size::Full => settings.network.width = 256,
    }
    settings
}
