//! A model's files, from a folder or from the hub.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use anyorder_shared::{ModelConfig, Tokenizer, Weights};
use serde::Deserialize;

use super::file;
use super::hub::Repository;

pub const DEFAULT: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";

const SINGLE_FILE: &str = "model.safetensors";
const INDEX: &str = "model.safetensors.index.json";

pub struct ModelFiles {
    /// As the user gave it.
    pub name: String,
    pub is_from_hub: bool,
    pub config: ModelConfig,
    pub tokenizer: Tokenizer,
    pub config_path: PathBuf,
    pub tokenizer_path: PathBuf,
    pub shards: Vec<PathBuf>,
}

enum Source {
    Folder(PathBuf),
    Hub(Repository),
}

impl ModelFiles {
    /// `name` is a folder if one exists there, and otherwise a hub id.
    pub fn open(name: &str) -> Result<Self> {
        Self::gather(name).with_context(|| format!("cannot open the model {name}"))
    }

    fn gather(name: &str) -> Result<Self> {
        let mut source = match Path::new(name) {
            path if path.is_dir() => Source::Folder(path.into()),
            path if path.is_file() => {
                bail!("it is a file; give the folder that holds config.json and the weights")
            }
            _ if Repository::is_valid_id(name) => Source::Hub(Repository::open(name)?),
            _ => bail!("there is no such folder"),
        };
        // The small files come first, so that an unsupported model is refused before its download.
        let config_path = source.fetch("config.json")?.context(match source {
            Source::Folder(_) => "the folder has no config.json",
            Source::Hub(_) => "there is no such folder, and the hub has no such model",
        })?;
        let config = ModelConfig::parse(&file::read(&config_path)?)?;
        let tokenizer_path = source.fetch("tokenizer.json")?.context("it has no tokenizer.json")?;
        Ok(Self {
            name: name.into(),
            is_from_hub: matches!(source, Source::Hub(_)),
            config,
            tokenizer: Tokenizer::parse(&file::read(&tokenizer_path)?)?,
            config_path,
            tokenizer_path,
            shards: source.shards()?,
        })
    }

    /// Maps the weights for as long as `load` runs.
    pub fn load<T>(
        &self,
        load: impl FnOnce(&ModelConfig, &Weights) -> anyorder_shared::Result<T>,
    ) -> Result<T> {
        let maps: Vec<_> = self.shards.iter().map(|path| file::map(path)).collect::<Result<_>>()?;
        let names: Vec<_> = self.shards.iter().map(|path| path.display().to_string()).collect();
        Weights::parse(names.iter().zip(&maps).map(|(name, map)| (name.as_str(), &map[..])))
            .and_then(|weights| load(&self.config, &weights))
            .with_context(|| format!("cannot load the model {}", self.name))
    }
}

impl Source {
    fn at_hand(&self, name: &str) -> Option<PathBuf> {
        match self {
            Self::Folder(folder) => Some(folder.join(name)).filter(|path| path.is_file()),
            Self::Hub(repository) => repository.cached(name),
        }
    }

    fn fetch(&mut self, name: &str) -> Result<Option<PathBuf>> {
        match self {
            Self::Folder(_) => Ok(self.at_hand(name)),
            Self::Hub(repository) => repository.fetch(name),
        }
    }

    fn shards(&mut self) -> Result<Vec<PathBuf>> {
        #[derive(Deserialize)]
        struct Index {
            weight_map: BTreeMap<String, String>,
        }
        if self.at_hand(INDEX).is_none()
            && let Some(single) = self.fetch(SINGLE_FILE)?
        {
            return Ok(vec![single]);
        }
        let index = self.fetch(INDEX)?.with_context(|| {
            format!("it has no {SINGLE_FILE}; only safetensors weights are read")
        })?;
        let index: Index = serde_json::from_slice(&file::read(&index)?).context(INDEX)?;
        let names: BTreeSet<_> = index.weight_map.into_values().collect();
        (names.iter())
            .map(|name| {
                ensure!(
                    Path::new(name).file_name() == Some(name.as_ref()),
                    "{INDEX} names {name}, which is outside the model's folder"
                );
                self.fetch(name)?
                    .with_context(|| format!("{INDEX} names the shard {name}, which is missing"))
            })
            .collect()
    }
}
