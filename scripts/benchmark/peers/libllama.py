"""The part of llama.h that scoring needs. The structs are those of the build in setup.sh.

Run as a program on the installation's folder, it prints the instruction sets that the build uses.
"""

import json
import sys
from ctypes import (
    CDLL,
    POINTER,
    Structure,
    c_bool,
    c_char_p,
    c_float,
    c_int8,
    c_int32,
    c_size_t,
    c_void_p,
)
from pathlib import Path
from typing import Any

F32 = 0


def fields(kind: type, names: str) -> list[tuple[str, Any]]:
    return [(name, kind) for name in names.split()]


class ModelParams(Structure):
    _fields_ = [
        *fields(c_void_p, "devices tensor_buft_overrides"),
        *fields(c_int32, "n_gpu_layers split_mode main_gpu"),
        *fields(c_void_p, "tensor_split progress_callback progress_data kv_overrides"),
        *fields(c_bool, "vocab_only use_mmap use_direct_io use_mlock check_tensors"),
        *fields(c_bool, "use_extra_bufts no_host no_alloc"),
    ]


class ContextParams(Structure):
    _fields_ = [
        *fields(c_int32, "n_ctx n_batch n_ubatch n_seq_max n_rs_seq n_threads n_threads_batch"),
        *fields(c_int32, "ctx_type rope_scaling_type pooling_type attention_type flash_attn_type"),
        *fields(c_float, "rope_freq_base rope_freq_scale yarn_ext_factor yarn_attn_factor"),
        *fields(c_float, "yarn_beta_fast yarn_beta_slow"),
        ("yarn_orig_ctx", c_int32),
        ("defrag_thold", c_float),
        *fields(c_void_p, "cb_eval cb_eval_user_data"),
        *fields(c_int32, "type_k type_v"),
        *fields(c_void_p, "abort_callback abort_callback_data"),
        *fields(c_bool, "embeddings offload_kqv no_perf op_offload swa_full kv_unified"),
        ("samplers", c_void_p),
        ("n_samplers", c_size_t),
    ]


class Batch(Structure):
    _fields_ = [
        ("n_tokens", c_int32),
        ("token", POINTER(c_int32)),
        ("embd", c_void_p),
        *fields(POINTER(c_int32), "pos n_seq_id"),
        ("seq_id", POINTER(POINTER(c_int32))),
        ("logits", POINTER(c_int8)),
    ]


# The result's type, then the arguments'.
SIGNATURES: dict[str, list[Any]] = {
    "ggml_backend_reg_by_name": [c_void_p, c_char_p],
    "ggml_backend_unload": [None, c_void_p],
    "llama_backend_init": [None],
    "llama_print_system_info": [c_char_p],
    "llama_model_default_params": [ModelParams],
    "llama_model_load_from_file": [c_void_p, c_char_p, ModelParams],
    "llama_model_get_vocab": [c_void_p, c_void_p],
    "llama_vocab_n_tokens": [c_int32, c_void_p],
    "llama_context_default_params": [ContextParams],
    "llama_init_from_model": [c_void_p, c_void_p, ContextParams],
    "llama_get_memory": [c_void_p, c_void_p],
    "llama_memory_clear": [None, c_void_p, c_bool],
    "llama_batch_init": [Batch, c_int32, c_int32, c_int32],
    "llama_decode": [c_int32, c_void_p, Batch],
    "llama_get_logits_ith": [POINTER(c_float), c_void_p, c_int32],
}


def load(prefix: Path) -> CDLL:
    library = CDLL(
        str(prefix / "lib" / f"libllama.{'dylib' if sys.platform == 'darwin' else 'so'}")
    )
    for name, (result, *arguments) in SIGNATURES.items():
        function = getattr(library, name)
        function.restype, function.argtypes = result, arguments
    library.llama_backend_init()
    return library


if __name__ == "__main__":
    print(json.dumps({"features": load(Path(sys.argv[1])).llama_print_system_info().decode()}))
