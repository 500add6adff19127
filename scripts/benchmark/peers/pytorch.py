"""Scoring with transformers. Run as a program, it is the shortest way to a file's scores:

python -m benchmark.peers.pytorch MODEL QUESTIONS.jsonl
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import torch
from reference import Question, load_tokenizer, read_questions
from transformers import AutoModelForCausalLM

from benchmark.batch import collate, log_probs, option_scores
from benchmark.layout import Layout, layouts

# On a CPU, larger batches are slower: they have more padding, and outgrow the cache.
BATCH_TOKENS = {"cpu": 768, "cuda": 16_384}


def load(folder: Path, device: str) -> torch.nn.Module:
    dtype = torch.bfloat16 if device == "cuda" else torch.float32
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype, attn_implementation="sdpa")
    return model.to(device).eval()


def batches(packed: list[Layout], budget: int) -> Iterator[list[int]]:
    """Indices of layouts of like length, longest first."""
    waiting = sorted(range(len(packed)), key=lambda index: -len(packed[index].tokens))
    while waiting:
        size = max(1, budget // len(packed[waiting[0]].tokens))
        yield waiting[:size]
        waiting = waiting[size:]


class Scorer:
    def __init__(self, folder: Path, device: str, method: str) -> None:
        self.model, self.tokenizer = load(folder, device), load_tokenizer(folder)
        self.device, self.method = device, method

    def score(self, questions: list[Question]) -> list[dict[str, list[float]]]:
        asked = [list(layouts(self.tokenizer, question, self.method)) for question in questions]
        scores = iter(self.run([layout for orders in asked for layout in orders]))
        by_order = [torch.stack([next(scores) for _ in orders]) for orders in asked]
        return [
            {"scores": table.mean(0).tolist(), "probabilities": table.softmax(1).mean(0).tolist()}
            for table in by_order
        ]

    def run(self, packed: list[Layout]) -> list[torch.Tensor]:
        order, values = [], []
        with torch.inference_mode():
            for indices in batches(packed, BATCH_TOKENS[self.device]):
                batch = collate([[packed[index]] for index in indices], self.device)
                values.append(log_probs(self.model, batch))
                order += indices
        scores = option_scores(torch.cat(values), [packed[index] for index in order])
        by_index = dict(zip(order, scores, strict=True))
        return [by_index[index] for index in range(len(packed))]


if __name__ == "__main__":
    model, data = map(Path, sys.argv[1:])
    for result in Scorer(model, "cpu", "sbp").score(read_questions(data)):
        print(json.dumps(result))
