//! Everything that touches the disk or the network.

pub mod adapter;
mod chat;
mod download;
pub mod file;
mod hub;
pub mod merged;
pub mod model;
pub mod questions;
pub mod same_run;
pub mod site;
