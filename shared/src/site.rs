//! What the web app is told about the model that it is served with.

use serde::{Deserialize, Serialize};

use crate::{Manifest, Method};

/// The content of `site.json`. Its paths are relative to the page.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Site {
    pub model: SiteModel,
    pub adapter: Option<SiteAdapter>,
    pub fitted: Vec<SiteFitted>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SiteModel {
    pub name: String,
    pub config: SiteFile,
    pub tokenizer: SiteFile,
    pub shards: Vec<SiteFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SiteAdapter {
    pub name: String,
    pub config: SiteFile,
    pub weights: SiteFile,
    pub manifest: Option<Manifest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SiteFitted {
    pub name: String,
    pub method: Method,
    pub manifest: SiteFile,
    pub weights: Option<SiteFile>,
    /// The one that it was fitted with.
    pub adapter: Option<SiteAdapter>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SiteFile {
    pub path: String,
    pub bytes: u64,
}

impl Site {
    pub const FILE: &str = "site.json";

    pub fn files(&self) -> impl Iterator<Item = &SiteFile> {
        let adapters = self.adapter.iter().chain(self.fitted.iter().flat_map(|own| &own.adapter));
        [&self.model.config, &self.model.tokenizer]
            .into_iter()
            .chain(&self.model.shards)
            .chain(adapters.flat_map(|adapter| [&adapter.config, &adapter.weights]))
            .chain(self.fitted.iter().flat_map(|own| own.weights.iter().chain([&own.manifest])))
    }
}
