"""The fine-tuning paper's summarisation experiment: how much of each group does a summary cover?

Each prompt holds twenty sentences in four parallel groups. A group's coverage is the share of its
own words, those that no other group has, that the summary uses. Options after `--` go to
`anyorder generate`:

    python examples/summary/summarise.py -- --chat --adapter my-adapter
"""

import argparse
import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import mean

START, SPLIT, END = "<|start_2d|>", "<|split_2d|>", "<|end_2d|>"
# Each row's name, its method, and whether the groups are shown last to first.
ROWS = [("standard", "standard", False), ("reversed", "standard", True), ("sbp", "sbp", False)]


def stems(text: str) -> set[str]:
    """The first five letters of each word of four or more, which is crude but needs no lexicon.

    >>> sorted(stems("The keeper keeps a lighthouse; keepers light it."))
    ['keepe', 'keeps', 'light']
    """
    return {word[:5] for word in re.findall(r"[^\W\d_]{4,}", text.lower())}


def coverage(groups: list[str], summary: str) -> list[float]:
    """
    >>> coverage(["Island sheep graze", "Island pupils read books"], "Island sheep read")
    [0.5, 0.3333333333333333]
    """
    shares = []
    for index, group in enumerate(groups):
        own = stems(group) - stems(" ".join(groups[:index] + groups[index + 1 :]))
        shares.append(len(own & stems(summary)) / len(own) if own else 0.0)
    return shares


def read_prompt(path: Path) -> tuple[str, list[str], str]:
    """The text before the set, its groups, and the text after it."""
    try:
        text = path.read_text("utf-8-sig").rstrip("\n")
    except (OSError, UnicodeDecodeError) as error:
        sys.exit(f"error: cannot read {path}: {error}")
    parts = re.fullmatch(f"(.*){re.escape(START)}(.*){re.escape(END)}(.*)", text, re.DOTALL)
    if not parts:
        sys.exit(f"error: {path} has no set between {START} and {END}")
    return parts[1], parts[2].split(SPLIT), parts[3]


def generate(command: list[str], method: str, prompt: str) -> str:
    try:
        run = subprocess.run(
            [*command, "--method", method, "--", prompt], stdout=subprocess.PIPE, check=False
        )
    except OSError as error:
        sys.exit(f"error: cannot run {command[0]} ({error.strerror}); give `--anyorder PATH`")
    if run.returncode:
        sys.exit(run.returncode)
    return str(json.loads(run.stdout)["text"])


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--anyorder", default="anyorder", help="the command")
    parser.add_argument("--prompt", type=Path, action="append", help="a file with a tagged prompt")
    parser.add_argument("--max-tokens", default="120", help="of a summary")
    parser.add_argument("--show", action="store_true", help="also print the summaries")
    parser.add_argument("options", nargs="*", help="for `anyorder generate`")
    given = parser.parse_args()
    command = [given.anyorder, "generate", "--json", "--max-tokens", given.max_tokens]

    print(f"{'text':12}{'layout':10}mean  by group")
    for path in given.prompt or sorted(Path(__file__).parent.glob("*.txt")):
        before, groups, after = read_prompt(path)
        for name, method, is_reversed in ROWS:
            shown = SPLIT.join(groups[::-1] if is_reversed else groups)
            summary = generate(
                command + given.options, method, before + START + shown + END + after
            )
            shares = coverage(groups, summary)
            figures = " ".join(f"{share:4.0%}" for share in [mean(shares), *shares])
            print(f"{path.stem:12}{name:10}{figures}", flush=True)
            if given.show:
                print(f"    {' '.join(summary.split())}")


if __name__ == "__main__":
    main()
