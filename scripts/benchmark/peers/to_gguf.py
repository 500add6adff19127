"""Writes a Llama-style model as f32 GGUF, without a tokenizer, since llama.cpp is given tokens.

python -m benchmark.peers.to_gguf MODEL OUT_FOLDER
"""

import sys
from pathlib import Path

import gguf
import torch
from reference import load_model


def pair_rotary_channels(weight: torch.Tensor, head_size: int) -> torch.Tensor:
    """transformers rotates a head's two halves against each other, llama.cpp its neighbours."""
    return weight.unflatten(0, (-1, 2, head_size // 2)).transpose(1, 2).flatten(0, 2)


def main() -> None:
    folder, out = map(Path, sys.argv[1:])
    model = load_model(folder)
    config = model.config
    writer = gguf.GGUFWriter(out / "model.gguf", "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(config.vocab_size)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_block_count(config.num_hidden_layers)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(config.num_attention_heads)
    writer.add_head_count_kv(config.num_key_value_heads)
    writer.add_key_length(config.head_dim)
    writer.add_value_length(config.head_dim)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in model.named_parameters():
        if ".q_proj." in name or ".k_proj." in name:
            weight = pair_rotary_channels(weight, config.head_dim)
        renamed = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(renamed, weight.detach().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main()
