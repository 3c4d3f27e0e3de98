"""The model of one severity: a fitted tree at one pruned size, with its intervals and scores."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.columns import split_unit
from sevgui.engine.pruning import HeldOutSet
from sevgui.engine.tree import LEAF, Tree
from sevgui.errors import InputError
from sevgui.model.dataset import ModelDataset
from sevgui.model.domains import AttributeDomain
from sevgui.model.ensemble.estimators import RefinementEnsemble
from sevgui.model.ensemble.stacking import StackingWeights, fit_stacking_weights
from sevgui.model.fitted_tree import FittedTree
from sevgui.model.leaf_aggregation import aggregate_leaf_predictions
from sevgui.model.number_formatting import NumberFormatter
from sevgui.model.rules import (
    SplitCondition,
    format_rule,
    get_branch_condition,
    iter_leaf_conditions,
    merge_path_conditions,
)
from sevgui.model.scores import Scores, compute_scores
from sevgui.model.settings import Settings
from sevgui.model.warning_rules import MIN_COLLAPSE_FRACTION, WarningRuleTable, build_rule_table


@dataclass(frozen=True, eq=False, repr=False)
class SeverityModel:
    """An immutable regression tree for one severity. Pruning, editing and refining return a new model."""

    fitted_tree: FittedTree
    settings: Settings
    notes: tuple[str, ...]
    alpha: float  # the complexity parameter of the current size
    chosen_alpha: float  # the complexity parameter that training selected
    refinement: RefinementEnsemble | None = None

    def __repr__(self) -> str:
        return f"<Model of {self.severity!r}: {len(self.leaves)} leaves>"

    @property
    def dataset(self) -> ModelDataset:
        return self.fitted_tree.dataset

    @property
    def tree(self) -> Tree:
        return self.fitted_tree.tree

    @property
    def severity(self) -> str:
        return self.dataset.severity

    @property
    def attributes(self) -> list[str]:
        return [domain.name for domain in self.dataset.attributes]

    @property
    def learning_rows(self) -> pd.Index:
        """The table's index labels of the learning states."""
        return self.dataset.table.index[self.dataset.learning_rows]

    @property
    def test_rows(self) -> pd.Index:
        """The table's index labels of the test states."""
        return self.dataset.table.index[self.dataset.test_rows]

    @cached_property
    def pruning_step(self) -> int:
        """The index of the current size on the pruning path."""
        return self.fitted_tree.path.find_step_by_alpha(self.alpha)

    @cached_property
    def leaves(self) -> IntArray:
        """The leaf nodes from left to right: region 1, region 2, and so on."""
        return self.tree.get_leaves(self.alpha)

    @cached_property
    def split_attributes(self) -> IntArray:
        """The indices of the attributes that the splits use at the current size."""
        return np.unique(self.tree["attribute"][self.tree.has_split(self.alpha)])

    @cached_property
    def split_domains(self) -> list[AttributeDomain]:
        """The domains of `split_attributes`."""
        return [self.dataset.attributes[attribute_index] for attribute_index in self.split_attributes]

    @cached_property
    def warning_rules(self) -> WarningRuleTable:
        """The warning rules at the current size."""
        return build_rule_table(
            self.dataset.attribute_rules,
            [domain.name for domain in self.split_domains],
            self.collapse_risk[self.leaves].tolist(),
            self.dataset.pipeline.filters,
        )

    @cached_property
    def formatter(self) -> NumberFormatter:
        """The formatter for severities. Its precision is the same at every tree size."""
        std = self.tree.std[self.tree.get_leaves(self.chosen_alpha)]
        within_leaf_spread = 4 * float(np.median(std[std > 0])) if std.any() else np.inf
        return NumberFormatter(min(float(self.tree.std[0]), within_leaf_spread), split_unit(self.severity)[1])

    @cached_property
    def bounds(self) -> FloatArray:
        """The prediction interval of each node, with shape (2, node_count); NaN without a coverage."""
        if self.settings.coverage is None:
            return np.full((2, len(self.tree)), np.nan)
        return self.fitted_tree.compute_bounds(self.pruning_step, (1 - self.settings.coverage) / 2)

    def precompute_statistics(self) -> SeverityModel:
        """Evaluate the expensive cached properties, so that the GUI thread need not, and return self."""
        _ = self.scores, self.bounds, self.formatter, self.warning_rules
        _ = self.stacking_weights, self.refined_scores
        self.fitted_tree.compute_histogram(0)
        return self

    def without_refinement(self) -> SeverityModel:
        return replace(self, settings=replace(self.settings, refine=False), refinement=None)

    @cached_property
    def stacking_weights(self) -> StackingWeights | None:
        """The weights of the tree and the ensemble at this size, or None if the model is not refined."""
        if self.refinement is None:
            return None
        return fit_stacking_weights(self.fitted_tree, self.refinement, self.alpha, self.settings.coverage)

    @property
    def refined_attributes(self) -> list[str]:
        """The names of the attributes that a state needs for a refined estimate."""
        attribute_indices = self.refinement.required_attributes if self.refinement else []
        return [self.dataset.attributes[attribute_index].name for attribute_index in attribute_indices]

    def get_region_number(self, node: int) -> int | None:
        """Return the 1-based region number of `node`, or None if it is not a leaf at the current size."""
        leaf_index = int(np.searchsorted(self.leaves, node))
        return leaf_index + 1 if leaf_index < len(self.leaves) and self.leaves[leaf_index] == node else None

    def get_split_condition(self, node: int) -> SplitCondition:
        """Return the condition for the left ("yes") branch of `node`."""
        return get_branch_condition(self.tree, self.dataset.attributes, node)

    def get_node_conditions(self, node: int) -> list[SplitCondition]:
        """Return one merged condition for each attribute on the path to `node`."""
        return merge_path_conditions(self.tree, self.dataset.attributes, node)

    def get_nodes_table(self) -> pd.DataFrame:
        """Return a row for each node at the current size, root first."""
        tree = self.tree
        visible_nodes = np.flatnonzero(tree.is_visible(self.alpha))
        has_split = tree.has_split(self.alpha)[visible_nodes]
        names = np.array([*self.attributes, None], dtype=object)
        columns = {
            "node": visible_nodes,
            "parent": tree.parent[visible_nodes],
            "depth": tree.depth[visible_nodes],
            "is_leaf": ~has_split,
            "attribute": names[np.where(has_split, tree["attribute"][visible_nodes], LEAF)],
            "threshold": np.where(has_split, tree["threshold"][visible_nodes], np.nan),
            "count": tree["count"][visible_nodes],
            "mean": tree["mean"][visible_nodes],
            "std": tree.std[visible_nodes],
        }
        return pd.DataFrame(columns)

    def get_rules_table(self) -> pd.DataFrame:
        """Return a row for each leaf, region 1 first, with its rule, count, mean and interval."""
        conditions_by_leaf = iter_leaf_conditions(self.tree, self.dataset.attributes, self.alpha)
        columns = {
            "leaf": self.leaves,
            "rule": list(map(format_rule, conditions_by_leaf)),
            "count": self.tree["count"][self.leaves],
            "mean": self.tree["mean"][self.leaves],
            "low": self.bounds[0, self.leaves],
            "high": self.bounds[1, self.leaves],
        }
        return pd.DataFrame(columns)

    def get_pruning_table(self) -> pd.DataFrame:
        """Return a row for each size on the pruning path, largest first, with its errors."""
        path = self.fitted_tree.path
        rmse = np.sqrt(path.validation_mse)
        columns = {
            "alpha": path.alpha,
            "leaves": path.leaf_counts,
            "learning_rmse": np.sqrt(path.learning_mse),
            "validation_rmse": rmse,
            "validation_se": np.sqrt(path.validation_mse + path.validation_se) - rmse,
        }
        return pd.DataFrame(columns)

    def prune_to_size(self, max_leaves: int) -> SeverityModel:
        """Return the largest model on the pruning path that has at most `max_leaves` leaves."""
        if not isinstance(max_leaves, Integral) or max_leaves < 1:
            raise InputError(f"leaves must be a whole number, 1 or more, not {max_leaves!r}.")
        path = self.fitted_tree.path
        return replace(self, alpha=float(path.alpha[path.find_step_by_leaf_count(max_leaves)]))

    @cached_property
    def attribute_gains(self) -> FloatArray:
        """By attribute index, the sum of squared errors that its splits remove."""
        split_nodes = self.tree.nodes[self.tree.has_split(self.alpha)]
        return np.bincount(
            split_nodes["attribute"], split_nodes["gain"], len(self.dataset.attributes)
        ).astype(np.float64)

    def compute_importance(self) -> pd.Series:
        """Return each attribute's fraction of the removed variance, descending; zeros without a split."""
        gains = self.attribute_gains
        fractions = pd.Series(gains / (gains.sum() or 1.0), pd.Index(self.attributes, name="attribute"))
        return fractions.rename("importance").sort_values(ascending=False, kind="stable")

    @cached_property
    def held_out_predictions(self) -> pd.DataFrame | None:
        """The predictions that the scores are computed from, or None if no state was held out.

        The columns are row (a positional index into the table), severity, weight, estimate, low, high and
        leaf, and the refined columns for a refined model. Without a test set, each state is predicted by the
        models of the fold that held it out.
        """
        fitted_tree = self.fitted_tree
        coverage = self.settings.coverage
        stacking_weights = self.stacking_weights

        def add_refined_columns(
            predictions: pd.DataFrame, get_error_scale: Callable[[FloatArray], FloatArray]
        ) -> pd.DataFrame:
            if not (stacking_weights and self.refinement):
                return predictions
            estimate = predictions["estimate"].to_numpy()
            ensemble_outputs = self.refinement.held_out_outputs[predictions["row"]]
            return predictions.assign(
                **stacking_weights.combine_predictions(
                    estimate, get_error_scale(stacking_weights.error_scale), ensemble_outputs
                )
            )

        if fitted_tree.test_set:
            leaf_assignments = fitted_tree.test_set.leaf_assignments.map_to_pruned(
                self.tree.map_to_pruned_leaves(self.alpha)
            )
            predictions = _predict_held_out(fitted_tree.test_set, self.alpha, self.bounds)
            return add_refined_columns(
                predictions, lambda node_values: leaf_assignments.reduce_by_state(node_values, np.maximum)
            )
        if not fitted_tree.folds:
            return None
        bounds = [np.full((2, len(fold.tree)), np.nan) for fold in fitted_tree.folds]
        if coverage is not None:
            bounds = fitted_tree.compute_fold_bounds(self.pruning_step, (1 - coverage) / 2)
        alpha = fitted_tree.path.fold_alpha[self.pruning_step]
        fold_predictions = [
            _predict_held_out(fold, alpha, fold_bounds)
            for fold, fold_bounds in zip(fitted_tree.folds, bounds, strict=True)
        ]
        predictions = pd.concat(fold_predictions).sort_values("row", ignore_index=True)
        predictions["leaf"] = self.tree.map_to_pruned_leaves(self.alpha)[
            fitted_tree.get_unpruned_leaves(predictions["row"].to_numpy())
        ]
        return add_refined_columns(predictions, lambda node_values: node_values[predictions["leaf"]])

    @cached_property
    def scores(self) -> Scores | None:
        """The tree's scores on `held_out_predictions`, or None if no state was held out."""
        if self.held_out_predictions is None:
            return None
        if self.fitted_tree.test_set:
            return compute_scores(self.held_out_predictions, "test states")
        source = "hold-out states" if self.settings.pruning == "holdout" else "cross-validated states"
        if self.fitted_tree.is_edited:
            source += " (optimistic after an edit)"
        return compute_scores(self.held_out_predictions, source)

    @cached_property
    def refined_scores(self) -> Scores | None:
        """The scores of the refined estimate on the held-out states that have one, or None."""
        if self.held_out_predictions is None or self.scores is None or not self.refinement:
            return None
        refined_rows = self.held_out_predictions[self.held_out_predictions["refined"].notna()]
        predictions = refined_rows.assign(
            estimate=refined_rows["refined"],
            low=refined_rows["refined_low"],
            high=refined_rows["refined_high"],
        )
        return compute_scores(predictions, self.scores.source) if len(refined_rows) else None

    @cached_property
    def collapse_fraction(self) -> FloatArray:
        """For each node, the fraction of its states that were excluded as possible collapses."""
        return self._compute_collapse_fraction(np.ones(self.fitted_tree.collapse_assignments.state_count))

    @cached_property
    def collapse_risk(self) -> FloatArray:
        """For each node, the collapse fraction if it is high enough for a warning, else 0.

        Collapses explained by `dataset.collapse_categories` are not counted, since they have their own
        warning.
        """
        dataset = self.dataset
        is_unexplained = np.ones(len(dataset.collapsed_rows))
        for name, category, _ in dataset.collapse_categories:
            column = dataset.table[name].iloc[dataset.collapsed_rows]
            is_unexplained *= AttributeDomain(name, (category,)).encode_column(column) != 0
        fraction = self._compute_collapse_fraction(is_unexplained)
        return np.where(fraction >= MIN_COLLAPSE_FRACTION, fraction, 0.0)

    def _compute_collapse_fraction(self, state_weights: FloatArray) -> FloatArray:
        """Return each node's collapse fraction, counting the collapsed rows by `state_weights`."""
        leaf_assignments = self.fitted_tree.collapse_assignments
        dataset = self.dataset
        leaf_totals = np.bincount(
            leaf_assignments.leaf,
            leaf_assignments.fraction * state_weights[leaf_assignments.state],
            len(self.tree),
        )
        cumulative_totals = np.append(0, np.cumsum(leaf_totals))
        collapsed_count = cumulative_totals[self.tree.subtree_end] - cumulative_totals[:-1]
        solved_count = self.tree["count"] * (1 + len(dataset.test_rows) / len(dataset.learning_rows))
        return np.asarray(collapsed_count / (collapsed_count + solved_count))

    def has_node(self, node: int) -> bool:
        """Return whether the tree has `node` at its current size."""
        tree = self.tree
        return 0 <= node < len(tree) and bool(node == 0 or tree["alpha"][tree.parent[node]] > self.alpha)

    def validate_node(self, node: int) -> int:
        """Return `node` as an int, or raise InputError if the tree does not have it at its current size."""
        if isinstance(node, Integral) and self.has_node(node):
            return int(node)
        raise InputError(f"The tree has no node {node!r} at this size. Its nodes are listed by nodes().")


def get_severity_sign(model: SeverityModel) -> int:
    """Return -1 if low values of `model.severity` are severe, else 1."""
    return -1 if model.settings.low_is_severe else 1


def _predict_held_out(held_out: HeldOutSet, alpha: float, bounds: FloatArray) -> pd.DataFrame:
    """Return the observed severity and the prediction of each state of `held_out`, pruned at `alpha`."""
    leaf_assignments = held_out.leaf_assignments.map_to_pruned(held_out.tree.map_to_pruned_leaves(alpha))
    observed_columns = {"row": held_out.rows, "severity": held_out.severity, "weight": held_out.weight}
    return pd.DataFrame(
        observed_columns | aggregate_leaf_predictions(leaf_assignments, held_out.tree["mean"], bounds),
        copy=False,
    )
