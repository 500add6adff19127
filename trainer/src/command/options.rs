//! Options that several subcommands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, bail};
use anyorder_shared::{Method, Prompting, Template};
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::device::{self, Device};
use crate::store::adapter::AdapterFiles;
use crate::store::model::{self, ModelFiles};
use crate::store::questions::Questions;
use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// A Hugging Face id or a folder [default: HuggingFaceTB/SmolLM2-135M-Instruct, which `score`
    /// and `serve` use with the bundled adapter]
    #[arg(long, value_name = "ID|DIR")]
    model: Option<String>,

    /// A PEFT folder, or `none`
    #[arg(long, value_name = "DIR|none")]
    adapter: Option<PathBuf>,
}

impl ModelOptions {
    pub fn model(&self) -> Result<ModelFiles> {
        ModelFiles::open(self.model.as_deref().unwrap_or(model::DEFAULT))
    }

    pub fn given_adapter(&self) -> Result<Option<AdapterFiles>> {
        let folder = self.adapter.as_deref().filter(|folder| folder.as_os_str() != "none");
        folder.map(AdapterFiles::read).transpose()
    }

    pub fn adapter_or_bundled(&self) -> Result<Option<AdapterFiles>> {
        if self.model.is_none() && self.adapter.is_none() {
            return AdapterFiles::bundled().map(Some);
        }
        self.given_adapter()
    }
}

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
    pub keep_order: bool,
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
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunOptions {
    /// Where the model runs
    #[arg(long, value_enum, default_value = "auto")]
    device: device::Choice,

    /// What the large products are rounded to
    #[arg(long, value_enum, default_value = "f32")]
    precision: device::Rounding,

    /// Use a seeded sample of N rows, not the first N
    #[arg(long, value_name = "N", requires = "data")]
    pub limit: Option<NonZeroUsize>,

    /// Fixes every random choice
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,

    /// Print JSON Lines; progress and notices stay on standard error
    #[arg(long)]
    pub json: bool,
}

impl RunOptions {
    pub fn device(&self) -> Result<Device> {
        Device::open(self.device, self.precision)
    }

    pub fn questions(&self, paths: &[PathBuf]) -> Result<Questions> {
        Ok(Questions::read(paths)?.sample(self.limit.map(NonZeroUsize::get), self.seed))
    }
}

/// Parses a name from one of the library's lists, and shows that list in the help.
fn one_of<T>(
    all: &[T],
    name: fn(T) -> &'static str,
    summary: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> + use<T>
where
    T: FromStr<Err = anyorder_shared::Error> + Copy + Send + Sync + 'static,
{
    let values = all.iter().map(|&item| PossibleValue::new(name(item)).help(summary(item)));
    PossibleValuesParser::new(values).try_map(|name| name.parse::<T>())
}
