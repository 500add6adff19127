//! Looking inside the model: activations where a token is predicted, and what they would predict.

use burn::tensor::Tensor;

use super::Batch;
use super::block::through;
use super::linear::Linear;
use super::seam::Site;
use crate::kernel::{Kernels, Targets, upload};
use crate::scorer::{Loaded, Pending, read_back};
use crate::{Layout, Result};

/// Keeps the logits of this many neurons on the device at once.
const NEURONS_AT_ONCE: usize = 256;

/// One layer, at the last token that one layout's first answer is read at.
pub(crate) struct Glimpse {
    pub activations: Vec<f32>,
    /// The tokens' logits if the layer's input went straight into the output head.
    pub input_logits: Vec<f32>,
    /// The same for what each attention head adds to it, head after head.
    pub head_logits: Vec<f32>,
}

pub(crate) trait Lens {
    /// By layer, then by layout. `tokens` are those whose logits are wanted.
    fn watch<'a>(
        &'a self,
        layouts: &'a [Layout],
        tokens: &'a [usize],
    ) -> Pending<'a, Vec<Vec<Glimpse>>>;

    /// Neuron after neuron, the log-probabilities of `tokens` if only the direction that it writes
    /// reached the final norm.
    fn unembed<'a>(
        &'a self,
        layer: usize,
        neurons: &'a [usize],
        tokens: &'a [usize],
    ) -> Pending<'a, Vec<f32>>;
}

impl<K: Kernels> Lens for Loaded<K> {
    fn watch<'a>(
        &'a self,
        layouts: &'a [Layout],
        tokens: &'a [usize],
    ) -> Pending<'a, Vec<Vec<Glimpse>>> {
        Box::pin(async move {
            let mut by_layer: Vec<_> = self.decoder.blocks.iter().map(|_| Vec::new()).collect();
            for layout in layouts {
                for (all, own) in by_layer.iter_mut().zip(self.glimpses(layout, tokens).await?) {
                    all.push(own);
                }
            }
            Ok(by_layer)
        })
    }

    fn unembed<'a>(
        &'a self,
        layer: usize,
        neurons: &'a [usize],
        tokens: &'a [usize],
    ) -> Pending<'a, Vec<f32>> {
        Box::pin(async move {
            let (decoder, mut values) = (&self.decoder, Vec::new());
            let width = decoder.config.intermediate;
            for neurons in neurons.chunks(NEURONS_AT_ONCE.min(decoder.readers_at_once())) {
                let one_hot =
                    neurons.iter().flat_map(|&own| (0..width).map(move |at| f32::from(at == own)));
                let one_hot = upload(one_hot.collect(), [neurons.len(), width], &decoder.device);
                let block = &decoder.blocks[layer];
                let written = self.without_bias(&block.mlp_output, one_hot);
                let written = through(&block.mlp_output_norm, written);
                let logits = decoder.unembed(decoder.final_norm.forward(written));
                let targets = Targets::new(&vec![tokens.to_vec(); neurons.len()]);
                values.extend(read_back(K::log_probs(logits, &targets).output).await?);
            }
            Ok(values)
        })
    }
}

impl<K: Kernels> Loaded<K> {
    /// By layer.
    async fn glimpses(&self, layout: &Layout, tokens: &[usize]) -> Result<Vec<Glimpse>> {
        let (decoder, mut batch) = (&self.decoder, Batch::of(layout));
        let (layers, heads, head_dim) =
            (decoder.blocks.len(), decoder.config.heads, decoder.config.head_dim);
        // The first answer's rows precede those of the others.
        batch.readers = vec![batch.readers[layout.answers()[0].len() - 1]];
        let (mut pass, embedded) = decoder.begin(&batch, None)?;
        pass.seam.record = Some(Default::default());
        decoder.run_blocks(0..layers, embedded, &pass, &self.lora);
        let record = pass.seam.record.take().unwrap_or_default().into_inner();

        let width = heads * head_dim;
        let own_channels =
            (0..heads * width).map(|at| f32::from(at / width == at % width / head_dim));
        let own_channels = upload::<K>(own_channels.collect(), [heads, width], &decoder.device);
        let output_rows = K::embed(&decoder.head.weight, tokens).transpose();
        let logits = |rows: Tensor<K, 2>| read_back(rows.matmul(output_rows.clone()));
        let mut glimpses = Vec::new();
        for (layer, block) in decoder.blocks.iter().enumerate() {
            let [input, mixed, activations] =
                [Site::Input, Site::Heads, Site::Neurons].map(|site| {
                    let rows = record[&(site, layer)].clone();
                    if layer + 1 < layers { pass.read_rows(rows) } else { rows }
                });
            let mut added =
                self.without_bias(&block.attention_output, own_channels.clone() * mixed);
            if let Some(norm) = &block.attention_output_norm {
                // The norm scales every head's part by the size of their sum.
                let mean_square = added.clone().sum_dim(0).square().mean_dim(1);
                added = added * norm.weight.clone() / (mean_square + norm.epsilon).sqrt();
            }
            glimpses.push(Glimpse {
                activations: read_back(activations).await?,
                input_logits: logits(input).await?,
                head_logits: logits(added).await?,
            });
        }
        Ok(glimpses)
    }

    fn without_bias(&self, linear: &Linear<K>, input: Tensor<K, 2>) -> Tensor<K, 2> {
        let output = linear.forward(input, &self.lora);
        linear.frozen.bias.clone().into_iter().fold(output, |output, bias| output - bias)
    }
}
