"""The ensemble behind a refined estimate, as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.jit import as_index, jit_kernel
from sevgui.engine.parallel import get_thread_count, map_in_threads
from sevgui.engine.tree import LEAF
from sevgui.model.ensemble.features import MISSING_INDICATOR, FeatureMatrix, build_feature_matrix
from sevgui.progress import ProgressCallback

# The ensemble's outputs for one state. `spread` is the standard deviation among the perceptrons.
ENSEMBLE_OUTPUT_DTYPE = np.dtype([("perceptrons", "f8"), ("boosting", "f8"), ("spread", "f8")])
BOOSTED_NODE_DTYPE = np.dtype([("input", "i8"), ("value", "f8"), ("left", "i8"), ("right", "i8")])
Activation = Literal["relu", "silu"]
_BLOCK_SIZE = 4096  # in states


@dataclass(frozen=True, eq=False)
class MultilayerPerceptron:
    """A network on the columns `feature_indices` of a feature matrix. Calling it predicts each row."""

    feature_indices: IntArray
    layers: tuple[FloatArray, ...]  # each has a row of weights for each input unit, then a row of biases
    activation: Activation  # "relu" in studies of format 1

    def __call__(self, matrix: np.ndarray) -> FloatArray:
        return self.compute_output(self.compute_hidden_activations(matrix))

    def compute_hidden_activations(self, matrix: np.ndarray) -> FloatArray:
        """Return the last hidden layer's activations for each row of `matrix`."""
        activations = matrix[:, self.feature_indices]
        for layer in self.layers[:-1]:
            activations = activations @ layer[:-1]
            activations += layer[-1]
            if self.activation == "relu":
                np.maximum(activations, 0, out=activations)
            else:
                activations *= 0.5
                activations *= 1 + np.tanh(activations)
        return activations

    def compute_output(self, hidden_activations: FloatArray) -> FloatArray:
        return np.asarray(hidden_activations @ self.layers[-1][:-1, 0] + self.layers[-1][-1, 0])


@dataclass(frozen=True, eq=False)
class BoostedTrees:
    """A sum of small trees. Calling it predicts each row of a feature matrix.

    The field `value` of `nodes` is a split's threshold or a leaf's contribution. Children follow their
    parents.
    """

    nodes: np.ndarray
    roots: IntArray

    def __call__(self, matrix: FeatureMatrix) -> FloatArray:
        return _sum_tree_outputs(self.nodes, self.roots, matrix)


@jit_kernel
def _sum_tree_outputs(nodes: np.ndarray, roots: IntArray, matrix: FeatureMatrix) -> FloatArray:
    total = np.zeros(len(matrix))
    for root in roots:
        for state_index in range(len(matrix)):
            node = nodes[as_index(root)]
            while node["input"] != LEAF:
                is_left = matrix[state_index, as_index(node["input"])] <= node["value"]
                node = nodes[as_index(node["left"] if is_left else node["right"])]
            total[state_index] += node["value"]
    return total


@dataclass(frozen=True, eq=False)
class RefinementEnsemble:
    """The perceptrons and boosted trees of a refined model.

    The ensemble does not depend on the tree, so it stays valid after resizing or editing the tree.
    """

    features: np.ndarray
    perceptrons: tuple[MultilayerPerceptron, ...]
    boosted_models: tuple[BoostedTrees, ...]  # empty if boosting gave no improvement
    target_offset: float  # severity = target_offset + target_scale * model output
    target_scale: float
    # For each table row, the outputs of the models that were not trained on it; NaN if there is no
    # prediction.
    held_out_outputs: np.ndarray
    # The fraction of a held-out perceptron's squared error that is its own, and averages out in the ensemble.
    member_variance_fraction: float = 0.0

    @cached_property
    def required_attributes(self) -> list[int]:
        """The indices of the attributes that a state must provide."""
        return [int(attribute_index) for attribute_index in np.unique(self.features["attribute"])]

    @cached_property
    def nullable_attributes(self) -> frozenset[int]:
        """The indices of the attributes that have a missing-value indicator, and so may be missing."""
        return frozenset(self.features["attribute"][self.features["code"] == MISSING_INDICATOR].tolist())

    def predict(
        self,
        attribute_values: Mapping[int, FloatArray],
        rows: IntArray,
        progress: ProgressCallback,
        member_indices: tuple[list[int], list[int]] | None = None,
    ) -> np.ndarray:
        """Return an ENSEMBLE_OUTPUT_DTYPE record for each of `rows`.

        `attribute_values` maps attribute indices to encoded columns. `member_indices` selects the perceptrons
        and the boosted models to average; None means all.
        """
        perceptron_indices, boosted_indices = member_indices or (
            list(range(len(self.perceptrons))),
            range(len(self.boosted_models)),
        )
        outputs = np.zeros(len(rows), ENSEMBLE_OUTPUT_DTYPE)

        def predict_block(start: int, report_progress: ProgressCallback) -> None:
            report_progress(0.0, "Refining the estimates")
            block = outputs[start : start + _BLOCK_SIZE]
            matrix = build_feature_matrix(self.features, attribute_values, rows[start : start + _BLOCK_SIZE])
            float64_matrix = matrix.astype(np.float64)
            perceptron_outputs = np.array([perceptron(float64_matrix) for perceptron in self.perceptrons])
            block["perceptrons"] = self.target_offset + self.target_scale * perceptron_outputs[
                perceptron_indices
            ].mean(axis=0)
            block["spread"] = self.target_scale * perceptron_outputs.std(axis=0)
            if boosted_indices:
                boosted_outputs = [
                    self.boosted_models[model_index](matrix) for model_index in boosted_indices
                ]
                block["boosting"] = self.target_offset + self.target_scale * np.mean(boosted_outputs, axis=0)

        map_in_threads(predict_block, range(0, len(rows), _BLOCK_SIZE), get_thread_count(), progress)
        return outputs
