//! `anyorder perplexity`

use std::path::PathBuf;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::text::count;
use serde_json::json;

use crate::cli::args::{Limit, ModelOptions, RunOptions};
use crate::cli::terminal;
use crate::run::perplexity::Text;

/// Measure how well a model predicts plain text
///
/// Each line that is not blank is scored alone, cut at 1,024 tokens or the model's context.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder perplexity wikitext:test
  anyorder perplexity book.txt --adapter my-adapter --limit 200 --json")]
#[command(group = clap::ArgGroup::new("data").required(true))]
pub struct Perplexity {
    /// A text file, or a set of the hub such as wikitext:test
    #[arg(value_name = "FILE", group = "data")]
    file: Option<PathBuf>,

    /// The same, as other commands take it
    #[arg(long = "data", value_name = "FILE", group = "data", hide = true)]
    flagged: Option<PathBuf>,

    #[command(flatten)]
    limit: Limit,
    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Perplexity {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let name = self.file.or(self.flagged).unwrap_or_default();
        let seed = self.limit.data_seed.or(self.run.seed);
        let text = Text::read(&name, self.limit.get(), seed, progress)?;
        let adapter = self.model.given_adapter(&[], progress)?;
        let model = self.model.base.local(&self.run, progress)?;
        let losses = text.losses(&model.files, &model.under(adapter.as_deref())?, progress)?;
        let (perplexity, tokens) = (losses.perplexity(), losses.tokens());
        if self.run.json {
            return terminal::print(json!({"perplexity": perplexity, "tokens": tokens}));
        }
        let (tokens, lines) = (count(tokens, "token"), count(losses.lines(), "line"));
        terminal::print(format_args!("Perplexity {perplexity:.3} over {tokens} of {lines}"))
    }
}
