"""Prints the best rate of large f32 matrix products, in operations a second, by library."""

import json
import timeit

import numpy
import torch

SIDE = 2048
REPEATS = 8


def best_rate(matrix: torch.Tensor) -> float:
    # With the same array twice, NumPy could take a shortcut.
    other = matrix + 1
    return (
        2
        * SIDE
        * SIDE
        * SIDE
        / min(timeit.repeat(lambda: matrix @ other, number=1, repeat=REPEATS))
    )


if __name__ == "__main__":
    values = torch.rand(SIDE, SIDE)
    print(json.dumps({"PyTorch": best_rate(values), "NumPy": best_rate(numpy.asarray(values))}))
