//! What the page and its worker share. Errors are sentences for the visitor.

pub mod browser;
pub mod cache;
pub mod message;
