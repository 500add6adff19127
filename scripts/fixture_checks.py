"""Checks that a fixture can tell a right implementation from a wrong one."""

import json
from itertools import product
from pathlib import Path

import torch
from fixture_list import Fixture, Json
from fixture_values import NEW_TOKENS, PROMPTINGS, tagged_sets
from reference import (
    Branches,
    Question,
    load_auto_tokenizer,
    load_model,
    logits,
    scores,
    tokenise,
)
from tokenizers import Tokenizer
from transformers import AutoConfig

# A hundred times the tolerance of the tests.
SMALLEST_EFFECT = 1e-2


def check(fixture: Fixture, questions: list[Question], folder: Path) -> None:
    model, tokenizer = load_model(folder), load_auto_tokenizer(folder)
    with torch.no_grad():
        check_mask(model, tokenizer, questions[0])
        check_features(fixture, tokenizer, questions, folder)
    rope = getattr(model.config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        edge = rope["original_max_position_embeddings"]
        check_longrope_edge(edge, tokenizer, questions)
        check_generation_crosses(edge, tagged_sets(tokenizer, fixture.tagged_prompt))


def check_mask(model: torch.nn.Module, tokenizer: Tokenizer, question: Question) -> None:
    """With one branch in each set, SBP's mask must act as the one that transformers builds."""
    prompt, _ = tokenise(tokenizer, question, "standard", "list")
    serial = [[branch] for branches in prompt for branch in branches]
    ours, theirs = (logits(model, serial, method) for method in ["sbp", "standard"])
    torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-5)


def changed(config: Json, changes: Json) -> Json:
    return config | {
        key: changed(config[key], value) if isinstance(value, dict) else value
        for key, value in changes.items()
    }


def check_features(
    fixture: Fixture, tokenizer: Tokenizer, questions: list[Question], folder: Path
) -> None:
    """Removing a feature must move a score, in the standard layout and in SBP's."""

    def scores_with(changes: Json) -> torch.Tensor:
        config = changed(json.loads((folder / "config.json").read_text()), changes)
        model = load_model(folder, AutoConfig.for_model(**config))
        by_method = [
            torch.cat([scores(model, tokenizer, own, method, "list") for own in questions])
            for method in ["standard", "sbp"]
        ]
        return torch.stack(by_method)

    whole = scores_with({})
    for feature, changes in fixture.without.items():
        effect = (scores_with(changes) - whole).abs().amax(1).min().item()
        assert effect > SMALLEST_EFFECT, f"{fixture.name}: {feature} moves scores by {effect}"


def span(sets: list[Branches], method: str) -> int:
    """How many positions the sets take."""
    combine = max if method == "sbp" else sum
    return sum(combine(map(len, branches)) for branches in sets if branches)


def check_longrope_edge(edge: int, tokenizer: Tokenizer, questions: list[Question]) -> None:
    """transformers picks the factors per pass, so a question's answers must all be on one side."""
    sides = set()
    for question, (method, template) in product(questions, PROMPTINGS):
        prompt, answers = tokenise(tokenizer, question, method, template)
        shortest = span(prompt, method)
        longest = shortest + max(map(len, answers))
        assert not shortest <= edge < longest, f"{method} {template} straddles the edge: {question}"
        sides.add((method, shortest > edge))
    both = set(product(["standard", "sbp"], [False, True]))
    assert sides >= both, "the questions are all on one side of the edge"


def check_generation_crosses(edge: int, prompt: list[Branches]) -> None:
    for method in ["standard", "sbp"]:
        start = span(prompt, method)
        assert start <= edge < start + NEW_TOKENS - 1, f"{method} generates from {start} on"
