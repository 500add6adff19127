//! `anyorder generate`

use std::num::NonZeroUsize;

use anyhow::Result;
use anyorder_shared::progress::Progress;
use anyorder_shared::{Framing, Method, Template};
use serde_json::json;

use crate::cli::args::{ModelOptions, RunOptions, one_of, positive};
use crate::cli::terminal;
use crate::run::LoadedSpec;
use crate::run::generate::{Generation, Sampler};
use crate::store::data_file::{self, STANDARD_INPUT};

/// Continue a prompt in which tags mark sets of texts that have no order
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder generate 'The menu has two dishes.<|start_2d|> There is soup.<|split_2d|> There is pizza.<|end_2d|> I will have the'
  anyorder generate --chat --method standard --max-tokens 200 - < prompt.txt")]
pub struct Generate {
    /// Text, in which `<|start_2d|>a<|split_2d|>b<|end_2d|>` marks a set; `-` reads it from standard input
    prompt: String,

    /// Stop after N tokens, if the model has not ended its text
    #[arg(long, value_name = "N", default_value = "64")]
    max_tokens: NonZeroUsize,

    /// How the texts of a set are laid out
    #[arg(long, default_value_t, value_parser = one_of(&generating_methods(), Method::name, Method::summary))]
    method: Method,

    /// Do not sort the texts of a set first; `sbp` then agrees across orders only to rounding
    #[arg(long)]
    keep_order: bool,

    /// Put the prompt into the adapter's or the model's chat template
    #[arg(long)]
    chat: bool,

    /// Sample at this temperature [default: always the likeliest token]
    #[arg(long, value_name = "T", value_parser = positive)]
    temperature: Option<f64>,

    /// Sample from the likeliest tokens that together have this probability
    #[arg(long, value_name = "P", value_parser = probability)]
    top_p: Option<f64>,

    #[command(flatten)]
    model: ModelOptions,
    #[command(flatten)]
    run: RunOptions,
}

impl Generate {
    pub fn run(self, progress: &Progress) -> Result<()> {
        let prompt = self.prompt(progress)?;
        let mut spec = LoadedSpec::new(self.method, self.model.given_adapter(&[], progress)?, None);
        let model = self.model.base.local(&self.run, progress)?;
        // Free text has no template, and nothing around it but what is asked for here.
        let mut framing = Framing::default();
        if self.chat {
            model.files.frame_as_chat(spec.adapter_files.as_deref(), &mut framing)?;
        }
        (spec.template, spec.framing) = (Template::default(), framing);
        spec.keep_order = self.keep_order;
        let sampler = Sampler {
            temperature: self.temperature.or(self.top_p.map(|_| 1.0)),
            top_p: self.top_p.unwrap_or(1.0),
            random: fastrand::Rng::with_seed(self.run.seed),
        };
        let max_tokens = self.max_tokens.get();
        let generation = Generation { model: &model, spec: &spec, sampler, max_tokens, progress };
        if self.run.json {
            return terminal::print(json!({"text": generation.run(&prompt, |_| Ok(()))?}));
        }
        let is_harmless = |letter: &char| !letter.is_control() || "\n\t".contains(*letter);
        let show = |piece: Option<&str>| {
            let text = piece.unwrap_or("\n").chars().filter(is_harmless);
            terminal::print_part(String::from_iter(text))
        };
        generation.run(&prompt, show).map(drop)
    }

    /// Standard input loses its last line ends, as it would in the shell's `$(...)`.
    fn prompt(&self, progress: &Progress) -> Result<String> {
        if self.prompt != STANDARD_INPUT {
            return Ok(self.prompt.clone());
        }
        let text = data_file::prose(STANDARD_INPUT.as_ref(), progress)?;
        Ok(text.replace("\r\n", "\n").trim_end_matches('\n').into())
    }
}

fn generating_methods() -> Vec<Method> {
    Method::ALL.iter().copied().filter(|method| method.generates()).collect()
}

fn probability(text: &str) -> Result<f64, &'static str> {
    positive(text).ok().filter(|&value| value <= 1.0).ok_or("give a number above 0 and up to 1")
}
