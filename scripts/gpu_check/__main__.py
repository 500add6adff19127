"""Runs the steps, and prints each row as soon as it is known."""

import os
import shutil
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

from gpu_check.session import ROOT, Failure, Session
from gpu_check.steps import STEPS, Row

SECONDS = 590


def parse() -> Namespace:
    parser = ArgumentParser(
        "scripts/gpu-check",
        description="Compares a GPU with the CPU, trains on it and times it, within ten minutes.",
    )
    built = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "release" / "anyorder"
    binary = os.environ.get("ANYORDER_BIN") or (str(built) if built.exists() else "anyorder")
    add = parser.add_argument
    add("--binary", default=binary, help="the one that was built here, else the installed one")
    add("--device", choices=["cuda", "wgpu"], help="the one that `--device auto` takes")
    add("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="an id or a folder")
    add("--data", type=Path, metavar="FILE", help="questions with answers (generated sums)")
    add("--seconds", type=int, default=SECONDS, metavar="N", help=f"for all steps ({SECONDS})")
    options = parser.parse_args()
    if not shutil.which(options.binary):
        parser.error(f"{options.binary} was not found; run scripts/install, or give --binary")
    return options


def describe_device(session: Session) -> str:
    """Also settles the session's device."""
    gpus = [offer for offer in session.json("devices") if offer["device"] != "cpu"]
    for offer in gpus:
        is_wanted = offer["device"] == session.device if session.device else offer["auto"]
        if is_wanted and offer["available"]:
            session.device = offer["device"]
            return f"{offer['device']}: {offer['detail']}"
    found = "; ".join(f"{offer['device']}: {offer['detail']}" for offer in gpus)
    raise Failure(f"there is no GPU to check ({found})")


def show(row: Row) -> None:
    verdict = {True: "yes", False: "**no**", None: ""}[row.passed]
    print("|", " | ".join([row.what, row.result.replace("|", "/"), row.bound, verdict]), "|")


def main() -> None:
    options, failed = parse(), False
    end = time.monotonic() + options.seconds
    with TemporaryDirectory() as scratch:
        session = Session(
            options.binary, options.device, options.model, options.data, Path(scratch), end
        )
        version = session.output(options.binary, "--version").strip()
        print(f"{version}, {Path(options.model).name}, {describe_device(session)}\n")
        print("| Check | Result | Bound | Passed |\n|---|---|---|---|")
        for name, step, seconds in STEPS:
            session.deadline = min(end, time.monotonic() + seconds)
            try:
                for row in step(session):
                    show(row)
                    failed |= row.passed is False
            except Failure as failure:
                show(Row(name, str(failure), passed=False))
                failed = True
    sys.exit(failed)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"error: {failure}")
