//! The web app with a model, an adapter and fitted methods, as a fixed table of files.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use anyorder_shared::Fitted;
use anyorder_shared::site::{Site, SiteAdapter, SiteFile, SiteFitted, SiteModel};

use super::adapter::AdapterFiles;
use super::fitted::FittedFiles;
use super::model::ModelFiles;

pub enum Content {
    OnDisk(PathBuf),
    InMemory(Cow<'static, [u8]>),
}

/// By path within the site. A request is only ever looked up here, so it can reach nothing else.
#[derive(Default)]
pub struct SiteFiles(HashMap<String, Content>);

impl SiteFiles {
    /// `folder` is the web app as it was built.
    pub fn of_app(folder: &Path) -> Result<Self> {
        ensure!(
            folder.join("index.html").is_file(),
            "the web app is not built in {}; run scripts/build-web, or name its folder with `--site`",
            folder.display()
        );
        let mut files = Self::default();
        for entry in
            fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))?
        {
            let entry = entry?;
            if entry.path().is_file() {
                files.add(&entry.file_name().to_string_lossy(), Content::OnDisk(entry.path()))?;
            }
        }
        Ok(files)
    }

    pub fn add_model(
        &mut self,
        model: ModelFiles,
        adapter: Option<&AdapterFiles>,
        fitted: &[Rc<FittedFiles>],
    ) -> Result<()> {
        let shards = (1..).zip(model.shards);
        let model = SiteModel {
            name: model.name,
            config: self.add("model/config.json", Content::OnDisk(model.config_path))?,
            tokenizer: self.add("model/tokenizer.json", Content::OnDisk(model.tokenizer_path))?,
            shards: shards
                .map(|(number, path)| {
                    self.add(&format!("model/{number}.safetensors"), Content::OnDisk(path))
                })
                .collect::<Result<_>>()?,
        };
        let adapter = adapter.map(|adapter| self.add_adapter("adapter", adapter)).transpose()?;
        let fitted = (1..)
            .zip(fitted)
            .map(|(number, files)| self.add_fitted(&format!("fitted/{number}"), files));
        let site = Site { model, adapter, fitted: fitted.collect::<Result<_>>()? };
        self.add(Site::FILE, Content::InMemory(serde_json::to_vec(&site)?.into())).map(drop)
    }

    fn add_adapter(&mut self, folder: &str, adapter: &AdapterFiles) -> Result<SiteAdapter> {
        let [config, weights] =
            [&adapter.config, &adapter.weights].map(|bytes| Content::InMemory(bytes.clone()));
        Ok(SiteAdapter {
            name: adapter.name.clone(),
            config: self.add(&format!("{folder}/config.json"), config)?,
            weights: self.add(&format!("{folder}/weights.safetensors"), weights)?,
            manifest: adapter.manifest.clone(),
        })
    }

    fn add_fitted(&mut self, folder: &str, files: &FittedFiles) -> Result<SiteFitted> {
        let mut add = |name, bytes: Vec<u8>| {
            self.add(&format!("{folder}/{name}"), Content::InMemory(bytes.into()))
        };
        Ok(SiteFitted {
            name: files.name.clone(),
            method: files.fitted.method(),
            manifest: add(Fitted::MANIFEST_FILE, serde_json::to_vec(&files.fitted)?)?,
            weights: files
                .fitted
                .weights()?
                .map(|bytes| add(Fitted::WEIGHTS_FILE, bytes))
                .transpose()?,
            adapter: (files.adapter.as_ref())
                .map(|adapter| self.add_adapter(&format!("{folder}/adapter"), adapter))
                .transpose()?,
        })
    }

    pub fn get(&self, path: &str) -> Option<&Content> {
        self.0.get(path)
    }

    fn add(&mut self, path: &str, content: Content) -> Result<SiteFile> {
        let bytes = match &content {
            Content::OnDisk(file) => {
                fs::metadata(file).with_context(|| format!("cannot read {}", file.display()))?.len()
            }
            Content::InMemory(bytes) => bytes.len() as u64,
        };
        self.0.insert(path.into(), content);
        Ok(SiteFile { path: path.into(), bytes })
    }
}
