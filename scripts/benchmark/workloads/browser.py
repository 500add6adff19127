"""wasm SIMD on one thread, against onnxruntime-web in the same Chromium."""

import sys
from dataclasses import asdict

import torch
from reference import Question

from benchmark import chromium, rows
from benchmark.batch import collate, option_scores
from benchmark.contest import Run, hold
from benchmark.layout import Layout, layouts
from benchmark.process import Command, Unavailable, server
from benchmark.rows import Row, at_least
from benchmark.subject import Subject, Task
from benchmark.workloads.converted import converted

# Not one of the timed questions, since the worker remembers its results.
WARM_UP = Question(
    "Which gas do plants take in from the air when they make sugar in sunlight?",
    ["the oxygen that animals breathe", "carbon dioxide", "helium", "vapour from the sea"],
    1,
)


def in_worker(subject: Subject, task: Task) -> Run:
    options = subject.options
    model = ["--model", subject.folder, "--adapter", "none"]
    serve = [options.binary, "serve", *model, "--port", 0, "--site", options.site]
    with server(serve, "Serving at ") as address:
        # The app's own page would compete for the processor.
        questions = list(map(asdict, [WARM_UP, *task.questions]))
        _, *passes = chromium.call(f"{address}site.json", "anyorder.js", questions)
    return Run(seconds(passes), [value for one in passes for value in one.values])


def feeds(layout: Layout) -> dict[str, object]:
    return {
        name: {"shape": list(tensor.shape), "values": tensor.flatten().long().tolist()}
        for name, tensor in collate([[layout]])._asdict().items()
    }


def in_onnxruntime(subject: Subject, task: Task) -> Run:
    site = subject.new_folder()
    (site / "model").symlink_to(converted(subject, "to_onnx"))
    (site / "runtime").symlink_to(subject.options.tools / "onnx/node_modules/onnxruntime-web/dist")
    inputs = list(map(feeds, [*layouts(subject.tokenizer, WARM_UP, "sbp"), *task.layouts]))
    serve: Command = [sys.executable, "-u", "-m", "http.server", "-b", "127.0.0.1", "-d", site, 0]
    with server(serve, "Serving HTTP on 127.0.0.1 port ", quiet=True) as announced:
        try:
            page = f"http://127.0.0.1:{announced.split()[0]}/"
            _, *passes = chromium.call(page, "onnxruntime.js", inputs)
        except chromium.PageFailure as failure:
            raise Unavailable(str(failure)) from failure
    values = torch.tensor([value for one in passes for value in one.values])
    return Run(seconds(passes), torch.cat(option_scores(values, task.layouts)).tolist())


def seconds(passes: list[chromium.Pass]) -> float:
    return sum(one.milliseconds for one in passes) / 1000


def one_question(subject: Subject, size: int) -> list[Row]:
    task = subject.task("sbp", size)
    peers = {"onnxruntime-web": lambda: in_onnxruntime(subject, task)}
    contest = hold(subject, lambda: in_worker(subject, task), peers)
    return [rows.speed("Browser, SBP, one thread", task, contest, at_least(1), threads=1)]
