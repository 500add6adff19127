"""Runs anyorder and a peer in turn, and checks that they computed the same."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from benchmark.process import Failure, Unavailable
from benchmark.subject import Subject

# bf16 keeps 8 bits of each value, and the two sides round in different places.
TOLERANCES = {"cpu": 1e-3, "cuda": 0.25}


@dataclass(frozen=True)
class Run:
    seconds: float
    # What both sides must agree on.
    values: list[float]
    peak_bytes: int = 0


Runner = Callable[[], Run]


@dataclass
class Contest:
    peer: str
    ours: list[Run] = field(default_factory=list)
    theirs: list[Run] = field(default_factory=list)
    difference: float | None = None
    note: str = ""


def largest_difference(ours: Run, theirs: Run, peer: str, tolerance: float) -> float:
    if not ours.values or len(ours.values) != len(theirs.values):
        raise Failure(f"anyorder gave {len(ours.values)} values and {peer} {len(theirs.values)}")
    pairs = list(zip(ours.values, theirs.values, strict=True))
    for index, (our, their) in enumerate(pairs):
        if not abs(our - their) <= tolerance:  # NaN fails too.
            raise Failure(f"anyorder and {peer} disagree on value {index}: {our} and {their}")
    return max(abs(our - their) for our, their in pairs)


def hold(subject: Subject, ours: Runner, peers: Mapping[str, Runner]) -> Contest:
    """`peers` are ways to run one peer. All run in the first round, and the fastest stays."""
    contest = Contest(next(iter(peers), ""))
    tolerance = TOLERANCES[subject.options.device] if peers else 0
    for _ in range(subject.options.rounds):
        contest.ours.append(ours())
        try:
            runs = {name: runner() for name, runner in peers.items()}
        except Unavailable as reason:
            contest.note, contest.theirs, peers, runs = f"peer not measured: {reason}", [], {}, {}
        for name, run in runs.items():
            difference = largest_difference(contest.ours[-1], run, name, tolerance)
            contest.difference = max(contest.difference or 0, difference)
        if runs:
            contest.peer, fastest = min(runs.items(), key=lambda entry: entry[1].seconds)
            contest.theirs.append(fastest)
            peers = {contest.peer: peers[contest.peer]}
    return contest
