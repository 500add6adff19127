//! `anyorder generate`

use std::num::NonZeroUsize;

use anyhow::Result;
use anyorder_shared::{Error, Framing, Method, Prompter, Prompting, Template, Tokenizer};
use serde_json::json;

use super::options::{ModelOptions, RunOptions, one_of, positive};
use crate::sampler::Sampler;
use crate::terminal;

const METHODS: &[Method] = &[Method::Sbp, Method::SetLlm, Method::Standard, Method::Sorted];

/// Continue a prompt in which tags mark sets of texts that have no order
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anyorder generate 'Of<|start_2d|> dogs<|split_2d|> cats<|end_2d|>, the better pets are'
  anyorder generate --chat --method standard \"$(cat prompt.txt)\" --max-tokens 200")]
pub struct Generate {
    /// Text, in which `<|start_2d|>a<|split_2d|>b<|end_2d|>` marks a set
    prompt: String,

    /// Stop after N tokens, if the model has not ended its text
    #[arg(long, value_name = "N", default_value = "64")]
    max_tokens: NonZeroUsize,

    /// How the texts of a set are laid out
    #[arg(long, default_value_t, value_parser = one_of(METHODS, Method::name, Method::summary))]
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
    pub fn run(self) -> Result<()> {
        let (adapter, device) = (self.model.given_adapter()?, self.run.device()?);
        let files = self.model.model()?;
        let mut framing = Framing::default();
        if self.chat {
            files.frame_as_chat(adapter.as_ref(), &mut framing)?;
        }
        let prompting =
            Prompting::new(self.method, Template::default())?.keep_order(self.keep_order);
        let prompter = Prompter::new(&files.config, &files.tokenizer, prompting);
        let prompt = prompter.framed(&framing).tagged(&self.prompt)?;
        let end_tokens = files.end_tokens()?;
        let model = files.load_model(&device, adapter.as_ref())?;

        let mut sampler = Sampler {
            temperature: self.temperature.or(self.top_p.map(|_| 1.0)),
            top_p: self.top_p.unwrap_or(1.0),
            random: fastrand::Rng::with_seed(self.run.seed),
        };
        let lead = prompt.tokens().iter().rev().take(4).rev().map(|token| token.id).collect();
        let mut text = NewText::after(lead, &files.tokenizer)?;
        let (mut left, mut streamed) = (self.max_tokens.get(), Ok(()));
        let ended = pollster::block_on(model.generate(&prompt, |logits| {
            let token = Some(sampler.choose(logits)).filter(|token| !end_tokens.contains(token))?;
            text.ids.push(token);
            if !self.run.json {
                streamed = text.stream(false);
            }
            left -= 1;
            (left > 0 && streamed.is_ok()).then_some(token)
        }));
        streamed?;
        match self.run.json {
            true if matches!(ended, Ok(()) | Err(Error::TooLong { .. })) => {
                terminal::print(json!({"text": text.whole()?}))?
            }
            true => {}
            false => text.stream(true).and_then(|()| terminal::print(""))?,
        }
        if let Err(Error::TooLong { limit, .. }) = ended {
            terminal::notice(format_args!("stopped at the model's context of {limit} tokens"));
            return Ok(());
        }
        Ok(ended?)
    }
}

/// Decodes after the prompt's last tokens, because some tokenizers drop a space that opens a text.
struct NewText<'a> {
    tokenizer: &'a Tokenizer,
    ids: Vec<u32>,
    lead: String,
    /// How many bytes have been printed.
    printed: usize,
}

impl<'a> NewText<'a> {
    fn after(ids: Vec<u32>, tokenizer: &'a Tokenizer) -> Result<Self> {
        Ok(Self { lead: tokenizer.decode(&ids)?, tokenizer, ids, printed: 0 })
    }

    fn whole(&self) -> Result<String> {
        let text = self.tokenizer.decode(&self.ids)?;
        Ok(text.chars().skip(self.lead.chars().count()).collect())
    }

    /// Until the end, holds back a character whose bytes have not all come.
    fn stream(&mut self, is_end: bool) -> Result<()> {
        let text = self.whole()?;
        let settled = if is_end { &text } else { text.trim_end_matches('\u{fffd}') };
        if let Some(new) = settled.get(self.printed..) {
            let is_inert = |letter: &char| !letter.is_control() || "\n\t".contains(*letter);
            terminal::print_part(new.chars().filter(is_inert).collect::<String>())?;
            self.printed = settled.len();
        }
        Ok(())
    }
}

fn probability(text: &str) -> Result<f64, &'static str> {
    positive(text).ok().filter(|&value| value <= 1.0).ok_or("give a number above 0 and up to 1")
}
