"""Builds tiny tokenizers of each common kind, with vocabularies learnt from the given questions.

No vocabulary has a merge that could cross the edge of a prompt's piece.
"""

import json
import re
from collections.abc import Sequence

from reference import Question, pieces
from tokenizers import (
    AddedToken,
    Regex,
    Tokenizer,
    decoders,
    models,
    normalizers,
    pre_tokenizers,
    processors,
    trainers,
)

BYTE_LEVEL_SIZE, SENTENCEPIECE_SIZE = 320, 400
START, END = "<s>", "<|endoftext|>"
LLAMA_TOKENS = ["<unk>", "<s>", "</s>"]
# Llama 3's. Its `\s+(?!\S)` leaves the last of several spaces to the next word.
LOOK_AHEAD = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def add_around(tokenizer: Tokenizer, template: str) -> Tokenizer:
    """Adds start and end tokens, as in `<s> $A </s>`."""
    added = [(token, tokenizer.token_to_id(token)) for token in template.split() if token != "$A"]
    tokenizer.post_processor = processors.TemplateProcessing(template, None, added)
    return tokenizer


def train_bytes(tokenizer: Tokenizer, texts: list[str]) -> Tokenizer:
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=BYTE_LEVEL_SIZE,
        special_tokens=[START, END],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return tokenizer


def byte_level(questions: list[Question], add_prefix_space: bool = False) -> Tokenizer:
    """GPT-2's kind."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    texts = [pieces(question, "standard", "list") for question in questions]
    return train_bytes(tokenizer, [text.prefix + text.suffix for text in texts])


def look_ahead(questions: list[Question], nfc: bool = False) -> Tokenizer:
    """Llama 3's kind or, with NFC, Qwen's."""
    tokenizer = Tokenizer(models.BPE())
    if nfc:
        tokenizer.normalizer = normalizers.NFC()
    split = pre_tokenizers.Split(Regex(LOOK_AHEAD), "isolated")
    as_bytes = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([split, as_bytes])
    # With runs of white space among the first merges, a pattern without its look-ahead shows.
    runs = ["  ", "   ", "\n\n"] * 100
    return train_bytes(tokenizer, words(questions) + runs)


def words(questions: list[Question]) -> list[str]:
    """Short answers and the template's words come often, so that each becomes one token."""
    often = ["Question", " Question", "Options", "Answer", " Answer", " ice", " A B C D E"]
    texts = []
    for question in questions:
        texts += [f" {question.question}", *(f" {option}" for option in question.options)]
        often += [f" {option}" for option in question.options if option.isalpha()]
    # Other characters are left to the bytes, or are unknown.
    return re.findall(r" ?[A-Za-zé]+|[0-9:?.-]", ":-.".join(texts + often * 10))


def learn_merges(questions: list[Question], size: int) -> tuple[list[str], list[tuple[str, str]]]:
    """Tokens and merges within words, with `▁` for a space."""
    tokenizer = Tokenizer(models.BPE())
    trainer = trainers.BpeTrainer(vocab_size=size, show_progress=False)
    tokenizer.train_from_iterator([word.replace(" ", "▁") for word in words(questions)], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), [(left, right) for left, right in model["merges"]]


def byte_fallback(
    questions: list[Question], special: Sequence[str], has_line_breaks: bool = False
) -> Tokenizer:
    """SentencePiece's BPE, before any handling of spaces."""
    fixed = [*special, *(f"<0x{byte:02X}>" for byte in range(256))]
    runs = [("▁", "▁"), ("\n", "\n")] if has_line_breaks else [("▁", "▁")]
    spaces = ["▁▁", "\n", "\n\n"] if has_line_breaks else ["▁▁"]
    learnt, merges = learn_merges(questions, SENTENCEPIECE_SIZE - len(fixed) - len(spaces))
    vocabulary = {token: index for index, token in enumerate(fixed + learnt + spaces)}
    tokenizer = Tokenizer(
        models.BPE(vocabulary, merges + runs, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    )
    tokenizer.add_special_tokens(list(special))
    return tokenizer


def restore_spaces(strips_first: bool) -> decoders.Decoder:
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    return decoders.Sequence([*steps, decoders.Strip(" ", left=1)] if strips_first else steps)


def prepend(
    questions: list[Question], around: str = "<s> $A", stripping: Sequence[str] = ()
) -> Tokenizer:
    """Llama 2's kind. Like Phi-3's chat tokens, those in `stripping` swallow the space after them."""
    tokenizer = byte_fallback(questions, LLAMA_TOKENS)
    steps = [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.decoder = restore_spaces(strips_first=True)
    tokenizer.add_special_tokens(
        [AddedToken(token, rstrip=True, normalized=False, special=True) for token in stripping]
    )
    return add_around(tokenizer, around)


def metaspace(questions: list[Question], scheme: str, split: bool) -> Tokenizer:
    """Mistral's kind."""
    tokenizer = byte_fallback(questions, [*LLAMA_TOKENS, "[INST]", "[/INST]"])
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace(prepend_scheme=scheme, split=split)
    tokenizer.decoder = restore_spaces(strips_first=True)
    return add_around(tokenizer, "<s> $A")


def replace_only(questions: list[Question], special: Sequence[str]) -> Tokenizer:
    """Gemma's kind, which puts no `▁` before a text."""
    tokenizer = byte_fallback(questions, special, has_line_breaks=True)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.decoder = restore_spaces(strips_first=False)
    return add_around(tokenizer, "<bos> $A")


def unigram(questions: list[Question]) -> Tokenizer:
    """T5's kind: any white space is one space, and what the vocabulary lacks is unknown."""
    special = ["<pad>", "</s>", "<unk>"]
    # Unigram's own trainer gives other scores on each run.
    learnt, _ = learn_merges(questions, 120)
    scored = [(token, -5 - index / 64) for index, token in enumerate(learnt)]
    tokenizer = Tokenizer(models.Unigram([(token, 0.0) for token in special] + scored, unk_id=2))
    tokenizer.add_special_tokens(special)
    steps = [normalizers.NFKC(), normalizers.Replace(Regex(r"\s+"), " ")]
    tokenizer.normalizer = normalizers.Sequence(steps)
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.decoder = decoders.Metaspace()
    return add_around(tokenizer, "$A </s>")
