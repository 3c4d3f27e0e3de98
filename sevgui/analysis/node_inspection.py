"""Statistics and text descriptions of one tree node, for its learning states and its test states."""

from dataclasses import dataclass, replace
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sevgui.array_types import FloatArray, IntArray
from sevgui.engine.builder import WeightedTarget
from sevgui.engine.traversal import LeafAssignments
from sevgui.formatting import format_count
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.training.competitor_splits import CompetitorSplit, CompetitorSplitList, find_competitor_splits
from sevgui.training.model_editing import format_stop_reason

MEAN_CONFIDENCE_LEVEL = 0.95  # of the confidence interval of a mean
_MAX_BIN_COUNT = 40
_competitor_cache: WeakKeyDictionary[FittedTree, tuple[tuple[int, bool], CompetitorSplitList]] = (
    WeakKeyDictionary()
)


def format_node_title(model: SeverityModel, node: int) -> str:
    """Return "Region N" for a leaf, "Root", or the range of regions below an internal node."""
    if region := model.get_region_number(node):
        return f"Region {region}"
    first_leaf_index, stop_leaf_index = np.searchsorted(model.leaves, [node, model.tree.subtree_end[node]])
    if node == 0:
        return "Root"
    conjunction = "and" if stop_leaf_index == first_leaf_index + 2 else "to"
    return f"Node above regions {first_leaf_index + 1} {conjunction} {stop_leaf_index}"


def describe_split_or_stop(model: SeverityModel, node: int) -> str:
    """Describe the split at `node`, or the reason why growth stopped there."""
    tree = model.tree
    if model.get_region_number(node):
        return f"Growth stopped here: {format_stop_reason(tree, node, model.settings)}."
    split_label = "Your test" if tree["by_user"][node] else "Test"
    gain_fraction = tree["gain"][node] / (tree["squares"][node] or 1.0)
    gain_text = format_percent(gain_fraction).replace(" ", "\N{NO-BREAK SPACE}")
    return f"{split_label}: {model.get_split_condition(node)}? It removes {gain_text} of the variance here."


def describe_collapses(model: SeverityModel, node: int) -> str:
    """Describe the fraction of possible collapses in `node`, or return "" if there are none."""
    if not (collapse_fraction := model.collapse_fraction[node]) > 0:
        return ""
    return (
        f"{format_percent(collapse_fraction)} of the states here are possible collapses, "
        "which these figures leave out."
    )


def get_cached_competitors(
    model: SeverityModel, node: int, progress: ProgressCallback = ignore_progress
) -> CompetitorSplitList:
    """Return the competitor splits at `node`, caching the last result for each fitted tree.

    The panel, the tab and the dialog all request those of the selected node.
    """
    cache_key = node, bool(model.get_region_number(node))
    cached = _competitor_cache.get(model.fitted_tree)
    if cached is None or cached[0] != cache_key:
        cached = cache_key, find_competitor_splits(model, node, progress)
        _competitor_cache[model.fitted_tree] = cached
    return cached[1]


def describe_competitor(competitor: CompetitorSplit) -> str:
    """Describe the gain of `competitor` and its agreement with the node's split."""
    text = f"{competitor.condition}\nRemoves {format_percent(competitor.gain)} of the variance here."
    if competitor.is_chosen:
        return f"{text}\nThis is the node's test."
    if np.isnan(competitor.agreement):
        return text
    text += f"\nAgreement with the node's test: {format_percent(competitor.agreement)}."
    if competitor.is_surrogate:
        swap_text = ', with "yes" and "no" swapped' if competitor.is_reversed else ""
        text += f" It is a surrogate for it{swap_text}."
    return text


@dataclass(frozen=True)
class StateSetStatistics:
    """Severity statistics of the learning states or the test states in a node."""

    name: str
    count: int
    mean: float
    mean_half_width: float  # half-width of the mean's confidence interval; NaN for one state
    std: float
    minimum: float
    maximum: float
    coverage: float  # fraction within the node's interval; NaN if there is no interval
    histogram: FloatArray  # weighted fraction in each bin


@dataclass(frozen=True)
class NodeInspection:
    """The prediction interval, histogram bins and per-set statistics of one node."""

    model: SeverityModel
    interval: FloatArray  # prediction interval; NaN if the model has none
    bin_edges: FloatArray  # shared by the histograms
    state_sets: tuple[StateSetStatistics, ...]  # includes the test set only if test states reach the node

    def format_table(self) -> list[list[str]]:
        """Return the statistics as rows of text, header first.

        A row with one value applies to neither set.
        """
        formatter = self.model.formatter
        coverage = self.model.settings.coverage
        state_sets = self.state_sets
        rows = [
            ["", *(state_set.name for state_set in state_sets)],
            ["States", *(f"{state_set.count:,}" for state_set in state_sets)],
            ["Mean", *(formatter(state_set.mean) for state_set in state_sets)],
            [
                f"Mean, {format_percent(MEAN_CONFIDENCE_LEVEL)} sure",
                *(
                    formatter.format_range(
                        state_set.mean - state_set.mean_half_width, state_set.mean + state_set.mean_half_width
                    )
                    if state_set.count > 1
                    else "–"
                    for state_set in state_sets
                ),
            ],
            ["Spread", *(formatter(state_set.std) for state_set in state_sets)],
            [
                "Extremes",
                *(formatter.format_range(state_set.minimum, state_set.maximum) for state_set in state_sets),
            ],
        ]
        if coverage:
            rows += [
                [f"New state, {format_percent(coverage)}", formatter.format_range(*self.interval)],
                ["Inside that", *(format_percent(state_set.coverage) for state_set in state_sets)],
            ]
        return rows


def inspect_node(model: SeverityModel, node: int) -> NodeInspection:
    """Compute the statistics of the learning and test states that reach `node`."""
    fitted_tree = model.fitted_tree
    targets = {"Learning": model.dataset.target.select_rows(fitted_tree.get_node_rows(node))}
    if fitted_tree.test_set:
        reach_fractions = _compute_reach_fractions(model, node, fitted_tree.test_set.leaf_assignments)
        if (reaches_node := reach_fractions > 0).any():
            targets["Test"] = WeightedTarget(
                fitted_tree.test_set.severity[reaches_node],
                (fitted_tree.test_set.weight * reach_fractions)[reaches_node],
            )
    severities = np.concatenate([target.severity for target in targets.values()])
    low, high = pad_degenerate_range(severities.min(), severities.max())
    bin_edges = np.linspace(low, high, int(np.clip(np.sqrt(len(severities)), 5, _MAX_BIN_COUNT)) + 1)
    interval = _compute_node_interval(model, node)
    state_sets = (_compute_statistics(name, target, interval, bin_edges) for name, target in targets.items())
    return NodeInspection(model, interval, bin_edges, tuple(state_sets))


def _compute_node_interval(model: SeverityModel, node: int) -> FloatArray:
    """Return the prediction interval (low, high) of `node`.

    An internal node gets the interval from the tree size at which it is a leaf, because the interval at the
    current size is too wide.
    """
    if not model.get_region_number(node):
        model = replace(model, alpha=float(min(model.tree["alpha"][node], model.fitted_tree.path.alpha[-1])))
    return model.bounds[:, node]


def pad_degenerate_range(low: float, high: float) -> tuple[float, float]:
    """Return (low, high), padded if they are equal within rounding error, so that the range can be binned."""
    if high - low > 1e-12 * max(abs(low), abs(high)):
        return low, high
    padding = abs(low) / 100 or 1.0
    return low - padding, high + padding


def _compute_statistics(
    name: str, target: WeightedTarget, interval: FloatArray, bin_edges: FloatArray
) -> StateSetStatistics:
    """Compute the weighted statistics of `target`, including its coverage by `interval`."""
    severity = target.severity
    weight = target.weight / target.weight.sum()
    mean = severity[0] + weight @ (severity - severity[0])
    std = np.sqrt(weight @ (severity - mean) ** 2)
    degrees_of_freedom = 1 / (weight @ weight) - 1  # unequal weights reduce the effective sample size
    half_width = (
        stdtrit(degrees_of_freedom, (1 + MEAN_CONFIDENCE_LEVEL) / 2) * std / np.sqrt(degrees_of_freedom)
        if degrees_of_freedom > 0
        else np.nan
    )
    low, high = interval
    coverage = np.nan if np.isnan(low) else weight @ ((low <= severity) & (severity <= high))
    histogram = np.histogram(severity, len(bin_edges) - 1, (bin_edges[0], bin_edges[-1]), weights=weight)[0]
    return StateSetStatistics(
        name, len(severity), mean, half_width, std, severity.min(), severity.max(), coverage, histogram
    )


def _compute_reach_fractions(
    model: SeverityModel, node: int, leaf_assignments: LeafAssignments
) -> FloatArray:
    """Return the fraction of each state that reaches `node`; below 1 if it followed both branches."""
    is_in_subtree = (node <= leaf_assignments.leaf) & (leaf_assignments.leaf < model.tree.subtree_end[node])
    return np.bincount(
        leaf_assignments.state, leaf_assignments.fraction * is_in_subtree, leaf_assignments.state_count
    ).astype(np.float64)


def find_node_states(model: SeverityModel, node: int, table: pd.DataFrame) -> tuple[IntArray, str]:
    """Return the positions in `table` of the states that reach `node`, and a title with their counts."""
    fitted_tree = model.fitted_tree
    dataset = model.dataset
    learning_rows = fitted_tree.get_node_rows(node)
    test_rows = (
        dataset.test_rows[_compute_reach_fractions(model, node, fitted_tree.test_set.leaf_assignments) > 0]
        if fitted_tree.test_set
        else learning_rows[:0]
    )
    collapsed_rows = dataset.collapsed_rows[
        _compute_reach_fractions(model, node, fitted_tree.collapse_assignments) > 0
    ]
    rows = np.sort(np.concatenate([learning_rows, test_rows, collapsed_rows]))
    if not dataset.table.index.equals(table.index):  # a script trained the model on a subset of the table
        rows = np.flatnonzero(table.index.isin(dataset.table.index[rows]))
    rows_by_kind = {
        "learning state": learning_rows,
        "test state": test_rows,
        "possible collapse": collapsed_rows,
    }
    counts_text = ", ".join(
        format_count(len(kind_rows), kind) for kind, kind_rows in rows_by_kind.items() if len(kind_rows)
    )
    return rows, f'{format_node_title(model, node)} of "{model.severity}" ({counts_text})'
