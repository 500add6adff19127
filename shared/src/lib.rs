//! Order-independent scoring of multiple-choice questions.
//!
//! Bytes and a device go in and scores come out. The crate touches no file, network or clock, so
//! the same code runs natively and in a browser.
//!
//! Here a quiz is scored under Set-Based Prompting, from a model's three files on the hub.
//!
//! ```
//! use anyorder_shared::{Cpu, Model, ModelConfig, Prompter, Prompting, Tokenizer, Weights, format};
//!
//! # std::env::set_current_dir("../tests/fixtures/models/llama")?;
//! let config = ModelConfig::parse(&std::fs::read("config.json")?)?;
//! let tokenizer = Tokenizer::parse(&std::fs::read("tokenizer.json")?)?;
//! let bytes = std::fs::read("model.safetensors")?;
//! let weights = Weights::parse([("model.safetensors", &bytes[..])])?;
//! let model = Model::load::<Cpu>(&config, &weights, &Default::default())?;
//! let prompter = Prompter::new(&config, &tokenizer, Prompting::default());
//!
//! let quiz = b"Is the Sun a star?,yes,no,A\nIs the Sun a star?,no,yes,B";
//! let rows = format::read(quiz, &Default::default())?.rows;
//! let prompts = rows.iter().map(|row| prompter.prompt(row.example.question()));
//! let prompts = prompts.collect::<Result<Vec<_>, _>>()?;
//! let results = pollster::block_on(model.score(&prompts, |_| ()))?;
//!
//! // "yes" has the same score in both orders.
//! assert_eq!(results[0].scores[0], results[1].scores[1]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Adapter::from_peft`] and [`Model::with_adapter`] add a LoRA adapter, [`Prompting::new`]
//! chooses another [`Method`], and [`Fitted`] makes the prompts of EMBER and its baselines.
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `threads` | All cores, through rayon |
//! | `binary-formats` | xlsx, zip archives and parquet to [`format::read`] |
//! | `gpu` | [`Kernels`] for burn's `Wgpu` and `Cuda` backends |
//! | `train` | Gradients, and the fitting of methods |
//!
//! # Finding your way in the source
//!
//! A question passes through the modules in this order.
//!
//! | Module | Job |
//! |---|---|
//! | `format` | Reads question files, with a module for each format |
//! | `question` | Questions, and the orders of their options |
//! | `method` | A file for each method: which orders it shows, how, and what it makes of the replies |
//! | `prompt` | Writes a question out as text, and tokenises that into a [`Layout`] |
//! | `backend` | Whatever answers a prompt with log-probabilities |
//! | `model`, `kernel` | The one decoder, and its arithmetic on each device |
//! | `metrics` | Accuracy, flips and intervals, from the answers in many orders |
//! | `report` | An evaluation's summary and tables, from its records |
//!
//! # Stability
//!
//! What these pages show keeps working in every later release. What they leave out is for
//! anyorder's own programs, and may change. So may the version of burn, whose types only [`Cpu`]
//! and [`Kernels`] show.

#![warn(missing_docs)]

#[doc(hidden)]
pub mod backend;
mod error;
mod files;
pub mod format;
mod kernel;
mod method;
#[doc(hidden)]
pub mod metrics;
mod model;
#[doc(hidden)]
pub mod progress;
mod prompt;
mod question;
#[doc(hidden)]
pub mod report;
#[doc(hidden)]
pub mod site;
mod spec;
#[doc(hidden)]
pub mod text;

#[doc(inline)]
pub use backend::scores::Scores;
pub use error::{Error, Result};
pub use kernel::{Cpu, Kernels};
#[cfg(feature = "train")]
pub use method::ember::Objective;
pub use method::ember::{Difference, Selector, SelectorInput, SelectorSettings};
pub use method::{Fitted, Method, Prompting};
pub use model::{Adapter, LazyFile, Manifest, Model, ModelConfig, Precision, Weights};
pub use prompt::{
    Chat, CustomTemplate, Framing, Layout, Prompt, Prompter, Shot, Template, Token, Tokenising,
    Tokenizer,
};
pub use question::{Example, Permutation, Question};
#[doc(hidden)]
pub use {
    error::Work,
    kernel::fast_arithmetic,
    method::{Estimator, Fitting, FittingData},
    model::{FirstHalf, Identity, Link, LoraSettings, Targets},
    prompt::{Branch, TemplateChoice, Transcript, reverse_sets},
    question::split_off_sample,
    spec::RunSpec,
};
#[cfg(feature = "train")]
#[doc(hidden)]
pub use {method::FitInput, model::Learner};

/// The first release's name for [`SelectorInput`].
#[deprecated = "it is now called `SelectorInput`"]
pub type Reading = SelectorInput;

/// The first release's name for [`LazyFile`].
#[deprecated = "it is now called `LazyFile`"]
#[doc(inline)]
pub use model::LazyFile as DistantFile;
