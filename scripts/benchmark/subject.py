"""A model under test, and the tasks that it is given."""

import json
import random
from argparse import Namespace
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from huggingface_hub import snapshot_download
from reference import Question, load_tokenizer

from benchmark.arithmetic import count_weights, operations
from benchmark.layout import Layout, layouts
from benchmark.process import Command, Output, Unavailable, python, run, say

MODEL_FILES = ["config.json", "tokenizer.json", "model*.safetensors", "model*.index.json"]
# The default sizes suit SmolLM2-135M's blocks. A larger model gets fewer rows.
SIZED_FOR_WEIGHTS = 106_000_000


@dataclass(frozen=True)
class Task:
    method: str
    questions: list[Question]
    path: Path
    layouts: list[Layout]
    operations: int

    @property
    def tokens(self) -> int:
        return sum(len(layout.tokens) for layout in self.layouts)


class Subject:
    def __init__(self, model: str, options: Namespace, scratch: Path) -> None:
        self.name, self.options, self.scratch = Path(model).name, options, scratch
        found = Path(model).is_dir()
        self.folder = Path(model if found else snapshot_download(model, allow_patterns=MODEL_FILES))
        self.weights, self.tokenizer = count_weights(self.folder), load_tokenizer(self.folder)

    @cached_property
    def sample(self) -> list[Question]:
        """anyorder reads the file, so every format that it knows will do."""
        say(f"{self.name}: sampling {self.options.data}")
        limit = self.options.sample or self.scaled(200 if self.options.device == "cpu" else 2048)
        command = self.anyorder("score", "--adapter", "none", "--method", "cloze", "--json")
        rows = self.run([*command, "--data", self.options.data, "--limit", limit]).lines
        random.Random(0).shuffle(rows)
        return [Question(row["question"], row["options"], row.get("answer")) for row in rows]

    def scaled(self, size: int) -> int:
        return max(1, round(size * min(1, SIZED_FOR_WEIGHTS / self.weights.blocks)))

    def task(
        self, method: str, size: int, suits: Callable[[Question], bool] = lambda _: True
    ) -> Task:
        """Of the sample's first questions that suit it; a small file may not have enough."""
        questions = list(filter(suits, self.sample))[:size]
        if not questions:
            raise Unavailable("the sample has no suitable question")
        path = self.new_folder() / "questions.jsonl"
        path.write_text("".join(json.dumps(asdict(question)) + "\n" for question in questions))
        asked = [list(layouts(self.tokenizer, question, method)) for question in questions]
        needed = sum(operations(self.weights, orders) for orders in asked)
        return Task(method, questions, path, [one for orders in asked for one in orders], needed)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def anyorder(self, subcommand: str, *arguments: object) -> Command:
        precision = ["--precision", "bf16"] if self.options.device == "cuda" else []
        return [self.options.binary, subcommand, *self.placement(), *precision, *arguments]

    def peer(self, module: str, *arguments: object) -> Command:
        return python(f"peers.{module}", *self.placement(), *arguments)

    def placement(self) -> Command:
        return ["--model", self.folder, "--device", self.options.device]

    def run(self, command: Command, **variables: str) -> Output:
        return run(command, self.options.threads, **variables)
