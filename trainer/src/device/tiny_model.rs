//! Tiny random models that exercise every kernel, and what a device makes of them.

use anyhow::Result;
use anyorder_shared::{
    Adapter, LoraSettings, ModelConfig, Prompter, Prompting, Question, Targets, Tokenizer, Weights,
};
use safetensors::{Dtype, tensor::TensorView};
use serde_json::{Map, json};

use super::Device;

const LAYERS: usize = 2;
const WIDTH: usize = 64;
const KEYS: usize = 32;
const VOCABULARY: usize = 128;

#[derive(Default)]
pub struct Results {
    pub scores: Vec<f64>,
    pub gradient: Vec<f64>,
}

/// Scores a question and takes its gradient in two families: Llama, with plain attention and
/// SwiGLU, and Gemma 2, with a window, soft caps and GeGLU.
pub fn run(device: &Device) -> Result<Results> {
    let (bytes, tokenizer) = (weights()?, tokenizer()?);
    let weights = Weights::parse([("the tiny model", &bytes[..])])?;
    let question = Question::new("Which is cold?", ["ice", "the Sun", "steam"])?;
    let mut results = Results::default();
    for family in ["llama", "gemma2"] {
        let config = json!({
            "model_type": family, "vocab_size": VOCABULARY, "hidden_size": WIDTH,
            "intermediate_size": WIDTH, "num_hidden_layers": LAYERS, "num_attention_heads": 4,
            "num_key_value_heads": 2, "head_dim": 16, "tie_word_embeddings": true,
            "sliding_window": 12, "query_pre_attn_scalar": 16, "attn_logit_softcapping": 2,
        });
        let config = ModelConfig::parse(config.to_string().as_bytes())?;
        let prompt = Prompter::new(&config, &tokenizer, Prompting::default()).prompt(&question)?;
        let settings = LoraSettings { rank: 8, alpha: 8.0, targets: Targets::All };
        let (mut adapter, mut random) =
            (Adapter::untrained(&config, settings, 0), fastrand::Rng::with_seed(1));
        adapter.values_mut().fill_with(|| (random.f32() - 0.5) / 4.0);
        let learner = device.load_learner(&config, &weights, [0, 1])?;
        let gradient =
            pollster::block_on(learner.gradient(&adapter, &[&prompt], 0.1, 0, |_, scores| {
                results.scores.extend(&scores.scores);
                vec![1.0, -0.25, -0.75]
            }))?;
        results.gradient.extend(gradient.into_iter().map(f64::from));
    }
    Ok(results)
}

/// A token for each ASCII character.
fn tokenizer() -> Result<Tokenizer> {
    let vocabulary: Map<_, _> =
        (0..VOCABULARY as u8).map(|id| (char::from(id).into(), id.into())).collect();
    let file = json!({"model": {"type": "BPE", "vocab": vocabulary, "merges": []}});
    Ok(Tokenizer::parse(file.to_string().as_bytes())?)
}

/// Random weights, stored as bf16 so that every precision holds them exactly.
fn weights() -> Result<Vec<u8>> {
    let square =
        ["self_attn.q_proj", "self_attn.o_proj", "mlp.gate_proj", "mlp.up_proj", "mlp.down_proj"];
    let norms = ["input", "post_attention", "pre_feedforward", "post_feedforward"];
    let block = (square.map(|name| (name.to_owned(), vec![WIDTH, WIDTH])).into_iter())
        .chain(["k", "v"].map(|name| (format!("self_attn.{name}_proj"), vec![KEYS, WIDTH])))
        .chain(norms.map(|name| (format!("{name}_layernorm"), vec![WIDTH])));
    let shapes = (0..LAYERS)
        .flat_map(|layer| {
            block.clone().map(move |(name, shape)| (format!("layers.{layer}.{name}"), shape))
        })
        .chain([("embed_tokens".into(), vec![VOCABULARY, WIDTH]), ("norm".into(), vec![WIDTH])]);
    let mut random = fastrand::Rng::with_seed(0);
    let tensors: Vec<_> = shapes
        .map(|(name, shape)| {
            let mean = if shape.len() == 1 { 0.75 } else { 0.0 };
            let values = (0..shape.iter().product()).map(|_| mean + (random.f32() - 0.5) * 0.4);
            let bytes: Vec<u8> =
                values.flat_map(|value| ((value.to_bits() >> 16) as u16).to_le_bytes()).collect();
            (format!("model.{name}.weight"), shape, bytes)
        })
        .collect();
    let views = tensors.iter().map(|(name, shape, bytes)| {
        Ok((name, TensorView::new(Dtype::BF16, shape.clone(), bytes)?))
    });
    Ok(safetensors::serialize(views.collect::<Result<Vec<_>>>()?, None)?)
}
