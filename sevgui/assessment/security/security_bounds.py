"""The one-sided severity bound on which a "secure" verdict is based.

Errors pooled over all regions achieve their confidence level on average, but not in each region, nor among
the stressed states near the required margin. The bound therefore uses half the risk, is widened in small
regions, and is never milder than the empirical quantile of the region's own states. The other half of the
risk is reserved for collapses.
"""

import math

import numpy as np

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.cross_validation import EXCLUDED
from sevgui.engine.tree import Tree
from sevgui.formatting import format_count
from sevgui.model.severity_model import SeverityModel, get_severity_sign

_SMALL_REGION_SIZE = 5  # a region with this many states has its bound's distance from the mean doubled
_MIN_EXPECTED_EXCEEDANCES = 3  # rule of three: no failure in n trials shows a risk below 3 / n


def format_confidence(confidence: float) -> str:
    return f"{100 * confidence:.8g} %"


def find_no_bound_reason(model: SeverityModel, confidence: float) -> str:
    """Return why `model` cannot support a bound at `confidence`, or "" if it can."""
    if not model.fitted_tree.folds:
        return "The tree has no cross-validation to set a bound by. Train it with an interval"
    required_count = math.ceil(round(_MIN_EXPECTED_EXCEEDANCES / (1 - confidence), 6))
    effective_count = model.fitted_tree.count_held_out_states(required_count)
    if effective_count < required_count:
        return (
            f"A {format_confidence(confidence)} bound needs {required_count:,} unseen states, "
            f"and this tree has {format_count(effective_count, 'distinct state')}. "
            "Lower the confidence, or learn from more states"
        )
    return ""


def compute_severity_bounds(model: SeverityModel, confidence: float) -> FloatArray:
    """Return, by node, the severity that a new state is no worse than, with probability `confidence`."""
    sign = get_severity_sign(model)
    severity_bounds = _widen_severe_bound(
        model, model.tree, model.fitted_tree.compute_bounds(model.pruning_step, (1 - confidence) / 2)
    )
    for leaf in model.leaves.tolist():
        leaf_severities = np.sort(sign * model.dataset.target.severity[model.fitted_tree.get_node_rows(leaf)])
        quantile = leaf_severities[
            min(math.ceil(confidence * (len(leaf_severities) + 1)), len(leaf_severities)) - 1
        ]
        severity_bounds[leaf] = sign * max(sign * severity_bounds[leaf], quantile)
    return severity_bounds


def compute_cross_validated_bounds(model: SeverityModel, confidence: float) -> tuple[IntArray, FloatArray]:
    """Return the cross-validated learning rows, and each row's bound from the fold tree that held it out."""
    fitted_tree = model.fitted_tree
    sign = get_severity_sign(model)
    alpha = fitted_tree.path.fold_alpha[model.pruning_step]
    bounds_by_fold = []
    for fold, bounds in zip(
        fitted_tree.folds,
        fitted_tree.compute_fold_bounds(model.pruning_step, (1 - confidence) / 2),
        strict=True,
    ):
        leaf_assignments = fold.leaf_assignments.map_to_pruned(fold.tree.map_to_pruned_leaves(alpha))
        bounds_by_fold.append(
            sign
            * leaf_assignments.reduce_by_state(
                sign * _widen_severe_bound(model, fold.tree, bounds), np.maximum
            )
        )
    return np.concatenate([fold.rows for fold in fitted_tree.folds]), np.concatenate(bounds_by_fold)


def find_imputed_collapse_rows(model: SeverityModel) -> IntArray:
    """Return the rows of collapses whose missing severity was replaced by `settings.blank_severity`."""
    dataset = model.dataset
    imputed_severity = model.settings.blank_severity
    if imputed_severity is None:
        return np.empty(0, np.int64)
    return np.flatnonzero((dataset.partition != EXCLUDED) & (dataset.target.severity == imputed_severity))


def _widen_severe_bound(model: SeverityModel, tree: Tree, bounds: FloatArray) -> FloatArray:
    """Return each node's bound on the severe side, widened for small nodes and clipped to the hard limits."""
    bound = bounds[0 if model.settings.low_is_severe else 1]
    widened_bound = tree["mean"] + (bound - tree["mean"]) * (
        1 + _SMALL_REGION_SIZE / np.maximum(tree["count"], 1)
    )
    return np.asarray(np.clip(widened_bound, *model.dataset.hard_limits))
