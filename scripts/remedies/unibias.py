"""UniBias on a Llama, through hooks."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, product

import torch
from reference import Question, Tokens, encode, pieces
from tokenizers import Tokenizer

Places = tuple[tuple[int, int], ...]
SKEWS = [0.1, 0.2, 0.3, 0.4, 0.5]


@dataclass(frozen=True)
class Edits:
    neurons: Places = ()
    neuron_value: float = 0.0
    heads: Places = ()
    head_value: float = 0.0


@contextmanager
def edited(model: torch.nn.Module, edits: Edits) -> Iterator[dict[tuple[str, int], torch.Tensor]]:
    """Yields the last token's input to each hooked module, as of the latest pass."""
    seen, size = {}, model.config.head_dim

    def hook(module: torch.nn.Module, site: str, layer: int) -> torch.utils.hooks.RemovableHandle:
        def change(_module: object, inputs: tuple[torch.Tensor]) -> None:
            rows = inputs[0][0]
            for own, index in {"neurons": edits.neurons, "heads": edits.heads}.get(site, ()):
                if own == layer and site == "neurons":
                    rows[:, index] = edits.neuron_value
                elif own == layer:
                    rows[:, index * size : (index + 1) * size] *= edits.head_value
            seen[site, layer] = rows[-1].clone()

        return module.register_forward_pre_hook(change)

    hooks = []
    for layer, block in enumerate(model.model.layers):
        hooks.append(hook(block.input_layernorm, "input", layer))
        hooks.append(hook(block.self_attn.o_proj, "heads", layer))
        hooks.append(hook(block.mlp.down_proj, "neurons", layer))
    yield seen
    for own in hooks:
        own.remove()


def skew(values: torch.Tensor) -> torch.Tensor:
    return (values / values.mean(-1, keepdim=True) - 1).abs().mean(-1)


def variation(values: torch.Tensor) -> torch.Tensor:
    return (values.std(0, correction=0) / values.mean(0)).abs()


class Search:
    def __init__(
        self, model: torch.nn.Module, tokenizer: Tokenizer, questions: list[Question]
    ) -> None:
        self.model = model
        self.prompts: list[Tokens] = []
        for index, question in enumerate(questions):
            options = question.options
            first = (question.answer - index) % len(options)
            turned = replace(question, options=options[first:] + options[:first])
            text = pieces(turned, "standard", "letters")
            answers = [encode(tokenizer, answer) for answer in text.answers]
            rest = [id for own in [*text.options, text.suffix] for id in encode(tokenizer, own)]
            self.prompts.append(encode(tokenizer, text.prefix, True) + rest + answers[0][:-1])
            self.letters = [answer[-1] for answer in answers]

    def run(self, edits: Edits) -> tuple[float, float, dict[tuple[str, int], torch.Tensor]]:
        """J, the letter mass, and the activations with a row for each question."""
        probabilities, states = [], []
        with edited(self.model, edits) as seen:
            for prompt in self.prompts:
                logits = self.model(input_ids=torch.tensor([prompt])).logits[0, -1]
                probabilities.append(logits.softmax(0)[self.letters])
                states.append(dict(seen))
        means = torch.stack(probabilities).mean(0)
        stacked = {key: torch.stack([own[key] for own in states]) for key in states[0]}
        return (means.log() - means.mean().log()).abs().mean().item(), means.sum().item(), stacked

    def neuron_sets(self) -> set[Places]:
        seen, body = self.run(Edits())[2], self.model.model
        layers = range(len(body.layers))
        columns = torch.stack([block.mlp.down_proj.weight.T for block in body.layers])
        written = self.model.lm_head(body.norm(columns)).softmax(-1)[..., self.letters]
        active = torch.stack([seen["neurons", layer] for layer in layers], 1)
        grid = [0.05, 0.1, 0.15, 0.2, 0.3], SKEWS, [0.05, 0.1, 0.15, 0.2], [0.1, 0.2, 0.3]
        return {
            places(
                (written.sum(-1) > mass)
                & (skew(written) > bias)
                & (variation(active) < spread)
                & (active.mean(0).abs() > size)
            )
            for mass, bias, spread, size in product(*grid)
        }

    def head_sets(self, edits: Edits) -> set[Places]:
        seen, blocks = self.run(edits)[2], self.model.model.layers
        output, heads = (
            self.model.lm_head.weight[self.letters],
            self.model.config.num_attention_heads,
        )
        added, inputs = [], []
        for layer, block in enumerate(blocks):
            weight = block.self_attn.o_proj.weight.unflatten(1, (heads, -1))
            mixed = seen["heads", layer].unflatten(1, (heads, -1))
            added.append(torch.einsum("qhd,whd,lw->qhl", mixed, weight, output))
            inputs.append((seen["input", layer] @ output.T).mean(0).abs().sum())
        logits = torch.stack(added, 1)
        size = logits.mean(0).abs().sum(-1)
        is_upper = torch.arange(len(blocks))[:, None] >= len(blocks) // 2
        grid = [0.02, 0.05, 0.1, 0.15, 0.2], SKEWS, [0.1, 0.15, 0.2, 0.25]
        return {
            places(
                is_upper
                & (size > 0.2)
                & (size > share * torch.stack(inputs)[:, None])
                & (skew(logits.mean(0)) > bias)
                & (variation(logits.sum(-1)) < spread)
            )
            for share, bias, spread in product(*grid)
        }

    def best(self, start: Edits, options: list[list[Edits]], kept_mass: float) -> Edits:
        """Each list of `options` has one set zeroed, and then its stronger edits."""
        known = {own: self.run(own)[:2] for own in chain([start], *options)}
        allowed = {own for own in known if known[own][1] >= kept_mass * known[start][1]}
        zeroed = sorted(
            (own for own in options if own[0] in allowed), key=lambda own: known[own[0]]
        )
        tried = [start, *(own[0] for own in zeroed)]
        if min(known[own][0] for own in tried) > 0.1:
            tried += [edits for own in zeroed[:5] for edits in own[1:] if edits in allowed]
        return min(tried, key=lambda own: known[own][0])

    def fit(self) -> Edits:
        sets, values = self.neuron_sets() - {()}, [0.0, -0.5, -1.0, -2.0, -4.0]
        first = self.best(Edits(), [[Edits(own, value) for value in values] for own in sets], 0.9)
        sets, values = self.head_sets(first) - {()}, [0.0, -0.1, -0.25, -0.5, -1.0]
        options = [
            [replace(first, heads=own, head_value=value) for value in values] for own in sets
        ]
        return self.best(first, options, 0.95)


def places(is_chosen: torch.Tensor) -> Places:
    return tuple((layer, index) for layer, index in is_chosen.nonzero().tolist())


def plant_bias(model: torch.nn.Module, letters: Tokens) -> None:
    """Gives a tiny Llama a steady channel, and neurons and heads that turn it into letters."""
    embeddings, (first, last) = model.model.embed_tokens.weight, model.model.layers
    unit = torch.eye(embeddings.shape[1])
    embeddings[:, 0] = 4
    embeddings[letters] = 4 * unit[0] + 4 * unit[1:5]
    model.model.norm.weight[:] = 1 - unit[0]
    a, b, c, d = unit[1:5]
    for block in [first, last]:
        block.self_attn.o_proj.weight *= 0.1
        block.mlp.down_proj.weight *= 0.1
    # The first neuron keeps the probability on the letters; the others favour some of them.
    for neuron, written in enumerate([a + b + c + d, 0.4 * a, 0.02 * (c + 0.9 * d + 0.9 * b)]):
        first.mlp.gate_proj.weight[neuron] = first.mlp.up_proj.weight[neuron] = 0.4 * unit[0]
        first.mlp.down_proj.weight[:, neuron] = written
    last.self_attn.v_proj.weight[0] = unit[0]
    last.self_attn.o_proj.weight[:, 0] = 1.2 * b
