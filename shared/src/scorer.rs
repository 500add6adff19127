//! A loaded model, with its backend's type erased.

use std::collections::HashMap;
use std::pin::Pin;
use std::rc::Rc;

use burn::tensor::{Tensor, backend::Backend};

use crate::kernel::{Kernels, Packing};
use crate::model::{Batch, Decoder, Lora, passes};
use crate::{Adapter, Error, Layout, ModelConfig, Prompt, Result, Scores, Weights};

/// A model on a device, with or without an adapter. Clones share the weights.
#[derive(Clone)]
pub struct Model(Rc<dyn Engine>);

impl Model {
    pub fn load<B: Kernels>(
        config: &ModelConfig,
        weights: &Weights,
        device: &B::Device,
    ) -> Result<Self> {
        Ok(Self::over(Rc::new(Decoder::<B>::load(config, weights, device)?)))
    }

    pub(crate) fn over<B: Kernels>(decoder: Rc<Decoder<B>>) -> Self {
        Self(Rc::new(Loaded { decoder, lora: Lora::default() }))
    }

    /// The same base weights under `adapter`, in place of any adapter that this model has.
    pub fn with_adapter(&self, adapter: &Adapter) -> Result<Self> {
        self.0.with_adapter(adapter)
    }

    /// Tells the base weights from those of another model of the same shape.
    pub fn fingerprint(&self) -> &str {
        self.0.fingerprint()
    }

    /// Scores prompts in passes of similar length. After each pass, `progress` is told the share
    /// of the work that is done.
    pub async fn score(
        &self,
        prompts: &[Prompt],
        mut progress: impl FnMut(f64),
    ) -> Result<Vec<Scores>> {
        // Rounding depends on a layout's neighbours in its pass. Running equal layouts only once
        // keeps the orders of a question identical to the bit even within one call.
        let mut index_of_layout: HashMap<&Layout, usize> = HashMap::new();
        let mut layouts = Vec::new();
        for layout in prompts.iter().map(Prompt::layout) {
            index_of_layout.entry(layout).or_insert_with(|| {
                layouts.push(layout);
                layouts.len() - 1
            });
        }

        let tokens =
            |layouts: &[&Layout]| layouts.iter().map(|layout| layout.tokens().len()).sum::<usize>();
        let (mut done, total) = (0, tokens(&layouts));
        let mut log_probs = vec![Vec::new(); layouts.len()];
        let packing = self.0.packing();
        for pass in passes(&layouts, packing) {
            let members: Vec<_> = pass.iter().map(|&index| layouts[index]).collect();
            let batch = Batch::new(&members, packing);
            let values = self.0.run(&batch).await?;
            for (&index, own) in pass.iter().zip(batch.by_layout(&values)) {
                log_probs[index] = own.to_vec();
            }
            done += tokens(&members);
            progress(done as f64 / total as f64);
        }
        (prompts.iter())
            .map(|prompt| Scores::read(prompt, &log_probs[index_of_layout[prompt.layout()]]))
            .collect()
    }
}

pub(crate) type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

trait Engine {
    fn packing(&self) -> Packing;
    fn fingerprint(&self) -> &str;
    fn with_adapter(&self, adapter: &Adapter) -> Result<Model>;
    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>>;
}

struct Loaded<B: Kernels> {
    decoder: Rc<Decoder<B>>,
    lora: Lora<B>,
}

impl<B: Kernels> Engine for Loaded<B> {
    fn packing(&self) -> Packing {
        B::PACKING
    }

    fn fingerprint(&self) -> &str {
        &self.decoder.fingerprint
    }

    fn with_adapter(&self, adapter: &Adapter) -> Result<Model> {
        let lora = self.decoder.accept(adapter)?;
        Ok(Model(Rc::new(Self { decoder: self.decoder.clone(), lora })))
    }

    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>> {
        Box::pin(async { read_back(self.decoder.forward(batch, &self.lora)?).await })
    }
}

/// Async, because WebGPU's reads are.
pub(crate) async fn read_back<B: Backend, const D: usize>(
    tensor: Tensor<B, D>,
) -> Result<Vec<f32>> {
    let data = tensor.into_data_async().await.map_err(|error| Error::Device(error.to_string()))?;
    data.to_vec().map_err(|error| Error::Device(error.to_string()))
}
