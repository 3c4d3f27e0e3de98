"""Severity bands: regions whose severities do not differ materially, merged into a few levels."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.model.rules import format_rule
from sevgui.model.severity_model import SeverityModel

MIXED_BAND = -1  # marks a node whose regions are in several bands
MAX_BAND_COUNT = 8
# The fraction of the severity's variance that a boundary must explain; lower if it is in a clear gap.
_MIN_EXPLAINED_FRACTION = 0.02
_MIN_EXPLAINED_FRACTION_IN_GAP = 0.002
_CLEAR_GAP_STD_COUNT = 6  # standard deviations between the two means
_INITIAL_CUT_COUNT = 64  # quantile cuts and equal-width cuts from which merging starts in a large tree


@dataclass(frozen=True)
class SeverityBand:
    """The regions whose means are between `low` and `high`.

    The statistics are those of their learning states.
    """

    low: float
    high: float
    mean: float
    std: float
    count: int
    region_count: int


@dataclass(frozen=True, eq=False)
class SeverityBands:
    """The severity bands of one model."""

    model: SeverityModel
    bands: list[SeverityBand]  # mildest first

    def to_frame(self) -> pd.DataFrame:
        """Return the columns low, high, mean, count, std and regions, mildest band first."""
        table = pd.DataFrame(self.bands).rename(columns={"region_count": "regions"})
        return table[["low", "high", "mean", "count", "std", "regions"]]

    @cached_property
    def boundaries(self) -> FloatArray:
        """The boundaries between the bands, ascending."""
        return np.sort([band.low for band in self.bands])[1:]

    def find_band_indices(self, severity: FloatArray | float) -> IntArray:
        """Return the index in `bands` of the band that contains each `severity`."""
        ascending_indices = np.asarray(np.searchsorted(self.boundaries, severity, "right"))
        return (
            len(self.boundaries) - ascending_indices
            if self.model.settings.low_is_severe
            else ascending_indices
        )

    @cached_property
    def band_by_node(self) -> IntArray:
        """The band index of each node of the pruned tree, or MIXED_BAND."""
        tree = self.model.tree
        leaves = self.model.leaves
        band_by_leaf = self.find_band_indices(tree["mean"][leaves])
        change_counts = np.cumsum(np.diff(band_by_leaf, prepend=band_by_leaf[0]) != 0)
        first_leaf_indices = np.minimum(np.searchsorted(leaves, np.arange(len(tree))), len(leaves) - 1)
        last_leaf_indices = np.searchsorted(leaves, tree.subtree_end) - 1
        is_uniform = tree.is_visible(self.model.alpha) & (
            change_counts[first_leaf_indices] == change_counts[last_leaf_indices]
        )
        return np.where(is_uniform, band_by_leaf[first_leaf_indices], MIXED_BAND)

    def build_rules_table(self, band_index: int, max_count: int) -> pd.DataFrame:
        """Return node, rule, count and mean for the `max_count` most populous rules of a band.

        A subtree that is entirely in the band is one rule.
        """
        tree = self.model.tree
        parent_bands = np.append(self.band_by_node, MIXED_BAND)[tree.parent]
        nodes = np.flatnonzero((self.band_by_node == band_index) & (parent_bands == MIXED_BAND))
        nodes = nodes[np.argsort(-tree["count"][nodes], kind="stable")][:max_count]
        rules = [format_rule(self.model.get_node_conditions(node)) for node in nodes.tolist()]
        columns = {"node": nodes, "rule": rules, "count": tree["count"][nodes], "mean": tree["mean"][nodes]}
        return pd.DataFrame(columns)

    def compute_histograms(self, edges: FloatArray) -> IntArray:
        """Return each band's histogram of learning severities, with shape (band_count, bin_count)."""
        model = self.model
        rows = self.model.dataset.learning_rows
        state_bands = self.band_by_node[
            model.tree.map_to_pruned_leaves(model.alpha)[model.fitted_tree.get_unpruned_leaves(rows)]
        ]
        severity = model.dataset.target.severity[rows]
        return np.array(
            [
                np.histogram(severity[state_bands == band_index], edges)[0]
                for band_index in range(len(self.bands))
            ]
        )

    def compute_hit_rates(self) -> FloatArray:
        """Return, per band, the fraction of held-out states estimated in it that truly lie in it."""
        held_out = self.model.held_out_predictions
        band_count = len(self.bands)
        if held_out is None:
            return np.full(band_count, np.nan)
        estimated_bands, true_bands = (
            self.find_band_indices(held_out[name].to_numpy()) for name in ("estimate", "severity")
        )
        weight = held_out["weight"].to_numpy()
        with np.errstate(invalid="ignore"):
            hits = np.bincount(estimated_bands, weight * (estimated_bands == true_bands), band_count)
            return np.asarray(hits / np.bincount(estimated_bands, weight, band_count))


def compute_severity_bands(model: SeverityModel) -> SeverityBands:
    """Merge adjacent groups of regions until at most MAX_BAND_COUNT remain and all differ materially."""
    leaves = model.tree.nodes[model.leaves]
    leaves = leaves[np.argsort(leaves["mean"], kind="stable")]
    means = leaves["mean"]
    group_starts = _find_initial_group_starts(leaves["mean"])
    groups = _pool_groups(leaves["weight"], means, leaves["squares"], group_starts)
    while len(group_starts) > 1:
        weight, mean, squares = groups
        gap = np.diff(mean)
        std = np.sqrt(squares / weight)
        mean_std = (std[:-1] + std[1:]) / 2
        explained_squares = gap**2 * weight[:-1] * weight[1:] / (weight[:-1] + weight[1:])
        min_explained_squares = (
            np.where(
                gap > _CLEAR_GAP_STD_COUNT * mean_std, _MIN_EXPLAINED_FRACTION_IN_GAP, _MIN_EXPLAINED_FRACTION
            )
            * model.tree["squares"][0]
        )
        is_similar = (gap < mean_std) | (explained_squares < min_explained_squares)
        if not is_similar.any() and len(group_starts) <= MAX_BAND_COUNT:
            break
        merged_index = 1 + int(
            np.argmin(np.where(is_similar | (not is_similar.any()), explained_squares, np.inf))
        )
        groups = _pool_groups(*groups, np.delete(np.arange(len(group_starts)), merged_index))
        group_starts = np.delete(group_starts, merged_index)
    min_severity, max_severity = model.dataset.severity_range
    edges = [
        min_severity,
        *(_choose_round_boundary(means[start - 1], means[start]) for start in group_starts[1:]),
        max_severity,
    ]
    counts = np.add.reduceat(leaves["count"], group_starts)
    region_counts = np.diff(group_starts, append=len(leaves))
    bands = [
        SeverityBand(low, high, float(mean), math.sqrt(squares / weight), int(count), int(region_count))
        for (low, high), weight, mean, squares, count, region_count in zip(
            pairwise(edges), *groups, counts, region_counts, strict=True
        )
    ]
    return SeverityBands(model, bands[::-1] if model.settings.low_is_severe else bands)


def _find_initial_group_starts(means: FloatArray) -> IntArray:
    """Return the start index of each initial group in the ascending `means`. Equal means share a group."""
    cuts = means
    if len(means) > 2 * _INITIAL_CUT_COUNT:
        fractions = np.linspace(0, 1, _INITIAL_CUT_COUNT, endpoint=False)
        cuts = np.append(np.quantile(means, fractions), means[0] + fractions * (means[-1] - means[0]))
    return np.unique(np.searchsorted(means, cuts))


def _pool_groups(
    weight: FloatArray, mean: FloatArray, squares: FloatArray, group_starts: IntArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return the total weight, mean and sum of squares of each group that begins at `group_starts`."""
    pooled_weight = np.add.reduceat(weight, group_starts)
    pooled_mean = np.add.reduceat(weight * mean, group_starts) / pooled_weight
    deviations = mean - np.repeat(pooled_mean, np.diff(group_starts, append=len(mean)))
    return pooled_weight, pooled_mean, np.add.reduceat(squares + weight * deviations**2, group_starts)


def _choose_round_boundary(lower: float, upper: float) -> float:
    """Return a short decimal in the middle half of the gap between `lower` and `upper`, or else `upper`."""
    midpoint = float(lower + upper) / 2
    gap = float(upper - lower)
    candidates = (round(midpoint, digits - math.ceil(math.log10(gap))) for digits in range(-1, 3))
    return next(
        (candidate for candidate in candidates if abs(candidate - midpoint) <= gap / 4 and candidate > lower),
        float(upper),
    )
