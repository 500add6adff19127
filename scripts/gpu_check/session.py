"""Running anyorder against a deadline."""

import json
import os
import random
import signal
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

ROOT = Path(__file__).resolve().parent.parent.parent


class Failure(Exception):
    """Ends one step, and is shown in its row."""


@dataclass
class Session:
    binary: str
    device: str
    model: str
    data: Path | None
    scratch: Path
    # Of the step that is running, by time.monotonic.
    deadline: float = 0

    def output(self, *command: object, **variables: str) -> str:
        """The whole process group is killed at the deadline, since a benchmark has children."""
        with subprocess.Popen(
            list(map(str, command)),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | variables,
            start_new_session=True,
        ) as child:
            try:
                stdout, stderr = child.communicate(timeout=self.deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                raise Failure("it ran out of time") from None
            finally:
                if child.poll() is None:
                    os.killpg(child.pid, signal.SIGKILL)
        if child.returncode:
            raise Failure((stderr.strip() or f"status {child.returncode}").splitlines()[-1])
        return stdout

    def json(self, *arguments: object) -> list[Any]:
        lines = self.output(self.binary, *arguments, "--json").splitlines()
        return [json.loads(line) for line in lines]

    def run(self, *arguments: object, on_cpu: bool = False) -> list[Any]:
        return self.json(*arguments, "--device", "cpu" if on_cpu else self.device)

    def new_folder(self) -> Path:
        return Path(mkdtemp(dir=self.scratch))

    def questions(self, count: int) -> list[object]:
        """The flags for a sample of the user's file, or for sums of about the length of ARC's."""
        if self.data:
            return ["--data", self.data, "--limit", count]
        path, numbers = self.new_folder() / "questions.jsonl", random.Random(0)
        with path.open("w") as file:
            for _ in range(count):
                a, b, answer = numbers.randrange(99), numbers.randrange(99), numbers.randrange(4)
                text = f"A farmer has {a} sheep in one field and {b} in another. How many has she?"
                options = [f"{a + b + slot - answer} sheep in all" for slot in range(4)]
                print(
                    json.dumps({"question": text, "options": options, "answer": answer}), file=file
                )
        return ["--data", path]
