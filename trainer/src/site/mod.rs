//! The web app with a model, adapters, fitted methods and results: what `serve` offers and `share`
//! writes.

mod app;
mod defaults;
mod files;
mod model;
mod recording;
mod results;
pub mod server;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use anyorder_shared::progress::Progress;
use anyorder_shared::site::{Site, SiteAdapter, SiteFitted, SiteScorer};
use anyorder_shared::{Adapter, Example, Fitted, Manifest, Model, RunSpec, TemplateChoice};

use crate::backend::LocalModel;
use crate::run::eval::recipe;
use crate::run::old_rule;
use crate::store::adapter::AdapterFiles;
use crate::store::bundled;
use crate::store::fitted::FittedFiles;
use crate::store::model::ModelFiles;
pub use app::App;
pub use files::SiteFiles;
pub use model::WeightSource;
pub use recording::bundled_examples;

/// Everything that a site is made from.
pub struct Contents<'a> {
    pub app: App,
    /// The model, on the CPU, whose results every visitor can reproduce.
    pub model: LocalModel,
    pub weight_source: WeightSource,
    pub hub: &'a str,
    pub adapters: Vec<Rc<AdapterFiles>>,
    pub fitted: Vec<Rc<FittedFiles>>,
    /// The templates that visitors can choose, beside the built-in ones.
    pub templates: Vec<TemplateChoice>,
    pub examples: Vec<Example>,
    /// Folders that `eval` wrote.
    pub results: &'a [PathBuf],
    /// Whether the user named no model, adapter, fitted method or results, and so gets ours.
    pub is_default: bool,
    pub progress: &'a Progress,
}

/// A site while it is being put together.
struct Builder<'a> {
    model: &'a ModelFiles,
    /// The model as visitors get it, without an adapter.
    base: Model,
    site: Site,
    files: SiteFiles,
    /// Scores with the very weights that are shipped.
    scorer: SiteScorer,
    /// The SHA-256 of each of the site's adapters, and of each of its fitted methods.
    adapter_hashes: Vec<String>,
    fitted_hashes: Vec<String>,
    progress: &'a Progress,
}

impl Contents<'_> {
    /// Everything is loaded and run here, so that a broken file is reported to the person who can
    /// mend it, and not to each visitor.
    pub fn assemble(&self) -> Result<SiteFiles> {
        let mut files = SiteFiles::of_app(&self.app);
        let (model, base) =
            model::ship(&self.model, self.weight_source, self.hub, &mut files, self.progress)?;
        self.fitted.iter().try_for_each(|fitted| fitted.check_model(base.identity()))?;
        let tokenizer = self.model.files.tokenizer.clone();
        let mut builder = Builder {
            model: &self.model.files,
            base: base.clone(),
            site: Site::new(model, self.hub),
            files,
            scorer: SiteScorer::new(self.model.files.config.clone(), tokenizer, base),
            adapter_hashes: Vec::new(),
            fitted_hashes: Vec::new(),
            progress: self.progress,
        };
        for template in &self.templates {
            if let TemplateChoice::Custom(custom) = template {
                builder.site.templates.push((**custom).clone());
            }
        }
        for adapter in &self.adapters {
            builder.add_adapter(adapter)?;
        }
        self.fitted.iter().try_for_each(|fitted| builder.add_fitted(fitted))?;
        for folder in self.results {
            (builder.add_results(folder))
                .with_context(|| format!("cannot publish the results in {}", folder.display()))?;
        }
        if self.is_default {
            builder.add_bundled_results()?;
        }
        builder.complete_bundled()?;
        builder.record(&self.examples)?;

        let Builder { mut site, mut files, scorer, .. } = builder;
        site.model.known_answer = Some(pollster::block_on(scorer.known_answer())?);
        site.offline = files.offline();
        files.add_page(Site::FILE, serde_json::to_vec(&site)?);
        Ok(files)
    }
}

impl Builder<'_> {
    /// Adds an adapter unless the site has it already, and returns its name there.
    fn add_adapter(&mut self, adapter: &AdapterFiles) -> Result<String> {
        let sha256 = adapter.sha256();
        if let Some(name) = self.adapter_name(&sha256) {
            return Ok(name);
        }
        let shipped = self.ship_adapter(adapter);
        (self.scorer.add_adapter(&shipped, adapter.parse(self.model)?))
            .with_context(|| format!("cannot use the adapter {}", adapter.name))?;
        self.adapter_hashes.push(sha256);
        Ok(self.site.adapters.push_mut(shipped).name.clone())
    }

    /// Adds an adapter's files, and describes it under a name that is free.
    fn ship_adapter(&mut self, adapter: &AdapterFiles) -> SiteAdapter {
        let files = [
            (Adapter::CONFIG_FILE, &adapter.config[..]),
            (Adapter::WEIGHTS_FILE, &adapter.weights),
        ];
        let mut files = self.files.add_downloads("adapters", &files);
        // The record of its training has paths of this machine, and the page has no use for it.
        let without_record = |mut manifest: Manifest| {
            manifest.training.take();
            let mut spec = RunSpec::new(manifest.method, Some(&manifest), None);
            old_rule::settle(&mut spec, self.model, self.progress);
            manifest.framing = spec.framing;
            manifest
        };
        // A link must keep its meaning when the default changes.
        let lasting = (adapter.short_name == bundled::DEFAULT_NAME)
            .then(|| bundled::with_hash(&adapter.sha256()))
            .flatten();
        let name = lasting.map_or(&*adapter.short_name, |bundled| bundled.name);
        SiteAdapter {
            name: self.site.free_adapter_name(name),
            config: files.remove(0),
            weights: files.remove(0),
            manifest: adapter.manifest.clone().map(without_record),
            recipe: adapter.manifest.as_ref().map(recipe::in_any_layout),
        }
    }

    fn add_fitted(&mut self, source: &FittedFiles) -> Result<()> {
        if self.fitted_hashes.contains(&source.sha256) {
            return Ok(());
        }
        let mut fitted = source.fitted.clone();
        fitted.fitting.take();
        let method = fitted.method();
        let template = TemplateChoice::of(fitted.template, &fitted.framing);
        let mut spec = RunSpec::new(method, None, Some(&fitted)).with_template(&template);
        spec.prompting()?;
        old_rule::settle(&mut spec, self.model, self.progress);
        fitted.framing = spec.framing.clone();
        let namesakes = self.site.fitted.iter().filter(|other| other.spec.method == method);
        let taken = Vec::from_iter(namesakes.filter_map(|other| other.spec.fitted.clone()));
        spec.adapter = source.adapter.as_ref().map(|files| self.add_adapter(files)).transpose()?;
        spec.fitted = Some(anyorder_shared::site::free_name(source.short_name(), &taken));
        let (manifest, weights) = (serde_json::to_vec(&fitted)?, fitted.weights()?);
        let mut files = vec![(Fitted::MANIFEST_FILE, &manifest[..])];
        files.extend(weights.as_deref().map(|bytes| (Fitted::WEIGHTS_FILE, bytes)));
        let mut files = self.files.add_downloads("fitted", &files);
        let shipped = SiteFitted { spec, manifest: files.remove(0), weights: files.pop() };
        self.scorer.add_fitted(&shipped, fitted);
        self.site.fitted.push(shipped);
        self.fitted_hashes.push(source.sha256.clone());
        Ok(())
    }

    fn adapter_name(&self, sha256: &str) -> Option<String> {
        let index = self.adapter_hashes.iter().position(|hash| hash == sha256)?;
        Some(self.site.adapters[index].name.clone())
    }

    fn fitted_name(&self, sha256: &str) -> Option<String> {
        let index = self.fitted_hashes.iter().position(|hash| hash == sha256)?;
        self.site.fitted[index].spec.fitted.clone()
    }
}
