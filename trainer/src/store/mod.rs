//! Everything that touches the disk or the network.

pub mod adapter;
mod download;
pub mod file;
mod hub;
pub mod model;
pub mod questions;
pub mod site;
