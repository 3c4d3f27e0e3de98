"""Fitting of an ensemble's members on their folds: shared perceptrons, and boosted trees where they help."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.parallel import get_thread_count, map_in_threads
from sevgui.engine.presort import sort_states
from sevgui.engine.tree import LEAF
from sevgui.model.ensemble.estimators import BoostedTrees, MultilayerPerceptron
from sevgui.model.ensemble.features import select_features
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.training.boosting import fit_boosted_trees
from sevgui.training.perceptron_fitting import TrainingData, fit_perceptron

_MAX_FEATURES = 160  # above this, each member selects features on its own training rows
_MAX_VALIDATION_STATES = 10_000
_MAX_TREE_ERROR_RATIO = (
    1.7  # boosting is not tried if the tree errs this many times as much as the perceptrons
)
_MAX_BOOSTED_ERROR_RATIO = 0.98  # of the blend's squared error to the perceptron's


@dataclass(frozen=True)
class TrainingFold:
    """The rows of the training data that one ensemble member learns from, and those it holds out."""

    training_rows: IntArray
    held_out_rows: IntArray
    seed: int


def fit_perceptrons(
    data: TrainingData, folds: Sequence[TrainingFold], progress: ProgressCallback
) -> list[list[MultilayerPerceptron]]:
    """Fit a network for each of `folds`, and return their outputs, indexed [severity][fold].

    All of a severity's perceptrons come from one checkpoint: that with the least total held-out error.
    Choosing one for each fold would make the held-out errors optimistic.
    """

    def fit_fold(fold: TrainingFold, report_progress: ProgressCallback) -> list[list[MultilayerPerceptron]]:
        feature_indices = _select_fold_features(data, fold, scale_progress(report_progress, 0, 0.05))
        fit_progress = scale_progress(report_progress, 0.05, 1)
        return fit_perceptron(data, fold.training_rows, feature_indices, fold.seed, fit_progress)

    # Each member uses one thread, so that its results do not depend on the core count.
    with threadpool_limits(1, "blas"):
        checkpoints_by_fold = map_in_threads(
            fit_fold, folds, get_thread_count(), scale_progress(progress, 0, 0.95)
        )
        total_errors = np.zeros((min(map(len, checkpoints_by_fold)), data.targets.shape[1]))
        for fold, checkpoints in zip(folds, checkpoints_by_fold, strict=True):
            progress(0.95, "Fitting the perceptrons")
            rows = _thin_rows(fold.held_out_rows)
            for errors, outputs in zip(total_errors, checkpoints, strict=False):
                activations = outputs[0].compute_hidden_activations(data.matrix[rows])
                estimates = np.array([output.compute_output(activations) for output in outputs]).T
                # Absolute errors: with squares, one outlier would decide.
                errors += (data.weights[rows] * np.abs(estimates - data.targets[rows])).sum(axis=0)
    return [
        [checkpoints[checkpoint_index][output_index] for checkpoints in checkpoints_by_fold]
        for output_index, checkpoint_index in enumerate(total_errors.argmin(axis=0))
    ]


def _thin_rows(rows: IntArray) -> IntArray:
    """Return an evenly spaced subsample of at most _MAX_VALIDATION_STATES of `rows`."""
    return rows[:: len(rows) // _MAX_VALIDATION_STATES + 1]


def _select_fold_features(data: TrainingData, fold: TrainingFold, progress: ProgressCallback) -> IntArray:
    """Return the indices of all features or, above _MAX_FEATURES, of those that matter to some severity."""
    if data.matrix.shape[1] <= _MAX_FEATURES:
        return np.arange(data.matrix.shape[1])
    selections = []
    for output_index, (targets, weights) in enumerate(zip(data.targets.T, data.weights.T, strict=True)):
        progress(output_index / data.targets.shape[1], "Choosing among the attributes")
        rows = _thin_rows(fold.training_rows[weights[fold.training_rows] > 0])
        if len(rows):
            selections.append(select_features(data.matrix[rows], targets[rows], weights[rows]))
    return np.unique(np.concatenate(selections))


def fit_boosted_models(
    data: TrainingData,
    output_index: int,
    members: Sequence[tuple[TrainingFold, MultilayerPerceptron]],
    tree_rmse: float,
    progress: ProgressCallback,
) -> list[BoostedTrees]:
    """Fit a boosted model of one severity for each of `members`, or none if boosting does not help.

    `tree_rmse` is the severity's own tree's cross-validated error, in the units of `data.targets`. The first
    model is a trial that decides whether to go on, and the number of trees.
    """
    target = WeightedTarget(
        data.targets[:, output_index].astype(np.float64), data.weights[:, output_index].astype(np.float64)
    )
    has_target = target.weight > 0
    first_fold, first_perceptron = members[0]
    validation_rows = _thin_rows(first_fold.held_out_rows[has_target[first_fold.held_out_rows]])
    if not len(validation_rows) or not all(has_target[fold.training_rows].any() for fold, _ in members):
        return []
    validation_matrix = data.matrix[validation_rows]
    validation_target = target.select_rows(validation_rows)
    errors = validation_target.severity - first_perceptron(validation_matrix)
    if tree_rmse**2 > _MAX_TREE_ERROR_RATIO**2 * np.average(errors**2, weights=validation_target.weight):
        return []

    def fit_member(
        member: tuple[TrainingFold, MultilayerPerceptron],
        report_progress: ProgressCallback,
        tree_count: int | None,
    ) -> BoostedTrees:
        fold, perceptron = member
        matrix = np.ascontiguousarray(data.matrix[:, perceptron.feature_indices])
        sorted_states = sort_states(matrix.T.astype(np.float64), np.zeros(matrix.shape[1], np.bool_))
        rows = fold.training_rows[has_target[fold.training_rows]]
        model = fit_boosted_trees(
            matrix, sorted_states, target, rows, fold.seed, report_progress, tree_count, validation_rows
        )
        model.nodes["input"] = np.append(perceptron.feature_indices, LEAF)[model.nodes["input"]]
        return model

    trial_model = fit_member(members[0], scale_progress(progress, 0, 0.3), None)
    boosting_errors = validation_target.severity - trial_model(validation_matrix)
    if not _is_blend_better(errors, boosting_errors, validation_target.weight):
        return []
    other_models = map_in_threads(
        lambda member, report_progress: fit_member(member, report_progress, len(trial_model.roots)),
        members[1:],
        get_thread_count(),
        scale_progress(progress, 0.3, 1),
    )
    return [trial_model, *other_models]


def _is_blend_better(errors: FloatArray, other_errors: FloatArray, weight: FloatArray) -> bool:
    """Return whether the best convex blend of two models has clearly less squared error than the first."""
    difference = other_errors - errors
    other_weight = np.clip(-(weight @ (errors * difference)) / (weight @ difference**2 or 1.0), 0, 1)
    blend_errors = errors + other_weight * difference
    return bool(weight @ blend_errors**2 < _MAX_BOOSTED_ERROR_RATIO * (weight @ errors**2))
