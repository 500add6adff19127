//! What the web app is told about its site, and the code that answers it. The trainer records
//! results with the same code that gives the live ones.

mod diagram;
mod file;
mod scorer;

use serde::{Deserialize, Serialize};

use crate::{CustomTemplate, Manifest, Method, Question, RunSpec, Scores};
pub use diagram::{Diagram, DrawnToken};
pub use file::{Part, SiteFile};
pub use scorer::SiteScorer;

/// The content of `site.json`. Its addresses are relative to the page, unless they lead to a hub.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub version: u32,
    pub model: SiteModel,
    pub adapters: Vec<SiteAdapter>,
    pub fitted: Vec<SiteFitted>,
    /// The custom templates that the page offers beside the built-in ones.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<CustomTemplate>,
    pub examples: Vec<SiteExample>,
    pub results: Vec<SiteResults>,
    /// Where a visitor's own models are looked up.
    pub hub: String,
    /// The files that the page needs to open offline, except the weights, which have a cache of
    /// their own.
    pub offline: Vec<Part>,
}

/// The base model of a site, and its files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteModel {
    pub name: String,
    pub is_from_hub: bool,
    pub is_eight_bit: bool,
    pub config: SiteFile,
    pub tokenizer: SiteFile,
    /// The weight files, or none if they would not fit in a browser.
    pub shards: Vec<SiteFile>,
    pub weight_bytes: u64,
    /// What [`SiteScorer::known_answer`] gave natively.
    pub known_answer: Option<Vec<f64>>,
}

/// A PEFT adapter that a site offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteAdapter {
    /// A name that no other adapter of the site has.
    pub name: String,
    pub config: SiteFile,
    pub weights: SiteFile,
    pub manifest: Option<Manifest>,
}

/// A fitted method that a site offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteFitted {
    /// How the model was asked during the fitting. A selector and its control have one name.
    #[serde(rename = "setting")]
    pub spec: RunSpec,
    pub manifest: SiteFile,
    pub weights: Option<SiteFile>,
}

/// A question that the page offers to start from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteExample {
    pub title: String,
    pub question: Question,
    pub answer: Option<usize>,
    /// The address of its [`Recording`].
    pub recording: String,
}

/// An evaluation that a site publishes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteResults {
    pub name: String,
    /// The address of its `report.html`.
    pub report: String,
    /// The address of its [`Published`] scores.
    pub published: String,
}

/// The answer to one question in one order, as the page shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub scores: Scores,
    /// How many tokens the model computes for this question alone.
    pub tokens: usize,
    /// The layout to draw. Only `standard` and `sbp` have one, and only without an adapter or a
    /// framing.
    pub diagram: Option<Diagram>,
}

/// The answers to one example that the native tool recorded, for the page to show without the
/// model.
#[derive(Debug, Serialize, Deserialize)]
pub struct Recording {
    /// The example in each order.
    pub questions: Vec<Question>,
    /// For each spec, an outcome per order.
    pub outcomes: Vec<(RunSpec, Vec<Outcome>)>,
}

/// An evaluation's scores, from the weights that the site ships.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Published {
    /// The evaluation's entries, each with its key in the report.
    pub entries: Vec<(String, RunSpec)>,
    pub rows: Vec<PublishedRow>,
    /// A sentence that says where the scores come from.
    pub provenance: String,
}

/// One question of an evaluation, with its published scores.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PublishedRow {
    /// The question's index among the evaluation's rows.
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
            templates: Vec::new(),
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
        free_name(wanted, &Vec::from_iter(self.adapters.iter().map(|adapter| adapter.name.clone())))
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

    /// Why no browser can run this model, if none can.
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

    /// Runs `method` under this adapter, with the wording that `anyorder score` would take.
    pub fn spec(&self, method: Method) -> RunSpec {
        let adapter = Some(self.name.clone());
        RunSpec { adapter, ..RunSpec::new(method, self.manifest.as_ref(), None) }
    }

    /// Whether it may have been trained for SBP. One from elsewhere does not say what it was trained for.
    pub fn suits_sbp(&self) -> bool {
        self.manifest.as_ref().is_none_or(|manifest| manifest.method == Method::Sbp)
    }
}

impl SiteFitted {
    pub fn files(&self) -> impl Iterator<Item = &SiteFile> {
        [&self.manifest].into_iter().chain(&self.weights)
    }
}

/// `wanted`, with a number appended if that name is taken.
pub fn free_name(wanted: &str, taken: &[String]) -> String {
    let numbered = (2..).map(|number| format!("{wanted}-{number}"));
    [wanted.into()]
        .into_iter()
        .chain(numbered)
        .find(|name| !taken.contains(name))
        .unwrap_or_default()
}
