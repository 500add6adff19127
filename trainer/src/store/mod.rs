//! Everything that touches the disk or the network.

pub mod adapter;
pub mod begun;
pub mod chat;
pub mod data_file;
mod digest;
mod download;
pub mod file;
pub mod fitted;
mod http;
mod hub;
mod hub_set;
mod jinja;
pub mod journal;
pub mod merged;
pub mod model;
pub mod questions;
pub mod same_run;
