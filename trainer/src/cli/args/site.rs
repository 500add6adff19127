//! Options that say what a site holds.

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Result, ensure};
use anyorder_shared::TemplateChoice;
use anyorder_shared::progress::Progress;

use super::files::FileOptions;
use super::fitted::FittedOptions;
use super::options::BaseModel;
use super::template::TemplateArgument;
use crate::site::{self, App, Contents, SiteFiles, WeightSource};
use crate::store::adapter::AdapterFiles;
use crate::store::bundled;

/// Examples are limited because each is run in all its orders, and sent to every visitor.
const MOST_EXAMPLES: usize = 30;

#[derive(clap::Args)]
pub struct SiteOptions {
    /// What `eval` wrote; may be repeated. Visitors can read its report and recompute its rows
    #[arg(long, value_name = "DIR")]
    results: Vec<PathBuf>,

    /// A question file whose results are recorded, in place of the bundled examples
    #[arg(long, value_name = "FILE")]
    examples: Option<PathBuf>,

    /// How visitors get the model
    #[arg(long, value_enum, default_value = "exact")]
    weights: WeightSource,

    /// Where visitors' browsers look for hub models
    #[arg(long, value_name = "URL", default_value = "https://huggingface.co", value_parser = web_address)]
    hub: String,

    /// A build of the web app to use [default: the one that this program carries]
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,

    #[command(flatten)]
    model: BaseModel,

    /// A PEFT folder, a hub id, `bundled`, `bundled-standard` or `none`; may be repeated
    #[arg(long, value_name = "DIR|ID|none", help_heading = "Model")]
    adapter: Vec<PathBuf>,

    /// A TOML file with a template that visitors can choose; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Model")]
    template: Vec<TemplateArgument>,

    #[command(flatten)]
    fitted: FittedOptions,

    #[command(flatten)]
    files: FileOptions,
}

impl SiteOptions {
    pub fn assemble(&self, progress: &Progress) -> Result<SiteFiles> {
        // Cheap checks come first, so that a typo is not found after a download.
        let app = App::find(self.site.as_deref())?;
        let mut adapters = Vec::new();
        for name in &self.adapter {
            adapters
                .extend(AdapterFiles::named(name, self.model.name(), &[], progress)?.map(Rc::new));
        }
        let has_bundled = self.model.is_default() && self.adapter.is_empty();
        if has_bundled {
            adapters.extend([bundled::SBP.files()?, bundled::STANDARD.files()?].map(Rc::new));
        } else if self.adapter.is_empty() {
            self.model.offer_bundled(progress);
        }
        let fitted = self.fitted.or_bundled(self.model.is_default())?;
        let templates: Vec<_> =
            self.template.iter().map(TemplateArgument::load).collect::<Result<_>>()?;
        let manifests = adapters.iter().filter_map(|files| files.manifest.as_ref());
        let brought = (manifests.map(|own| TemplateChoice::of(own.template, &own.framing))).chain(
            fitted.iter().map(|own| TemplateChoice::of(own.fitted.template, &own.fitted.framing)),
        );
        let mut reader = self.files.reader(progress);
        // An example that lacks a column is only not recorded under that template.
        let shown = Vec::from_iter(brought.chain(templates.clone()));
        reader.settings.columns =
            shown.iter().flat_map(TemplateChoice::columns).map(Into::into).collect();
        let examples = match &self.examples {
            Some(path) => {
                let rows = reader.read(&[path])?.rows;
                let (path, count) = (path.display(), rows.len());
                ensure!(
                    count <= MOST_EXAMPLES,
                    "{path} has {count} questions, and a site takes {MOST_EXAMPLES} examples at most"
                );
                rows.into_iter().map(|row| row.example).collect()
            }
            None => site::bundled_examples()?,
        };
        let contents = Contents {
            app,
            weight_source: self.weights,
            hub: &self.hub,
            adapters,
            fitted,
            templates,
            examples,
            results: &self.results,
            is_default: has_bundled && !self.fitted.is_given() && self.results.is_empty(),
            model: self.model.on_cpu(progress)?,
            progress,
        };
        contents.assemble()
    }
}

fn web_address(text: &str) -> Result<String, &'static str> {
    let is_public =
        ["https://", "http://"].iter().any(|start| text.starts_with(start)) && !text.contains('@');
    is_public
        .then(|| text.into())
        .ok_or("give an address that starts with https:// and has no password")
}
