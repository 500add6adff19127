//! Options on what a report compares.

use anyorder_shared::metrics::Metrics;
use clap::builder::PossibleValuesParser;

use crate::run::eval::View;

#[derive(clap::Args)]
#[command(next_help_heading = "Report")]
pub struct ViewOptions {
    /// The entry that the others are compared with, by its label or key [default: the first]
    #[arg(long, value_name = "LABEL")]
    baseline: Option<String>,

    /// The figure in the table that compares data sets, seeds and runs [default: accuracy]
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(Metrics::MEANS))]
    metric: Option<String>,
}

impl ViewOptions {
    pub fn view(&self) -> View {
        View { baseline: self.baseline.clone(), metric: self.metric.clone() }
    }
}
