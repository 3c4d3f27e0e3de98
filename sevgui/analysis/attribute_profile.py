"""Severity and split gain against the values of one attribute, within one node."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from sevgui.analysis.node_inspection import pad_degenerate_range
from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.splitter import choose_readable_threshold
from sevgui.engine.tree import Tree
from sevgui.formatting import format_count
from sevgui.model.domains import AttributeDomain
from sevgui.model.number_formatting import format_percent
from sevgui.model.rules import SplitCondition, get_branch_condition
from sevgui.model.severity_model import SeverityModel
from sevgui.training.model_editing import build_manual_split

MAX_SCATTER_POINTS = 5000  # above this count, a chart bins the states
_MAX_CURVE_POINTS = 1000  # of the gain curve
_DENSITY_GRID_SHAPE = 120, 60


@dataclass(frozen=True)
class NumericProfile:
    """The profile of a numeric attribute in a node."""

    domain: AttributeDomain
    missing_count: int
    values: FloatArray  # the non-missing values, ascending
    severity: FloatArray
    density: tuple[FloatArray, FloatArray, FloatArray] | None  # for large nodes: 2-D counts, x edges, y edges
    cut_values: FloatArray  # ascending; a threshold in (previous value, cut value] has that cut's gain
    gains: FloatArray  # NaN where a child would be too small
    plotted_indices: IntArray  # indices of the cuts to draw

    def get_gain_at(self, threshold: float) -> float:
        """Return the gain of a split at `threshold`, or NaN if that split is not allowed."""
        cut_index = int(np.searchsorted(self.cut_values, threshold))
        return (
            float(self.gains[cut_index])
            if cut_index < len(self.cut_values) and threshold > self.values[0]
            else np.nan
        )

    def round_threshold(self, threshold: float) -> float:
        """Round `threshold` by at most 0.5 % of the value range, about the pointer's precision."""
        tolerance = (self.values[-1] - self.values[0]) / 200 if len(self.values) else 0.0
        return float(choose_readable_threshold(threshold - tolerance, threshold + tolerance))


@dataclass(frozen=True)
class CategoricalProfile:
    """The profile of a categorical attribute: the categories in the node, by ascending mean severity."""

    domain: AttributeDomain
    missing_count: int
    categories: list[str]
    counts: IntArray
    means: FloatArray
    quantiles: FloatArray  # shape (5, category_count): minimum, quartiles, maximum
    gains: FloatArray  # of splitting each category from the rest


def compute_attribute_profile(
    model: SeverityModel, node: int, attribute: str
) -> NumericProfile | CategoricalProfile:
    """Compute the profile of `attribute` over the learning states in `node`."""
    dataset = model.dataset
    rows = model.fitted_tree.get_node_rows(node)
    attribute_index = dataset.get_attribute_index(attribute)
    domain = dataset.attributes[attribute_index]
    values = dataset.encode_attributes([attribute_index], rows)[0]
    target = dataset.target.select_rows(rows)
    is_missing = np.isnan(values)
    present_indices = np.flatnonzero(~is_missing)
    if domain.is_categorical:
        order = present_indices[np.lexsort((target.severity[present_indices], values[present_indices]))]
    else:
        order = present_indices[values[present_indices].argsort()]
    values = values[order]
    severity = target.severity[order]
    value_starts = np.flatnonzero(np.diff(values, prepend=-np.inf) > 0)
    deviations = target.severity - model.tree["mean"][node]
    gain_calculator = _GainCalculator(
        WeightedTarget(deviations, target.weight), is_missing, model.settings.min_leaf
    )
    sums_by_value = np.add.reduceat(gain_calculator.terms[:, order], value_starts, axis=1)
    if domain.categories is not None:
        means = model.tree["mean"][node] + sums_by_value[0] / sums_by_value[1]
        category_order = np.argsort(means, kind="stable")
        counts = sums_by_value[2].astype(np.int64)
        quantile_offsets = np.rint(np.linspace(0, 1, 5)[:, np.newaxis] * (counts - 1))
        quantile_indices = value_starts + quantile_offsets.astype(np.int64)
        categories = [domain.categories[int(code)] for code in values[value_starts][category_order]]
        statistics = (
            counts[category_order],
            means[category_order],
            severity[quantile_indices][:, category_order],
            gain_calculator.compute_gains(sums_by_value)[category_order],
        )
        return CategoricalProfile(domain, int(is_missing.sum()), categories, *statistics)
    gains = gain_calculator.compute_gains(np.cumsum(sums_by_value, axis=1)[:, :-1])
    density = None
    if len(values) > MAX_SCATTER_POINTS:
        ranges = [
            pad_degenerate_range(values[0], values[-1]),
            pad_degenerate_range(severity.min(), severity.max()),
        ]
        density = np.histogram2d(values, severity, _DENSITY_GRID_SHAPE, ranges)
    cut_values = values[value_starts[1:]]
    return NumericProfile(
        domain,
        int(is_missing.sum()),
        values,
        severity,
        density,
        cut_values,
        gains,
        _downsample_gain_curve(cut_values, gains),
    )


class _GainCalculator:
    """Computes split gains from sums of weighted deviation, weight and count over a node's states."""

    def __init__(self, centered_target: WeightedTarget, is_missing: BoolArray, min_leaf: int) -> None:
        self.terms = np.array(
            [
                centered_target.weight * centered_target.severity,
                centered_target.weight,
                np.ones(len(is_missing)),
            ]
        )
        self._node_sums = self.terms.sum(axis=1)
        self._missing_sums = self.terms[:, is_missing].sum(axis=1, keepdims=True)
        self._sum_of_squares = float(self.terms[0] @ centered_target.severity) or 1.0
        self._min_leaf = min_leaf

    def compute_gains(self, yes_sums: FloatArray) -> FloatArray:
        """Return each split's fraction of the node's variance, with missing values on the better side.

        `yes_sums` has shape (3, split_count): the sums of `terms` over the states in the "yes" branch.
        """
        moment, weight, count = np.stack([yes_sums, yes_sums + self._missing_sums], axis=1)
        total_moment, total_weight, total_count = self._node_sums
        is_allowed = (np.minimum(count, total_count - count) >= self._min_leaf) & (weight < total_weight)
        moment -= total_moment * weight / total_weight  # remove the rounding residual of the mean
        between_squares = (
            moment**2 * total_weight / np.where(is_allowed, weight * (total_weight - weight), np.nan)
        )
        return np.asarray(np.fmax(*between_squares) / self._sum_of_squares)


def _downsample_gain_curve(cut_values: FloatArray, gains: FloatArray) -> IntArray:
    """Return the indices of the first, last and highest-gain cut in each equal-width interval."""
    if len(cut_values) <= _MAX_CURVE_POINTS:
        return np.arange(len(cut_values))
    starts = np.unique(
        np.searchsorted(cut_values, np.linspace(cut_values[0], cut_values[-1], _MAX_CURVE_POINTS // 3))
    )
    ends = np.append(starts[1:], len(cut_values))
    peak_indices = [
        start + np.argmax(np.nan_to_num(gains[start:end])) for start, end in zip(starts, ends, strict=True)
    ]
    return np.unique(np.concatenate([starts, peak_indices, ends - 1]))


@dataclass(frozen=True)
class SplitPreview:
    """The result of a proposed split, before the user applies it."""

    condition: SplitCondition
    stump: Tree

    def describe_split(self, model: SeverityModel) -> str:
        """Describe the split's gain and the size, mean and standard deviation of both children."""
        stump = self.stump
        yes_text, no_text = (
            f"{format_count(stump['count'][child], 'state')}, "
            f"{model.formatter.format_mean_and_std(stump['mean'][child], stump.std[child])}"
            for child in (1, 2)
        )
        gain_fraction = stump["gain"][0] / (stump["squares"][0] or 1.0)
        return (
            f"{self.condition}? It removes {format_percent(gain_fraction)} of the variance.\nYes: "
            f"{yes_text}.  No: {no_text}."
        )


def preview_split(
    model: SeverityModel,
    node: int,
    attribute: str,
    threshold: float | None,
    categories: Collection[str] | None,
) -> SplitPreview:
    """Evaluate a split of `node` on `attribute` without changing the model."""
    stump = build_manual_split(model, node, attribute, threshold, categories)
    return SplitPreview(get_branch_condition(stump, model.dataset.attributes, 0), stump)
