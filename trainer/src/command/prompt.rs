//! Options on how a question is put to the model.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use anyorder_shared::{Chat, Framing, Method, Prompting, Shot, Template};
use clap::Args;

use super::options::one_of;
use crate::store::adapter::AdapterFiles;
use crate::store::model::ModelFiles;
use crate::store::questions::Questions;
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Prompt")]
pub struct PromptOptions {
    /// How the options are put to the model
    #[arg(long, default_value_t, value_parser = one_of(Method::ALL, Method::name, Method::summary))]
    method: Method,

    /// The prompt's wording [default: the adapter's own, else list]
    #[arg(long, value_parser = one_of(Template::ALL, Template::name, Template::summary))]
    template: Option<Template>,

    /// Do not sort the options first; invariant methods then agree across orders only to rounding
    #[arg(long)]
    keep_order: bool,

    #[command(flatten)]
    framing: FramingOptions,
}

impl PromptOptions {
    pub fn prompting(&self, adapter: Option<&AdapterFiles>) -> Result<Prompting> {
        let manifest = adapter.and_then(|adapter| adapter.manifest.as_ref());
        let trained = manifest.map(|manifest| (manifest.method, manifest.template));
        let wanted = self.template.or(trained.map(|(_, template)| template)).unwrap_or_default();
        let prompting = match (Prompting::new(self.method, wanted), trained) {
            (Err(error), Some((method, _))) if self.template.is_none() => {
                bail!(
                    "the adapter was trained with the {wanted} template, so give `--method {method}`: {error}"
                )
            }
            (prompting, _) => prompting?.keep_order(self.keep_order),
        };
        if prompting.template() != wanted {
            terminal::notice(format_args!(
                "{} has its own wording, so the {wanted} template is not used",
                self.method
            ));
        }
        if let Some((method, template)) =
            trained.filter(|&trained| trained != (self.method, prompting.template()))
        {
            terminal::notice(format_args!(
                "the adapter was trained for {method} with the {template} template"
            ));
        }
        Ok(prompting)
    }

    pub fn framing(
        &self,
        files: &ModelFiles,
        adapter: Option<&AdapterFiles>,
        seed: u64,
    ) -> Result<Framing> {
        Ok(self.framing.resolve(files, seed)?.over(adapter))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Prompt")]
pub struct FramingOptions {
    /// Show N worked examples before each question [default: the adapter's own, else none]
    #[arg(long, value_name = "N")]
    shots: Option<usize>,

    /// Question files from which the examples are a seeded sample
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "shots")]
    shots_from: Vec<PathBuf>,

    /// Put the prompt into the model's chat template [default: as the adapter was trained]
    #[arg(long)]
    chat: bool,

    /// Leave out the chat template that the adapter was trained with
    #[arg(long, conflicts_with = "chat")]
    no_chat: bool,
}

/// What the options ask for. `None` leaves it to the adapter.
pub struct AskedFraming {
    shots: Option<Vec<Shot>>,
    chat: Option<Option<Chat>>,
}

impl FramingOptions {
    pub fn resolve(&self, files: &ModelFiles, seed: u64) -> Result<AskedFraming> {
        let chat = self.chat.then(|| files.chat()).transpose()?;
        Ok(AskedFraming {
            shots: self.shots.map(|count| self.draw(count, seed)).transpose()?,
            chat: (self.chat || self.no_chat).then_some(chat),
        })
    }

    fn draw(&self, count: usize, seed: u64) -> Result<Vec<Shot>> {
        ensure!(
            count == 0 || !self.shots_from.is_empty(),
            "`--shots {count}` needs `--shots-from FILE`, with questions that are not tested on"
        );
        let rows = Questions::read(&self.shots_from)?.sample(Some(count), seed).rows;
        ensure!(
            rows.len() == count,
            "`--shots-from` has only {}",
            terminal::count(rows.len(), "row")
        );
        rows.into_iter().map(|row| Shot::new(&row.example).context(row.origin)).collect()
    }
}

impl AskedFraming {
    pub fn over(&self, adapter: Option<&AdapterFiles>) -> Framing {
        let manifest = adapter.and_then(|adapter| adapter.manifest.as_ref());
        let mut framing = manifest.map(|manifest| manifest.framing.clone()).unwrap_or_default();
        framing.shots = self.shots.clone().unwrap_or(framing.shots);
        framing.chat = self.chat.clone().unwrap_or(framing.chat);
        framing
    }
}
