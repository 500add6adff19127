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
//! | Feature | Adds |
//! |---|---|
//! | `threads` | All cores, through rayon |
//! | `binary-formats` | xlsx and parquet to [`format::read`] |
//! | `gpu` | [`Kernels`] for burn's `Wgpu` and `Cuda` backends |
//! | `train` | Gradients, and the fitting of methods |
//!
//! What these pages leave out is for anyorder's own programs, and may change. So may the version
//! of burn, whose types only [`Cpu`] and [`Kernels`] show.

#![warn(missing_docs)]

mod adapter;
mod cross_reference;
mod edits;
mod error;
mod files;
mod fitted;
pub mod format;
mod framing;
mod kernel;
mod layout;
#[cfg(feature = "train")]
mod learner;
mod method;
mod model;
mod pause;
mod permutation;
mod prompt;
mod question;
mod scorer;
mod scores;
mod selector;
#[doc(hidden)] // Between the trainer and the web app only.
pub mod site;
mod template;
mod text;
mod tokenizer;
mod writer;

pub use adapter::{Adapter, Manifest};
#[doc(hidden)] // For the trainer only.
pub use adapter::{LoraSettings, Targets};
#[doc(hidden)] // For the trainer only.
pub use error::Work;
pub use error::{Error, Result};
pub use fitted::Fitted;
pub use framing::{Chat, Framing, Shot, Tokenising};
pub use kernel::{Cpu, Kernels};
pub use layout::{Layout, Token};
#[cfg(feature = "train")]
#[doc(hidden)] // For the trainer only.
pub use learner::Learner;
pub use method::{Method, Prompting};
pub use model::{DistantFile, ModelConfig, Precision, Weights};
pub use permutation::Permutation;
pub use prompt::{Prompt, Prompter};
pub use question::{Example, Question};
pub use scorer::Model;
pub use scores::Scores;
#[cfg(feature = "train")]
pub use selector::Objective;
pub use selector::{Difference, Reading, Selector, SelectorSettings};
pub use template::Template;
pub use tokenizer::Tokenizer;
