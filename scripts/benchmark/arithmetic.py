"""The arithmetic that a task needs, whichever tool does it."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM

from benchmark.layout import Layout


@dataclass(frozen=True)
class Weights:
    """How many weights the blocks' matrices and the output head have."""

    blocks: int
    head: int


def count_weights(folder: Path) -> Weights:
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(folder))
    blocks = sum(
        weight.numel()
        for module in model.base_model.modules()
        for weight in module.parameters(recurse=False)
        if weight.ndim == 2 and not isinstance(module, torch.nn.Embedding)
    )
    return Weights(blocks, model.get_output_embeddings().weight.numel())


def operations(weights: Weights, layouts: list[Layout]) -> int:
    """For one question's layouts. Equal tokens that see the same tokens count once.

    They also have the same position, which follows from what they see.
    """
    identities: dict[tuple[int, tuple[int, ...]], int] = {}
    reads: set[int] = set()
    for layout in layouts:
        found: list[int] = []
        # The last token of a branch stands for all that it sees.
        ends: dict[int, dict[int, int]] = defaultdict(dict)
        for token, number, branch in zip(layout.tokens, layout.sets, layout.branches, strict=True):
            seen = [ends[number][branch]] if branch in ends[number] else ends[number - 1].values()
            identity = identities.setdefault((token, tuple(sorted(seen))), len(identities))
            ends[number][branch] = identity
            found.append(identity)
        reads.update(found[index] for answer in layout.readouts for index, _ in answer)
    return 2 * (weights.blocks * len(identities) + weights.head * len(reads))
