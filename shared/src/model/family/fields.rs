//! The fields of a `config.json`, read so that an error names the one at fault.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::{Size, size};
use crate::{Error, Result};

#[derive(Clone, Deserialize)]
pub(super) struct Fields(pub Map<String, Value>);

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum LayerType {
    FullAttention,
    SlidingAttention,
}

impl Fields {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        serde_json::from_slice(bytes).map_err(|error| Error::Config(error.to_string()))
    }

    /// transformers may leave out a field that has its default. A `null` is a value, and stays.
    pub fn with_defaults(mut self, defaults: Value) -> Self {
        for (name, value) in defaults.as_object().into_iter().flatten() {
            self.0.entry(name).or_insert_with(|| value.clone());
        }
        self
    }

    pub fn read<T: DeserializeOwned>(&self) -> Result<T> {
        serde_path_to_error::deserialize(&self.0).map_err(|error| Error::Config(error.to_string()))
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        Option::deserialize(self.0.get(name).unwrap_or(&Value::Null))
            .map_err(|error| Error::Config(format!("{name}: {error}")))
    }

    pub fn model_type(&self) -> Result<String> {
        self.get("model_type")?.ok_or_else(|| Error::Config("missing field `model_type`".into()))
    }

    /// Reads a list that must have an item for each layer.
    pub fn by_layer<T: DeserializeOwned>(
        &self,
        name: &str,
        layers: usize,
    ) -> Result<Option<Vec<T>>> {
        match self.get::<Vec<T>>(name)? {
            Some(items) if items.len() < layers => {
                Err(Error::Config(format!("{name} has {} items, for {layers} layers", items.len())))
            }
            items => Ok(items.map(|items| items.into_iter().take(layers).collect())),
        }
    }

    pub fn sliding_window(&self) -> Result<Option<usize>> {
        Ok(self.get::<Size>("sliding_window")?.map(size))
    }

    /// Whether each layer has a sliding window, according to `layer_types` or else to the family's
    /// `rule`.
    pub fn sliding_layers(&self, layers: usize, rule: impl Fn(usize) -> bool) -> Result<Vec<bool>> {
        Ok(match self.by_layer::<LayerType>("layer_types", layers)? {
            Some(types) => types.iter().map(|kind| *kind == LayerType::SlidingAttention).collect(),
            None => (0..layers).map(rule).collect(),
        })
    }

    /// Each layer's window, which is `None` unless [`Self::sliding_layers`] gives it one.
    pub fn windows(
        &self,
        layers: usize,
        rule: impl Fn(usize) -> bool,
    ) -> Result<Vec<Option<usize>>> {
        let (window, sliding) = (self.sliding_window()?, self.sliding_layers(layers, rule)?);
        Ok(sliding.into_iter().map(|slides| window.filter(|_| slides)).collect())
    }
}
