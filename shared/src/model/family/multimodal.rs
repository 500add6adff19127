//! Checkpoints that wrap a text model. Given text alone, they compute what that model does.

use serde_json::json;

use super::{Fields, parse_text_model};
use crate::{ModelConfig, Result};

const LANGUAGE_MODEL: &str = "model.language_model";
const TEXT_MODEL: &str = "model.text_model";

/// Each entry is a wrapper's `model_type`, its text model's prefix, and that model's type where
/// `text_config` names none. Others, such as PaliGemma and Qwen2-VL, change the text's mask or
/// positions, and are refused.
const WRAPPERS: &[(&str, &str, &str)] = &[
    ("gemma3", LANGUAGE_MODEL, "gemma3_text"),
    ("mistral3", LANGUAGE_MODEL, "mistral"),
    ("llava", LANGUAGE_MODEL, "llama"),
    ("llava_next", LANGUAGE_MODEL, "llama"),
    ("llava_onevision", LANGUAGE_MODEL, "qwen2"),
    ("internvl", LANGUAGE_MODEL, "qwen2"),
    ("idefics3", TEXT_MODEL, "llama"),
    ("smolvlm", TEXT_MODEL, "llama"),
];

pub(super) fn is_wrapper(model_type: &str) -> bool {
    WRAPPERS.iter().any(|(name, ..)| *name == model_type)
}

/// Parses the wrapped text model, or returns `None` if the checkpoint is not a known wrapper.
pub(super) fn parse(outer: &Fields) -> Result<Option<ModelConfig>> {
    let model_type = outer.model_type()?;
    let wrapper = WRAPPERS.iter().find(|(name, ..)| *name == model_type);
    let (Some(&(_, body, text_type)), Some(text)) = (wrapper, outer.get::<Fields>("text_config")?)
    else {
        return Ok(None);
    };
    let mut text = text.with_defaults(json!({"model_type": text_type}));
    if text.model_type()? == "llama" {
        // A nested config leaves out the sizes that it shares with Llama 2 7B.
        text = text.with_defaults(json!({
            "vocab_size": 32000, "hidden_size": 4096, "intermediate_size": 11008,
            "num_hidden_layers": 32, "num_attention_heads": 32,
        }));
    }
    let mut config = parse_text_model(text)?;
    config.nested_body = Some(body);
    config.tied_head |= outer.get("tie_word_embeddings")? == Some(true);
    // The head is the wrapper's own, and no wrapper caps it.
    config.scaling.logit_softcap = None;
    Ok(Some(config))
}
