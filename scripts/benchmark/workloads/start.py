"""From a process's start to its first answer."""

from functools import partial

from benchmark import rows
from benchmark.contest import Contest, Run, hold
from benchmark.process import Command, python
from benchmark.rows import Row, at_most
from benchmark.subject import Subject
from benchmark.workloads.scoring import score_command


def first_answer(subject: Subject, command: Command, **variables: str) -> Run:
    output = subject.run(command, **variables)
    return Run(output.arrivals[0], output.lines[0]["scores"])


def cold_start(subject: Subject, size: int) -> list[Row]:
    task = subject.task("sbp", size)
    ours = partial(first_answer, subject, score_command(subject, task))
    theirs = partial(first_answer, subject, python("peers.pytorch", subject.folder, task.path))
    for untimed in ours, theirs:  # Fills the page cache, and writes Python's bytecode.
        untimed()
    contest = hold(subject, ours, {"Python": theirs})
    work = "Start to first answer"
    return [rows.figures(work, task, contest, at_most(0.25), "s", lambda run: run.seconds)]


def warm_up(subject: Subject, size: int) -> list[Row]:
    task = subject.task("sbp", size)
    empty, filled = Contest(""), Contest("")
    for _ in range(subject.options.rounds):
        # The driver has a cache of its own.
        caches = {name: str(subject.new_folder()) for name in ("XDG_CACHE_HOME", "CUDA_CACHE_PATH")}
        for contest in empty, filled:
            contest.ours.append(first_answer(subject, score_command(subject, task), **caches))
    return [
        rows.figures(f"Warm-up, {state}", task, contest, at_most(limit), "s", lambda r: r.seconds)
        for state, contest, limit in [("no kernels yet", empty, 60), ("kernels cached", filled, 10)]
    ]
