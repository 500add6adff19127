//! What the web app is told about its site, and the code that answers it. The trainer records
//! results with the same code that gives the live ones.

mod answerer;
mod diagram;
mod file;

use serde::{Deserialize, Serialize};

use crate::{Framing, Manifest, Method, Permutation, Question, Scores, Template};
pub use answerer::Answerer;
pub use diagram::{Diagram, DrawnToken};
pub use file::{Part, SiteFile};

/// A question with more orders than this is shown in a sample of them.
const ORDERS: usize = 24;

/// The content of `site.json`. Its addresses are relative to the page, unless they lead to a hub.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub version: u32,
    pub model: SiteModel,
    pub adapters: Vec<SiteAdapter>,
    pub fitted: Vec<SiteFitted>,
    pub examples: Vec<SiteExample>,
    pub results: Vec<SiteResults>,
    /// Where a visitor's own models are looked up.
    pub hub: String,
    /// All but the weights, which have a cache of their own.
    pub offline: Vec<Part>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteModel {
    pub name: String,
    pub is_from_hub: bool,
    pub is_eight_bit: bool,
    pub config: SiteFile,
    pub tokenizer: SiteFile,
    /// Empty if they would not fit in a browser.
    pub shards: Vec<SiteFile>,
    pub weight_bytes: u64,
    /// What [`Answerer::known_answer`] gave natively.
    pub known_answer: Option<Vec<f64>>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteAdapter {
    /// No other adapter of the site has it.
    pub name: String,
    pub config: SiteFile,
    pub weights: SiteFile,
    pub manifest: Option<Manifest>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteFitted {
    /// As it was fitted. A selector and its control have one name.
    pub setting: Setting,
    pub manifest: SiteFile,
    pub weights: Option<SiteFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteExample {
    pub title: String,
    pub question: Question,
    pub answer: Option<usize>,
    /// The address of its [`Recording`].
    pub recording: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteResults {
    pub name: String,
    /// The address of its `report.html`.
    pub report: String,
    /// The address of its [`Published`] scores.
    pub published: String,
}

/// All that decides a question's scores, but the model.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub method: Method,
    pub adapter: Option<String>,
    pub fitted: Option<String>,
    pub template: Template,
    pub framing: Framing,
    pub keep_order: bool,
    pub seed: u64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub scores: Scores,
    /// How many the model computes for this question alone.
    pub tokens: usize,
    /// Under `standard` and `sbp`, without an adapter or a framing.
    pub diagram: Option<Diagram>,
}

/// What the native tool made of an example.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recording {
    /// The example in each order.
    pub questions: Vec<Question>,
    /// For each setting, an outcome per order.
    pub outcomes: Vec<(Setting, Vec<Outcome>)>,
}

/// An evaluation's scores, from the weights that the site ships.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// Each with its key in the report.
    pub entries: Vec<(String, Setting)>,
    pub rows: Vec<PublishedRow>,
    /// Where they come from.
    pub provenance: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedRow {
    /// Among the evaluation's rows.
    pub index: usize,
    pub question: Question,
    /// For each entry, the options' scores.
    pub scores: Vec<Vec<f64>>,
}

impl Site {
    pub const FILE: &str = "site.json";

    pub fn new(model: SiteModel, hub: &str) -> Self {
        Self {
            version: 1,
            model,
            adapters: Vec::new(),
            fitted: Vec::new(),
            examples: Vec::new(),
            results: Vec::new(),
            hub: hub.into(),
            offline: Vec::new(),
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &SiteFile> {
        (self.model.files())
            .chain(self.adapters.iter().flat_map(SiteAdapter::files))
            .chain(self.fitted.iter().flat_map(SiteFitted::files))
    }

    pub fn free_adapter_name(&self, wanted: &str) -> String {
        free_name(wanted, &Vec::from_iter(self.adapters.iter().map(|own| own.name.clone())))
    }
}

impl SiteModel {
    /// Weights may double in size as they load, and wasm has 4 GiB for everything.
    pub const MAX_WEIGHT_BYTES: u64 = 1_600_000_000;

    pub fn files(&self) -> impl Iterator<Item = &SiteFile> {
        [&self.config, &self.tokenizer].into_iter().chain(&self.shards)
    }

    pub fn is_hub_id(id: &str) -> bool {
        let is_name = |part: &str| {
            part.starts_with(|first: char| first.is_ascii_alphanumeric())
                && part
                    .chars()
                    .all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
        };
        id.split('/').count() <= 2 && id.split('/').all(is_name)
    }

    /// Why no browser can run it.
    pub fn refusal(&self) -> Option<String> {
        (self.weight_bytes > Self::MAX_WEIGHT_BYTES).then(|| {
            format!(
                "{} has {} MB of weights, and a browser's memory takes {} MB at most",
                self.name,
                self.weight_bytes / 1_000_000,
                Self::MAX_WEIGHT_BYTES / 1_000_000
            )
        })
    }
}

impl SiteAdapter {
    pub fn files(&self) -> [&SiteFile; 2] {
        [&self.config, &self.weights]
    }

    /// One from elsewhere does not say what it was trained for.
    pub fn suits_sbp(&self) -> bool {
        self.manifest.as_ref().is_none_or(|own| own.method == Method::Sbp)
    }
}

impl SiteFitted {
    pub fn files(&self) -> impl Iterator<Item = &SiteFile> {
        [&self.manifest].into_iter().chain(&self.weights)
    }
}

impl Setting {
    /// With the wording that `anyorder score` would take.
    pub fn new(method: Method, adapter: Option<&SiteAdapter>) -> Self {
        let manifest = adapter.and_then(|adapter| adapter.manifest.as_ref());
        Self {
            method,
            adapter: adapter.map(|adapter| adapter.name.clone()),
            fitted: None,
            template: manifest.map_or(method.default_template(), |own| own.template),
            framing: manifest.map(|own| own.framing.clone()).unwrap_or_default(),
            keep_order: false,
            seed: 0,
        }
    }
}

/// `wanted`, with a number if it is taken.
pub fn free_name(wanted: &str, taken: &[String]) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    [wanted.into()]
        .into_iter()
        .chain(numbered)
        .find(|name| !taken.contains(name))
        .unwrap_or_default()
}

/// The question in every order, or in a fixed sample of them. Its own order makes no difference.
pub fn orders(question: &Question) -> Vec<Question> {
    let sorted = question.reordered(&Permutation::sorting(question.options()));
    let mut survey = Permutation::survey(question.options().len(), ORDERS, 0);
    survey.sort_by(|a, b| a.option_in_slot().cmp(b.option_in_slot()));
    survey.iter().map(|order| sorted.reordered(order)).collect()
}
