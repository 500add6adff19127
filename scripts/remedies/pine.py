"""PINE, one head and one query at a time."""

from collections.abc import Sequence

import torch
from reference import Question, encode, pieces
from tokenizers import Tokenizer
from transformers import AttentionInterface


def rotated(rows: torch.Tensor, positions: list[int], frequencies: torch.Tensor) -> torch.Tensor:
    angles = torch.tensor(positions)[:, None] * frequencies
    first, second = rows.chunk(2, -1)
    cos, sin = angles.cos(), angles.sin()
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def attend_once(
    query: torch.Tensor,
    key: torch.Tensor,
    token: int,
    options: list[list[int]],
    frequencies: torch.Tensor,
) -> tuple[list[int], torch.Tensor]:
    """The tokens that `token` sees, in the order that it sees them, and its weights on them."""
    scale, start, end = key.shape[1] ** -0.5, options[0][0], options[-1][-1] + 1
    seen = list(range(token + 1))
    if token >= start:
        own = next((option for option in options if token in option), [])
        others = [option for option in options if option != own]
        keys = [index for option in others for index in option]
        mass = (query[own or [token]] @ key[keys].T * scale).softmax(-1).sum(0)
        by_key = dict(zip(keys, mass.tolist(), strict=True))
        others.sort(key=lambda option: sum(by_key[index] for index in option) / len(option))
        later = [index for index in own if index <= token] + list(range(end, token + 1))
        seen = [*range(start), *(index for option in others for index in option), *later]
    turned = rotated(query[[token]], [len(seen) - 1], frequencies)
    scores = turned @ rotated(key[seen], list(range(len(seen))), frequencies).T
    return seen, (scores[0] * scale).softmax(-1)


def scores(
    model: torch.nn.Module, tokenizer: Tokenizer, question: Question, shots: Sequence[Question] = ()
) -> list[float]:
    """Each option's mean log-probability, with the options in their given order."""
    texts = []
    for shot in shots:
        text = pieces(shot, "standard", "list")
        texts += [text.prefix, *text.options, text.suffix, text.answers[shot.answer], "\n\n"]
    text = pieces(question, "pine", "list")
    tokens, options = [], []
    for index, piece in enumerate([*texts, text.prefix]):
        tokens += encode(tokenizer, piece, opens_prompt=index == 0)
    for option in (encode(tokenizer, option) for option in text.options):
        options.append(list(range(len(tokens), len(tokens) + len(option))))
        tokens += option
    tokens += encode(tokenizer, text.suffix)
    frequencies = next(own for name, own in model.named_buffers() if name.endswith(".inv_freq"))

    def attention(
        _module: object, *inputs: torch.Tensor, **_options: object
    ) -> tuple[torch.Tensor, None]:
        query, key, value = (heads[0] for heads in inputs[:3])
        mixed = torch.zeros_like(query)
        for head in range(len(query)):
            shared = head * len(key) // len(query)
            for token in range(query.shape[1]):
                seen, weights = attend_once(query[head], key[shared], token, options, frequencies)
                mixed[head, token] = weights @ value[shared, seen]
        return mixed.transpose(0, 1)[None], None

    AttentionInterface.register("pine", attention)
    model.set_attn_implementation("pine")
    means = []
    for answer in (encode(tokenizer, answer) for answer in text.answers):
        ids = torch.tensor([tokens + answer])
        # At position 0 the model rotates nothing, which leaves that to `attention`.
        logits = model(input_ids=ids, position_ids=torch.zeros_like(ids), use_cache=False).logits
        rows = logits[0, -len(answer) - 1 : -1]
        means.append(rows.log_softmax(-1)[range(len(answer)), answer].mean().item())
    return means
