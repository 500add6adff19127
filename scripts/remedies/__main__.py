"""Writes tests/fixtures/remedies, from the tiny models. In scripts/, run

python -m remedies
"""

import json
import shutil
from dataclasses import asdict
from functools import partial

import torch
from fixture_values import generation, training
from make_fixtures import FIXTURES, QUESTIONS, SHOT
from peft import PeftModel
from reference import Question, encode, load_model, load_tokenizer, read_questions, scores
from safetensors.torch import save_file

from remedies import ember, pine, priors, unibias

MODELS, OUT = FIXTURES / "models", FIXTURES / "remedies"
LLAMA = MODELS / "llama"
SELECTOR = {"width": 8, "option_tokens": 4, "question_tokens": 7, "decay": 0.6}
SELECTED = [
    Question("Which planet is the largest?", ["Mars", "Jupiter", "Venus", "a", "the Moon"], 1),
    Question("Why?", ["yes", "no"], 1),
    Question("Which is hot?", ["snow", "the Sun", "ice", "b"], 1),
]


def layouts(questions: list[Question]) -> dict[str, dict[str, object]]:
    """Set-LLM's and PINE's scores, with each model's adapter; `shots` is Llama after one example."""
    results: dict[str, dict[str, object]] = {"set-llm": {}, "pine": {}}
    for name in ["llama", "llama-unusual", "qwen3", "gpt2", "shots"]:
        folder, shots = (LLAMA, [SHOT]) if name == "shots" else (MODELS / name, [])
        model = PeftModel.from_pretrained(load_model(folder), folder / "adapter").eval()
        tokenizer = load_tokenizer(folder)
        two_way = [scores(model, tokenizer, own, "set-llm", "list", shots) for own in questions]
        results["set-llm"][name] = [own.tolist() for own in two_way]
        if name != "gpt2":
            results["pine"][name] = [pine.scores(model, tokenizer, own, shots) for own in questions]
    return results


def divided(questions: list[Question]) -> dict[str, object]:
    """The scores of calibration and of PriDe, each fitted on the questions that it is asked."""
    model, tokenizer = load_model(LLAMA), load_tokenizer(LLAMA)
    ask = partial(scores, model, tokenizer, method="standard", template="letters")

    def alike(question: Question) -> list[Question]:
        return [own for own in questions if len(own.options) == len(question.options)]

    by_method = {
        "calibration": [priors.calibration(ask, len(own.options)) for own in questions],
        "pride": [priors.pride(ask, alike(own)) for own in questions],
    }
    return {
        method: [(ask(q) - prior.log()).tolist() for q, prior in zip(questions, own, strict=True)]
        for method, own in by_method.items()
    }


def selections() -> list[object]:
    """Writes a random selector. Its weights are also shrunk, so that the divergence loss acts."""
    table, tokenizer = load_model(LLAMA).get_input_embeddings(), load_tokenizer(LLAMA)
    weights = ember.random_weights(table.embedding_dim, int(SELECTOR["width"]))
    (OUT / "selector").mkdir()
    save_file(weights, OUT / "selector" / "selector.safetensors")
    settings = SELECTOR | {"difference": "cross-attention", "embedding": table.embedding_dim}
    manifest = {"version": 1, "method": "ember", "selector": settings, "base_fingerprint": None}
    (OUT / "selector" / "fitted.json").write_text(json.dumps(manifest | {"template": "letters"}))

    def case(question: Question, kind: str, smooth: bool, gamma: float, scale: float) -> object:
        scaled = {name: (own * scale).requires_grad_() for name, own in weights.items()}
        tokens = int(SELECTOR["option_tokens"]), int(SELECTOR["question_tokens"])
        texts = [*question.options, question.question]
        *options, asked = (table(torch.tensor(encode(tokenizer, f" {own}"))) for own in texts)
        ratings, features = ember.Network(scaled, *tokens, SELECTOR["decay"], kind).rate(
            options, asked
        )
        outcomes = 0.5 + 0.4 * torch.arange(len(ratings)).sin()
        loss = ember.loss(ratings, features, outcomes, smooth, gamma)
        gradient = torch.cat(
            [own.flatten() for own in torch.autograd.grad(loss, [*scaled.values()])]
        )
        along = gradient @ torch.arange(len(gradient)).cos()
        return asdict(question) | {
            "kind": kind,
            "smooth": smooth,
            "gamma": gamma,
            "scale": scale,
            "ratings": [round(own, 7) for own in ratings.tolist()],
            "loss": loss.item(),
            "gradient": {"norm": gradient.norm().item(), "along_cosines": along.item()},
        }

    variants = [
        ("cross-attention", False, 1.0, 1.0),
        ("cross-attention", False, 30.0, 0.02),
        ("cross-attention", True, 0.0, 1.0),
        ("subtraction", False, 1.0, 1.0),
        ("direct", True, 0.0, 1.0),
    ]
    return [case(question, *variant) for question in SELECTED for variant in variants]


def debiased() -> object:
    """Writes a model with a planted bias, and a support set."""
    model, tokenizer = load_model(LLAMA), load_tokenizer(LLAMA)
    sums = [[str(value) for value in [n + 3, n + 7, n, 2 * n + 9]] for n in range(12)]
    questions = [Question(f"What is {n} + 7?", options, 1) for n, options in enumerate(sums)]
    search = unibias.Search(model, tokenizer, questions)
    unibias.plant_bias(model, search.letters)
    model.save_pretrained(OUT / "biased")
    (OUT / "biased" / "generation_config.json").unlink()
    shutil.copy(LLAMA / "tokenizer.json", OUT / "biased")

    edits = search.fit()
    stages = [unibias.Edits(), unibias.Edits(edits.neurons, edits.neuron_value), edits]
    measured = [search.run(stage)[:2] for stage in stages]
    with unibias.edited(model, edits):
        after = [scores(model, tokenizer, own, "standard", "letters").tolist() for own in questions]
    return asdict(edits) | {"stages": measured, "scores": after}


def main() -> None:
    torch.manual_seed(0)
    shutil.rmtree(OUT, ignore_errors=True)
    OUT.mkdir()
    questions = read_questions(QUESTIONS)
    expected: dict[str, object] = {
        "selector": selections(),
        "training": training("softmax", LLAMA, questions, "set-llm"),
    }
    with torch.no_grad():
        expected |= layouts(questions) | divided(questions)
        expected["generation"] = generation(load_model(LLAMA), LLAMA, ["set-llm"])
        expected["unibias"] = debiased()
    (OUT / "expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    main()
