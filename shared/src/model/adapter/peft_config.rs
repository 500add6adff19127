//! PEFT's `adapter_config.json`: each field that changes results is honoured, or refused by name.

use std::collections::BTreeSet;
use std::num::NonZeroU16;

use fancy_regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::model::Projection;
use crate::{Adapter, Error, LoraSettings, ModelConfig, Result};

pub const BASE_MODEL: &str = "base_model_name_or_path";

/// Fields that leave inference alone, or matter only together with a field that is refused.
const HARMLESS: &[&str] = &[
    BASE_MODEL,
    "auto_mapping",
    "ensure_weight_tying",
    "eva_config",
    "fan_in_fan_out",
    "inference_mode",
    "layers_pattern",
    "lora_dropout",
    "megatron_core",
    "peft_version",
    "qalora_group_size",
    "revision",
    "runtime_config",
];

/// Fields that may only have one of these values.
const RESTRICTED: &[(&str, &[&str])] = &[
    ("peft_type", &["LORA"]),
    ("task_type", &["CAUSAL_LM"]),
    ("bias", &["none"]),
    // The other initialisations, such as PiSSA's, also rewrite the base weights.
    ("init_lora_weights", &["true", "gaussian", "eva", "orthogonal"]),
];

#[derive(Deserialize)]
struct Fields {
    r: NonZeroU16,
    lora_alpha: f32,
    target_modules: Selection,
    exclude_modules: Option<Selection>,
    layers_to_transform: Option<Layers>,
    use_rslora: Option<bool>,
    // The patterns keep the file's order, because the first pattern to match wins.
    rank_pattern: Option<Map<String, Value>>,
    alpha_pattern: Option<Map<String, Value>>,
    #[serde(flatten)]
    others: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Selection {
    Pattern(String),
    Suffixes(Vec<String>),
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Layers {
    One(usize),
    Several(Vec<usize>),
}

pub struct PeftConfig {
    rank: usize,
    alpha: f32,
    rank_stabilised: bool,
    targets: Regex,
    exclusions: Option<Regex>,
    /// The layers to adapt. An empty list means all of them.
    layers: Vec<usize>,
    ranks: Vec<(Regex, NonZeroU16)>,
    alphas: Vec<(Regex, f32)>,
}

impl PeftConfig {
    /// Reads the settings, and also returns the file's fields unchanged.
    pub fn parse(bytes: &[u8]) -> Result<(Self, Map<String, Value>)> {
        let all: Map<String, Value> = serde_json::from_slice(bytes).map_err(fault)?;
        // `peft_type` is checked first, so that another kind of adapter is named as such, not as
        // lacking LoRA's fields.
        all.get_key_value("peft_type").map(|(name, value)| check_other(name, value)).transpose()?;
        let fields: Fields = serde_json::from_slice(bytes).map_err(fault)?;
        fields.others.iter().try_for_each(|(name, value)| check_other(name, value))?;
        let config = Self {
            rank: fields.r.get().into(),
            alpha: fields.lora_alpha,
            rank_stabilised: fields.use_rslora == Some(true),
            targets: fields.target_modules.regex()?,
            exclusions: fields.exclude_modules.as_ref().map(Selection::regex).transpose()?,
            layers: match fields.layers_to_transform {
                Some(Layers::One(layer)) => vec![layer],
                Some(Layers::Several(layers)) => layers,
                None => Vec::new(),
            },
            ranks: overrides(fields.rank_pattern)?,
            alphas: overrides(fields.alpha_pattern)?,
        };
        Ok((config, all))
    }

    pub fn adapts(&self, module: &str) -> bool {
        let layer = module.split('.').find_map(|part| part.parse().ok());
        matches(&self.targets, module)
            && !self.exclusions.as_ref().is_some_and(|excluded| matches(excluded, module))
            && (self.layers.is_empty() || layer.is_some_and(|layer| self.layers.contains(&layer)))
    }

    pub fn rank_and_scale(&self, module: &str) -> (usize, f32) {
        let rank = first_match(&self.ranks, module).map_or(self.rank, |rank| rank.get().into());
        let alpha = first_match(&self.alphas, module).unwrap_or(self.alpha);
        let divisor = if self.rank_stabilised { (rank as f32).sqrt() } else { rank as f32 };
        (rank, alpha / divisor)
    }
}

/// The fields for a new adapter on `projections`.
pub fn describe(
    config: &ModelConfig,
    projections: &[Projection],
    settings: LoraSettings,
) -> Map<String, Value> {
    // Each target includes its parent's name, since GPT-2 has a `c_proj` in both halves of a block.
    let first_block = config.block_module(0, "");
    let targets: BTreeSet<_> = projections
        .iter()
        .filter_map(|projection| projection.module.strip_prefix(&first_block))
        .collect();
    let targets = match config.nested_body {
        None => json!(targets),
        // A vision tower has modules of the same names, which only a pattern can leave out.
        Some(body) => {
            let names = Vec::from_iter(targets.into_iter().map(regex::escape)).join("|");
            json!(format!(r"{}\.{}\.\d+\.({names})", regex::escape(body), config.names.blocks))
        }
    };
    let fields = [
        ("peft_type", json!("LORA")),
        ("task_type", json!("CAUSAL_LM")),
        ("r", json!(settings.rank)),
        ("lora_alpha", json!(settings.alpha)),
        ("target_modules", targets),
        ("fan_in_fan_out", json!(config.names.transposed_weights)),
        ("bias", json!("none")),
        ("inference_mode", json!(true)),
    ];
    fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

impl Selection {
    fn regex(&self) -> Result<Regex> {
        let pattern = match self {
            Self::Pattern(pattern) if pattern == "all-linear" => ".*".to_owned(),
            Self::Pattern(pattern) => pattern.clone(),
            Self::Suffixes(names) => {
                let names: Vec<_> = names.iter().map(|name| regex::escape(name)).collect();
                format!(r"(.*\.)?({})", names.join("|"))
            }
        };
        Regex::new(&format!("^({pattern})$")).map_err(fault)
    }
}

fn overrides<T: for<'de> Deserialize<'de>>(
    patterns: Option<Map<String, Value>>,
) -> Result<Vec<(Regex, T)>> {
    (patterns.into_iter().flatten())
        .map(|(pattern, value)| {
            let regex = Regex::new(&format!(r"^(.*\.)?({pattern})$")).map_err(fault)?;
            Ok((
                regex,
                T::deserialize(value).map_err(|error| fault(format!("`{pattern}`: {error}")))?,
            ))
        })
        .collect()
}

/// A pattern that exceeds the backtracking limit matches nothing, so its tensors are reported as
/// unused.
fn matches(pattern: &Regex, module: &str) -> bool {
    pattern.is_match(module).unwrap_or(false)
}

fn first_match<T: Copy>(overrides: &[(Regex, T)], module: &str) -> Option<T> {
    overrides.iter().find(|(pattern, _)| matches(pattern, module)).map(|&(_, value)| value)
}

/// A field that is not honoured must be switched off. That covers PEFT's future fields too.
/// Unsloth's fields only record how the adapter was trained.
fn check_other(name: &str, value: &Value) -> Result<()> {
    let is_off = match value {
        Value::Null | Value::Bool(false) => true,
        Value::Array(items) => items.is_empty(),
        Value::Object(entries) => entries.is_empty(),
        _ => false,
    };
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let is_allowed = RESTRICTED
        .iter()
        .any(|&(field, allowed)| field == name && allowed.contains(&text.as_str()));
    if is_off || is_allowed || HARMLESS.contains(&name) || name.starts_with("unsloth") {
        return Ok(());
    }
    Err(fault(format!("`{name}: {value}` is not supported; anyorder runs plain LoRA")))
}

fn fault(reason: impl std::fmt::Display) -> Error {
    Error::Adapter(format!("{}: {reason}", Adapter::CONFIG_FILE))
}
