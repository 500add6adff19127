"""LoRA training, against PEFT."""

from dataclasses import replace
from functools import partial

from reference import Question

from benchmark import rows
from benchmark.contest import Run, hold
from benchmark.process import Output, Unavailable
from benchmark.rows import Row, at_least, at_most
from benchmark.subject import Subject, Task
from benchmark.workloads.scoring import pytorch_modes


def can_train_on(question: Question) -> bool:
    return question.answer is not None and len(set(question.options)) > 1


def training_task(subject: Subject, size: int) -> Task:
    """With frozen weights, the backward pass needs as much arithmetic as the forward pass."""
    task = subject.task("sbp", size, can_train_on)
    return replace(task, operations=2 * task.operations)


def train(subject: Subject, task: Task, batch: int, epochs: int = 1) -> Output:
    files = ["--data", task.path, "--out", subject.new_folder() / "adapter"]
    settings = ["--batch", batch, "--epochs", epochs, "--holdout", 0]
    return subject.run(subject.anyorder("train", "--json", *files, *settings))


def epoch(output: Output) -> Run:
    """The time that all steps would take at the pace of those after the first, and its loss."""
    timed = zip(output.arrivals, output.lines, strict=True)
    arrivals, steps = zip(
        *[(at, line) for at, line in timed if line["event"] == "step"], strict=True
    )
    tokens = [step["tokens"] for step in steps]
    seconds = (arrivals[-1] - arrivals[0]) * sum(tokens) / sum(tokens[1:])
    return Run(seconds, [steps[0]["loss"]], output.peak_bytes)


def against_peft(subject: Subject, steps: int, batch: int, ratio: float) -> list[Row]:
    task = training_task(subject, batch * (steps + 1))
    if len(task.questions) <= batch:
        raise Unavailable(f"the sample has no more than {batch} questions to train on")
    # anyorder shuffles. Only a file of one batch makes its first step the same as PEFT's.
    first_loss = train(subject, training_task(subject, batch), batch).lines[0]["loss"]

    def ours() -> Run:
        return replace(epoch(train(subject, task, batch)), values=[first_loss])

    def peft(mode: list[str]) -> Run:
        command = subject.peer("peft_train", "--data", task.path, "--batch", batch, *mode)
        return epoch(subject.run(command))

    modes = pytorch_modes(subject, "PEFT")
    contest = hold(subject, ours, {name: partial(peft, mode) for name, mode in modes.items()})
    work = f"LoRA training, batch {batch}"
    found = [rows.speed(work, task, contest, at_least(ratio), subject.options.threads)]
    if subject.options.device == "cpu":
        found.append(rows.memory("Peak memory, training", task, contest, at_most(1)))
    return found


def small_batches(subject: Subject, steps: int) -> list[Row]:
    return against_peft(subject, steps, 4, ratio=3 if subject.options.device == "cuda" else 1.5)


def large_batches(subject: Subject, steps: int) -> list[Row]:
    return against_peft(subject, steps, 64, ratio=1.5)


def memory_growth(subject: Subject, steps: int) -> list[Row]:
    # The first step packs the transposed weights, so only the second reaches the full peak.
    task = training_task(subject, 4 * max(2, steps))
    peaks = [train(subject, task, 4, epochs).peak_bytes for epochs in (1, 10)]
    return [rows.growth("Peak memory, ten epochs of training", task, *peaks)]
