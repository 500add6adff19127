//! `anyorder data`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;

use crate::cli::args::{FileOptions, Limit, TemplateArgument};
use crate::cli::inspect::Inspection;
use crate::cli::terminal;

/// Show how question files are read, and what is odd in them
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder data quiz.xlsx
  anyorder data train.jsonl arc-easy:test
  anyorder data quiz.csv --question-column Frage --option-columns Ja,Nein --answer-column Lösung
  anyorder data export.gift --json > quiz.jsonl")]
pub struct Data {
    /// Files, folders, `-` for standard input, or sets of the hub such as arc-easy:test
    #[arg(value_name = "FILE", required = true)]
    data: Vec<PathBuf>,

    /// List every finding, and not only the first ten of each kind
    #[arg(long, conflicts_with = "json")]
    all: bool,

    /// Print the questions in anyorder's own format; notices stay on standard error
    #[arg(long)]
    json: bool,

    /// Also read the columns that this template shows
    #[arg(long, value_name = "NAME|FILE")]
    template: Option<TemplateArgument>,

    #[command(flatten)]
    limit: Limit,

    /// Fixes the sample of `--limit`
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    #[command(flatten)]
    files: FileOptions,
}

impl Data {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let template = TemplateArgument::load_if_given(&self.template)?;
        let reader = self.files.reader(progress).for_templates(template);
        if self.json {
            let rows = self.limit.questions(&reader, &self.data, self.seed)?.rows;
            return (rows.iter())
                .try_for_each(|row| terminal::print(serde_json::to_string(&row.example)?));
        }
        let mut inspection = Inspection::new(if self.all { usize::MAX } else { 10 });
        for (index, name) in self.data.iter().enumerate() {
            let mut input = reader.open(name)?;
            input.questions =
                input.questions.sample(self.limit.get(), self.limit.data_seed.or(self.seed));
            let gap = if index == 0 { "" } else { "\n" };
            terminal::print_part(format_args!("{gap}{}", inspection.describe(&input)))?;
        }
        Ok(())
    }
}
