//! The adapters that are compiled in, and the names that they go by.

use std::sync::OnceLock;

use anyhow::Result;
use anyorder_shared::Manifest;
use anyorder_shared::progress::Progress;

use super::adapter::{self, AdapterFiles};
use super::chat::ChatFiles;
use super::file;
use super::questions::TrainedOn;

/// The name of whichever adapter is a model's default. The first release gave it to [`ARC`].
pub const DEFAULT_NAME: &str = "bundled";
/// The larger model that has an adapter too.
pub const BETTER_MODEL: &str = "HuggingFaceTB/SmolLM2-360M-Instruct";

/// A folder of `static/adapters`.
pub struct Bundled {
    /// A name that never passes to another adapter, and so is the one that sites use.
    pub name: &'static str,
    config: &'static [u8],
    weights: &'static [u8],
    manifest: &'static [u8],
    trained_on: &'static [u8],
    hashes: OnceLock<[String; 2]>,
}

macro_rules! compiled_in {
    ($folder:literal) => {
        Bundled {
            name: concat!("bundled-", $folder),
            config: compiled_in!($folder, "adapter_config.json"),
            weights: compiled_in!($folder, "adapter_model.safetensors"),
            manifest: compiled_in!($folder, "anyorder.json"),
            trained_on: compiled_in!($folder, "trained-on.json"),
            hashes: OnceLock::new(),
        }
    };
    ($folder:literal, $file:literal) => {
        include_bytes!(concat!("../../../static/adapters/", $folder, "/", $file))
    };
}

/// The default model's adapter.
pub static SBP: Bundled = compiled_in!("sbp");
/// The control of [`SBP`], which was trained alike on the standard layout.
pub static STANDARD: Bundled = compiled_in!("standard");
/// The adapter of [`BETTER_MODEL`].
pub static SBP_360M: Bundled = compiled_in!("sbp-360m");
/// The first release's adapter, which stays for the runs and links that were made with it.
pub static ARC: Bundled = compiled_in!("arc");
pub static ALL: [&Bundled; 4] = [&SBP, &STANDARD, &SBP_360M, &ARC];

pub fn named(name: &str) -> Option<&'static Bundled> {
    ALL.into_iter().find(|bundled| bundled.name == name)
}

/// Whether `model` is [`BETTER_MODEL`], or a folder with its name.
pub fn is_better_model(model: &str) -> bool {
    file::last_part(model).eq_ignore_ascii_case(file::last_part(BETTER_MODEL))
}

/// What [`DEFAULT_NAME`] means for `model` beside stored work, which knows its adapters by `hashes`.
pub fn default_for(model: &str, hashes: &[String], progress: &Progress) -> Result<AdapterFiles> {
    if is_better_model(model) {
        return SBP_360M.called(DEFAULT_NAME);
    }
    let is_used = |bundled: &Bundled| hashes.iter().any(|hash| bundled.has_hash(hash));
    if !is_used(&ARC) || is_used(&SBP) {
        return SBP.called(DEFAULT_NAME);
    }
    progress.notice_once(format_args!(
        "`{DEFAULT_NAME}` means {} here, since this work began with that adapter",
        ARC.name
    ));
    ARC.called(DEFAULT_NAME)
}

pub fn with_hash(hash: &str) -> Option<&'static Bundled> {
    ALL.into_iter().find(|bundled| bundled.has_hash(hash))
}

impl Bundled {
    pub fn files(&self) -> Result<AdapterFiles> {
        self.called(self.name)
    }

    fn called(&self, name: &str) -> Result<AdapterFiles> {
        Ok(AdapterFiles {
            name: name.into(),
            short_name: name.into(),
            config: self.config.into(),
            weights: self.weights.into(),
            manifest: Some(Manifest::parse(self.manifest)?),
            trained_on: Some(TrainedOn::parse(self.trained_on)?),
            chat: ChatFiles::default(),
            revision: None,
        })
    }

    /// A training knows the adapter that it started from by the hash of the weights alone.
    pub fn has_hash(&self, hash: &str) -> bool {
        let both = || [adapter::sha256(self.config, self.weights), file::sha256(self.weights)];
        self.hashes.get_or_init(both).iter().any(|own| own == hash)
    }
}
