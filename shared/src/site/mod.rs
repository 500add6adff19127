//! What the web app is told about its site, and the code that answers it. The trainer records
//! results with the same code that gives the live ones.

mod diagram;
mod file;
mod prompt_text;
mod published;
mod scorer;

use serde::{Deserialize, Serialize};

use crate::{CustomTemplate, Framing, Identity, Manifest, Method, Question, RunSpec, Scores};
pub use diagram::{Diagram, DrawnToken};
pub use file::{Part, SiteFile};
pub use prompt_text::PromptText;
pub use published::{Audit, Published, PublishedRow};
pub use scorer::{SiteScorer, Writing};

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
    /// The accuracies that the lesson quotes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub measured: Vec<Measured>,
    /// Models of the hub that the site has adapters for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub offers: Vec<Offer>,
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
    /// Tells an adapter for other weights from one for these, before they are downloaded.
    #[serde(default)]
    pub identity: Option<Identity>,
    /// The tokens with which the model ends a text.
    #[serde(default)]
    pub end_tokens: Vec<u32>,
    /// What makes free text a turn of the model's chat, if it has a chat template.
    #[serde(default)]
    pub chat: Option<Framing>,
}

/// A PEFT adapter that a site offers.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SiteAdapter {
    /// A name that no other adapter of the site has.
    pub name: String,
    pub config: SiteFile,
    pub weights: SiteFile,
    pub manifest: Option<Manifest>,
    /// A hash of its training, which is the same for one that differs only in its layout or seed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
}

/// A better model that visitors can switch to. Its weights come from the hub, and its adapter from
/// the site.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub model: String,
    pub adapter: SiteAdapter,
    /// The adapter's accuracy.
    pub measured: Measured,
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

/// The accuracy of one way of asking, on one set of questions that it has not learnt from.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Measured {
    pub spec: RunSpec,
    /// The name of the set or the evaluation.
    pub data: String,
    pub questions: usize,
    pub accuracy: f64,
}

/// The answer to one question in one order, as the page shows it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub scores: Scores,
    /// How many tokens the model computes for this question alone.
    pub tokens: usize,
    /// The layout to draw. Only `standard` and `sbp` have one, and only as they are asked by
    /// default.
    pub diagram: Option<Diagram>,
    /// What the model was shown, unless the method asks no model.
    pub prompt: Option<PromptText>,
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

impl Site {
    pub const FILE: &str = "site.json";
    /// The format version that is written.
    pub const VERSION: u32 = 1;

    pub fn new(model: SiteModel, hub: &str) -> Self {
        Self {
            version: Self::VERSION,
            model,
            adapters: Vec::new(),
            fitted: Vec::new(),
            templates: Vec::new(),
            examples: Vec::new(),
            results: Vec::new(),
            measured: Vec::new(),
            offers: Vec::new(),
            hub: hub.into(),
            offline: Vec::new(),
        }
    }

    /// Reads `site.json`, and refuses a format version that this release does not know.
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let damaged = |error| format!("the server sent something else ({error})");
        match serde_json::from_slice(bytes).map_err(damaged)? {
            Versioned { version: Self::VERSION } => serde_json::from_slice(bytes).map_err(damaged),
            Versioned { version } => Err(format!(
                "it has format {version}, and this page reads format {}; reload the page",
                Self::VERSION
            )),
        }
    }

    pub fn adapter(&self, name: &str) -> Option<&SiteAdapter> {
        self.adapters.iter().find(|adapter| adapter.name == name)
    }

    /// Whether these are two adapters that were trained alike, each for the method that it runs
    /// under. Comparing them is fair, though the adapter is not the same.
    pub fn are_tuned_alike(&self, specs: [&RunSpec; 2]) -> bool {
        let [one, other] = specs.map(|spec| {
            let adapter = self.adapter(spec.adapter.as_deref()?)?;
            adapter.recipe.as_ref().filter(|_| adapter.layout() == spec.method)
        });
        one.is_some() && one == other && specs[0].method != specs[1].method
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
        Self::size_refusal(&self.name, self.weight_bytes)
    }

    /// Why no browser can run a model of this name and size, if none can.
    pub fn size_refusal(name: &str, weight_bytes: u64) -> Option<String> {
        (weight_bytes > Self::MAX_WEIGHT_BYTES).then(|| {
            format!(
                "{name} has {} MB of weights, and a browser's memory takes {} MB at most",
                weight_bytes / 1_000_000,
                Self::MAX_WEIGHT_BYTES / 1_000_000
            )
        })
    }
}

impl SiteAdapter {
    pub fn files(&self) -> [&SiteFile; 2] {
        [&self.config, &self.weights]
    }

    /// Whether it came with the site, and is not a visitor's own.
    pub fn is_published(&self) -> bool {
        self.weights.parts.iter().all(|part| part.sha256.is_some())
    }

    /// Runs `method` under this adapter, with the wording that `anyorder score` would take.
    pub fn spec(&self, method: Method) -> RunSpec {
        let adapter = Some(self.name.clone());
        RunSpec { adapter, ..RunSpec::new(method, self.manifest.as_ref(), None) }
    }

    /// The method that it was trained for. One from elsewhere does not say, and is taken to be for SBP.
    pub fn layout(&self) -> Method {
        self.manifest.as_ref().map_or(Method::Sbp, |manifest| manifest.method)
    }

    pub fn suits_sbp(&self) -> bool {
        self.layout() == Method::Sbp
    }
}

impl SiteFitted {
    /// Standard prompting with the same adapter and wording, which is what it improves on.
    pub fn baseline(&self) -> RunSpec {
        RunSpec { method: Method::Standard, fitted: None, ..self.spec.clone() }
    }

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
