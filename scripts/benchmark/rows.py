"""What a workload reports."""

from collections.abc import Callable
from dataclasses import dataclass, field
from statistics import median

from benchmark.contest import Contest, Run
from benchmark.subject import Task


@dataclass(frozen=True)
class Target:
    """A bound on anyorder's figure divided by the peer's, or on the figure where there is none."""

    bound: float
    is_upper: bool


def at_least(bound: float) -> Target:
    return Target(bound, is_upper=False)


def at_most(bound: float) -> Target:
    return Target(bound, is_upper=True)


@dataclass
class Row:
    work: str
    unit: str = ""
    target: Target | None = None
    # A figure for each round.
    ours: list[float] = field(default_factory=list)
    theirs: list[float] = field(default_factory=list)
    peer: str = ""
    # The largest gap between the two sides' results.
    difference: float | None = None
    questions: int = 0
    tokens: int = 0
    # These two give a CPU's tokens a second as a share of the peak.
    operations: int = 0
    threads: int = 0
    note: str = ""

    def ratios(self) -> list[float]:
        return [ours / theirs for ours, theirs in zip(self.ours, self.theirs, strict=False)]

    def is_met(self) -> bool | None:
        judged = self.ratios() if self.peer else self.ours
        if not self.target or not judged:
            return None
        found = median(judged)
        return found <= self.target.bound if self.target.is_upper else found >= self.target.bound


def figures(
    work: str,
    task: Task,
    contest: Contest,
    target: Target | None,
    unit: str,
    figure: Callable[[Run], float],
) -> Row:
    return Row(
        work,
        unit,
        target,
        ours=list(map(figure, contest.ours)),
        theirs=list(map(figure, contest.theirs)),
        peer=contest.peer,
        difference=contest.difference,
        questions=len(task.questions),
        tokens=task.tokens,
        note=contest.note,
    )


def speed(work: str, task: Task, contest: Contest, target: Target | None, threads: int) -> Row:
    row = figures(work, task, contest, target, "tokens/s", lambda run: task.tokens / run.seconds)
    row.operations, row.threads = task.operations, threads
    return row


def memory(work: str, task: Task, contest: Contest, target: Target) -> Row:
    return figures(work, task, contest, target, "MB", lambda run: run.peak_bytes / 1e6)


def growth(work: str, task: Task, short: int, long: int) -> Row:
    """From the peak bytes of a run and of one ten times as large. Flat means within a tenth."""
    contest = Contest("anyorder, a tenth of the work", [Run(0, [], long)], [Run(0, [], short)])
    return memory(work, task, contest, at_most(1.1))
