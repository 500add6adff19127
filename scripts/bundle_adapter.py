"""Copies an adapter that `anyorder train` wrote into static/adapters, with its factors in 16 bits.

    python scripts/bundle_adapter.py FOLDER NAME

The card, README.md, is left to you. trainer/src/store/bundled.rs lists what the binary carries.
"""

import argparse
import shutil
from pathlib import Path

from safetensors.numpy import load_file, save

ADAPTERS = Path(__file__).parent.parent / "static" / "adapters"
WEIGHTS = "adapter_model.safetensors"
COPIED = ["adapter_config.json", "anyorder.json", "trained-on.json"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("name")
    arguments = parser.parse_args()
    # The factors are far below f16's limit, and it keeps three more bits of them than bf16 does.
    factors = load_file(arguments.folder / WEIGHTS)
    halved = {name: factor.astype("float16") for name, factor in factors.items()}
    target = ADAPTERS / arguments.name
    # Stored runs know an adapter by its hash, so one that has shipped is never written over.
    target.mkdir()
    (target / WEIGHTS).write_bytes(save(halved, metadata={"format": "pt"}))
    for name in COPIED:
        shutil.copy(arguments.folder / name, target)


if __name__ == "__main__":
    main()
