"""The tiny random models that make_fixtures.py writes.

Between them they cover each model family, each way of storing a model and each adapter option that
anyorder reads.
"""

import json
from dataclasses import dataclass, field, replace

import torch
from peft import LoraConfig
from transformers import (
    FalconConfig,
    GPT2Config,
    LlamaConfig,
    PreTrainedConfig,
    Qwen2Config,
    Qwen3Config,
)

VOCABULARY = 320
START, END = "<s>", "<|endoftext|>"

INLINE_TEMPLATE = (
    "{% for message in messages %}"
    "{{ '<s>' + message['role'] + '\\n' + message['content'].strip() + '<|endoftext|>\\n' }}"
    "{% endfor %}"
    "{% if add_generation_prompt %}{{ '<s>assistant\\n' }}{% endif %}"
)
# The start token opens the first turn. The layout needs Jinja's trim_blocks and lstrip_blocks.
FILE_TEMPLATE = """\
{{ bos_token }}{% for message in messages %}
    {% if not loop.first %}<s>{% endif %}
{{ message.role.upper() }}
{{ message.content.strip() }}{{ eos_token }}
{% endfor %}
{% if add_generation_prompt %}
<s>ASSISTANT
{% endif %}
"""


@dataclass(frozen=True)
class Fixture:
    name: str
    config: PreTrainedConfig
    lora: LoraConfig
    dtype: torch.dtype
    adds_start_token: bool = False
    shard_size: str = "1GB"
    chat_files: dict[str, str] = field(default_factory=dict)


def tokenizer_config(**fields: object) -> str:
    common = {"tokenizer_class": "PreTrainedTokenizerFast", "bos_token": START, "eos_token": END}
    return json.dumps(common | fields, indent=2) + "\n"


def fixtures() -> list[Fixture]:
    """A fixture's index is its seed, so a new one goes at the end."""
    common = {"vocab_size": VOCABULARY, "bos_token_id": 0, "eos_token_id": 1}
    sizes = {
        **common,
        "hidden_size": 32,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "max_position_embeddings": 256,
    }
    llama = {**sizes, "intermediate_size": 48, "num_key_value_heads": 2}
    falcon = {**sizes, "ffn_hidden_size": 48}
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
    lora = {"r": 2, "lora_alpha": 4, "task_type": "CAUSAL_LM"}
    flags = dict.fromkeys(["lstrip", "normalized", "rstrip", "single_word"], False)
    start_as_object = {"__type": "AddedToken", "content": START, **flags}

    def usual(name: str, config: PreTrainedConfig) -> Fixture:
        everywhere = LoraConfig(**lora, target_modules="all-linear")
        return Fixture(name, config, everywhere, torch.bfloat16)

    vicuna = LlamaConfig(
        **llama | {"num_key_value_heads": 4}, tie_word_embeddings=False, rope_parameters=linear_rope
    )
    return [
        replace(
            usual("llama", LlamaConfig(**llama, tie_word_embeddings=True)),
            chat_files={"tokenizer_config.json": tokenizer_config(chat_template=INLINE_TEMPLATE)},
        ),
        Fixture(
            "llama-unusual",
            LlamaConfig(**llama, **unusual, tie_word_embeddings=False, rope_parameters=llama3_rope),
            LoraConfig(
                **lora,
                target_modules=["q_proj", "v_proj", "down_proj"],
                layers_to_transform=[1],
                use_rslora=True,
                rank_pattern={"v_proj": 3},
                alpha_pattern={"layers.1.mlp.down_proj": 1},
            ),
            torch.float16,
            adds_start_token=True,
            shard_size="50KB",
            chat_files={
                "tokenizer_config.json": tokenizer_config(bos_token=start_as_object),
                "chat_template.jinja": FILE_TEMPLATE,
            },
        ),
        Fixture(
            "gpt2",
            GPT2Config(**common, n_embd=32, n_layer=2, n_head=4, n_positions=256),
            LoraConfig(**lora, target_modules=["c_attn", "c_proj", "c_fc"], fan_in_fan_out=True),
            torch.float32,
        ),
        replace(usual("vicuna", vicuna), adds_start_token=True),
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
