//! The one decoder: layouts in, log-probabilities at the readouts out. It knows no method's name.

mod batch;
mod block;
mod cache;
mod config;
mod decoder;
mod eight_bit;
mod family;
mod identity;
#[cfg(feature = "train")]
mod lens;
mod linear;
mod load;
mod memory;
mod modules;
mod precision;
mod ranked;
mod rotary;
mod seam;
mod weights;

pub(crate) use batch::Batch;
pub(crate) use cache::Cache;
pub use config::ModelConfig;
pub(crate) use decoder::Decoder;
pub(crate) use identity::Identity;
#[cfg(feature = "train")]
pub(crate) use lens::{Glimpse, Lens};
pub(crate) use linear::Lora;
pub(crate) use modules::Projection;
pub use precision::Precision;
pub use weights::{DistantFile, Weights};
