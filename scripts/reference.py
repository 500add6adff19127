"""anyorder's scores, computed with transformers and PEFT.

It shares no design with the Rust code: every answer gets a pass of its own, options are never
sorted, and only Set-Based Prompting and Set-LLM pass a mask or positions.

    python scripts/reference.py MODEL ADAPTER QUESTIONS.jsonl

prints each question's SBP scores as a line of JSON. MODEL is a folder; ADAPTER is one, or `none`.
"""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM

Tokens = list[int]
# One stretch of a prompt. Ordinary text is a set with a single branch.
Branches = list[Tokens]


@dataclass(frozen=True)
class Question:
    question: str
    options: list[str]
    answer: int


@dataclass(frozen=True)
class Pieces:
    prefix: str
    options: list[str]
    suffix: str
    answers: list[str]


@dataclass(frozen=True)
class Chat:
    """What a chat template puts around the user's message."""

    before: Tokens
    after: Tokens


def pieces(question: Question, method: str, template: str) -> Pieces:
    text, options = question.question, question.options
    spaced = [f" {option}" for option in options]
    if method == "cloze":
        return Pieces(f"Question: {text}", [], "\nAnswer:", spaced)
    if template == "paper":
        return Pieces(text, [f'"{option}" ' for option in options], "Answer: ", options)
    prefix = f"Question: {text}\nOptions:"
    if template == "list":
        return Pieces(prefix, [f"\n- {option}" for option in options], "\nAnswer:", spaced)
    letters = ascii_uppercase[: len(options)]
    lines = [f"\n{letter}. {option}" for letter, option in zip(letters, options, strict=True)]
    return Pieces(prefix, lines, "\nAnswer:", [f" {letter}" for letter in letters])


def parallel_inputs(sets: list[Branches], two_way: bool) -> dict[str, torch.Tensor]:
    """The positions and the mask of SBP or, both ways before the last set, of Set-LLM."""
    places, start = [], 0
    for set_index, branches in enumerate(sets):
        for branch_index, tokens in enumerate(branches):
            places += [(start + offset, set_index, branch_index) for offset in range(len(tokens))]
        start += sum(map(len, branches)) if two_way else max(map(len, branches), default=0)
    positions, in_set, in_branch = torch.tensor(places).unbind(1)
    rivals = (in_set[:, None] == in_set[None, :]) & (in_branch[:, None] != in_branch[None, :])
    later = torch.ones_like(rivals).triu(1)
    hidden = rivals | (later & (in_set == len(sets) - 1)[None, :] if two_way else later)
    mask = torch.zeros(hidden.shape).masked_fill(hidden, torch.finfo(torch.float32).min)
    return {"position_ids": positions[None], "attention_mask": mask[None, None]}


def logits(model: torch.nn.Module, sets: list[Branches], method: str) -> torch.Tensor:
    """A row for each token, from one pass without a cache."""
    tokens = [token for branches in sets for branch in branches for token in branch]
    extra = parallel_inputs(sets, method == "set-llm") if method in ["sbp", "set-llm"] else {}
    return model(input_ids=torch.tensor([tokens]), use_cache=False, **extra).logits[0]


def encode(tokenizer: Tokenizer, text: str, opens_prompt: bool = False) -> Tokens:
    return list(tokenizer.encode(text, add_special_tokens=opens_prompt).ids)


def scores(
    model: torch.nn.Module,
    tokenizer: Tokenizer,
    question: Question,
    method: str,
    template: str,
    shots: Sequence[Question] = (),
    chat: Chat | None = None,
) -> torch.Tensor:
    """Each option's mean log-probability."""
    prompt: list[Branches] = [[chat.before]] if chat else []

    def add(*branches: str) -> None:
        prompt.append([encode(tokenizer, branch, opens_prompt=not prompt) for branch in branches])

    for shot in shots:
        text = pieces(shot, method, template)
        add(text.prefix)
        add(*text.options)
        add(text.suffix)
        add(text.answers[shot.answer])
        add("\n\n")
    text = pieces(question, method, template)
    add(text.prefix)
    add(*text.options)
    if chat:
        prompt.append([chat.after])
    add(text.suffix.lstrip() if chat else text.suffix)

    means = []
    for answer in (encode(tokenizer, answer) for answer in text.answers):
        rows = logits(model, [*prompt, [answer]], method)[-len(answer) - 1 : -1]
        means.append(rows.log_softmax(-1)[range(len(answer)), answer].mean())
    return torch.stack(means)


def load_model(folder: Path) -> torch.nn.Module:
    return AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()


def load_tokenizer(folder: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return tokenizer


def read_questions(path: Path) -> list[Question]:
    return [Question(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def main() -> None:
    from peft import PeftModel  # Here, so that it adds nothing to the benchmark's cold start.

    folder, adapter, questions = sys.argv[1:]
    model, tokenizer = load_model(Path(folder)), load_tokenizer(Path(folder))
    if adapter != "none":
        model = PeftModel.from_pretrained(model, adapter).eval()
    with torch.no_grad():
        for question in read_questions(Path(questions)):
            print(json.dumps(scores(model, tokenizer, question, "sbp", "list").tolist()))


if __name__ == "__main__":
    main()
