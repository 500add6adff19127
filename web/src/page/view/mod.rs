//! A module for each tab. Each tells the engine what it wants computed, for as long as it is shown.

pub mod free_text;
pub mod lesson;
pub mod models;
pub mod playground;
pub mod quiz;
pub mod results;
