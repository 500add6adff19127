"""Writes the pass that PyTorch is timed on as f32 ONNX. Its inputs are the fields of `Batch`.

python -m benchmark.peers.to_onnx MODEL OUT_FOLDER
"""

import sys
from pathlib import Path

import torch
from reference import load_model

from benchmark.batch import Batch, collate, log_probs
from benchmark.layout import pack


class Pass(torch.nn.Module):  # type: ignore[misc]  # mypy does not follow torch.
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: torch.Tensor) -> torch.Tensor:
        return log_probs(self.model, Batch(*inputs))


def main() -> None:
    folder, out = map(Path, sys.argv[1:])
    example = collate([[pack([1, 2], [[3, 4], [5]], [6], [[3, 4], [5, 7]])]])
    free = torch.export.Dim.DYNAMIC
    row, square, flat = {1: free}, {2: free, 3: free}, {0: free}
    torch.onnx.export(
        Pass(load_model(folder)).eval(),
        tuple(example),
        out / "model.onnx",
        input_names=Batch._fields,
        output_names=["log_probs"],
        dynamic_shapes=((row, row, square, flat, flat, flat),),
        # Inside the graph's file, the weights would be in wasm's memory twice while it loads.
        external_data=True,
        verbose=False,
    )


if __name__ == "__main__":
    main()
