"""anyorder's scores, computed with transformers and PEFT.

It shares no design with the Rust code: ids are cut from the whole text, every answer gets a pass of
its own, options are never sorted, and only Set-Based Prompting and Set-LLM pass a mask or
positions.

    python scripts/reference.py MODEL ADAPTER QUESTIONS.jsonl

prints each question's SBP scores as a line of JSON. MODEL is a folder; ADAPTER is one, or `none`.
"""

import json
import sys
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice, pairwise
from pathlib import Path
from string import ascii_uppercase

import torch
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedConfig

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


class Chat:
    """A folder's chat template, and a tokenizer that reads the special tokens which it writes."""

    def __init__(self, folder: Path) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(folder)

    def around(self, message: str) -> tuple[str, str]:
        """The template's text before and after the user's message."""
        if any(token in message for token in self.tokenizer.all_special_tokens):
            raise ValueError(f"transformers would read a special token in {message!r}")
        text = self.tokenizer.apply_chat_template(
            [{"role": "user", "content": message}], tokenize=False, add_generation_prompt=True
        )
        before, after = text.split(message)
        return before, after

    def encode(self, text: str) -> Tokens:
        return list(self.tokenizer.encode(text, add_special_tokens=False))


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


def encode(tokenizer: Tokenizer, text: str, opens_prompt: bool = False) -> Tokens:
    """The ids of a text of its own, with start tokens if it opens the prompt, and no end token."""
    encoding = tokenizer.encode(text, add_special_tokens=opens_prompt)
    tokens, is_added = list(encoding.ids), list(encoding.special_tokens_mask)
    while not all(is_added) and is_added.pop():
        tokens.pop()
    return tokens


def cut(encoder: Callable[[str], Tokens], texts: list[str]) -> list[Tokens]:
    """The ids of the joined texts, cut where each text ends."""
    whole, edges = encoder("".join(texts)), [0]
    for text in accumulate(texts):
        tokens = encoder(text)
        if tokens != whole[: len(tokens)]:
            # The whole text then has no ids for the pieces, so each is read after a plain word.
            warnings.warn("a token spans two pieces, so they are read apart", stacklevel=1)
            skipped = len(encoder("word"))
            return [encoder(texts[0]), *(encoder(f"word{own}")[skipped:] for own in texts[1:])]
        edges.append(len(tokens))
    return [whole[start:end] for start, end in pairwise(edges)]


def prompt_texts(
    question: Question, method: str, template: str, shots: Sequence[Question], chat: Chat | None
) -> list[list[str]]:
    """The text of each branch of each set."""
    sets, gap = [], ""
    for shot in shots:
        text = pieces(shot, method, template)
        sets += [[gap + text.prefix], text.options, [text.suffix], [text.answers[shot.answer]]]
        gap = "\n\n"
    text = pieces(question, method, template)
    sets += [[gap + text.prefix], text.options]
    if not chat:
        return [*sets, [text.suffix]]
    before, after = chat.around("".join(map("".join, sets)))
    return [[before + sets[0][0]], *sets[1:], [after + text.suffix.lstrip()]]


def tokenise(
    tokenizer: Tokenizer,
    question: Question,
    method: str,
    template: str,
    shots: Sequence[Question] = (),
    chat: Chat | None = None,
) -> tuple[list[Branches], Branches]:
    """The prompt's sets, and the answers."""
    sets = prompt_texts(question, method, template, shots, chat)
    texts = [text for branches in sets for text in branches]
    answer_texts = pieces(question, method, template).answers
    if template == "paper" and method != "cloze":
        if chat:
            raise ValueError("the paper's template has no reference inside a chat template")
        # The SBP authors' code reads each piece as a text of its own.
        prompt = [encode(tokenizer, text, index == 0) for index, text in enumerate(texts)]
        answers = [encode(tokenizer, text) for text in answer_texts]
    else:
        encoder = chat.encode if chat else partial(encode, tokenizer, opens_prompt=True)
        prompt = cut(encoder, texts)
        answers = [cut(encoder, ["".join(texts), text])[1] for text in answer_texts]
    remaining = iter(prompt)
    return [list(islice(remaining, len(branches))) for branches in sets], answers


def parallel_inputs(
    model: torch.nn.Module, sets: list[Branches], two_way: bool
) -> dict[str, torch.Tensor]:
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
    return {"position_ids": positions[None], "attention_mask": masks(model, hidden, positions)}


def masks(
    model: torch.nn.Module, hidden: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor | dict[str, torch.Tensor]:
    """One mask, or one per layer type. transformers adds no window to a mask that it is given."""

    def additive(hidden: torch.Tensor) -> torch.Tensor:
        zeros = torch.zeros(1, 1, *hidden.shape, dtype=model.dtype)
        return zeros.masked_fill(hidden, torch.finfo(model.dtype).min)

    config = model.config.get_text_config()
    window = getattr(config, "sliding_window", None)
    if window is None:
        return additive(hidden)
    sliding = additive(hidden | (positions[:, None] - positions[None, :] >= window))
    if getattr(config, "layer_types", None) is None:
        return sliding
    return {"full_attention": additive(hidden), "sliding_attention": sliding}


def logits(model: torch.nn.Module, sets: list[Branches], method: str) -> torch.Tensor:
    """A row for each token, from one pass without a cache."""
    tokens = [token for branches in sets for branch in branches for token in branch]
    is_parallel = method in ["sbp", "set-llm"]
    extra = parallel_inputs(model, sets, method == "set-llm") if is_parallel else {}
    return model(input_ids=torch.tensor([tokens]), use_cache=False, **extra).logits[0]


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
    prompt, answers = tokenise(tokenizer, question, method, template, shots, chat)
    means = []
    for answer in answers:
        rows = logits(model, [*prompt, [answer]], method)[-len(answer) - 1 : -1]
        means.append(rows.log_softmax(-1)[range(len(answer)), answer].mean())
    return torch.stack(means)


def load_model(folder: Path, config: PreTrainedConfig | None = None) -> torch.nn.Module:
    config = config or AutoConfig.from_pretrained(folder)
    # The default attention silently leaves out the soft cap.
    is_capped = getattr(config.get_text_config(), "attn_logit_softcapping", None) is not None
    attention = "eager" if is_capped else None
    return AutoModelForCausalLM.from_pretrained(
        folder, config=config, dtype=torch.float32, attn_implementation=attention
    ).eval()


def load_tokenizer(folder: Path) -> Tokenizer:
    """The pipeline in tokenizer.json. Special tokens' strings are ordinary text to it."""
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.encode_special_tokens = True
    return tokenizer


def load_auto_tokenizer(folder: Path) -> Tokenizer:
    """Likewise the pipeline that transformers runs, which the tokenizer's class may replace."""
    if not (folder / "tokenizer_config.json").exists():
        return load_tokenizer(folder)
    auto = AutoTokenizer.from_pretrained(folder, split_special_tokens=True)
    tokenizer: Tokenizer = auto.backend_tokenizer
    return tokenizer


def read_questions(path: Path) -> list[Question]:
    return [Question(**json.loads(line)) for line in path.read_text("utf-8").splitlines()]


def main() -> None:
    from peft import PeftModel  # Here, so that it adds nothing to the benchmark's cold start.

    folder, adapter, questions = sys.argv[1:]
    model, tokenizer = load_model(Path(folder)), load_auto_tokenizer(Path(folder))
    if adapter != "none":
        model = PeftModel.from_pretrained(model, adapter).eval()
    with torch.no_grad():
        for question in read_questions(Path(questions)):
            print(json.dumps(scores(model, tokenizer, question, "sbp", "list").tolist()))


if __name__ == "__main__":
    main()
