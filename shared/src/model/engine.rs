//! A loaded model, with its backend's type erased.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::pin::Pin;
use std::rc::Rc;

use burn::tensor::Tensor;

use crate::kernel::Kernels;
use crate::model::{Batch, Decoder, Identity, KvCache, Lora};
use crate::{Adapter, Error, Layout, ModelConfig, Result, Weights};

/// A model on a device, with or without an adapter. Clones share the weights.
#[derive(Clone)]
pub struct Model {
    pub(crate) engine: Rc<dyn Engine>,
    memory: Option<Rc<LogProbs>>,
}

/// The value at each readout of each layout that has run.
type LogProbs = RefCell<HashMap<Layout, Vec<f32>>>;

impl Model {
    /// Copies the weights to `device`, which for [`Cpu`](crate::Cpu) is `Default::default()`.
    pub fn load<K: Kernels>(
        config: &ModelConfig,
        weights: &Weights,
        device: &K::Device,
    ) -> Result<Self> {
        Ok(Self::over(
            Rc::new(Decoder::<K>::load(config, weights, device, false, None)?),
            Lora::default(),
        ))
    }

    pub(crate) fn over<K: Kernels>(decoder: Rc<Decoder<K>>, lora: Lora<K>) -> Self {
        Self { engine: Rc::new(Loaded { decoder, lora }), memory: None }
    }

    /// Returns a model with the same base weights and with `adapter`, in place of any adapter that
    /// this model has.
    pub fn with_adapter(&self, adapter: &Adapter) -> Result<Self> {
        self.engine.with_adapter(adapter)
    }

    /// Keeps the result of every layout, a few kilobytes each. Under an invariant method, another
    /// order of a question then needs no pass. [`Model::with_adapter`] does not carry this over.
    pub fn remembering(self) -> Self {
        Self { memory: Some(Rc::default()), ..self }
    }

    /// A hash of the first values of each base tensor. [`Model::digest`] covers them all.
    pub fn fingerprint(&self) -> &str {
        &self.engine.identity().fingerprint
    }

    /// A hash of every base weight, whatever its storage type and shard. An 8-bit export has that
    /// of its original, unless the first release wrote it.
    pub fn digest(&self) -> Option<&str> {
        self.engine.identity().digest.as_deref()
    }

    /// Both hashes of the base weights: the fingerprint and the digest.
    #[doc(hidden)]
    pub fn identity(&self) -> &Identity {
        self.engine.identity()
    }

    /// For each layout, the log-probability of each token that it reads.
    pub async fn log_probs(&self, layouts: &[Layout]) -> Result<Vec<Vec<f32>>> {
        let known = self.run(layouts.iter(), |_| ()).await?;
        layouts.iter().map(|layout| finite(known.borrow()[layout].clone())).collect()
    }

    /// Continues what [`Prompter::tagged`](crate::Prompter::tagged) gave. `choose` gets the logits
    /// of the next token and returns that token, or `None` to stop. If the model's context fills
    /// up first, this ends with [`Error::TooLong`].
    pub async fn generate(
        &self,
        prompt: &Layout,
        mut choose: impl FnMut(&[f32]) -> Option<u32>,
    ) -> Result<()> {
        self.engine.generate(prompt, &mut choose).await
    }

    /// Runs the layouts in as few passes as fit the device, and returns a table of their results.
    pub(crate) async fn run<'a>(
        &self,
        layouts: impl Iterator<Item = &'a Layout>,
        mut progress: impl FnMut(f64),
    ) -> Result<Rc<LogProbs>> {
        // On a GPU, rounding may depend on the shape of a pass. Running equal layouts only once
        // keeps the orders of a question identical to the bit there too.
        let known = self.memory.clone().unwrap_or_default();
        let mut seen = HashSet::new();
        let is_new =
            |layout: &&'a Layout| !known.borrow().contains_key(layout) && seen.insert(*layout);
        let layouts = Batch::grouped(layouts.filter(is_new));

        let total: usize = layouts.iter().map(|layout| layout.tokens().len()).sum();
        let (mut done, mut pending) = (0, layouts.iter().copied());
        for batch in Batch::passes(pending.clone(), self.engine.rows_per_pass()) {
            let values = self.engine.run(&batch).await?;
            for (log_probs, layout) in batch.by_layout(&values).zip(&mut pending) {
                done += layout.tokens().len();
                known.borrow_mut().insert(layout.clone(), log_probs);
            }
            progress(done as f64 / total as f64);
        }
        Ok(known)
    }
}

pub(crate) fn finite(values: Vec<f32>) -> Result<Vec<f32>> {
    if values.iter().all(|value| value.is_finite()) { Ok(values) } else { Err(Error::NotFinite) }
}

type Choose<'a> = &'a mut dyn FnMut(&[f32]) -> Option<u32>;

/// A boxed future, which lets a trait with async methods be used as a trait object.
pub type Pending<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// What [`Model`] needs of a decoder, whichever burn backend that runs on.
pub(crate) trait Engine {
    fn rows_per_pass(&self) -> usize;
    fn identity(&self) -> &Identity;
    fn with_adapter(&self, adapter: &Adapter) -> Result<Model>;
    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>>;
    fn generate<'a>(&'a self, prompt: &'a Layout, choose: Choose<'a>) -> Pending<'a, ()>;
    /// The token embeddings of `ids`, one after another.
    fn embed<'a>(&'a self, ids: &'a [usize]) -> Pending<'a, Vec<f32>>;
    #[cfg(feature = "train")]
    fn lens(&self) -> &dyn crate::model::LogitLens;
}

/// A decoder and its adapter on one device.
pub(crate) struct Loaded<K: Kernels> {
    pub decoder: Rc<Decoder<K>>,
    pub lora: Lora<K>,
}

impl<K: Kernels> Engine for Loaded<K> {
    fn rows_per_pass(&self) -> usize {
        self.decoder.at_most_fitting(K::PACKING.rows_per_pass)
    }

    fn identity(&self) -> &Identity {
        &self.decoder.identity
    }

    fn with_adapter(&self, adapter: &Adapter) -> Result<Model> {
        let lora = self.decoder.upload_adapter(adapter)?;
        Ok(Model::over(self.decoder.clone(), lora))
    }

    fn run<'a>(&'a self, batch: &'a Batch) -> Pending<'a, Vec<f32>> {
        let pass = async { read_back(self.decoder.forward(batch, &self.lora).await?).await };
        K::launching(&self.decoder.device, Box::pin(pass))
    }

    fn generate<'a>(&'a self, prompt: &'a Layout, choose: Choose<'a>) -> Pending<'a, ()> {
        Box::pin(async move {
            let (config, limit) = (&self.decoder.config, self.decoder.config.context);
            let (mut batch, mut cache, mut written) =
                (Batch::of(prompt), KvCache::default(), Vec::new());
            for positions in prompt.positions()..=limit {
                if config.is_long(positions) && !batch.intervention.is_long {
                    // LongRoPE's long factors rotate every key differently, so the text so far is
                    // run again.
                    (batch, cache) = (Batch::of(&prompt.followed_by(&written)), KvCache::default());
                    (batch.intervention.is_long, batch.logit_rows) =
                        (true, vec![batch.ids.len() - 1]);
                }
                let pass = async {
                    read_back(self.decoder.logits(&batch, &self.lora, &cache).await?).await
                };
                let logits = K::launching(&self.decoder.device, Box::pin(pass)).await?;
                let Some(id) = choose(&finite(logits)?) else { return Ok(()) };
                written.push(id);
                batch = batch.continued(id);
                super::pause::pause().await;
            }
            Err(Error::TooLong { length: limit + 1, limit })
        })
    }

    fn embed<'a>(&'a self, ids: &'a [usize]) -> Pending<'a, Vec<f32>> {
        Box::pin(async { read_back(self.decoder.embed(ids)?).await })
    }

    #[cfg(feature = "train")]
    fn lens(&self) -> &dyn crate::model::LogitLens {
        self
    }
}

/// Copies a tensor to the host. It is async because WebGPU's reads are.
pub(crate) async fn read_back<K: Kernels, const D: usize>(
    tensor: Tensor<K, D>,
) -> Result<Vec<f32>> {
    K::check_launches(&tensor.device())?;
    let data = tensor.into_data_async().await.map_err(|error| Error::device(&error))?;
    data.to_vec().map_err(|error| Error::device(&error))
}
