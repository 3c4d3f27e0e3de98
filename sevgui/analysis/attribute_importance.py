"""Attribute importance from primary splits, surrogate splits and the cross-validation folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import IntArray
from sevgui.formatting import format_count
from sevgui.model.number_formatting import format_percent
from sevgui.model.rules import get_branch_condition
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, ignore_progress, scale_progress
from sevgui.training.competitor_splits import CompetitorSplit, find_competitor_splits

_MAX_SEARCHED_SPLITS = 150  # the surrogate search sorts every attribute at each split


@dataclass(frozen=True, eq=False)
class AttributeImportance:
    """The importance of each attribute, as a fraction of the variance that the whole tree removes."""

    model: SeverityModel
    # Indexed by attribute, most important first, with columns "own", "stand_in" and "folds" (the number of
    # fold trees that use it). All-zero rows are omitted.
    table: pd.DataFrame
    surrogates: dict[str, dict[int, CompetitorSplit]]  # by attribute and node
    searched_fraction: float  # fraction of the gain from splits whose surrogates were searched

    @property
    def fold_count(self) -> int:
        return len(self.model.fitted_tree.fold_trees)

    def list_notes(self, shown_count: int) -> list[str]:
        """Return the notes to display with a chart of the first `shown_count` attributes."""
        notes = ["A surrogate divides a node's states almost as its test does."]
        if self.fold_count > 1:
            notes.append("An attribute that few folds choose is unstable, or has a correlated substitute.")
        if self.fold_count and self.model.fitted_tree.is_edited:
            notes.append("The folds' trees grew without your edits.")
        if self.searched_fraction < 1:
            notes.append(
                f"Surrogates were sought at the top {_MAX_SEARCHED_SPLITS} tests "
                f"({format_percent(self.searched_fraction)})."
            )
        if shown_count < len(self.table):
            notes.append(f"Not shown: {format_count(len(self.table) - shown_count, 'lesser attribute')}.")
        return notes

    def get_split_nodes(self, attribute: str) -> IntArray:
        """Return the nodes that split on `attribute`."""
        tree = self.model.tree
        attribute_index = self.model.dataset.get_attribute_index(attribute)
        return np.flatnonzero(tree.has_split(self.model.alpha) & (tree["attribute"] == attribute_index))

    def get_surrogate_nodes(self, attribute: str) -> IntArray:
        """Return the nodes at which `attribute` is a surrogate."""
        return np.array(list(self.surrogates.get(attribute, ())), np.int64)

    def build_splits_table(self, attribute: str) -> pd.DataFrame:
        """Return node, test, count and share for the primary, then the surrogate, splits on `attribute`."""
        model = self.model
        split_nodes = self.get_split_nodes(attribute)
        tree = model.tree
        total_gain = _compute_total_gain(model)
        split_nodes = _select_top_splits(model, split_nodes)
        rows = [
            (node, str(model.get_split_condition(node)), tree["gain"][node]) for node in split_nodes.tolist()
        ]
        rows += [
            (node, _describe_surrogate(model, node, competitor), competitor.gain * tree["squares"][node])
            for node, competitor in self.surrogates.get(attribute, {}).items()
        ]
        table_rows = [
            (node, split_text, tree["count"][node], gain / total_gain) for node, split_text, gain in rows
        ]
        return pd.DataFrame(table_rows, columns=["node", "test", "count", "share"])


def compute_attribute_importance(
    model: SeverityModel, progress: ProgressCallback = ignore_progress
) -> AttributeImportance:
    """Compute the importances, searching for surrogates at the `_MAX_SEARCHED_SPLITS` highest-gain splits."""
    tree = model.tree
    total_gain = _compute_total_gain(model)
    split_nodes = np.flatnonzero(tree.has_split(model.alpha))
    searched_nodes = _select_top_splits(model, split_nodes)
    state_counts = tree["count"][searched_nodes]
    progress_bounds = np.append(0, np.cumsum(state_counts)) / max(state_counts.sum(), 1)
    surrogates: dict[str, dict[int, CompetitorSplit]] = {}
    for index, node in enumerate(searched_nodes.tolist()):
        for competitor in find_competitor_splits(
            model, node, scale_progress(progress, progress_bounds[index], progress_bounds[index + 1])
        ):
            if competitor.is_surrogate:
                surrogates.setdefault(competitor.condition.domain.name, {})[node] = competitor
    surrogate_importance = {
        name: sum(competitor.gain * tree["squares"][node] for node, competitor in surrogates_by_node.items())
        / total_gain
        for name, surrogates_by_node in surrogates.items()
    }
    table = model.compute_importance().to_frame("own")
    table["stand_in"] = [surrogate_importance.get(name, 0.0) for name in table.index]
    table["folds"] = count_folds_by_attribute(model)
    table = table[table.any(axis="columns")]
    # Round, so that of two equivalent attributes the one used in the tree sorts first.
    order = np.lexsort([-table["folds"], -table["own"], -(table["own"] + table["stand_in"]).round(9)])
    searched_fraction = (
        float(tree["gain"][searched_nodes].sum() / total_gain)
        if len(searched_nodes) < len(split_nodes)
        else 1.0
    )
    return AttributeImportance(model, table.iloc[order], surrogates, searched_fraction)


def count_folds_by_attribute(model: SeverityModel) -> pd.Series:
    """Return, for each attribute, the number of fold trees that split on it at the model's pruning level."""
    counts = np.zeros(len(model.attributes), np.int64)
    alpha = model.fitted_tree.path.fold_alpha[model.pruning_step]
    for tree in model.fitted_tree.fold_trees:
        counts[np.unique(tree["attribute"][tree.has_split(alpha)])] += 1
    return pd.Series(counts, model.attributes)


def _select_top_splits(model: SeverityModel, nodes: IntArray) -> IntArray:
    """Return up to `_MAX_SEARCHED_SPLITS` of `nodes`, by descending gain."""
    return nodes[np.argsort(-model.tree["gain"][nodes], kind="stable")][:_MAX_SEARCHED_SPLITS]


def _describe_surrogate(model: SeverityModel, node: int, competitor: CompetitorSplit) -> str:
    replaced_condition = get_branch_condition(
        model.tree, model.dataset.attributes, node, is_left=not competitor.is_reversed
    )
    return f"{competitor.condition}, in place of {replaced_condition}"


def _compute_total_gain(model: SeverityModel) -> float:
    """Return the sum of squares that the splits remove, or 1.0 if it is zero."""
    return float(model.tree["gain"][model.tree.has_split(model.alpha)].sum()) or 1.0
