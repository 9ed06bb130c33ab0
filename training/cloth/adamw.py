"""Fitting a `Network` with AdamW."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import expit

from labhand.geometry.arrays import Floats, Ints
from labhand.grasping.cloth.network import WEIGHTS, Network

Batch = Callable[[Ints], tuple[Floats, Callable[[Floats], Floats]]]
"""For some rows: the inputs, and the loss's gradient as a function of the outputs."""


def train(sizes: Sequence[int], rows: int, batch: Batch, epochs: int, size: int, rate: float, decay: float) -> Network:
    rng = np.random.default_rng(0)
    layers = [(rng.normal(0, (1 / a) ** 0.5, (a, b)), np.zeros(b)) for a, b in itertools.pairwise(sizes)]
    network = Network(list(itertools.chain(*layers)))
    network.parameters[-2] *= 0.1
    means, squares = ([np.zeros_like(values) for values in network.parameters] for _ in range(2))
    batches = [part for _ in range(epochs) for part in np.array_split(rng.permutation(rows), max(rows // size, 1))]
    for step, chosen in enumerate(batches, start=1):
        inputs, gradient_at = batch(chosen)
        activations = network.activations(inputs)
        error = np.asarray(gradient_at(activations[-1]), np.float32) / len(chosen)
        stride = rate * min(step / 100, 1) * (1 - step / len(batches))
        for layer in reversed(range(len(layers))):
            gradients = activations[layer].T @ error, error.sum(axis=0)
            if layer:
                error = error @ network.parameters[2 * layer].T * (activations[layer] > 0)
            for index, gradient in enumerate(gradients, start=2 * layer):
                means[index] += 0.1 * (gradient - means[index])
                squares[index] += 0.01 * (gradient**2 + 1e-16 - squares[index])
                network.parameters[index] -= stride * means[index] / np.sqrt(squares[index])
            network.parameters[2 * layer] *= 1 - stride * decay
    return network


def outcome_gradient(holds: Floats, coverages: Floats, focus: float = 0.0) -> Callable[[Floats], Floats]:
    """Cross-entropy on holding, and squared error on the coverage where it holds. `focus` favours good guesses."""

    def gradient(outputs: Floats) -> Floats:
        odds, guesses = np.split(outputs, 2, axis=1)
        weights = np.exp(focus * (np.clip(expit(odds) * guesses, 0.3, 0.75) - 0.55))
        return np.hstack([weights * (expit(odds) - holds), weights * 40 * holds * (guesses - coverages)])

    return gradient


def save(network: Network, name: str) -> None:
    WEIGHTS.mkdir(exist_ok=True)
    np.savez_compressed(WEIGHTS / f"{name}.npz", *(values.astype(np.float16) for values in network.parameters))
