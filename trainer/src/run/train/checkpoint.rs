//! A run's state as one safetensors file, so that one rename replaces all of it.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use anyorder_shared::{Adapter, Manifest};
use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use super::{History, State};
use crate::store::file;

const VERSION: u32 = 1;
const METADATA_KEY: &str = "anyorder";
const TENSORS: [&str; 4] = ["values", "first_moment", "second_moment", "best_values"];

#[derive(Serialize, Deserialize)]
struct Header {
    version: u32,
    manifest: Manifest,
    history: History,
}

/// A checkpoint whose header has been read and checked.
pub struct Checkpoint {
    header: Header,
    bytes: Vec<u8>,
}

impl Checkpoint {
    pub fn encode(state: &State<Adapter>, manifest: &Manifest) -> Result<Vec<u8>> {
        let header =
            Header { version: VERSION, manifest: manifest.clone(), history: state.history.clone() };
        let [first, second] = &state.optimizer.moments;
        let lists = [state.learned.values(), first, second, &state.best_values];
        let bytes = lists
            .map(|list| list.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>());
        let views: Result<Vec<_>, _> = bytes
            .iter()
            .map(|bytes| TensorView::new(Dtype::F32, vec![bytes.len() / 4], bytes))
            .collect();
        let metadata = HashMap::from([(METADATA_KEY.into(), serde_json::to_string(&header)?)]);
        Ok(safetensors::serialize(TENSORS.into_iter().zip(views?), Some(metadata))?)
    }

    pub fn parse(bytes: Vec<u8>) -> Result<Self> {
        let (_, metadata) = SafeTensors::read_metadata(&bytes).context("it is damaged")?;
        let header = metadata.metadata().as_ref().and_then(|entries| entries.get(METADATA_KEY));
        let header = header.context("anyorder did not write it")?;
        let header: Header = file::parse_versioned(header.as_bytes(), VERSION)?;
        let History { steps, validations } = &header.history;
        ensure!(
            steps.iter().zip(1..).all(|(step, number)| step.step == number)
                && validations.iter().all(|validation| validation.step <= steps.len()),
            "its history is damaged"
        );
        Ok(Self { header, bytes })
    }

    /// Describes the run that this checkpoint belongs to.
    pub fn manifest(&self) -> &Manifest {
        &self.header.manifest
    }

    pub fn restore(self, state: &mut State<Adapter>) -> Result<()> {
        let tensors = SafeTensors::deserialize(&self.bytes)?;
        let has_best = tensors.tensor("best_values")?.shape() != [0];
        state.best_values = if has_best { state.learned.values().to_vec() } else { Vec::new() };
        let [first, second] = &mut state.optimizer.moments;
        let lists = [state.learned.values_mut(), first, second, &mut state.best_values];
        for (name, list) in TENSORS.into_iter().zip(lists) {
            let view = tensors.tensor(name)?;
            ensure!(
                view.dtype() == Dtype::F32 && view.shape() == [list.len()],
                "its `{name}` do not fit the adapter"
            );
            for (value, &bytes) in list.iter_mut().zip(view.data().as_chunks().0) {
                *value = f32::from_le_bytes(bytes);
            }
        }
        ensure!(state.learned.values().iter().all(|value| value.is_finite()), "it is damaged");
        state.history = self.header.history;
        Ok(())
    }
}
