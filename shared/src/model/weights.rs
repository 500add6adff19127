//! Safetensors files: validated once, then lent tensor by tensor.

use std::collections::BTreeMap;

use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};

use crate::kernel::{Element, Stored};
use crate::{Error, ModelConfig, Result};

/// The tensors of one or more safetensors files, borrowed from their bytes.
pub struct Weights<'a> {
    tensors: BTreeMap<String, TensorView<'a>>,
}

impl<'a> Weights<'a> {
    /// Takes each file's name, for messages, and its bytes.
    pub fn parse<'n>(files: impl IntoIterator<Item = (&'n str, &'a [u8])>) -> Result<Self> {
        let mut tensors = BTreeMap::new();
        for (file, bytes) in files {
            let parsed = SafeTensors::deserialize(bytes)
                .map_err(|error| Error::Weights(format!("{file} {}", diagnose(bytes, &error))))?;
            for (name, view) in parsed.tensors() {
                if tensors.insert(name.clone(), view).is_some() {
                    return Err(Error::Weights(format!("{file} repeats the tensor `{name}`")));
                }
            }
        }
        Ok(Self { tensors })
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.tensors.keys().map(String::as_str)
    }

    pub(crate) fn contains(&self, name: &str) -> bool {
        self.tensors.contains_key(name)
    }

    /// A checkpoint that was saved without its head has no body prefix either.
    pub(crate) fn stored_name<'n>(&self, config: &ModelConfig, name: &'n str) -> &'n str {
        match name.split_once('.') {
            Some((body, bare)) if body == config.names.body && self.contains(bare) => bare,
            _ => name,
        }
    }

    pub(crate) fn are_equal(&self, name: &str, other: &str) -> bool {
        self.tensors.get(name) == self.tensors.get(other)
    }

    /// A vector counts as one row.
    pub(crate) fn matrix(&self, name: &str, shape: &[usize]) -> Result<Stored<'a>> {
        let fault = |what: String| Error::Weights(format!("the tensor `{name}` {what}"));
        let view = self.tensors.get(name).ok_or_else(|| fault("is missing".into()))?;
        if view.shape() != shape {
            return Err(fault(format!(
                "has shape {:?}, where the model needs {shape:?}",
                view.shape()
            )));
        }
        let element = match view.dtype() {
            Dtype::F32 => Element::F32,
            Dtype::F16 => Element::F16,
            Dtype::BF16 => Element::Bf16,
            other => {
                return Err(fault(format!("is {other}; only F32, F16 and BF16 are supported")));
            }
        };
        let (rows, columns) = shape.split_at(shape.len() - 1);
        Ok(Stored::new(element, view.data(), [rows.iter().product(), columns[0]]))
    }
}

fn diagnose(bytes: &[u8], error: &SafeTensorError) -> String {
    if bytes.starts_with(b"version https://git-lfs") {
        return "is a Git LFS pointer, not the weights; run `git lfs pull` in its repository"
            .into();
    }
    match error {
        SafeTensorError::HeaderTooSmall
        | SafeTensorError::InvalidHeaderLength
        | SafeTensorError::MetadataIncompleteBuffer => format!(
            "is truncated or damaged: its {} bytes are not what its header describes; fetch it again",
            bytes.len()
        ),
        _ => format!("is not a safetensors file ({error})"),
    }
}
