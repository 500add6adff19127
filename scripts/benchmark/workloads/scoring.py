"""Scoring in steady state, against transformers."""

from functools import partial

from benchmark import rows
from benchmark.contest import Contest, Run, Runner, hold
from benchmark.process import Command, Output, Unavailable
from benchmark.rows import Row, at_least, at_most
from benchmark.subject import Subject, Task

ONE_BY_ONE = ("--per-call", "1")


def timed_calls(output: Output, field: str = "scores") -> Run:
    """From the lines of `anyorder time`, or of a peer that prints the like."""
    results = [result for call in output.lines for result in call["results"]]
    values = [value for result in results for value in result[field]]
    return Run(sum(call["seconds"] for call in output.lines), values, output.peak_bytes)


def pytorch_modes(subject: Subject, peer: str) -> dict[str, list[str]]:
    """Each way to run PyTorch on this device, and its flags."""
    modes: dict[str, dict[str, list[str]]] = {
        "cpu": {peer: []},
        "cuda": {f"{peer}, eager": [], f"{peer}, compiled": ["--compile"]},
        "wgpu": {},
    }
    return modes[subject.options.device]


def ours(subject: Subject, task: Task, *flags: str) -> Runner:
    return runner(subject, task, subject.anyorder("time", "--adapter", "none", *flags))


def runner(subject: Subject, task: Task, command: Command) -> Runner:
    field = "probabilities" if task.method == "vote" else "scores"
    run = partial(subject.run, [*command, "--method", task.method, "--data", task.path])
    return lambda: timed_calls(run(), field)


def against_pytorch(subject: Subject, task: Task, *flags: str) -> Contest:
    peers = {
        name: runner(subject, task, subject.peer("pytorch_time", *flags, *mode))
        for name, mode in pytorch_modes(subject, "PyTorch").items()
    }
    return hold(subject, ours(subject, task, *flags), peers)


def one_by_one(subject: Subject, work: str, task: Task, ratio: float, gpu_ms: float) -> list[Row]:
    contest = against_pytorch(subject, task, *ONE_BY_ONE)
    if subject.options.device == "wgpu":
        each = 1000 / len(task.questions)
        target = at_most(gpu_ms)
        return [rows.figures(work, task, contest, target, "ms", lambda run: run.seconds * each)]
    return [rows.speed(work, task, contest, at_least(ratio), subject.options.threads)]


def one_question(subject: Subject, size: int) -> list[Row]:
    return one_by_one(subject, "SBP, one question", subject.task("sbp", size), 1.5, gpu_ms=50)


def vote(subject: Subject, size: int) -> list[Row]:
    task = subject.task("vote", size, lambda question: len(question.options) == 4)
    return one_by_one(subject, "`vote`, 24 orders", task, 2.5, gpu_ms=300)


def whole_file(subject: Subject, size: int) -> list[Row]:
    task = subject.task("sbp", size)
    contest = against_pytorch(subject, task)
    found = [rows.speed("SBP, a file", task, contest, at_least(1.5), subject.options.threads)]
    if subject.options.device == "cpu":
        found.append(rows.memory("Peak memory, scoring", task, contest, at_most(1)))
    return found


def score_command(subject: Subject, task: Task) -> Command:
    return subject.anyorder("score", "--adapter", "none", "--json", "--data", task.path)


def memory_growth(subject: Subject, size: int) -> list[Row]:
    size = min(size, len(subject.sample) // 10)
    if not size:
        raise Unavailable("the sample has fewer than ten questions")
    tasks = [subject.task("sbp", count) for count in (size, 10 * size)]
    peaks = [subject.run(score_command(subject, task)).peak_bytes for task in tasks]
    return [rows.growth("Peak memory, ten times the rows", tasks[1], *peaks)]
