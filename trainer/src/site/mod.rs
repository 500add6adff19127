//! The web app with a model, adapters, fitted methods and results: what `serve` offers and `share`
//! writes.

mod app;
mod files;
mod model;
mod recording;
mod results;
pub mod server;

use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context, Result};
use anyorder_shared::site::{Answerer, Setting, Site, SiteAdapter, SiteFitted};
use anyorder_shared::{Example, Fitted, Manifest, Model, Prompting};

use crate::old_rule;
use crate::store::adapter::AdapterFiles;
use crate::store::fitted::FittedFiles;
use crate::store::model::ModelFiles;
pub use app::App;
pub use files::SiteFiles;
pub use model::Shipping;
pub use recording::bundled_examples;

pub struct Contents<'a> {
    pub app: App,
    pub model: ModelFiles,
    pub shipping: Shipping,
    pub hub: &'a str,
    pub adapters: Vec<Rc<AdapterFiles>>,
    pub fitted: Vec<Rc<FittedFiles>>,
    pub examples: Vec<Example>,
    /// Folders that `eval` wrote.
    pub results: &'a [PathBuf],
}

struct Builder<'a> {
    model: &'a ModelFiles,
    /// Without an adapter.
    base: Model,
    site: Site,
    files: SiteFiles,
    /// Over the very weights that are shipped.
    answerer: Answerer,
    /// The SHA-256 of each of the site's adapters, and of each of its fitted methods.
    adapter_hashes: Vec<String>,
    fitted_hashes: Vec<String>,
}

impl Contents<'_> {
    /// Everything is loaded and run here, so that a broken file is reported to the person who can
    /// mend it, and not to each visitor.
    pub fn assemble(&self) -> Result<SiteFiles> {
        let mut files = SiteFiles::of_app(&self.app);
        let (model, base) = model::ship(&self.model, self.shipping, self.hub, &mut files)?;
        self.fitted.iter().try_for_each(|fitted| fitted.check_model(&base))?;
        let tokenizer = self.model.tokenizer.clone();
        let mut builder = Builder {
            model: &self.model,
            base: base.clone(),
            site: Site::new(model, self.hub),
            files,
            answerer: Answerer::new(self.model.config.clone(), tokenizer, base),
            adapter_hashes: Vec::new(),
            fitted_hashes: Vec::new(),
        };
        for adapter in &self.adapters {
            builder.add_adapter(adapter)?;
        }
        self.fitted.iter().try_for_each(|fitted| builder.add_fitted(fitted))?;
        for folder in self.results {
            (builder.add_results(folder))
                .with_context(|| format!("cannot publish the results in {}", folder.display()))?;
        }
        builder.record(&self.examples)?;

        let Builder { mut site, mut files, answerer, .. } = builder;
        site.model.known_answer = Some(pollster::block_on(answerer.known_answer())?);
        site.offline = files.offline();
        files.add_page(Site::FILE, serde_json::to_vec(&site)?);
        Ok(files)
    }
}

impl Builder<'_> {
    /// Returns its name on the site, which may have it already.
    fn add_adapter(&mut self, adapter: &AdapterFiles) -> Result<String> {
        let sha256 = adapter.sha256();
        if let Some(name) = self.adapter_name(&sha256) {
            return Ok(name);
        }
        let folder = format!("adapters/{}", self.site.adapters.len() + 1);
        let mut add = |name, bytes: &[u8]| self.files.add_download(&folder, name, bytes);
        // The record of its training has paths of this machine, and the page has no use for it.
        let without_record = |mut manifest: Manifest| {
            manifest.training.take();
            if let Ok(prompting) = Prompting::new(manifest.method, manifest.template) {
                old_rule::settle(self.model, prompting, &mut manifest.framing);
            }
            manifest
        };
        let shipped = SiteAdapter {
            name: self.site.free_adapter_name(&adapter.short_name),
            config: add(anyorder_shared::Adapter::CONFIG_FILE, &adapter.config),
            weights: add(anyorder_shared::Adapter::WEIGHTS_FILE, &adapter.weights),
            manifest: adapter.manifest.clone().map(without_record),
        };
        (self.answerer.add_adapter(&shipped, adapter.parse(self.model)?))
            .with_context(|| format!("cannot use the adapter {}", adapter.name))?;
        self.adapter_hashes.push(sha256);
        Ok(self.site.adapters.push_mut(shipped).name.clone())
    }

    fn add_fitted(&mut self, source: &FittedFiles) -> Result<()> {
        if self.fitted_hashes.contains(&source.sha256) {
            return Ok(());
        }
        let mut fitted = source.fitted.clone();
        fitted.fitting.take();
        let method = fitted.method();
        old_rule::settle(self.model, Prompting::new(method, fitted.template)?, &mut fitted.framing);
        let namesakes = self.site.fitted.iter().filter(|own| own.setting.method == method);
        let taken = Vec::from_iter(namesakes.filter_map(|own| own.setting.fitted.clone()));
        let setting = Setting {
            adapter: source.adapter.as_ref().map(|own| self.add_adapter(own)).transpose()?,
            fitted: Some(anyorder_shared::site::free_name(source.short_name(), &taken)),
            template: fitted.template,
            framing: fitted.framing.clone(),
            ..Setting::new(method, None)
        };
        let folder = format!("fitted/{}", self.site.fitted.len() + 1);
        let mut add = |name, bytes: &[u8]| self.files.add_download(&folder, name, bytes);
        let shipped = SiteFitted {
            setting,
            manifest: add(Fitted::MANIFEST_FILE, &serde_json::to_vec(&fitted)?),
            weights: fitted.weights()?.map(|bytes| add(Fitted::WEIGHTS_FILE, &bytes)),
        };
        self.answerer.add_fitted(&shipped, fitted);
        self.site.fitted.push(shipped);
        self.fitted_hashes.push(source.sha256.clone());
        Ok(())
    }

    fn adapter_name(&self, sha256: &str) -> Option<String> {
        let index = self.adapter_hashes.iter().position(|own| own == sha256)?;
        Some(self.site.adapters[index].name.clone())
    }

    fn fitted_name(&self, sha256: &str) -> Option<String> {
        let index = self.fitted_hashes.iter().position(|own| own == sha256)?;
        self.site.fitted[index].setting.fitted.clone()
    }
}
