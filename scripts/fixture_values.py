"""What transformers and PEFT make of a fixture: the values in its expected.json."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from peft import PeftModel
from reference import (
    Branches,
    Chat,
    Question,
    Tokens,
    encode,
    load_auto_tokenizer,
    load_model,
    logits,
    scores,
)
from tokenizers import Tokenizer

PROMPTINGS = [
    ("standard", "list"),
    ("standard", "paper"),
    ("standard", "letters"),
    ("sbp", "list"),
    ("sbp", "paper"),
    ("cloze", "list"),
    ("sorted", "list"),
    ("sorted", "letters"),
]
LEARNING_RATE = 0.01
STEPS = 12
PERPLEXITY_TOKENS = 1024
TAGGED_PROMPT = (
    "Pick: <|start_2d|>the Moon<|split_2d|>the Sun<|split_2d|>Mars<|end_2d|>"
    " and <|start_2d|>yes<|split_2d|>not at all<|end_2d|>. Answer:"
)
NEW_TOKENS = 12


def factors(model: PeftModel) -> dict[str, torch.Tensor]:
    named = model.named_parameters()
    return {name.replace(".default", ""): value for name, value in named if "lora_" in name}


def all_scores(model: torch.nn.Module, folder: Path, questions: list[Question]) -> object:
    tokenizer = load_auto_tokenizer(folder)

    def of(question: Question, method: str, template: str) -> list[float]:
        order = list(range(len(question.options)))
        if method == "sorted":
            order.sort(key=question.options.__getitem__)
        shown = replace(question, options=[question.options[option] for option in order])
        by_slot = scores(model, tokenizer, shown, method, template).tolist()
        return [round(by_slot[order.index(option)], 6) for option in range(len(order))]

    return {
        f"{method} {template}": [of(question, method, template) for question in questions]
        for method, template in PROMPTINGS
    }


def framed_scores(
    model: torch.nn.Module, folder: Path, questions: list[Question], shots: list[Question]
) -> object:
    """The scores after worked examples, inside the chat template, and with both."""
    tokenizer, chat = load_auto_tokenizer(folder), Chat(folder)
    frames = {"shots": (shots, None), "chat": ([], chat), "shots chat": (shots, chat)}

    def of(question: Question, method: str, kind: str) -> list[float]:
        values = scores(model, tokenizer, question, method, "list", *frames[kind])
        return [round(value, 6) for value in values.tolist()]

    return {
        f"{method} {kind}": [of(question, method, kind) for question in questions]
        for method in ["standard", "sbp", "cloze"]
        for kind in frames
    }


def perplexity(model: torch.nn.Module, folder: Path, text: str) -> object:
    """Over all predicted tokens, with each line read alone, between any start and end tokens."""
    tokenizer = load_auto_tokenizer(folder)
    limit = min(PERPLEXITY_TOKENS, model.config.get_text_config().max_position_embeddings)
    total, count = 0.0, 0
    for line in filter(str.strip, text.splitlines()):
        tokens = torch.tensor([tokenizer.encode(line).ids[:limit]])
        predicted = tokens.numel() - 1
        total += model(input_ids=tokens, labels=tokens).loss.item() * predicted
        count += predicted
    return {"perplexity": math.exp(total / count), "tokens": count}


def tagged_sets(tokenizer: Tokenizer, prompt: str) -> list[Branches]:
    stretches = re.split(r"<\|(?:start|end)_2d\|>", prompt)
    return [
        [encode(tokenizer, text, opens_prompt=index == 0) for text in stretch.split("<|split_2d|>")]
        for index, stretch in enumerate(stretches)
    ]


def generation(
    model: torch.nn.Module,
    folder: Path,
    methods: Sequence[str] = ("standard", "sbp"),
    prompt: str = TAGGED_PROMPT,
) -> object:
    """The greedy continuations of a prompt with two sets."""
    tokenizer = load_auto_tokenizer(folder)
    sets = tagged_sets(tokenizer, prompt)

    def continuation(method: str) -> object:
        written: Tokens = []
        for _ in range(NEW_TOKENS):
            token = logits(model, [*sets, [written]], method)[-1].argmax().item()
            if token == model.config.get_text_config().eos_token_id:
                break
            written.append(token)
        return tokenizer.decode(written, skip_special_tokens=True)

    return {"prompt": prompt} | {method: continuation(method) for method in methods}


def question_loss(loss: str, values: torch.Tensor, question: Question) -> torch.Tensor:
    right = values[question.answer]
    wrong = values[[option != question.options[question.answer] for option in question.options]]
    if loss == "margin":
        return (1 - (right - wrong.max())).relu()
    if loss == "answer":
        return -right
    return torch.cat([right[None], wrong]).logsumexp(0) - right


def training(loss: str, folder: Path, questions: list[Question], method: str = "sbp") -> object:
    """Each step's loss and the first step's gradient norms, with all questions in each batch."""
    model = PeftModel.from_pretrained(load_model(folder), folder / "adapter", is_trainable=True)
    model.eval()
    tokenizer, trained = load_auto_tokenizer(folder), factors(model)
    optimizer = torch.optim.AdamW(trained.values(), weight_decay=0.0)
    warm_up = math.ceil(STEPS / 10)
    losses, norms = [], {}
    for step in range(STEPS):
        optimizer.zero_grad()
        each = [
            question_loss(loss, scores(model, tokenizer, q, method, "list"), q) for q in questions
        ]
        mean = torch.stack(each).mean()
        mean.backward()
        losses.append(mean.item())
        if step == 0:
            norms = {name: factor.grad.norm().item() for name, factor in trained.items()}
        torch.nn.utils.clip_grad_norm_(trained.values(), 1.0)
        share = min((step + 1) / warm_up, (STEPS - step) / (STEPS - warm_up))
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * share
        optimizer.step()
    return {"lr": LEARNING_RATE, "losses": losses, "gradient_norms": norms}
