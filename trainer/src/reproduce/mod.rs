//! The papers' experiments, a folder for each.

pub mod sbp;
