//! Adapters: PEFT folders, repositories of the hub, and those that are compiled in.

use std::borrow::Cow;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use anyorder_shared::progress::Progress;
use anyorder_shared::site::SiteModel;
use anyorder_shared::{Adapter, Manifest, Model};

use super::bundled;
use super::chat::{self, ChatFiles};
use super::file;
use super::hub::{Kind, Repository};
use super::model::{ModelFiles, TOKENIZER};
use super::questions::{Row, TrainedOn};

/// The file that an adapter's folder holds for as long as its training is not finished.
pub const CHECKPOINT: &str = "checkpoint.safetensors";

/// The files of one adapter, read but not yet matched with a model.
pub struct AdapterFiles {
    /// The adapter's path or hub id, as results show it.
    pub name: String,
    /// The name without the folders above it, which would differ between machines.
    pub short_name: String,
    pub config: Cow<'static, [u8]>,
    pub weights: Cow<'static, [u8]>,
    /// The manifest, which only an adapter that anyorder trained has.
    pub manifest: Option<Manifest>,
    pub trained_on: Option<TrainedOn>,
    pub chat: ChatFiles,
    /// The commit, for an adapter from the hub.
    pub revision: Option<String>,
}

impl AdapterFiles {
    /// Opens a folder, a hub id or a bundled adapter, as the command line names it. `none` gives
    /// `None`. What `bundled` means depends on the name of the `model`, and on `earlier`, the hashes
    /// of the adapters of any stored work that the command uses.
    pub fn named(
        name: &Path,
        model: &str,
        earlier: &[String],
        progress: &Progress,
    ) -> Result<Option<Self>> {
        match name.to_str() {
            Some("none") => Ok(None),
            Some(bundled::DEFAULT_NAME) => bundled::default_for(model, earlier, progress).map(Some),
            // A folder that had such a name before the adapter did must keep it.
            Some(text)
                if !name.join(Adapter::CONFIG_FILE).exists()
                    && let Some(found) = bundled::named(text) =>
            {
                found.files().map(Some)
            }
            Some(text)
                if !name.exists()
                    && let Some((id, revision)) = hub_address(text) =>
            {
                let adapter = Self::download(id, revision, progress).with_context(|| {
                    format!("cannot open the adapter {text}: there is no such folder")
                })?;
                Ok(Some(Self {
                    name: text.into(),
                    short_name: file::last_part(text).into(),
                    ..adapter
                }))
            }
            _ => Self::read(name).map(Some),
        }
    }

    fn download(id: &str, revision: Option<&str>, progress: &Progress) -> Result<Self> {
        let mut repository = Repository::open(Kind::Adapter, id, revision, progress)?;
        let config =
            repository.fetch(Adapter::CONFIG_FILE)?.context("the hub has no such adapter")?;
        repository.fetch(Adapter::WEIGHTS_FILE)?.with_context(|| {
            format!("the hub's has no {}; only safetensors are read", Adapter::WEIGHTS_FILE)
        })?;
        for name in [Manifest::FILE, TrainedOn::FILE, TOKENIZER].into_iter().chain(chat::FILES) {
            repository.fetch_optional(name)?;
        }
        Ok(Self { revision: repository.commit, ..Self::read(config.parent().unwrap_or(&config))? })
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let read = || {
            ensure!(folder.is_dir(), "there is no such folder");
            ensure!(
                !folder.join(CHECKPOINT).exists(),
                "its training is not finished; `anyorder train --resume` continues it"
            );
            let [config, weights] = [Adapter::CONFIG_FILE, Adapter::WEIGHTS_FILE].map(|name| {
                ensure!(folder.join(name).exists(), "the folder has no {name}");
                file::read(&folder.join(name))
            });
            let manifest = file::read_if_there(&folder.join(Manifest::FILE))?;
            Ok(Self {
                name: folder.display().to_string(),
                short_name: file::last_part(&folder.to_string_lossy()).into(),
                config: config?.into(),
                weights: weights?.into(),
                manifest: manifest.as_deref().map(Manifest::parse).transpose()?,
                trained_on: TrainedOn::read_if_in(folder)?,
                chat: ChatFiles::read(|name| {
                    Ok(Some(folder.join(name)).filter(|path| path.is_file()))
                })?,
                revision: None,
            })
        };
        read().with_context(|| format!("cannot open the adapter {}", folder.display()))
    }

    /// Writes what [`Self::read`] needs.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        file::create_folder(folder)?;
        file::write_atomically(&folder.join(Adapter::CONFIG_FILE), &self.config)?;
        file::write_atomically(&folder.join(Adapter::WEIGHTS_FILE), &self.weights)?;
        self.trained_on.iter().try_for_each(|trained_on| trained_on.write(folder))?;
        self.chat.copy_to(folder)?;
        self.manifest
            .iter()
            .try_for_each(|manifest| file::write_json(&folder.join(Manifest::FILE), manifest))
    }

    pub fn sha256(&self) -> String {
        sha256(&self.config, &self.weights)
    }

    /// Checks all that can be checked before the model's weights are loaded.
    pub fn parse(&self, model: &ModelFiles) -> Result<Adapter> {
        let parse = || {
            let adapter = Adapter::from_peft(&model.config, &self.config, &self.weights)?;
            match &self.manifest {
                Some(manifest) => Ok(adapter.bound_to(manifest)),
                None => check_base_name(&adapter, model).map(|()| adapter),
            }
        };
        parse().with_context(|| self.unusable())
    }

    /// `model` under what [`Self::parse`] gave, unless that was made for other weights.
    pub fn apply(&self, adapter: &Adapter, model: &Model) -> Result<Model> {
        model.with_adapter(adapter).with_context(|| self.unusable())
    }

    /// A notice, if the adapter was trained or validated on any of `rows`.
    pub fn overlap(&self, rows: &[Row]) -> Option<String> {
        self.trained_on.as_ref()?.overlap(&format!("the adapter \"{}\"", self.short_name), rows)
    }

    fn unusable(&self) -> String {
        format!("cannot use the adapter {}", self.name)
    }
}

/// The hash by which stored work knows an adapter.
pub(super) fn sha256(config: &[u8], weights: &[u8]) -> String {
    file::sha256(&[config, weights].concat())
}

/// Splits `OWNER/NAME[@REVISION]` into the id and the revision, if `text` has that form.
fn hub_address(text: &str) -> Option<(&str, Option<&str>)> {
    let (id, revision) = text.split_once('@').map_or((text, None), |(id, at)| (id, Some(at)));
    (id.contains('/') && SiteModel::is_hub_id(id)).then_some((id, revision))
}

/// Without a fingerprint, only the name tells two models of one shape apart.
fn check_base_name(adapter: &Adapter, model: &ModelFiles) -> Result<()> {
    let Some(base) = adapter.other_base_than(&model.name) else { return Ok(()) };
    if adapter.names_a_repackaged_base() {
        model.progress.notice_once(format_args!(
            "the adapter was made for {base}, a repackaged model, and fits {} by its shapes; make sure that this is the original",
            model.name
        ));
        return Ok(());
    }
    if model.is_from_hub && SiteModel::is_hub_id(base) {
        bail!("it was made for {base}, not for {}; give `--model {base}`", model.name);
    }
    model.progress.notice_once(format_args!(
        "the adapter was made for {base}; make sure that {} is that model",
        model.name
    ));
    Ok(())
}
