"""Runs a command, and prints its lines of output, when each came, and its peak memory.

A child's peak starts at its parent's size. So this small process stands between the benchmark,
which has loaded PyTorch, and what it measures.
"""

import json
import os
import subprocess
import sys
import time


def main() -> None:
    started = time.perf_counter()
    child = subprocess.Popen(sys.argv[1:], stdout=subprocess.PIPE, encoding="utf-8")
    assert child.stdout
    lines = [(time.perf_counter() - started, line) for line in child.stdout]
    _, status, usage = os.wait4(child.pid, 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(json.dumps({"lines": lines, "peak_bytes": usage.ru_maxrss * unit}))
    if code := os.waitstatus_to_exitcode(status):
        sys.exit(f"it ended with status {code}")


if __name__ == "__main__":
    main()
