"""The selector and its loss, on padded tensors and with PyTorch's autograd."""

import math
from dataclasses import dataclass
from itertools import combinations, permutations

import torch
from torch.nn import functional

HEADS = 4
BLOCKS = ["before.0", "before.1", "cross", "after.0", "after.1", "after.2", "after.3"]
PARTS = ["query", "key", "value", "output"]


@dataclass(frozen=True)
class Network:
    weights: dict[str, torch.Tensor]
    option_tokens: int
    question_tokens: int
    decay: float
    # `cross-attention`, `subtraction` or `direct`
    kind: str

    def block(self, name: str, rows: torch.Tensor, source: torch.Tensor) -> torch.Tensor:
        def heads(inputs: torch.Tensor, part: str) -> torch.Tensor:
            normed = functional.rms_norm(inputs, inputs.shape[1:], eps=1e-5)
            projected = normed @ self.weights[f"{name}.{part}"]
            return projected.unflatten(1, (HEADS, -1)).transpose(0, 1)

        mixed = functional.scaled_dot_product_attention(
            heads(rows, "query"), heads(source, "key"), heads(source, "value")
        )
        return rows + mixed.transpose(0, 1).flatten(1) @ self.weights[f"{name}.output"]

    def encode(self, embedded: torch.Tensor) -> torch.Tensor:
        rows = 8 * functional.avg_pool1d(embedded, 2) @ self.weights["input"]
        for name in BLOCKS[:2]:
            rows = self.block(name, rows, rows)
        return rows

    def padded(self, rows: torch.Tensor) -> torch.Tensor:
        return functional.pad(rows, (0, 0, 0, self.option_tokens - len(rows)))

    def rate(
        self, options: list[torch.Tensor], question: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The paper's v and A, from the embeddings of each text."""
        own = [self.encode(option[-self.option_tokens :]) for option in options]
        asked = self.encode(question[-self.question_tokens :])
        asked = self.block("cross", asked, asked)
        asked = functional.adaptive_avg_pool1d(asked.T, self.option_tokens).T
        features, count = torch.stack([self.padded(rows) for rows in own]), len(own)

        def difference(first: int, second: int) -> torch.Tensor:
            if self.kind == "subtraction":
                return features[first] - features[second]
            return self.padded(self.block("cross", own[first], own[second]))

        def expanded(order: tuple[int, ...]) -> torch.Tensor:
            pairs = range(count // 2)
            parts = [self.decay ** (k + 1) * difference(order[k], order[-1 - k]) for k in pairs]
            return torch.stack(parts).sum(0)

        ratings = []
        for rows in (
            features if self.kind == "direct" else map(expanded, permutations(range(count)))
        ):
            rows = rows + asked
            for name in BLOCKS[3:]:
                rows = self.block(name, rows, rows)
            ratings.append(functional.max_pool1d(rows.mean(0)[None], 4).sum())
        return torch.stack(ratings), features


def loss(
    ratings: torch.Tensor,
    features: torch.Tensor,
    outcomes: torch.Tensor,
    smooth: bool,
    gamma: float,
) -> torch.Tensor:
    centred = ratings - ratings.mean()
    one_hot = functional.one_hot(ratings.argmax(), len(ratings))
    choice = ratings.softmax(0) if smooth else one_hot - centred.detach() + centred
    count, _, width = features.shape
    gaps = torch.stack([(a - b).square().sum() for a, b in combinations(features, 2)])
    distance = gaps.sum() * 2 / count / (math.factorial(count) * width)
    divergence = (0.01 - distance).relu() + (0.1 - ratings.std(correction=0)).relu()
    return -(choice @ outcomes).clamp_min(1e-6).log() + gamma * divergence


def random_weights(embedding: int, width: int) -> dict[str, torch.Tensor]:
    """In the order that they run."""
    square = {f"{block}.{part}": width for block in BLOCKS for part in PARTS}
    inputs = {"input": embedding // 2} | square
    return {name: torch.randn(rows, width) / rows**0.5 for name, rows in inputs.items()}
