//! Order-independent scoring of multiple-choice questions.
//!
//! Bytes and a device go in and scores come out. The crate touches no file, network or clock, so
//! the same code runs natively and in a browser.
//!
//! ```no_run
//! use anyorder_shared::{Cpu, Model, ModelConfig, Prompter, Prompting, Question, Tokenizer, Weights};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let config = ModelConfig::parse(&std::fs::read("config.json")?)?;
//! let tokenizer = Tokenizer::parse(&std::fs::read("tokenizer.json")?)?;
//! let bytes = std::fs::read("model.safetensors")?;
//! let weights = Weights::parse([("model.safetensors", &bytes[..])])?;
//! let model = Model::load::<Cpu>(&config, &weights, &Default::default())?;
//!
//! let question = Question::new("Is the Sun a star?", ["yes", "no"])?;
//! let prompt = Prompter::new(&config, &tokenizer, Prompting::default()).prompt(&question)?;
//! let scores = model.score(&[prompt], |_| ()).await?;
//! println!("{}", question.options()[scores[0].choice]);
//! # Ok(()) }
//! ```

mod adapter;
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

pub use adapter::{Adapter, LoraSettings, Manifest, Targets};
pub use error::{Error, Result};
pub use fitted::Fitted;
pub use framing::{Chat, Framing, Shot};
pub use kernel::{Cpu, Kernels};
pub use layout::{Layout, Token};
#[cfg(feature = "train")]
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
