"""The command line. It needs only the standard library, so it can run before any set-up.

Run as a program, it checks the arguments and prints the chosen workloads.
"""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

MODELS = ["HuggingFaceTB/SmolLM2-135M-Instruct", "HuggingFaceTB/SmolLM2-360M-Instruct"]
# The devices that a workload runs on, and its size on each: questions, or steps of training.
SIZES = {
    "question": {"cpu": 8, "wgpu": 32},
    "file": {"cpu": 32, "cuda": 2048},
    "vote": {"cpu": 6, "wgpu": 16},
    "train": {"cpu": 5, "cuda": 64},
    "train-64": {"cuda": 16},
    "start": {"cpu": 1},
    "warm-up": {"cuda": 1},
    "file-growth": {"cpu": 16},
    "train-growth": {"cpu": 2},
    "llama": {"cpu": 8},
    "browser": {"cpu": 5},
}


def count(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("it must be at least 1")
    return int(text)


def size(text: str) -> tuple[str, int]:
    name, _, number = text.partition("=")
    if name not in SIZES:
        raise ArgumentTypeError(f"there is no workload {name!r}")
    return name, count(number)


def parse() -> Namespace:
    parser = ArgumentParser(
        "scripts/bench",
        description="Times anyorder beside its peers, and checks that their scores agree.",
        epilog="ANYORDER_BIN and ANYORDER_SITE name a ready binary and web app, to skip the builds.",
    )
    add = parser.add_argument
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    add("--data", type=Path, required=True, metavar="FILE", help="any file that anyorder reads")
    add("--model", action="append", help="an id or a folder; repeatable (SmolLM2 135M and 360M)")
    add("--only", nargs="+", choices=SIZES, metavar="WORK", help=f"some of: {', '.join(SIZES)}")
    add("--device", choices=["cpu", "cuda", "wgpu"], default="cpu")
    add("--rounds", type=count, default=3, metavar="N", help="how often each side runs (3)")
    add("--threads", type=count, default=cores, metavar="N", help="for both sides (all cores)")
    add("--size", type=size, nargs="+", default=[], metavar="WORK=N", help="questions or steps")
    add("--sample", type=count, metavar="N", help="how many rows to draw the questions from")
    add("--json", type=Path, metavar="FILE", help="where to write every round's figures")
    options = parser.parse_args()

    possible = [name for name, sizes in SIZES.items() if options.device in sizes]
    options.only, options.model = options.only or possible, options.model or MODELS
    if impossible := set(options.only) - set(possible):
        parser.error(f"not measured on {options.device}: {', '.join(sorted(impossible))}")
    if not options.data.is_file():
        parser.error(f"{options.data} is not a file")
    if options.json and not options.json.parent.is_dir():
        parser.error(f"{options.json.parent} is not a folder")
    return options


if __name__ == "__main__":
    print("Workloads:", *parse().only)
