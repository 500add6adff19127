//! Options that several subcommands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::rc::Rc;
use std::str::FromStr;

use anyhow::Result;
use clap::Args;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};

use crate::device::{self, Device};
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::FittedFiles;
use crate::store::model::{self, ModelFiles};
use crate::store::questions::{Questions, Reader};

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct BaseModel {
    /// A Hugging Face id or a folder [default: HuggingFaceTB/SmolLM2-135M-Instruct, which `score`,
    /// `serve` and `share` use with the bundled adapter]
    #[arg(long, value_name = "ID|DIR")]
    model: Option<String>,

    /// The branch, tag or commit of a hub model [default: main]
    #[arg(long, value_name = "REV")]
    revision: Option<String>,
}

impl BaseModel {
    pub fn is_default(&self) -> bool {
        self.model.is_none()
    }

    pub fn open(&self) -> Result<ModelFiles> {
        ModelFiles::open(self.model.as_deref().unwrap_or(model::DEFAULT), self.revision.as_deref())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    #[command(flatten)]
    base: BaseModel,

    /// A PEFT folder, a hub id with any @REVISION, `bundled` or `none`
    #[arg(long, value_name = "DIR|ID|none")]
    adapter: Option<PathBuf>,
}

impl ModelOptions {
    pub fn model(&self) -> Result<ModelFiles> {
        self.base.open()
    }

    pub fn given_adapter(&self) -> Result<Option<AdapterFiles>> {
        self.adapter.as_deref().map_or(Ok(None), AdapterFiles::named)
    }

    /// The one that is named, else that of `fitted`, else for the default model the bundled one.
    pub fn adapter(&self, fitted: Option<&FittedFiles>) -> Result<Option<Rc<AdapterFiles>>> {
        match fitted.filter(|_| self.adapter.is_none()) {
            Some(fitted) => Ok(fitted.adapter.clone()),
            None => Ok(self.adapter_or_bundled()?.map(Rc::new)),
        }
    }

    fn adapter_or_bundled(&self) -> Result<Option<AdapterFiles>> {
        if self.base.is_default() && self.adapter.is_none() {
            return AdapterFiles::bundled().map(Some);
        }
        self.given_adapter()
    }
}

#[derive(Args)]
pub struct Limit {
    /// Use a seeded sample of N rows, not the first N
    #[arg(long, value_name = "N", requires = "data")]
    limit: Option<NonZeroUsize>,
}

impl Limit {
    pub fn get(&self) -> Option<usize> {
        self.limit.map(NonZeroUsize::get)
    }

    pub fn questions(&self, reader: &Reader, paths: &[PathBuf], seed: u64) -> Result<Questions> {
        Ok(reader.read(paths)?.sample(self.get(), seed))
    }
}

#[derive(Args)]
#[command(next_help_heading = "Run")]
pub struct RunOptions {
    /// Where the model runs
    #[arg(long, value_enum, default_value = "auto")]
    device: device::Choice,

    /// What the weights, or the large products, are rounded to
    #[arg(long, value_enum, default_value = "f32")]
    precision: device::Rounding,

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
}

/// Parses a name from one of the library's lists, and shows that list in the help.
pub fn one_of<T>(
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

pub fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|value| (0.0..1.0).contains(value));
    share.ok_or("give a number from 0 to below 1")
}

pub fn positive(text: &str) -> Result<f64, &'static str> {
    let number = text.parse().ok().filter(|value: &f64| value.is_normal() && *value > 0.0);
    number.ok_or("give a number above 0")
}
