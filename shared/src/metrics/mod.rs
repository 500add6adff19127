//! What a model's answers in many orders add up to. The command line and the page both use these.
//!
//! An evaluation keeps a [`Record`] of each question, and its [`Metrics`] follow from those alone.
//! A [`Survey`] looks at one question in all its orders, and a [`Finding`] adds the smallest change
//! that flips its answer.

mod accuracy;
mod finding;
mod interval;
mod record;
mod survey;
pub mod training;

pub use accuracy::{Grades, Metrics, deviation};
pub use finding::{Finding, Flip};
pub use interval::{Estimate, mean};
pub use record::{Outcome, Record};
pub use survey::{Answered, Survey, surveyed_orders, tally};
