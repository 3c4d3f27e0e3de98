"""What truly happened to the table's states in each node of a tree: insecurity and the limiting element."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.assessment.security.true_outcomes import TrueOutcomes, find_true_outcomes
from sevgui.data.columns import format_category, split_unit
from sevgui.data.inference.own_headers import LIMITING_ELEMENT_PREFIX
from sevgui.model.severity_model import SeverityModel
from sevgui.study.document import StudyDocument


def format_share(fraction: float) -> str:
    """Format `fraction` as a whole percentage, never rounding it to 0 or to 100; "–" for NaN."""
    if np.isnan(fraction):
        return "–"
    if 0 < fraction < 0.01:
        return "< 1 %"
    if 0.99 < fraction < 1:
        return "> 99 %"
    return f"{100 * fraction:.0f} %"


@dataclass(frozen=True, eq=False)
class InsecurityCounts:
    """By node, counts of the learning, test and collapsed states whose outcome is known.

    A state that follows both branches of a split counts in part in each.
    """

    criterion_text: str  # completes "A state is insecure if it collapsed or ..."
    state_counts: FloatArray
    insecure_counts: FloatArray  # includes `collapse_counts`
    collapse_counts: FloatArray  # no result, or no post-contingency margin

    def get_insecure_fraction(self, node: int) -> float:
        """Return the fraction of insecure states in `node`, or NaN if no outcome is known there."""
        return self._divide_by_state_count(self.insecure_counts, node)

    def get_collapse_fraction(self, node: int) -> float:
        return self._divide_by_state_count(self.collapse_counts, node)

    def describe_criterion(self) -> str:
        return f"A state is insecure if it collapsed or {self.criterion_text}."

    def describe_node(self, node: int) -> str:
        """Describe the insecure states of `node` in one sentence."""
        if not self.state_counts[node]:
            return "Insecure: unknown, because no state here has a pre-contingency margin."
        text = (
            f"Insecure: {format_share(self.get_insecure_fraction(node))} "
            f"({_format_state_count(self.insecure_counts[node])} of "
            f"{_format_state_count(self.state_counts[node])} states, test set included)"
        )
        if self.collapse_counts[node]:
            text += f"; {_format_state_count(self.collapse_counts[node])} collapsed"
        return f"{text}."

    def _divide_by_state_count(self, counts: FloatArray, node: int) -> float:
        return float(counts[node] / self.state_counts[node]) if self.state_counts[node] else np.nan


def _format_state_count(count: float) -> str:
    return f"{count:.1g}" if count < 1 else f"{count:,.0f}"


class _NodeMembership:
    """The table rows that reach each node of the unpruned tree: learning, test and collapsed states."""

    def __init__(self, model: SeverityModel) -> None:
        fitted_tree = model.fitted_tree
        dataset = model.dataset
        rows = [dataset.learning_rows]
        leaves = [fitted_tree.get_unpruned_leaves(dataset.learning_rows)]
        fractions = [np.ones(len(dataset.learning_rows))]
        row_sets = [(dataset.collapsed_rows, fitted_tree.collapse_assignments)]
        if fitted_tree.test_set:
            row_sets.append((fitted_tree.test_set.rows, fitted_tree.test_set.leaf_assignments))
        for set_rows, assignments in row_sets:
            rows.append(set_rows[assignments.state])
            leaves.append(assignments.leaf)
            fractions.append(assignments.fraction)
        order = np.argsort(np.concatenate(leaves), kind="stable")
        sorted_leaves = np.concatenate(leaves)[order]
        self._rows = np.concatenate(rows)[order]
        self._fractions = np.concatenate(fractions)[order]
        self._starts = np.searchsorted(sorted_leaves, np.arange(len(model.tree)))
        self._stops = np.searchsorted(sorted_leaves, model.tree.subtree_end)

    def count_by_node(self, row_mask: BoolArray) -> FloatArray:
        """Return, for each node, how many of its states are in `row_mask`, which covers the whole table."""
        totals = np.append(0, np.cumsum(self._fractions * row_mask[self._rows]))
        return np.asarray((totals[self._stops] - totals[self._starts]).round(6))

    def count_by_code(self, node: int, row_codes: IntArray) -> FloatArray:
        """Return how many states of `node` have each of the non-negative `row_codes`."""
        entries = slice(self._starts[node], self._stops[node])
        counts = np.bincount(row_codes[self._rows[entries]] + 1, self._fractions[entries])
        return counts[1:].astype(np.float64)


class RegionStatistics:
    """The share of insecure states and the usual limiting element of each node, at any pruned size."""

    def __init__(self, study: StudyDocument, model: SeverityModel) -> None:
        self._fitted_tree = model.fitted_tree
        self._model_settings = model.settings
        self._preprocessed = study.preprocessed
        self._assessment_settings = study.assessment_settings
        self._membership = _NodeMembership(model)
        outcomes = find_true_outcomes(study, model)
        self.insecurity = self._count_outcomes(outcomes) if outcomes else None  # None without a criterion
        column = model.dataset.table.get(LIMITING_ELEMENT_PREFIX + split_unit(model.severity)[0])
        self._element_codes, elements = pd.factorize(pd.Series() if column is None else column)
        self._element_names = [format_category(element) for element in elements]

    @property
    def has_limiting_elements(self) -> bool:
        return any(self._element_names)

    def is_valid_for(self, study: StudyDocument, model: SeverityModel) -> bool:
        """Return whether these statistics also hold for `model` in `study`."""
        return (
            model.fitted_tree is self._fitted_tree
            and model.settings is self._model_settings
            and study.preprocessed is self._preprocessed
            and study.assessment_settings is self._assessment_settings
        )

    def find_limiting_element(self, node: int) -> tuple[str, float] | None:
        """Return the most frequent limiting element of `node`, and its fraction of the named ones."""
        if not self.has_limiting_elements:
            return None
        counts = self._membership.count_by_code(node, self._element_codes)
        counts[[not name for name in self._element_names[: len(counts)]]] = 0
        if not counts.any():
            return None
        return self._element_names[int(counts.argmax())], float(counts.max() / counts.sum())

    def format_limiting_element(self, node: int) -> str:
        """Return the usual limiting element of `node` with its share, as "line 3-4 (82 %)", or ""."""
        element = self.find_limiting_element(node)
        return f"{element[0]} ({format_share(element[1])})" if element else ""

    def describe_node(self, node: int) -> list[str]:
        """Return a sentence each for the insecure states and the limiting element of `node`, where known."""
        lines = [self.insecurity.describe_node(node)] if self.insecurity else []
        if element_text := self.format_limiting_element(node):
            lines.append(f"Usually limited by {element_text}.")
        return lines

    def _count_outcomes(self, outcomes: TrueOutcomes) -> InsecurityCounts:
        return InsecurityCounts(
            outcomes.criterion_text,
            self._membership.count_by_node(outcomes.is_known),
            self._membership.count_by_node(outcomes.is_insecure),
            self._membership.count_by_node(outcomes.is_collapsed),
        )
