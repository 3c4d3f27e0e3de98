"""Missed and false alarms on held-out states, for any severity limit."""

from dataclasses import dataclass, replace

import numpy as np

from sevgui.analysis.validation import REFINED_ESTIMATOR, get_severe_bound_column, validate_model
from sevgui.array_types import FloatArray
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.cross_validation import grow_fold_trees
from sevgui.engine.presort import SortedStates
from sevgui.model.dataset import build_stopping_criteria
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.severity_model import SeverityModel, get_severity_sign
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.competitor_splits import presort_rows
from sevgui.training.size_selection import select_alpha

MEAN_ALARM = "Tree's mean"
SEVERE_BOUND_ALARM = "Interval's severe end"
TWO_CLASS_ALARM = "Two-class tree"


@dataclass(frozen=True)
class AlarmErrorCounts:
    """Missed and false alarms at one limit.

    The fractions are weighted: `missed_fraction` of the states that violate the limit, and `false_fraction`
    of those that do not.
    """

    missed_count: int
    missed_fraction: float
    false_count: int
    false_fraction: float


class _ExceedanceCounter:
    """Counts the values and weight above a limit. Sorts once, so that dragging the limit is fast."""

    def __init__(self, values: FloatArray, weight: FloatArray) -> None:
        order = np.argsort(values)
        self._values = values[order]
        self._weight_above = np.append(np.cumsum(weight[order][::-1])[::-1], 0)

    def __call__(self, limits: FloatArray) -> FloatArray:
        """Return the count and the total weight of values above each limit, with shape (2, limit_count)."""
        indices = np.searchsorted(self._values, limits, "right")
        return np.array([len(self._values) - indices, self._weight_above[indices]])


class _AlarmEvaluator:
    """Scores an alarm raised where `predictions` exceed the limit against `true_severity`."""

    def __init__(self, true_severity: FloatArray, predictions: FloatArray, weight: FloatArray) -> None:
        self._count_expected, self._count_raised, self._count_correct = (
            _ExceedanceCounter(values, weight)
            for values in (true_severity, predictions, np.minimum(true_severity, predictions))
        )

    def compute_errors(self, limits: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
        """Return the fields of `AlarmErrorCounts` as arrays, with one value for each of `limits`."""
        expected = self._count_expected(limits)
        correct = self._count_correct(limits)
        total = self._count_expected(np.array([-np.inf]))
        missed_totals = expected - correct
        false_totals = self._count_raised(limits) - correct
        return (
            missed_totals[0],
            _compute_weighted_fraction(missed_totals, expected),
            false_totals[0],
            _compute_weighted_fraction(false_totals, total - expected),
        )

    def count_errors(self, limit: float) -> AlarmErrorCounts:
        missed_count, missed_fraction, false_count, false_fraction = (
            float(values[0]) for values in self.compute_errors(np.array([limit]))
        )
        return AlarmErrorCounts(int(missed_count), missed_fraction, int(false_count), false_fraction)


def _compute_weighted_fraction(subset_totals: FloatArray, reference_totals: FloatArray) -> FloatArray:
    """Return the weight ratio of two (count, weight) totals; NaN where the reference count is 0."""
    reference_weight = np.where(reference_totals[0] > 0, reference_totals[1], np.nan)
    subset_weight = np.where(subset_totals[0] > 0, subset_totals[1], 0.0)
    return np.asarray(np.clip(subset_weight / reference_weight, 0, 1))


@dataclass(frozen=True, eq=False)
class TwoClassResult:
    """The size and errors of a classification tree trained for one limit."""

    limit: float
    leaf_count: int
    error_counts: AlarmErrorCounts


class AlarmAnalysis:
    """The alarm errors of one model. A state violates a limit if its severity is strictly worse."""

    def __init__(self, model: SeverityModel) -> None:
        self.model = model
        self.validation = validate_model(model)
        self._sign = get_severity_sign(model)
        get_column = self.validation.get_column
        predictions_by_alarm = {MEAN_ALARM: get_column("estimate")}
        if model.settings.coverage is not None:
            predictions_by_alarm[SEVERE_BOUND_ALARM] = get_column(get_severe_bound_column(model))
        # fall back on the tree where there is no refined value
        if REFINED_ESTIMATOR in self.validation.predictions_by_estimator:
            predictions_by_alarm[REFINED_ESTIMATOR] = np.where(
                np.isnan(get_column("refined")), get_column("estimate"), get_column("refined")
            )
        true_severity = self._sign * get_column("severity")
        weight = get_column("weight")
        self._evaluators = {
            name: _AlarmEvaluator(true_severity, self._sign * predictions, weight)
            for name, predictions in predictions_by_alarm.items()
        }
        self._count_violations = _ExceedanceCounter(true_severity, weight)
        self._notes = list(self.validation.notes)
        if np.ptp(weight):
            self._notes.append("Shares are weighted.")
        self.severity_range = model.dataset.severity_range
        # Start from a limit that a fifth of the learning states violate.
        learning_severity = model.dataset.target.severity[model.dataset.learning_rows]
        self.default_limit = self.round_limit(float(np.quantile(learning_severity, 0.5 + 0.3 * self._sign)))
        self._sorted_states: SortedStates | None = None

    def round_limit(self, limit: float) -> float:
        """Round `limit` to the displayed precision, so that the displayed limit is the one in use."""
        return float(self.model.formatter.format_without_unit(limit).replace(",", ""))

    def describe_limit(self, limit: float) -> str:
        """Describe how many held-out states violate `limit`."""
        violation_count = int(self._count_violations(np.array([self._sign * limit]))[0, 0])
        state_count = len(self.validation.predictions)
        direction = "above" if self._sign > 0 else "below"
        summary = (
            f"Of the {state_count:,} {self.validation.source}, "
            f"{violation_count:,} lie past the limit ({direction} it)."
        )
        return " ".join([summary, *self._notes])

    def count_errors(self, limit: float) -> dict[str, AlarmErrorCounts]:
        """Return the error counts at `limit`, by alarm name."""
        return {
            name: evaluator.count_errors(self._sign * limit) for name, evaluator in self._evaluators.items()
        }

    def compute_error_curves(self, limits: FloatArray) -> dict[str, tuple[FloatArray, FloatArray]]:
        """Return the missed and false alarm fractions at each of `limits`, by alarm name."""
        errors_by_alarm = {
            name: evaluator.compute_errors(self._sign * limits)
            for name, evaluator in self._evaluators.items()
        }
        return {name: (errors[1], errors[3]) for name, errors in errors_by_alarm.items()}

    def evaluate_two_class_tree(
        self, limit: float, progress: ProgressCallback = ignore_progress
    ) -> TwoClassResult:
        """Train a tree on a 0/1 target for `limit` and count its errors.

        It uses the model's engine, settings, learning states and folds. A tie raises the alarm.
        """
        dataset = self.model.dataset
        settings = replace(self.model.settings, stop_std=0.0, coverage=None)
        if self._sorted_states is None:
            self._sorted_states = presort_rows(
                dataset, np.arange(len(dataset.table)), scale_progress(progress, 0, 0.15)
            )
        is_violation = self._sign * dataset.target.severity > self._sign * limit
        dataset = replace(
            dataset, target=WeightedTarget(is_violation.astype(np.float64), dataset.target.weight)
        )
        growth_progress = scale_progress(progress, 0.15, 0.95)
        tree, *fold_trees = grow_fold_trees(
            self._sorted_states,
            dataset.target,
            dataset.partition,
            build_stopping_criteria(settings),
            growth_progress,
        )
        fitted_tree = FittedTree(
            dataset, tree, fold_trees, self._sorted_states.values, scale_progress(progress, 0.95, 1)
        )
        alpha = select_alpha(fitted_tree, settings)
        model = SeverityModel(fitted_tree, settings, (), alpha, alpha)
        get_column = validate_model(model).get_column
        alarm_predictions = (get_column("estimate") >= 0.5).astype(np.float64)
        evaluator = _AlarmEvaluator(get_column("severity"), alarm_predictions, get_column("weight"))
        return TwoClassResult(limit, len(model.leaves), evaluator.count_errors(0.5))
