//! What the tests share.

pub mod browsers;
mod command;
mod compare;
pub mod host;
mod material;
pub mod mock_hub;
pub mod page;
mod python;
mod random;
mod random_llama;
mod scratch;
pub mod server;
mod tiny_model;

use std::time::{Duration, Instant};

pub use command::{Anyorder, Running, anyorder, binary};
pub use compare::*;
pub use material::*;
pub use python::{python, succeeds, transformers_scores};
pub use random::{damaged, holds};
pub use random_llama::write_llama;
pub use scratch::*;
pub use tiny_model::TinyModel;

#[track_caller]
pub fn wait_until(condition: impl Fn() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came to pass");
        std::thread::sleep(Duration::from_millis(1));
    }
}
