//! A model with an adapter folded in, as a Hugging Face folder.
//!
//! Adapted matrices are stored as f32, since bf16 would round most of a small change away. All
//! other tensors keep their bytes, and every tensor keeps its shard.

use std::borrow::Cow;
use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result};
use anyorder_shared::{Adapter, ModelConfig, Weights};
use safetensors::{Dtype, SafeTensors, View, tensor::TensorView};
use serde_json::{Map, Value, json};

use super::adapter::AdapterFiles;
use super::model::{GENERATION_CONFIG, INDEX, ModelFiles, SINGLE_FILE, TOKENIZER};
use super::{chat, file};

const EXTRAS: [&str; 3] = [GENERATION_CONFIG, "preprocessor_config.json", "processor_config.json"];

pub fn write(model: &ModelFiles, adapter: &AdapterFiles, out: &Path) -> Result<()> {
    file::write_folder(out, |folder| {
        fill(model, &adapter.parse(model)?, folder)?;
        if let Some(own) = adapter.manifest.as_ref().and_then(|own| own.framing.template.as_ref()) {
            file::write_atomically(&folder.join(own.file_name()), own.to_toml())?;
        }
        let Some(template) = adapter.chat.template()? else { return Ok(()) };
        adapter.chat.copy_to(folder)?;
        // transformers prefers this file, so the model's own must not stay.
        file::write_atomically(&folder.join(chat::TEMPLATE), template)
    })
}

fn fill(model: &ModelFiles, adapter: &Adapter, folder: &Path) -> Result<()> {
    let (mut weight_map, mut total_size) = (Map::new(), 0);
    for (number, shard) in (1..).zip(&model.shards) {
        let name = match model.shards.len() {
            1 => SINGLE_FILE.to_owned(),
            count => format!("model-{number:05}-of-{count:05}.safetensors"),
        };
        for (tensor, bytes) in write_shard(shard, &model.config, adapter, &folder.join(&name))? {
            weight_map.insert(tensor, name.clone().into());
            total_size += bytes;
        }
    }
    if model.shards.len() > 1 {
        let index = json!({"metadata": {"total_size": total_size}, "weight_map": weight_map});
        file::write_json(&folder.join(INDEX), &index)?;
    }

    let mut config: Map<String, Value> = serde_json::from_slice(&file::read(&model.config_path)?)?;
    // transformers loads every tensor as this type; the second name is its older one.
    config.extend(["dtype", "torch_dtype"].map(|field| (field.into(), "float32".into())));
    file::write_json(&folder.join("config.json"), &config)?;
    file::write_atomically(&folder.join(TOKENIZER), file::read(&model.tokenizer_path)?)?;
    for name in EXTRAS.into_iter().chain(chat::FILES) {
        if let Some(path) = model.extra_file(name)? {
            file::write_atomically(&folder.join(name), file::read(&path)?)?;
        }
    }
    Ok(())
}

/// Writes one shard with the adapter folded in, and returns each tensor's name and size.
fn write_shard(
    shard: &Path,
    config: &ModelConfig,
    adapter: &Adapter,
    path: &Path,
) -> Result<Vec<(String, usize)>> {
    let bytes = file::map(shard)?;
    let weights = Weights::parse([(SINGLE_FILE, &bytes[..])])?;
    let mut tensors = Vec::new();
    for (name, stored) in SafeTensors::deserialize(&bytes)?.iter() {
        let merged = adapter.merged(config, &weights, name)?;
        tensors.push((name.to_owned(), Tensor { stored, merged }));
    }
    let mut sizes: Vec<_> =
        tensors.iter().map(|(name, tensor)| (name.clone(), tensor.data_len())).collect();
    sizes.sort();
    let metadata = [("format".into(), "pt".into())].into();
    let unwritable = || format!("cannot write {}", path.display());
    // safetensors makes a file that only its owner can read.
    let usual = File::create(path).and_then(|file| file.metadata()).with_context(unwritable)?;
    safetensors::serialize_to_file(tensors, Some(metadata), path).with_context(unwritable)?;
    let written = File::options().write(true).open(path).with_context(unwritable)?;
    (fs::set_permissions(path, usual.permissions()).and_then(|()| written.sync_all()))
        .with_context(unwritable)?;
    Ok(sizes)
}

/// A tensor that is merged only as it is written, so that memory holds one at a time.
struct Tensor<'a, F> {
    stored: TensorView<'a>,
    merged: Option<F>,
}

impl<F: Fn() -> Vec<f32>> View for Tensor<'_, F> {
    fn dtype(&self) -> Dtype {
        if self.merged.is_some() { Dtype::F32 } else { self.stored.dtype() }
    }

    fn shape(&self) -> &[usize] {
        self.stored.shape()
    }

    fn data(&self) -> Cow<'_, [u8]> {
        match &self.merged {
            Some(values) => values().into_iter().flat_map(f32::to_le_bytes).collect(),
            None => self.stored.data().into(),
        }
    }

    fn data_len(&self) -> usize {
        self.shape().iter().product::<usize>() * self.dtype().bitsize() / 8
    }
}
