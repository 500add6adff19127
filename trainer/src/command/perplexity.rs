//! `anyorder perplexity`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::options::{Limit, ModelOptions, RunOptions};
use crate::perplexity::Text;
use crate::terminal;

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
    pub fn run(self) -> Result<()> {
        let name = self.file.or(self.flagged).unwrap_or_default();
        let text = Text::read(&name, self.limit.get(), self.run.seed)?;
        let (adapter, device) = (self.model.given_adapter()?, self.run.device()?);
        let files = self.model.model()?;
        let losses = text.losses(&files, &files.load_model(&device, adapter.as_ref())?)?;
        let (perplexity, tokens) = (losses.perplexity(), losses.tokens());
        if self.run.json {
            return terminal::print(json!({"perplexity": perplexity, "tokens": tokens}));
        }
        let (tokens, lines) =
            (terminal::count(tokens, "token"), terminal::count(losses.lines(), "line"));
        terminal::print(format_args!("Perplexity {perplexity:.3} over {tokens} of {lines}"))
    }
}
