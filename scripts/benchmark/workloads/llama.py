"""Prompt processing, against llama.cpp. It has no SBP mask, so both sides run `standard`."""

import json
from dataclasses import asdict
from functools import partial

from benchmark import rows
from benchmark.contest import Run, hold
from benchmark.process import Unavailable, python
from benchmark.rows import Row
from benchmark.subject import Subject
from benchmark.workloads import scoring
from benchmark.workloads.converted import converted

# Which is faster depends on the processor.
VARIANTS = {"llama.cpp, own kernels": [], "llama.cpp, BLAS": ["--blas"]}


def prompt_processing(subject: Subject, size: int) -> list[Row]:
    options, task = subject.options, subject.task("standard", size)
    layouts = subject.new_folder() / "layouts.json"
    layouts.write_text(json.dumps(list(map(asdict, task.layouts))))

    def llama(flags: list[str]) -> Run:
        if options.no_llama:
            raise Unavailable(options.no_llama)
        model = converted(subject, "to_gguf") / "model.gguf"
        files = ["--prefix", options.tools / "llama", "--model", model, "--layouts", layouts]
        command = python("peers.llama_time", *files, "--threads", options.threads, *flags)
        return scoring.timed_calls(subject.run(command))

    peers = {name: partial(llama, flags) for name, flags in VARIANTS.items()}
    contest = hold(subject, scoring.ours(subject, task, *scoring.ONE_BY_ONE), peers)
    return [rows.speed("`standard`, one question", task, contest, None, options.threads)]
