//! A loaded model, with its backend's type erased.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::pin::Pin;
use std::rc::Rc;

use burn::tensor::Tensor;

use crate::kernel::{Kernels, Packing};
use crate::model::{Batch, Decoder, Lora};
use crate::{Adapter, Error, Layout, ModelConfig, Prompt, Result, Scores, Weights};

/// A model on a device, with or without an adapter. Clones share the weights.
#[derive(Clone)]
pub struct Model {
    engine: Rc<dyn Engine>,
    memory: Option<Rc<LogProbs>>,
}

/// The value at each readout of each layout that has run.
type LogProbs = RefCell<HashMap<Layout, Vec<f32>>>;

impl Model {
    pub fn load<K: Kernels>(
        config: &ModelConfig,
        weights: &Weights,
        device: &K::Device,
    ) -> Result<Self> {
        Ok(Self::over(Rc::new(Decoder::<K>::load(config, weights, device)?), Lora::default()))
    }

    pub(crate) fn over<K: Kernels>(decoder: Rc<Decoder<K>>, lora: Lora<K>) -> Self {
        Self { engine: Rc::new(Loaded { decoder, lora }), memory: None }
    }

    /// The same base weights under `adapter`, in place of any adapter that this model has.
    pub fn with_adapter(&self, adapter: &Adapter) -> Result<Self> {
        self.engine.with_adapter(adapter)
    }

    /// Keeps the result of every layout, a few kilobytes each. Under an invariant method, another
    /// order of a question then needs no pass. [`Model::with_adapter`] does not carry this over.
    pub fn remembering(self) -> Self {
        Self { memory: Some(Rc::default()), ..self }
    }

    /// Tells the base weights from those of another model of the same shape.
    pub fn fingerprint(&self) -> &str {
        self.engine.fingerprint()
    }

    /// Scores prompts in as few passes as fit the device. After each pass, `progress` is told the share
    /// of the work that is done.
    pub async fn score(
        &self,
        prompts: &[Prompt],
        mut progress: impl FnMut(f64),
    ) -> Result<Vec<Scores>> {
        // On a GPU, rounding may depend on the shape of a pass. Running equal layouts only once
        // keeps the orders of a question identical to the bit there too.
        let known = self.memory.clone().unwrap_or_default();
        let mut seen = HashSet::new();
        let layouts: Vec<&Layout> = (prompts.iter().flat_map(Prompt::layouts))
            .filter(|layout| !known.borrow().contains_key(layout) && seen.insert(*layout))
            .collect();

        let total: usize = layouts.iter().map(|layout| layout.tokens().len()).sum();
        let (mut done, mut pending) = (0, layouts.iter().copied());
        let Packing { rows_per_pass, multiple, .. } = self.engine.packing();
        for batch in Batch::passes(pending.clone(), rows_per_pass, multiple) {
            let values = self.engine.run(&batch).await?;
            for (own, layout) in batch.by_layout(&values).zip(&mut pending) {
                done += layout.tokens().len();
                known.borrow_mut().insert(layout.clone(), own);
            }
            progress(done as f64 / total as f64);
        }

        let known = known.borrow();
        let read = |prompt: &Prompt| {
            let by_order = (prompt.showings().iter())
                .map(|showing| Scores::read(prompt.question(), showing, &known[&showing.layout]));
            Ok(Scores::vote(prompt.question(), by_order.collect::<Result<_>>()?))
        };
        prompts.iter().map(read).collect()
    }
}

pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

trait Engine {
    fn packing(&self) -> Packing;
    fn fingerprint(&self) -> &str;
    fn with_adapter(&self, adapter: &Adapter) -> Result<Model>;
    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>>;
}

struct Loaded<K: Kernels> {
    decoder: Rc<Decoder<K>>,
    lora: Lora<K>,
}

impl<K: Kernels> Engine for Loaded<K> {
    fn packing(&self) -> Packing {
        K::PACKING
    }

    fn fingerprint(&self) -> &str {
        &self.decoder.fingerprint
    }

    fn with_adapter(&self, adapter: &Adapter) -> Result<Model> {
        let lora = self.decoder.accept(adapter)?;
        Ok(Model::over(self.decoder.clone(), lora))
    }

    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>> {
        Box::pin(async { read_back(self.decoder.forward(batch, &self.lora)?).await })
    }
}

/// Async, because WebGPU's reads are.
pub(crate) async fn read_back<K: Kernels, const D: usize>(
    tensor: Tensor<K, D>,
) -> Result<Vec<f32>> {
    K::check_launches(&tensor.device())?;
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    data.to_vec().map_err(|error| Error::Device(error.to_string()))
}
