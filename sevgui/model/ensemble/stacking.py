"""Stacking of the tree with the ensemble, and calibration of the refined interval.

The weights come from out-of-fold predictions on the learning set, and are recomputed for each size or edit of
the tree. No base model is refitted, and the test set is not used.
"""

from dataclasses import dataclass

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.prediction_intervals import compute_tail_quantiles
from sevgui.engine.tree import Tree
from sevgui.model.ensemble.estimators import RefinementEnsemble
from sevgui.model.fitted_tree import FittedTree

REFINED_COLUMNS = ("refined", "refined_low", "refined_high")
_MAX_VALIDATION_STATES = 50_000
_MIN_GAIN_STANDARD_ERRORS = 1.5  # if the stack beats the tree by less, the tree is used alone
_PARENT_PRIOR_WEIGHT = 30.0  # in states: shrinks a node's error scale towards its parent's
_MAX_SPREAD_FACTOR = 3.0  # times the perceptrons' largest spread on any learning state


@dataclass(frozen=True, eq=False)
class StackingWeights:
    """The weights that combine the tree with the ensemble, and the calibration of the resulting interval."""

    model_weights: FloatArray  # of the tree, the perceptrons and boosting; they sum to 1
    error_scale: FloatArray  # the shrunk mean absolute error of each node
    error_quantiles: FloatArray  # the interval's bounds in units of the error scale; NaN for no interval
    limits: tuple[float, float]
    max_spread: float
    tree_rmse: float  # cross-validated, of the tree alone
    rmse: float  # cross-validated, of the refined estimate

    @property
    def is_tree_only(self) -> bool:
        return bool(self.model_weights[0] == 1)

    def exceeds_max_spread(self, ensemble_outputs: np.ndarray) -> BoolArray:
        """Return a mask of the states on which the perceptrons disagree too much.

        This detects an unseen combination of values that are each within their learned range.
        """
        return np.asarray(ensemble_outputs["spread"] > self.max_spread)

    def combine_predictions(
        self, estimate: FloatArray, error_scale: FloatArray, ensemble_outputs: np.ndarray
    ) -> dict[str, FloatArray]:
        """Return the REFINED_COLUMNS from each state's `estimate`, `error_scale` and `ensemble_outputs`.

        They are NaN for states that exceed `max_spread`.
        """
        refined = np.clip(
            self.model_weights @ _stack_base_predictions(estimate, ensemble_outputs), *self.limits
        )
        refined[self.exceeds_max_spread(ensemble_outputs)] = np.nan
        interval_bounds = refined + self.error_quantiles[:, None] * _compute_interval_scale(
            error_scale, self.model_weights, ensemble_outputs
        )
        # Many states are exactly at a limit, so a bound that ends just short of it would miss them all.
        limits = np.array(self.limits)[:, None]
        interval_bounds = np.where(np.abs(interval_bounds - limits) < error_scale, limits, interval_bounds)
        return dict(zip(REFINED_COLUMNS, (refined, *np.clip(interval_bounds, *self.limits)), strict=True))


def fit_stacking_weights(
    fitted_tree: FittedTree, refinement: RefinementEnsemble, alpha: float, coverage: float | None
) -> StackingWeights:
    """Return the stacking weights and interval calibration for `fitted_tree` pruned at `alpha`."""
    dataset = fitted_tree.dataset
    tree = fitted_tree.tree
    fold_alpha = fitted_tree.path.fold_alpha[fitted_tree.path.find_step_by_alpha(alpha)]
    tree_estimates = [
        fold.leaf_assignments.average_by_state(fold.tree["mean"][fold.tree.map_to_pruned_leaves(fold_alpha)])
        for fold in fitted_tree.folds
    ]
    rows = np.concatenate([fold.rows for fold in fitted_tree.folds])
    subsample = slice(None, None, len(rows) // _MAX_VALIDATION_STATES + 1)
    rows = rows[subsample]
    ensemble_outputs = refinement.held_out_outputs[rows]
    target = dataset.target.select_rows(rows)
    base_predictions = _stack_base_predictions(np.concatenate(tree_estimates)[subsample], ensemble_outputs)
    weight = target.weight / target.weight.sum()
    model_errors = (
        target.severity - base_predictions[: 3 if refinement.boosted_models else 2]
    ) / refinement.target_scale
    model_weights = np.append(_fit_model_weights(model_errors, weight), 0.0)[:3]
    errors = target.severity - np.clip(model_weights @ base_predictions, *dataset.hard_limits)
    leaves = tree.map_to_pruned_leaves(alpha)[fitted_tree.get_unpruned_leaves(rows)]
    node_error_scale, leave_one_out_scale = _compute_error_scales(tree, alpha, leaves, np.abs(errors))
    error_quantiles = np.full(2, np.nan)
    if coverage is not None:
        low, high = compute_tail_quantiles(
            errors / _compute_interval_scale(leave_one_out_scale, model_weights, ensemble_outputs),
            target.weight,
            (1 - coverage) / 2,
        )
        error_quantiles = np.array([min(low, 0.0), max(high, 0.0)])
        # The held-out errors are those of one perceptron, but a new state gets the mean of all.
        removed_fraction = refinement.member_variance_fraction * (1 - 1 / len(refinement.perceptrons))
        error_quantiles *= np.sqrt(1 - model_weights[1] ** 2 * removed_fraction)
    max_spread = _MAX_SPREAD_FACTOR * float(ensemble_outputs["spread"].max()) if model_weights[1] else np.inf
    rmse_values = (
        float(np.sqrt(weight @ residuals**2)) for residuals in (target.severity - base_predictions[0], errors)
    )
    return StackingWeights(
        model_weights, node_error_scale, error_quantiles, dataset.hard_limits, max_spread, *rmse_values
    )


def _stack_base_predictions(estimate: FloatArray, ensemble_outputs: np.ndarray) -> FloatArray:
    """Return the predictions of the tree, the perceptrons and boosting, with shape (3, state_count)."""
    return np.array([estimate, ensemble_outputs["perceptrons"], ensemble_outputs["boosting"]])


def _compute_interval_scale(
    error_scale: FloatArray, model_weights: FloatArray, ensemble_outputs: np.ndarray
) -> FloatArray:
    """Return each state's interval scale, which grows with its region's error and the perceptrons' spread."""
    return np.asarray(np.hypot(error_scale, model_weights[1] * ensemble_outputs["spread"]))


def _fit_model_weights(model_errors: FloatArray, weight: FloatArray) -> FloatArray:
    """Return the convex weights that minimize the squared error of the combined models.

    `model_errors` has a row for each model, the tree first. The tree gets all the weight unless the gain is
    significant.
    """
    from scipy.optimize import nnls

    # Non-negative least squares; the row of ones fixes the sum of the weights, up to a factor.
    design_matrix = (model_errors * np.sqrt(weight)).T
    design_matrix = np.vstack(
        [design_matrix / (np.linalg.norm(design_matrix[:, 0]) or 1.0), np.ones(len(model_errors))]
    )
    model_weights = nnls(design_matrix, np.append(np.zeros(len(weight)), 1.0))[0]
    model_weights /= model_weights.sum()
    state_gains = model_errors[0] ** 2 - (model_weights @ model_errors) ** 2
    mean_gain = weight @ state_gains
    is_significant = (
        mean_gain > _MIN_GAIN_STANDARD_ERRORS * np.linalg.norm(weight * (state_gains - mean_gain))
        or mean_gain > weight @ model_errors[0] ** 2 / 2
    )
    return np.asarray(model_weights if is_significant else np.arange(len(model_errors)) == 0, np.float64)


def _compute_error_scales(
    tree: Tree, alpha: float, leaves: IntArray, absolute_errors: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return each node's mean absolute error, shrunk to its parent's, and each state's leave-one-out one."""
    counts, sums = (
        np.append(0, np.cumsum(np.bincount(leaves, bin_weights, len(tree))))
        for bin_weights in (None, absolute_errors)
    )
    counts = counts[tree.subtree_end] - counts[:-1]
    sums = np.maximum(sums[tree.subtree_end] - sums[:-1], 0)
    node_error_scale = np.full(len(tree), max(float(absolute_errors.mean()), 1e-150))
    for node in np.flatnonzero(tree.is_visible(alpha))[1:].tolist():
        node_error_scale[node] = (sums[node] + _PARENT_PRIOR_WEIGHT * node_error_scale[tree.parent[node]]) / (
            counts[node] + _PARENT_PRIOR_WEIGHT
        )
    effective_counts = counts[leaves] + _PARENT_PRIOR_WEIGHT
    return node_error_scale, np.maximum(
        (node_error_scale[leaves] * effective_counts - absolute_errors) / (effective_counts - 1), 1e-150
    )
