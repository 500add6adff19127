"""anyorder's scores, computed with transformers and PEFT.

It shares no design with the Rust code: every answer gets a pass of its own, options are never
sorted, and only Set-Based Prompting passes a mask or positions.

    python scripts/reference.py MODEL ADAPTER QUESTIONS.jsonl

prints each question's SBP scores under the adapter, as a line of JSON.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase

import torch
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM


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


def parallel_inputs(prefix: int, options: list[int], rest: int) -> dict[str, torch.Tensor]:
    """The positions and the mask of SBP, from the lengths of the pieces."""
    positions, owners = list(range(prefix)), [-1] * prefix
    for index, length in enumerate(options):
        positions += range(prefix, prefix + length)
        owners += [index] * length
    positions += range(prefix + max(options), prefix + max(options) + rest)
    owner = torch.tensor(owners + [-1] * rest)
    rivals = (owner[:, None] >= 0) & (owner[None, :] >= 0) & (owner[:, None] != owner[None, :])
    hidden = rivals | torch.ones_like(rivals).triu(1)
    mask = torch.zeros(hidden.shape).masked_fill(hidden, torch.finfo(torch.float32).min)
    return {"position_ids": torch.tensor([positions]), "attention_mask": mask[None, None]}


def scores(
    model: torch.nn.Module, tokenizer: Tokenizer, question: Question, method: str, template: str
) -> torch.Tensor:
    """Each option's mean log-probability."""

    def encode(text: str, opens_prompt: bool = False) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=opens_prompt).ids)

    text = pieces(question, method, template)
    prefix, suffix = encode(text.prefix, opens_prompt=True), encode(text.suffix)
    options = [encode(option) for option in text.options]
    prompt = prefix + [token for option in options for token in option] + suffix
    means = []
    for answer in map(encode, text.answers):
        lengths = (len(prefix), [len(option) for option in options], len(suffix) + len(answer))
        extra = parallel_inputs(*lengths) if method == "sbp" else {}
        logits = model(input_ids=torch.tensor([prompt + answer]), **extra).logits[0]
        log_probs = logits[len(prompt) - 1 : -1].log_softmax(-1)
        means.append(log_probs[range(len(answer)), answer].mean())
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

    folder, adapter, questions = map(Path, sys.argv[1:])
    model = PeftModel.from_pretrained(load_model(folder), adapter).eval()
    tokenizer = load_tokenizer(folder)
    with torch.no_grad():
        for question in read_questions(questions):
            print(json.dumps(scores(model, tokenizer, question, "sbp", "list").tolist()))


if __name__ == "__main__":
    main()
