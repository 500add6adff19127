"""The tiny random models that make_fixtures.py writes.

Between them they cover each model family, each way of storing a model and each adapter option that
anyorder reads.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import fixture_forms as forms
import torch
from fixture_forms import Form
from fixture_tokenizers import BYTE_LEVEL_SIZE, SENTENCEPIECE_SIZE
from fixture_values import TAGGED_PROMPT
from peft import LoraConfig
from transformers import (
    FalconConfig,
    Gemma2Config,
    Gemma3Config,
    Gemma3TextConfig,
    GPT2Config,
    LlamaConfig,
    MistralConfig,
    Olmo2Config,
    Phi3Config,
    PreTrainedConfig,
    Qwen2Config,
    Qwen3Config,
    SiglipVisionConfig,
    SmolLM3Config,
)

Json = dict[str, Any]

CONTEXT = 256
WINDOW = 8
# One of the few lengths that no question's answers straddle.
LONGROPE_EDGE = 54
BYTE_LEVEL_IDS = {"vocab_size": BYTE_LEVEL_SIZE, "bos_token_id": 0, "eos_token_id": 1}
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "max_position_embeddings": CONTEXT,
}
GATED_SIZES = {**SIZES, "intermediate_size": 48, "num_key_value_heads": 2}
LORA = {"r": 2, "lora_alpha": 4, "task_type": "CAUSAL_LM"}


@dataclass(frozen=True)
class Fixture:
    name: str
    config: PreTrainedConfig
    lora: LoraConfig
    dtype: torch.dtype
    tokenizer: Form = forms.PLAIN
    shard_size: str = "1GB"
    tagged_prompt: str = TAGGED_PROMPT
    # Turns the config.json that transformers saves into the one to keep.
    rewrite_config: Callable[[Json], Json] | None = None
    # For each feature that must show in the scores, the changes to config.json that remove it.
    without: dict[str, Json] = field(default_factory=dict)


def usual(
    name: str, config: PreTrainedConfig, tokenizer: Form = forms.PLAIN, **without: Json
) -> Fixture:
    everywhere = LoraConfig(**LORA, target_modules="all-linear")
    return Fixture(name, config, everywhere, torch.bfloat16, tokenizer, without=without)


def fixtures() -> list[Fixture]:
    """A fixture's index is its seed, so a new one goes at the end."""
    return [*storage_fixtures(), *sentencepiece_fixtures(), *byte_level_fixtures()]


def storage_fixtures() -> list[Fixture]:
    """Families without a window, in each way of storing a model and an adapter."""
    llama = BYTE_LEVEL_IDS | GATED_SIZES
    falcon = {**BYTE_LEVEL_IDS, **SIZES, "ffn_hidden_size": 48}
    linear_rope = {"rope_type": "linear", "rope_theta": 10000.0, "factor": 4.0}
    llama3_rope = {
        "rope_type": "llama3",
        "rope_theta": 500.0,
        "factor": 8.0,
        "low_freq_factor": 1.0,
        "high_freq_factor": 4.0,
        "original_max_position_embeddings": 64,
    }
    unusual = {"head_dim": 12, "attention_bias": True, "mlp_bias": True}
    vicuna = LlamaConfig(
        **llama | {"num_key_value_heads": 4}, tie_word_embeddings=False, rope_parameters=linear_rope
    )
    return [
        usual("llama", LlamaConfig(**llama, tie_word_embeddings=True), forms.INLINE_CHAT),
        Fixture(
            "llama-unusual",
            LlamaConfig(**llama, **unusual, tie_word_embeddings=False, rope_parameters=llama3_rope),
            LoraConfig(
                **LORA,
                target_modules=["q_proj", "v_proj", "down_proj"],
                layers_to_transform=[1],
                use_rslora=True,
                rank_pattern={"v_proj": 3},
                alpha_pattern={"layers.1.mlp.down_proj": 1},
            ),
            torch.float16,
            forms.CHAT_IN_A_FILE,
            shard_size="50KB",
        ),
        Fixture(
            "gpt2",
            GPT2Config(**BYTE_LEVEL_IDS, n_embd=32, n_layer=2, n_head=4, n_positions=CONTEXT),
            LoraConfig(**LORA, target_modules=["c_attn", "c_proj", "c_fc"], fan_in_fan_out=True),
            torch.float32,
        ),
        usual("vicuna", vicuna, forms.WITH_START),
        usual("qwen2", Qwen2Config(**llama, tie_word_embeddings=True)),
        usual("qwen3", Qwen3Config(**llama, head_dim=12, tie_word_embeddings=False)),
        usual("falcon", FalconConfig(**falcon, multi_query=True, parallel_attn=True, bias=False)),
        usual(
            "falcon-grouped", FalconConfig(**falcon, new_decoder_architecture=True, num_kv_heads=2)
        ),
        usual(
            "falcon-serial",
            FalconConfig(**falcon, multi_query=False, parallel_attn=False, bias=True),
        ),
    ]


def sentencepiece_fixtures() -> list[Fixture]:
    llama = {**GATED_SIZES, "vocab_size": SENTENCEPIECE_SIZE, "bos_token_id": 1, "eos_token_id": 2}
    gemma = {
        **llama,
        "bos_token_id": 2,
        "eos_token_id": 1,
        "head_dim": 12,
        "query_pre_attn_scalar": 5,
        "sliding_window": WINDOW,
    }
    no_window = {"sliding_window": CONTEXT}
    usual_scale = {"query_pre_attn_scalar": gemma["head_dim"]}
    return [
        usual("llama2", LlamaConfig(**llama), forms.PREPEND),
        usual(
            "mistral",
            MistralConfig(**llama, sliding_window=WINDOW),
            forms.METASPACE_FIRST,
            window=no_window,
        ),
        usual(
            "gemma2",
            Gemma2Config(**gemma, attn_logit_softcapping=3.0, final_logit_softcapping=5.0),
            forms.GEMMA,
            window=no_window,
            full_layers={"layer_types": ["sliding_attention"] * 2},
            attention_cap={"attn_logit_softcapping": None},
            final_cap={"final_logit_softcapping": None},
            query_scale=usual_scale,
        ),
        *gemma3_fixtures(gemma),
        phi3_fixture(llama),
    ]


def gemma3_fixtures(sizes: Json) -> list[Fixture]:
    local, full = "sliding_attention", "full_attention"

    def text_config(*layer_types: str) -> Gemma3TextConfig:
        rope = {
            local: {"rope_type": "default", "rope_theta": 100.0},
            full: {"rope_type": "linear", "rope_theta": 5000.0, "factor": 8.0},
        }
        layers = {"num_hidden_layers": len(layer_types), "layer_types": list(layer_types)}
        return Gemma3TextConfig(**sizes | layers, rope_parameters=rope)

    text = usual(
        "gemma3",
        text_config(local, local, full),
        forms.GEMMA,
        window={"sliding_window": CONTEXT},
        pattern={"sliding_window_pattern": 6},
        local_theta={"rope_local_base_freq": 5000.0},
        global_theta={"rope_theta": 100.0},
        rope_scaling={"rope_scaling": None},
        query_scale={"query_pre_attn_scalar": sizes["head_dim"]},
    )
    tower = SiglipVisionConfig(
        hidden_size=4,
        intermediate_size=4,
        num_hidden_layers=1,
        num_attention_heads=1,
        image_size=2,
        patch_size=2,
        vision_use_head=False,
    )
    boi, eoi, image = map(forms.GEMMA_TOKENS.index, forms.IMAGE_TOKENS)
    multimodal = Gemma3Config(
        # No sliding_window_pattern gives this order, so layer_types must be read.
        text_config=text_config(full, local),
        vision_config=tower,
        mm_tokens_per_image=1,
        boi_token_index=boi,
        eoi_token_index=eoi,
        image_token_index=image,
    )
    vision = usual(
        "gemma3-vision",
        multimodal,
        forms.GEMMA,
        window={"text_config": {"sliding_window": CONTEXT}},
        layer_order={"text_config": {"layer_types": [local, full]}},
        rope_scaling={"text_config": {"rope_parameters": {full: {"factor": 1.0}}}},
    )
    # The tower has a q_proj too, so a list of names would adapt it.
    text_layers = LoraConfig(**LORA, target_modules=r".*language_model\..*_proj")
    return [replace(text, rewrite_config=as_google_published), replace(vision, lora=text_layers)]


def as_google_published(config: Json) -> Json:
    """Gemma 3's config from before transformers had layer_types and rope_parameters."""
    rope, layer_types = config["rope_parameters"], config["layer_types"]
    newer = ["rope_parameters", "layer_types", "_sliding_window_pattern"]
    return {key: value for key, value in config.items() if key not in newer} | {
        "rope_theta": rope["full_attention"]["rope_theta"],
        "rope_local_base_freq": rope["sliding_attention"]["rope_theta"],
        "rope_scaling": {key: rope["full_attention"][key] for key in ["factor", "rope_type"]},
        "sliding_window_pattern": layer_types.index("full_attention") + 1,
    }


def phi3_fixture(sizes: Json) -> Fixture:
    short, long = [1.1, 1.4, 1.9], [2.0, 5.0, 11.0]
    rope = {
        "rope_type": "longrope",
        "rope_theta": 500.0,
        "partial_rotary_factor": 0.75,
        "short_factor": short,
        "long_factor": long,
    }
    config = Phi3Config(
        **sizes,
        pad_token_id=None,
        sliding_window=WINDOW,
        original_max_position_embeddings=LONGROPE_EDGE,
        rope_parameters=rope,
    )
    fixture = usual(
        "phi3",
        config,
        forms.PREPEND_WITH_END,
        window={"sliding_window": CONTEXT},
        long_factors={"rope_parameters": {"long_factor": short}},
        short_factors={"rope_parameters": {"short_factor": long}},
        attention_factor={"rope_parameters": {"attention_factor": 1.0}},
    )
    # Long enough for generating to cross the edge.
    return replace(
        fixture, tagged_prompt=f"Which planet is the largest? Mars or Venus? {TAGGED_PROMPT}"
    )


def byte_level_fixtures() -> list[Fixture]:
    sizes = {**BYTE_LEVEL_IDS, **GATED_SIZES, "pad_token_id": None}
    yarn = {
        "rope_type": "yarn",
        "rope_theta": 500.0,
        "factor": 4.0,
        "original_max_position_embeddings": CONTEXT // 4,
    }
    window = {"use_sliding_window": True, "sliding_window": WINDOW, "max_window_layers": 1}
    return [
        usual("olmo2", Olmo2Config(**sizes), forms.LOOK_AHEAD),
        usual(
            "smollm3",
            SmolLM3Config(**sizes | {"num_hidden_layers": 3}, no_rope_layers=[1, 0, 1]),
            forms.GENERATION_TAGS,
            nope={"no_rope_layers": [1, 1, 1]},
        ),
        usual(
            "qwen2-window",
            Qwen2Config(**sizes, **window, rope_parameters=yarn),
            window={"sliding_window": CONTEXT},
            full_layers={"layer_types": ["sliding_attention"] * 2},
            yarn={"rope_parameters": {"factor": 1.0}},
            attention_factor={"rope_parameters": {"attention_factor": 1.0}},
        ),
    ]
