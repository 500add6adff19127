//! A model of any size.

use std::fs;
use std::path::Path;

use safetensors::{Dtype, tensor::TensorView};
use serde_json::json;

use super::tiny;

/// A Llama with random bf16 weights, whose matrices all draw on one stretch of values.
pub fn write_llama(folder: &Path, [layers, hidden, inner, vocabulary]: [usize; 4]) {
    let mut shapes = vec![("model.norm".to_owned(), vec![hidden])];
    shapes.extend(
        ["model.embed_tokens", "lm_head"].map(|name| (name.into(), vec![vocabulary, hidden])),
    );
    for layer in 0..layers {
        let mut add = |name: &str, shape: &[usize]| {
            shapes.push((format!("model.layers.{layer}.{name}"), shape.to_vec()))
        };
        ["input", "post_attention"]
            .iter()
            .for_each(|norm| add(&format!("{norm}_layernorm"), &[hidden]));
        "qkvo".chars().for_each(|part| add(&format!("self_attn.{part}_proj"), &[hidden, hidden]));
        ["mlp.gate_proj", "mlp.up_proj"].iter().for_each(|name| add(name, &[inner, hidden]));
        add("mlp.down_proj", &[hidden, inner]);
    }
    let mut random = fastrand::Rng::with_seed(0);
    let mut value = |_| (((random.f32() - 0.5) * 0.06).to_bits() >> 16) as u16;
    let values =
        (0..hidden * inner.max(vocabulary).max(hidden)).map(&mut value).flat_map(u16::to_le_bytes);
    let (values, ones): (Vec<u8>, _) = (values.collect(), [0x80, 0x3f].repeat(hidden));
    let tensors = shapes.into_iter().map(|(name, shape)| {
        let bytes = if shape.len() == 1 { &ones } else { &values[..2 * shape[0] * shape[1]] };
        (name + ".weight", TensorView::new(Dtype::BF16, shape, bytes).unwrap())
    });
    safetensors::serialize_to_file(tensors, None, &folder.join("model.safetensors")).unwrap();
    let config = json!({
        "model_type": "llama", "num_hidden_layers": layers, "hidden_size": hidden,
        "intermediate_size": inner, "vocab_size": vocabulary, "num_attention_heads": hidden / 128,
        "max_position_embeddings": 4096, "tie_word_embeddings": false,
    });
    fs::write(folder.join("config.json"), config.to_string()).unwrap();
    fs::copy(tiny("llama/tokenizer.json"), folder.join("tokenizer.json")).unwrap();
}
