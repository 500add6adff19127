"""The hardware, the versions and the matrix-multiply peak."""

import json
import os
import platform
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

import torch

from benchmark.process import first_line, python, run


def processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()


def describe(options: Namespace) -> dict[str, str]:
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    simd = torch.backends.cpu.get_cpu_capability()
    facts = {
        "Machine": f"{processor()} ({simd}), {os.cpu_count()} CPUs, {memory:.0f} GiB",
        "System": f"{platform.system()} {platform.machine()}",
    }
    if options.device != "cpu" and torch.cuda.is_available():
        facts["GPU"] = torch.cuda.get_device_name()
    versions = [first_line(options.binary, "--version"), f"Python {platform.python_version()}"]
    versions.append(f"torch {torch.__version__}")
    versions += [f"{name} {version(name)}" for name in ("transformers", "peft", "numpy")]
    if "llama" in options.only and not options.no_llama:
        build = next(options.tools.glob("llama/conda-meta/llama.cpp-*")).stem
        found = run(python("peers.libllama", options.tools / "llama"), threads=1).lines[0]
        facts["llama.cpp"] = f"{build}, whose own kernels have {found['features'].strip(' |')}"
    if "browser" in options.only:
        package = options.tools / "onnx/node_modules/onnxruntime-web/package.json"
        versions.append(f"onnxruntime-web {json.loads(package.read_text())['version']}")
        versions.append(first_line("chromedriver", "--version").partition(" (")[0])
    return {**facts, "Versions": ", ".join(versions)}


class Peak:
    """The best rate seen, by thread count and library. A shared machine's varies over time."""

    def __init__(self) -> None:
        self.rates: dict[int, dict[str, float]] = {}

    def measure(self, threads: int) -> None:
        best = self.rates.setdefault(threads, {})
        for library, rate in run(python("peers.peak"), threads).lines[0].items():
            best[library] = max(best.get(library, 0), rate)

    def of(self, threads: int) -> float | None:
        return max(self.rates.get(threads, {}).values(), default=None)
