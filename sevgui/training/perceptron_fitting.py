"""Fitting of a multilayer perceptron with an output for each severity, by AdamW on a masked Huber loss."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from sevgui.array_types import FloatArray, IntArray
from sevgui.model.ensemble.estimators import MultilayerPerceptron
from sevgui.progress import ProgressCallback

_Float32Array = NDArray[np.float32]

_HIDDEN_UNIT_COUNTS = (96, 48)
_EPOCH_COUNT = 90
_MIN_STEPS, _MAX_STEPS = 500, 6000
_MIN_BATCH_SIZE, _MAX_BATCH_SIZE = 32, 256
_BATCHES_PER_EPOCH = 24
_LEARNING_RATE = 0.01
_WARMUP_FRACTION = 0.03
_WEIGHT_DECAY = 0.1
_MOMENT_DECAY, _SQUARE_DECAY = 0.9, 0.99
_HUBER_DELTA = 0.3  # in standard deviations of the severity
# The fractions of the steps after which the weights are kept. Noisy targets are best served by an early one.
_CHECKPOINTS = (0.03, 0.06, 0.12, 0.25, 0.5, 1.0)


@dataclass(frozen=True)
class TrainingData:
    """The states that an ensemble learns from. `targets` and `weights` have a column for each severity."""

    matrix: _Float32Array
    targets: _Float32Array  # standardised; 0 where there is none
    weights: _Float32Array  # 0 where there is no target; the others have mean 1


def fit_perceptron(
    data: TrainingData, rows: IntArray, feature_indices: IntArray, seed: int, progress: ProgressCallback
) -> list[list[MultilayerPerceptron]]:
    """Train one network on `rows`, and return each of its outputs at each checkpoint.

    The result is indexed [checkpoint][output]. The outputs of a checkpoint share their hidden layers.
    """
    rng = np.random.default_rng(seed)
    matrix = data.matrix[rows][:, feature_indices]
    targets = data.targets[rows]
    weights = data.weights[rows]
    batch_size = min(
        int(np.clip(len(rows) // _BATCHES_PER_EPOCH, _MIN_BATCH_SIZE, _MAX_BATCH_SIZE)), len(rows)
    )
    step_count = int(np.clip(_EPOCH_COUNT * len(rows) // batch_size, _MIN_STEPS, _MAX_STEPS))
    checkpoint_steps = {max(round(fraction * step_count), 1) for fraction in _CHECKPOINTS}
    network = _TrainableNetwork([len(feature_indices), *_HIDDEN_UNIT_COUNTS, targets.shape[1]], rng)
    checkpoints = []
    remaining_rows = np.empty(0, np.int64)
    for step in range(1, step_count + 1):
        if step % 32 == 1:
            progress(step / step_count, "Fitting the perceptrons")
        if len(remaining_rows) < batch_size:  # a small final batch would cause a noisy update
            remaining_rows = rng.permutation(len(rows))
        batch = remaining_rows[:batch_size]
        remaining_rows = remaining_rows[batch_size:]
        network.compute_gradient(matrix[batch], targets[batch], weights[batch])
        network.apply_gradient(step, _get_learning_rate(step / step_count))
        if step in checkpoint_steps:
            checkpoints.append(network.extract_outputs(feature_indices))
    return checkpoints


def _get_learning_rate(fraction: float) -> float:
    """Return the rate after `fraction` of the steps: a short warm-up, then a linear decay to 0."""
    return _LEARNING_RATE * min(fraction / _WARMUP_FRACTION, (1 - fraction) / (1 - _WARMUP_FRACTION))


class _TrainableNetwork:
    """A SiLU network in training. Its layers are views of one flat array, which keeps updates cheap."""

    def __init__(self, unit_counts: list[int], rng: np.random.Generator) -> None:
        shapes = [(input_count + 1, output_count) for input_count, output_count in pairwise(unit_counts)]
        ends = np.cumsum([row_count * column_count for row_count, column_count in shapes])
        self._parameters, self._gradient, self._moment, self._square = np.zeros((4, ends[-1]), np.float32)
        self._layers, self._layer_gradients = (
            [part.reshape(shape) for part, shape in zip(np.split(flat, ends[:-1]), shapes, strict=True)]
            for flat in (self._parameters, self._gradient)
        )
        for layer in self._layers:
            layer[:-1] = rng.uniform(-1, 1, layer[:-1].shape) / np.sqrt(len(layer) - 1)

    def compute_gradient(self, matrix: _Float32Array, targets: _Float32Array, weights: _Float32Array) -> None:
        """Store the gradient of the weighted Huber loss of one batch."""
        inputs = [matrix]
        slopes = []
        for layer in self._layers[:-1]:
            values = inputs[-1] @ layer[:-1]
            values += layer[-1]
            gate = np.tanh(0.5 * values)
            gate *= 0.5
            gate += 0.5  # the logistic function, without overflow
            values *= gate
            inputs.append(values)
            slopes.append(values + gate * (1 - values))
        errors = inputs[-1] @ self._layers[-1][:-1] + self._layers[-1][-1] - targets
        deltas = errors.clip(-_HUBER_DELTA, _HUBER_DELTA) * weights
        ones = np.ones(len(matrix), np.float32)
        for index in reversed(range(len(self._layers))):
            np.matmul(inputs[index].T, deltas, out=self._layer_gradients[index][:-1])
            np.matmul(ones, deltas, out=self._layer_gradients[index][-1])
            if index:
                deltas = deltas @ self._layers[index][:-1].T
                deltas *= slopes[index - 1]

    def apply_gradient(self, step: int, learning_rate: float) -> None:
        """Make AdamW step number `step`, counted from 1."""
        self._moment += (1 - _MOMENT_DECAY) * (self._gradient - self._moment)
        # The constant keeps the squares from becoming subnormal, which is slow, and the quotient finite.
        self._square += (1 - _SQUARE_DECAY) * (self._gradient**2 + 1e-12 - self._square)
        bias_correction = (1 - _SQUARE_DECAY**step) ** 0.5 / (1 - _MOMENT_DECAY**step)
        self._parameters *= 1 - learning_rate * _WEIGHT_DECAY
        self._parameters -= learning_rate * bias_correction * self._moment / np.sqrt(self._square)

    def extract_outputs(self, feature_indices: IntArray) -> list[MultilayerPerceptron]:
        """Return a copy of the network as one single-output perceptron for each output."""
        hidden_layers: list[FloatArray] = [layer.astype(np.float64) for layer in self._layers[:-1]]
        return [
            MultilayerPerceptron(feature_indices, (*hidden_layers, output[:, None]), "silu")
            for output in self._layers[-1].T.astype(np.float64)
        ]
