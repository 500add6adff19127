//! Everything that touches the disk or the network.

pub mod adapter;
mod chat;
mod download;
pub mod file;
pub mod fitted;
mod hub;
pub mod journal;
pub mod merged;
pub mod model;
pub mod questions;
pub mod same_run;
