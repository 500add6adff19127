//! `anyorder report`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;

use super::eval::{show, show_study};
use crate::cli::args::ViewOptions;
use crate::cli::terminal;
use crate::report::{PAGE, TABLES};
use crate::run::eval::{Reported, report_on};

/// Compare evaluations in one table, merge the shards of one, or write its report again
///
/// Runs may be of several models and data sets. Adapters that differ only by seed share a row.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder report small-model large-model --metric mean_accuracy --out paper
  anyorder report from-machine-1 from-machine-2 --out results
  anyorder report results --baseline vote")]
pub struct Report {
    /// Folders that `anyorder eval` wrote
    #[arg(value_name = "DIR", required = true)]
    parts: Vec<PathBuf>,

    /// The folder for the report [default: for one run the first DIR, and for several none]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Print the summary, or the comparison of several runs, as JSON
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    view: ViewOptions,
}

impl Report {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let out = self.out.as_deref();
        let study = match report_on(&self.parts, out, &self.view.view(), progress)? {
            Reported::Run(run) => return show(&run, out.unwrap_or(&self.parts[0]), self.json),
            Reported::Study(study) => study,
        };
        study.caveats.iter().for_each(|caveat| progress.notice(caveat));
        match self.json {
            true => terminal::print(serde_json::to_string(&study)?)?,
            false => show_study(&study)?,
        }
        terminal::status(match out {
            Some(out) => format!(
                "The report is {}, and its tables are in {}",
                out.join(PAGE).display(),
                out.join(TABLES).display()
            ),
            None => "`--out DIR` writes this as Markdown, CSV and LaTeX, with a report.".into(),
        });
        Ok(())
    }
}
