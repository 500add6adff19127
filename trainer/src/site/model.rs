//! A model's weights, as a site ships them.

use anyhow::{Context, Result};
use anyorder_shared::progress::Progress;
use anyorder_shared::site::{SiteFile, SiteModel};
use anyorder_shared::{Framing, Model, Weights};

use super::files::{SiteFiles, described};
use crate::backend::LocalModel;
use crate::store::file;
use crate::store::model::{ModelFiles, SINGLE_FILE};

const FOLDER: &str = "model";

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum WeightSource {
    /// The site carries the model's own files
    Exact,
    /// The site carries them rounded to 8 bits, at about half the size of bf16
    Int8,
    /// The site carries none, and visitors fetch them from the hub
    Hub,
}

/// Adds the weights to `files`, and returns their description with the model that a visitor will get.
pub fn ship(
    local: &LocalModel,
    weight_source: WeightSource,
    hub: &str,
    files: &mut SiteFiles,
    progress: &Progress,
) -> Result<(SiteModel, Model)> {
    let source = &local.files;
    let commit = (weight_source == WeightSource::Hub).then_some(source.revision.as_ref());
    let commit = commit
        .map(|commit| {
            commit.context("`--weights hub` needs `--model` to be a hub id, not a folder")
        })
        .transpose()?;
    let mut loaded = local.under(None)?;
    // The site may ship rounded weights, and then has no use for these.
    local.unload();
    let rounded = (weight_source == WeightSource::Int8)
        .then(|| source.load(|_, weights| weights.in_eight_bits(&loaded), |_| None))
        .transpose()?;
    if let Some(bytes) = &rounded {
        loaded = local
            .device
            .load_model(&source.config, &Weights::parse([(SINGLE_FILE, &bytes[..])])?)?;
    }
    let originals: Vec<_> =
        source.shards.iter().map(|path| file::map(path)).collect::<Result<_>>()?;
    let original_bytes = originals.iter().map(|bytes| bytes.len()).sum();
    let weight_bytes = rounded.as_ref().map_or(original_bytes, Vec::len) as u64;
    let name = public_name(source);

    let (config, tokenizer) =
        (file::read(&source.config_path)?, file::read(&source.tokenizer_path)?);
    let mut carried = vec![("config.json", &config[..]), ("tokenizer.json", &tokenizer[..])];
    let numbered = Vec::from_iter((1..=originals.len()).map(|own| format!("{own}.safetensors")));
    let mut on_hub = Vec::new();
    if let Some(refusal) = SiteModel::size_refusal(&name, weight_bytes) {
        progress.notice(format_args!("{refusal}, so the site has recorded results only"));
    } else if let Some(bytes) = &rounded {
        carried.push((SINGLE_FILE, bytes));
    } else if let Some(commit) = commit {
        for (path, bytes) in source.shards.iter().zip(&originals) {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let url = SiteFile::hub_url(hub, &source.name, commit, &name);
            on_hub.push(SiteFile { name, parts: vec![described(url, bytes)] });
        }
    } else {
        carried.extend(numbered.iter().zip(&originals).map(|(name, bytes)| (&**name, &bytes[..])));
    }
    let mut carried = files.add_downloads(FOLDER, &carried);
    // These may be in a file that scoring has never fetched, and the hub may be out of reach.
    let end_tokens = source.end_tokens().unwrap_or_else(|error| {
        progress
            .notice(format_args!("free text will not stop at the model's end tokens: {error:#}"));
        Vec::new()
    });
    let mut chat = Framing::default();
    let model = SiteModel {
        name,
        is_from_hub: source.is_from_hub,
        is_eight_bit: rounded.is_some(),
        config: carried.remove(0),
        tokenizer: carried.remove(0),
        shards: [carried, on_hub].concat(),
        weight_bytes,
        known_answer: None,
        identity: Some(loaded.identity().clone()),
        end_tokens,
        // A model without a usable chat template still continues plain text.
        chat: source.frame_as_chat(None, &mut chat).ok().map(|()| chat),
    };
    Ok((model, loaded))
}

/// The model's name on the site, without the folders above it, which would give away private paths.
fn public_name(source: &ModelFiles) -> String {
    let whole = std::path::absolute(&source.name).unwrap_or_default();
    if source.is_from_hub {
        source.name.clone()
    } else {
        file::last_part(&whole.to_string_lossy()).into()
    }
}
