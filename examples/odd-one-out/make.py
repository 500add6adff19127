"""Writes a task that no score of one option alone can solve: which of four words is the odd one?

    python examples/odd-one-out/make.py --out odd

Three of the words are of one kind. Of any two kinds, each is the odd one equally often, so a model
that does not compare the options can expect to get at most half right. No item is in two files.
"""

import argparse
import json
import random
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

QUESTION = "Which is the odd one out?"
SIZES = {"test": 1000, "validation": 200, "train": 2400}
# The kinds are equally large, or the words of a small one would be odd less often.
KINDS = [
    "dog cat horse cow sheep goat lion tiger wolf rabbit",
    "apple pear banana cherry grape lemon mango peach plum melon",
    "red blue green yellow purple pink brown black white grey",
    "car bus truck train bicycle boat ship plane tractor taxi",
    "shirt coat dress skirt hat sock glove scarf jacket sweater",
    "knee elbow ankle shoulder wrist neck thumb chin nose ear",
    "chair table bed sofa desk shelf bench stool wardrobe cupboard",
    "piano violin guitar flute drum trumpet harp cello banjo clarinet",
    "doctor teacher lawyer farmer nurse baker pilot dentist plumber soldier",
    "iron copper zinc lead tin nickel steel brass aluminium platinum",
]


def items(seed: int) -> Iterator[dict[str, object]]:
    """Items without end, no two of which have the same words."""
    draw = random.Random(seed)
    seen: set[frozenset[str]] = set()
    while True:
        usual, other = (kind.split() for kind in draw.sample(KINDS, 2))
        odd = draw.choice(other)
        options = [odd, *draw.sample(usual, 3)]
        if frozenset(options) not in seen:
            seen.add(frozenset(options))
            draw.shuffle(options)
            yield {"question": QUESTION, "options": options, "answer": options.index(odd)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--out", type=Path, required=True, help="the folder for the three files")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)
    stream = items(arguments.seed)
    for name, size in SIZES.items():
        lines = (json.dumps(item) + "\n" for item in islice(stream, size))
        (arguments.out / f"{name}.jsonl").write_text("".join(lines))


if __name__ == "__main__":
    main()
