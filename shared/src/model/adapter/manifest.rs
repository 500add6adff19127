//! What anyorder records beside the PEFT files of an adapter that it trained.

use serde::{Deserialize, Serialize};

use crate::files::parse_versioned;
use crate::{Error, Framing, Method, Result, Template};

/// The content of `anyorder.json`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Manifest {
    version: u32,
    /// The [`Model::fingerprint`](crate::Model::fingerprint) of the base model.
    pub base_fingerprint: String,
    /// The [`Model::digest`](crate::Model::digest) of the base model, which format version 1 lacks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_digest: Option<String>,
    /// The layout that the adapter was trained on.
    pub method: Method,
    /// The wording that the adapter was trained with.
    pub template: Template,
    /// The worked examples and the chat turn that the adapter was trained with.
    #[serde(default)]
    pub framing: Framing,
    /// The trainer's record of the run, which scoring does not read.
    #[serde(default)]
    pub training: serde_json::Value,
}

impl Manifest {
    /// The manifest's file name in an adapter's folder.
    pub const FILE: &str = "anyorder.json";
    const VERSION: u32 = 2;

    /// Makes a manifest without worked examples or a chat turn.
    pub fn new(
        base_fingerprint: &str,
        method: Method,
        template: Template,
        training: serde_json::Value,
    ) -> Self {
        Self {
            version: Self::VERSION,
            base_fingerprint: base_fingerprint.into(),
            base_digest: None,
            method,
            template,
            framing: Framing::default(),
            training,
        }
    }

    /// Reads `anyorder.json`, and refuses a format version that this release does not know.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut manifest: Self = parse_versioned(bytes, Self::VERSION)
            .map_err(|reason| Error::Adapter(format!("{}: {reason}", Self::FILE)))?;
        manifest.framing.migrate(manifest.version);
        Ok(manifest)
    }
}
