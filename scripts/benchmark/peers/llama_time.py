"""llama.cpp on ready `standard` layouts: a line of JSON for each, as `anyorder time` prints.

The prompt belongs to every answer's sequence, so one pass scores them all. This process does
without PyTorch, whose copies of MKL and OpenMP would clash with llama.cpp's.
"""

import json
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from benchmark.peers import libllama

Layout = dict[str, Any]


class Scorer:
    def __init__(self, options: Namespace, layouts: list[Layout]) -> None:
        self.llama = llama = libllama.load(options.prefix)
        if not options.blas and (blas := llama.ggml_backend_reg_by_name(b"BLAS")):
            llama.ggml_backend_unload(blas)
        loading = llama.llama_model_default_params()
        loading.n_gpu_layers = 0
        model = llama.llama_model_load_from_file(bytes(options.model), loading)
        if not model:
            raise SystemExit(f"llama.cpp cannot load {options.model}")
        self.vocabulary = llama.llama_vocab_n_tokens(llama.llama_model_get_vocab(model))

        tokens = max(len(layout["tokens"]) for layout in layouts)
        answers = max(len(layout["readouts"]) for layout in layouts)
        running = llama.llama_context_default_params()
        running.n_ctx = running.n_batch = running.n_ubatch = tokens
        running.n_seq_max, running.kv_unified, running.op_offload = answers, True, False
        running.n_threads = running.n_threads_batch = options.threads
        running.type_k = running.type_v = libllama.F32
        running.flash_attn_type = 0
        self.context = llama.llama_init_from_model(model, running)
        if not self.context:
            raise SystemExit("llama.cpp cannot make a context")
        self.batch = llama.llama_batch_init(tokens, 0, answers)

    def score(self, layout: Layout) -> list[float]:
        import numpy  # After llama.cpp, which needs a newer C++ library than NumPy would load.

        answers = layout["readouts"]
        reads = {index for answer in answers for index, _ in answer}
        self.decode(layout, reads)
        log_probs = {}
        for index in reads:
            pointer = self.llama.llama_get_logits_ith(self.context, index)
            logits = numpy.ctypeslib.as_array(pointer, (self.vocabulary,))
            shifted = logits - logits.max()
            log_probs[index] = shifted - numpy.log(numpy.exp(shifted).sum())
        return [
            sum(float(log_probs[index][token]) for index, token in answer) / len(answer)
            for answer in answers
        ]

    def decode(self, layout: Layout, reads: set[int]) -> None:
        batch, everyone = self.batch, range(len(layout["readouts"]))
        prompt_end = min(reads)
        batch.n_tokens = len(layout["tokens"])
        for index, token in enumerate(layout["tokens"]):
            sequences = everyone if index <= prompt_end else [layout["branches"][index]]
            batch.token[index], batch.pos[index] = token, layout["positions"][index]
            batch.n_seq_id[index], batch.logits[index] = len(sequences), index in reads
            for slot, sequence in enumerate(sequences):
                batch.seq_id[index][slot] = sequence
        self.llama.llama_memory_clear(self.llama.llama_get_memory(self.context), False)
        if status := self.llama.llama_decode(self.context, batch):
            raise SystemExit(f"llama_decode returned {status}")


def main() -> None:
    parser = ArgumentParser()
    parser.add_argument("--prefix", type=Path, required=True)
    parser.add_argument("--model", type=Path, required=True)
    parser.add_argument("--layouts", type=Path, required=True)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--blas", action="store_true")
    options = parser.parse_args()

    layouts = json.loads(options.layouts.read_text())
    scorer = Scorer(options, layouts)
    scorer.score(layouts[0])
    for layout in layouts:
        started = time.perf_counter()
        results = [{"scores": scorer.score(layout)}]
        print(json.dumps({"seconds": time.perf_counter() - started, "results": results}))


if __name__ == "__main__":
    main()
