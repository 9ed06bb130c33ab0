"""A small perceptron whose weights are plain arrays. training/cloth/fit.py makes them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from labhand.geometry.arrays import Floats

WEIGHTS = Path(__file__).parent / "weights"


class Network:
    def __init__(self, parameters: Sequence[Floats]) -> None:
        """Each layer's matrix, then its bias."""
        self.parameters = [np.asarray(values, np.float32) for values in parameters]

    @classmethod
    def load(cls, name: str) -> Self:
        with np.load(WEIGHTS / f"{name}.npz", allow_pickle=False) as arrays:
            return cls(list(arrays.values()))

    def activations(self, inputs: Floats) -> list[Floats]:
        layers = [inputs]
        for matrix, bias in zip(self.parameters[::2], self.parameters[1::2], strict=True):
            values = layers[-1] @ matrix + bias
            layers.append(values if bias is self.parameters[-1] else np.maximum(values, 0, out=values))
        return layers

    def __call__(self, inputs: Floats) -> Floats:
        return self.activations(inputs)[-1]
