"""Writes a tokenizer in each common form, and the ids that transformers gives whole prompts."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import fixture_forms as forms
from reference import Chat, Question, load_auto_tokenizer, tokenise

FORMS = {
    "prepend": forms.PREPEND,
    "prepend-overridden": forms.PREPEND_OVERRIDDEN,
    "prepend-rstrip": forms.RSTRIP,
    "metaspace-first": forms.METASPACE_FIRST,
    "metaspace-always": forms.METASPACE_ALWAYS,
    "gemma": forms.GEMMA,
    "unigram": forms.UNIGRAM,
    "prefix-space": forms.PREFIX_SPACE,
    "look-ahead": forms.LOOK_AHEAD,
    "nfc": forms.NFC,
}
QUESTIONS = [
    Question("Which is cold?", ["steam", "ice", "the Sun."], 1),
    # The last accent is a combining one, which NFC joins to its letter.
    Question("Which one is a drink?", ["é", "猫", "☕", "a   b", "cafe\u0301"], 2),
    Question("6 + 7 =", ["13", "-1", "(none)\nof these"], 0),
]


def ids(folder: Path, shot: Question) -> object:
    tokenizer, chat = load_auto_tokenizer(folder), Chat(folder)
    cases: dict[str, tuple[str, str, list[Question], Chat | None]] = {
        "list": ("standard", "list", [], None),
        "letters": ("standard", "letters", [], None),
        "cloze": ("cloze", "list", [], None),
        "shots": ("standard", "list", [shot], None),
        "chat": ("standard", "list", [], chat),
        "shots chat": ("standard", "list", [shot], chat),
    }

    def of(question: Question, case: str) -> object:
        sets, answers = tokenise(tokenizer, question, *cases[case])
        prompt = [token for branches in sets for branch in branches for token in branch]
        return {"prompt": prompt, "answers": answers}

    return {case: [of(question, case) for question in QUESTIONS] for case in cases}


def write_tokenizers(out: Path, shot: Question) -> None:
    shutil.rmtree(out, ignore_errors=True)
    for name, form in FORMS.items():
        (out / name).mkdir(parents=True)
        form.write([*QUESTIONS, shot], out / name)
    expected = {
        "questions": [asdict(question) for question in QUESTIONS],
        "shot": asdict(shot),
        "forms": {name: ids(out / name, shot) for name in FORMS},
    }
    (out / "expected.json").write_text(json.dumps(expected, separators=(",", ":")) + "\n")
