"""Runs the chosen workloads on each model, and prints the table."""

import json
import os
import sys
from argparse import Namespace
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmark import machine, report
from benchmark.contest import TOLERANCES
from benchmark.options import SIZES, parse
from benchmark.process import Failure, Unavailable, say
from benchmark.rows import Row
from benchmark.subject import Subject
from benchmark.workloads import WORKLOADS


def with_tools(options: Namespace) -> Namespace:
    """Adds what scripts/bench has built and installed."""
    options.binary, options.site = os.environ["ANYORDER_BIN"], os.environ["ANYORDER_SITE"]
    options.tools = Path(os.environ["ANYORDER_TOOLS"]).resolve()
    options.no_llama = os.environ.get("WHY_NO_LLAMA")
    return options


def measure(subject: Subject, name: str) -> list[Row]:
    options = subject.options
    size = dict(options.size).get(name) or subject.scaled(SIZES[name][options.device])
    say(f"{subject.name}: {name}")
    try:
        return WORKLOADS[name](subject, size)
    except Unavailable as reason:
        return [Row(name, note=f"not measured: {reason}")]


def measure_model(subject: Subject, rows: list[Row], peak: machine.Peak) -> None:
    options = subject.options
    if options.device == "cpu":
        for threads in {options.threads, 1} if "browser" in options.only else {options.threads}:
            peak.measure(threads)
    for name in options.only:
        for row in measure(subject, name):
            rows.append(row)
            say(report.line(report.cells(row, peak)))


def main() -> None:
    options = with_tools(parse())
    setting = f"{options.data.name}, {options.device}, {options.threads} thread(s)"
    setting += f", {options.rounds} round(s)"
    if tolerance := TOLERANCES.get(options.device):
        setting += f", results must agree within {tolerance:g}"
    facts = {"Run": setting, **machine.describe(options)}
    results: dict[str, list[Row]] = {}
    peak = machine.Peak()
    try:
        for model in options.model:
            with TemporaryDirectory() as scratch:
                rows = results.setdefault(model, [])
                measure_model(Subject(model, options, Path(scratch)), rows, peak)
    except BaseException:
        facts["Incomplete"] = "the run stopped early"
        raise
    finally:
        print(report.markdown(results, facts, peak), flush=True)
        if options.json:
            raw = {model: list(map(asdict, rows)) for model, rows in results.items()}
            record = {"facts": facts, "peak": peak.rates, "results": raw}
            options.json.write_text(json.dumps(record, indent=2) + "\n")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(f"error: {failure}")
