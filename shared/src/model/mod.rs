//! The one decoder: layouts in, log-probabilities at the readouts out. It knows no method's name.

mod batch;
mod block;
mod cache;
mod config;
mod decoder;
mod family;
mod linear;
mod load;
mod precision;
mod rotary;
mod weights;

pub(crate) use batch::Batch;
pub(crate) use cache::Cache;
pub use config::ModelConfig;
pub(crate) use config::Projection;
pub(crate) use decoder::Decoder;
pub(crate) use linear::Lora;
pub use precision::Precision;
pub use weights::Weights;
