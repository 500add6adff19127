//! What the files of adapters and of fitted methods have in common. Errors are plain strings, for
//! the caller to wrap.

use std::collections::HashMap;
use std::ops::Range;

use safetensors::{Dtype, tensor::TensorView};
use serde::Deserialize;
use serde::de::DeserializeOwned;

/// Parses JSON of any format version up to `known`. The version is checked first, since a newer one
/// may have other fields.
pub fn parse_versioned<T: DeserializeOwned>(bytes: &[u8], known: u32) -> Result<T, String> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u32,
    }
    let Versioned { version } = serde_json::from_slice(bytes).map_err(|error| error.to_string())?;
    check_version(version, known)?;
    serde_json::from_slice(bytes).map_err(|error| error.to_string())
}

pub fn check_version(version: u32, known: u32) -> Result<(), String> {
    match (1..=known).contains(&version) {
        true => Ok(()),
        false => Err(format!("format version {version} needs a newer anyorder")),
    }
}

/// A safetensors file of matrices, each given by its name, its shape and its part of `values`.
pub fn encode_tensors(
    values: &[f32],
    tensors: impl Iterator<Item = (String, [usize; 2], Range<usize>)>,
) -> Result<Vec<u8>, String> {
    let bytes: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    let views = tensors.map(|(name, shape, range)| {
        let data = &bytes[range.start * 4..range.end * 4];
        Ok((name, TensorView::new(Dtype::F32, shape.to_vec(), data)?))
    });
    let metadata = HashMap::from([("format".into(), "pt".into())]);
    (views.collect::<Result<Vec<_>, _>>())
        .and_then(|views| safetensors::serialize(views, Some(metadata)))
        .map_err(|error| error.to_string())
}
