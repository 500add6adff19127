//! The page, the worker that owns the model, and the messages between them.

mod message;
pub mod page;
pub mod worker;
