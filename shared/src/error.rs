//! Every way in which this crate refuses its input.

/// A failure, worded for the person who supplied the input.
#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The question cannot be asked as it stands.
    #[error("{0}")]
    Question(String),
    /// The prompt has more positions than the model has.
    #[error("the prompt is {length} tokens long, but the limit for this model is {limit}")]
    TooLong {
        /// Of the prompt.
        length: usize,
        /// The model's context.
        limit: usize,
    },
    /// A method or template is unknown, or the two do not go together.
    #[error("{0}")]
    Prompting(String),
    /// A question file is unreadable as a whole.
    #[error("{0}")]
    Format(String),
    /// One row of a question file is at fault.
    #[error("line {line}: {reason}")]
    Row {
        /// From 1.
        line: usize,
        /// What is wrong with it.
        reason: String,
    },
    /// The model's `config.json` is broken or describes something unsupported.
    #[error("config.json: {0}")]
    Config(String),
    /// The model's `tokenizer.json` is broken or does not fit the model.
    #[error("tokenizer.json: {0}")]
    Tokenizer(String),
    /// A safetensors file is broken or does not hold what it should.
    #[error("{0}")]
    Weights(String),
    /// An adapter is broken, unsupported or made for another model.
    #[error("{0}")]
    Adapter(String),
    /// What was fitted is broken or made for another model, or a method cannot be fitted.
    #[error("{0}")]
    Fitted(String),
    /// The device failed during a pass.
    #[error("the device failed: {0}")]
    Device(String),
    /// A pass gave NaN or an infinity.
    #[error(
        "the model gave a score that is not a finite number; its weights or the adapter's are damaged"
    )]
    NotFinite,
}

/// With this crate's [`Error`], unless another is named.
pub type Result<T, E = Error> = std::result::Result<T, E>;
