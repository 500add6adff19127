"""What is checked and measured. Each step yields rows of the table."""

import json
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from statistics import mean
from typing import Any

from gpu_check.session import ROOT, Failure, Session

FIXTURES = ROOT / "tests" / "fixtures"
# Between them, these have every kernel.
TINY_MODELS = ["llama", "gemma2", "phi3", "gpt2", "mistral", "gemma3", "olmo2", "smollm3"]
# As `anyorder devices --check` has them. CUDA multiplies f32 as TF32.
TOLERANCES = {("wgpu", "f32"): 1e-3, ("cuda", "f32"): 3e-2, ("cuda", "bf16"): 0.15}


@dataclass(frozen=True)
class Row:
    what: str
    result: str
    bound: str = ""
    passed: bool | None = None


def gap(what: str, ours: list[float], theirs: list[float], bound: float) -> Row:
    largest = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    return Row(what, f"{largest:.1e}", f"≤ {bound:g}", largest <= bound)


def scores(rows: list[Any]) -> list[float]:
    return [score for row in rows for score in row["scores"]]


def precisions(session: Session) -> dict[str, float]:
    return {name: bound for (device, name), bound in TOLERANCES.items() if device == session.device}


def real_model(session: Session, precision: str) -> list[object]:
    return ["--model", session.model, "--adapter", "none", "--precision", precision]


def train(session: Session, *flags: object, on_cpu: bool = False) -> list[Any]:
    fixed = ["--holdout", 0, "--out", session.new_folder()]
    return session.run("train", *flags, *fixed, on_cpu=on_cpu)


def first_use(session: Session) -> Iterator[Row]:
    """The first run includes the device's own check, and compiling unless that is cached."""
    for what in ["First answer, first run", "First answer, second run"]:
        started = time.monotonic()
        session.run("score", "Which?", "one", "two", "--model", FIXTURES / "models" / "llama")
        yield Row(f"{what} (tiny model)", f"{time.monotonic() - started:.1f} s")


def agreement(session: Session) -> Iterator[Row]:
    questions = session.questions(16)
    on_cpu = session.run("score", *real_model(session, "f32"), *questions, on_cpu=True)
    for precision, bound in precisions(session).items():
        ours = session.run("score", *real_model(session, precision), *questions)
        yield gap(f"Scores against the CPU, {precision}", scores(ours), scores(on_cpu), bound)


def families(session: Session) -> Iterator[Row]:
    for name in TINY_MODELS:
        folder = FIXTURES / "models" / name
        flags = ["--model", folder, "--adapter", folder / "adapter"]
        ours = session.run("score", *flags, "--data", FIXTURES / "questions.jsonl")
        expected = json.loads((folder / "expected.json").read_text())["adapted"]["sbp list"]
        theirs = [score for row in expected for score in row]
        bound = precisions(session)["f32"]
        yield gap(f"Tiny `{name}` against transformers", scores(ours), theirs, bound)


def training(session: Session) -> Iterator[Row]:
    """Every step has the same eight questions, so the loss must fall."""
    flags = [*session.questions(8), "--dropout", 0]
    first = train(session, *real_model(session, "f32"), *flags, "--epochs", 1, on_cpu=True)[0]
    for precision, bound in precisions(session).items():
        steps = train(session, *real_model(session, precision), *flags, "--epochs", 20)
        ours = [steps[0][field] / first[field] for field in ["loss", "gradient_norm"]]
        what = f"First loss and gradient norm over the CPU's, minus 1, {precision}"
        yield gap(what, ours, [1, 1], bound)
        start, end = steps[0]["loss"], mean(step["loss"] for step in steps[-3:])
        yield Row(
            f"Loss over 20 steps, {precision}", f"{start:.3f} to {end:.3f}", "falls", end < start
        )


def speed(session: Session) -> Iterator[Row]:
    """anyorder's side of the benchmark's GPU rows."""
    model = real_model(session, list(precisions(session))[-1])
    for what, method, count in [
        ("SBP, one question", "sbp", 32),
        ("`vote`, 24 orders", "vote", 16),
    ]:
        calls = session.run(
            "time", *model, *session.questions(count), "--method", method, "--per-call", 1
        )
        yield Row(what, f"{1000 * mean(call['seconds'] for call in calls[1:]):.0f} ms")
    call = session.run("time", *model, *session.questions(1024))[0]
    yield Row("SBP, a file", f"{len(call['results']) / call['seconds']:.0f} questions/s")
    for batch, count in [(4, 32), (64, 8)]:
        # The difference of two runs leaves out loading and compiling.
        flags = [*model, *session.questions(batch * count), "--batch", batch]
        seconds, tokens = [], []
        for epochs in [1, 1, 2]:
            started = time.monotonic()
            tokens.append(
                sum(step["tokens"] for step in train(session, *flags, "--epochs", epochs))
            )
            seconds.append(time.monotonic() - started)
        rate = (tokens[2] - tokens[1]) / (seconds[2] - seconds[1])
        yield Row(f"LoRA training, batch {batch}", f"{rate:,.0f} tokens/s")


def beside_pytorch(session: Session) -> Iterator[Row]:
    if session.device != "cuda":
        return
    if not all(map(find_spec, ["torch", "transformers", "peft"])):
        yield Row("Beside PyTorch", "not measured: this Python lacks torch, transformers or peft")
        return
    record, data = session.new_folder() / "results.json", session.questions(2048)[1]
    tools = {"ANYORDER_BIN": session.binary, "ANYORDER_SITE": "", "ANYORDER_TOOLS": ""}
    for work in ["train", "file", "train-64"]:
        flags = ["--device", "cuda", "--model", session.model, "--rounds", 1, "--only", work]
        session.output(
            sys.executable, "-m", "benchmark", *flags, "--data", data, "--json", record, **tools
        )
        for row in json.loads(record.read_text())["results"][session.model]:
            if not row["theirs"]:
                raise Failure(row["note"])
            ratio, bound = row["ours"][0] / row["theirs"][0], row["target"]["bound"]
            yield Row(f"{row['work']}, over {row['peer']}", f"{ratio:.2f}", f"target {bound:g}")


# The most important first, each with its seconds. Time that one leaves goes to the last.
STEPS = [
    ("First use", first_use, 90),
    ("Agreement with the CPU", agreement, 90),
    ("A short training", training, 120),
    ("Families", families, 90),
    ("Speed", speed, 150),
    ("Beside PyTorch", beside_pytorch, 600),
]
