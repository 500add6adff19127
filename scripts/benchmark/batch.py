"""Layouts as tensors, and transformers' pass over them."""

from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from benchmark.layout import Layout


class Batch(NamedTuple):
    tokens: torch.Tensor
    positions: torch.Tensor
    # [rows, 1, tokens, tokens]: who sees whom.
    visible: torch.Tensor
    # The distinct places where the head runs, counted through all rows.
    reads: torch.Tensor
    # For each answer token: which of `reads` predicts it, and its id.
    target_reads: torch.Tensor
    targets: torch.Tensor


def collate(rows: list[list[Layout]], device: str = "cpu") -> Batch:
    """Layouts that share a row lie end to end and do not see each other. Rows are padded."""

    def column(name: str) -> torch.Tensor:
        joined = [[value for layout in row for value in getattr(layout, name)] for row in rows]
        return padded(joined)

    def padded(values: list[list[int]]) -> torch.Tensor:
        return pad_sequence(list(map(torch.tensor, values)), batch_first=True).to(device)

    def same(values: torch.Tensor) -> torch.Tensor:
        return values[:, :, None] == values[:, None, :]

    # Padding gets owner 0, which no layout has.
    owners = padded([[n for n, layout in enumerate(row, 1) for _ in layout.tokens] for row in rows])
    visible = (same(owners) & (~same(column("sets")) | same(column("branches")))).tril()
    readouts = []
    for number, row in enumerate(rows):
        start = number * owners.shape[1]
        for layout in row:
            readouts += [(start + at, token) for answer in layout.readouts for at, token in answer]
            start += len(layout.tokens)
    places, targets = torch.tensor(readouts).T
    indices = [*places.unique(return_inverse=True), targets.contiguous()]
    on_device = [tensor.to(device) for tensor in indices]
    return Batch(column("tokens"), column("positions"), visible[:, None], *on_device)


def log_probs(model: torch.nn.Module, batch: Batch) -> torch.Tensor:
    """Of every answer token. The head runs only where one is read."""
    mask = torch.where(batch.visible, 0.0, torch.finfo(model.dtype).min).to(model.dtype)
    hidden = model.base_model(
        input_ids=batch.tokens, position_ids=batch.positions, attention_mask=mask, use_cache=False
    ).last_hidden_state
    logits = model.get_output_embeddings()(hidden.flatten(0, 1)[batch.reads])
    return logits.float().log_softmax(-1)[batch.target_reads, batch.targets]


def option_scores(values: torch.Tensor, layouts: list[Layout]) -> list[torch.Tensor]:
    """Each layout's mean log-probabilities, from those of all answer tokens."""
    lengths = torch.tensor([len(answer) for layout in layouts for answer in layout.readouts])
    means = torch.segment_reduce(values.cpu(), "mean", lengths=lengths)
    return list(means.split([len(layout.readouts) for layout in layouts]))
