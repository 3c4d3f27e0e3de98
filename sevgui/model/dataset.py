"""The states that a model was trained and evaluated on."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.data.inference.table_profile import TableProfile, get_shared_profile
from sevgui.data.preprocessing.computed_columns import list_entry_inputs
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.engine.builder import StoppingCriteria, WeightedTarget
from sevgui.engine.cross_validation import NEVER_HELD_OUT, TEST_SET
from sevgui.errors import InputError, format_suggestion
from sevgui.model.domains import AttributeDomain
from sevgui.model.settings import Settings
from sevgui.model.warning_rules import AttributeRules, build_attribute_rules
from sevgui.progress import ProgressCallback, ignore_progress

_MAX_CACHED_COPY_ROWS = 20_000  # a float64 column needs no copy, so it is always cached


def build_stopping_criteria(settings: Settings) -> StoppingCriteria:
    return StoppingCriteria(settings.min_leaf, settings.max_depth, settings.stop_std, settings.significance)


@dataclass(frozen=True, eq=False)
class ModelDataset:
    """The table, target, partition and attribute domains of one model.

    Rows are positional indices into `table`, not its index labels, which need not be unique. `partition`
    holds, for each row, EXCLUDED, TEST_SET, NEVER_HELD_OUT or the index of the fold that holds it out.
    """

    table: pd.DataFrame
    severity: str
    target: WeightedTarget
    partition: IntArray
    attributes: tuple[AttributeDomain, ...]
    # No split can use these, but a new state that differs in them is out of domain, such as a line that was
    # never out.
    monitored_attributes: tuple[AttributeDomain, ...]
    # Rows excluded for a missing severity that a prior outage of the contingency's own element does not
    # explain.
    collapsed_rows: IntArray
    already_out_category: tuple[str, str] | None
    collapse_categories: tuple[tuple[str, str, float], ...]
    pipeline: PreprocessingPipeline

    @cached_property
    def profile(self) -> TableProfile:
        """The cache that all models of `table` share."""
        return get_shared_profile(self.table)

    @cached_property
    def learning_rows(self) -> IntArray:
        return np.flatnonzero(self.partition >= NEVER_HELD_OUT)

    @cached_property
    def rows_by_severity(self) -> IntArray:
        """The learning rows, by ascending severity."""
        return self.learning_rows[np.argsort(self.target.severity[self.learning_rows], kind="stable")]

    @cached_property
    def test_rows(self) -> IntArray:
        return np.flatnonzero(self.partition == TEST_SET)

    @cached_property
    def domains(self) -> dict[str, AttributeDomain]:
        return {domain.name: domain for domain in (*self.attributes, *self.monitored_attributes)}

    @cached_property
    def attribute_rules(self) -> dict[str, AttributeRules]:
        """By attribute name, the warning rules that apply if no split uses the attribute."""
        return {
            name: build_attribute_rules(domain, index, self.already_out_category, self.collapse_categories)
            for index, (name, domain) in enumerate(self.domains.items())
        }

    @cached_property
    def warning_categories(self) -> list[tuple[str, str]]:
        """The (column, category) pairs that trigger a "does not apply" or "possible collapse" warning."""
        return [
            *filter(None, [self.already_out_category]),
            *(collapse_category[:2] for collapse_category in self.collapse_categories),
        ]

    @cached_property
    def severity_range(self) -> tuple[float, float]:
        """The minimum and maximum severity of the learning set."""
        learning_severity = self.target.severity[self.learning_rows]
        return float(learning_severity.min()), float(learning_severity.max())

    @cached_property
    def hard_limits(self) -> tuple[float, float]:
        """The lower and upper limits that no severity exceeds, or infinity where there is none.

        An extreme value that many learning states share exactly, such as a severity of 0, counts as a limit.
        """
        learning_severity = self.target.severity[self.learning_rows]
        low, high = self.severity_range
        min_tie_count = max(5, len(learning_severity) / 200)
        return (
            low if np.count_nonzero(learning_severity == low) >= min_tie_count else -np.inf,
            high if np.count_nonzero(learning_severity == high) >= min_tie_count else np.inf,
        )

    @cached_property
    def warning_free_values(self) -> dict[str, tuple[float, float] | frozenset[str]]:
        """By attribute name, the range or categories that trigger no warning.

        Omits computed columns, inputs of the pipeline's entries, and attributes in `warning_categories`.
        """
        excluded_names = {name for name, _ in self.warning_categories}
        excluded_names |= {formula.name for formula in self.pipeline.formulas}
        excluded_names |= {name for entry in self.pipeline.entries for name in list_entry_inputs(entry)}
        return {
            name: (domain.low, domain.high) if domain.categories is None else frozenset(domain.categories)
            for name, domain in self.domains.items()
            if name not in excluded_names
        }

    def get_attribute_index(self, attribute_name: str) -> int:
        """Return the index of `attribute_name` in `attributes`, or raise InputError."""
        names = [domain.name for domain in self.attributes]
        if attribute_name not in names:
            suggestion = format_suggestion(attribute_name, names)
            raise InputError(f'"{attribute_name}" is not an attribute of this tree.{suggestion}')
        return names.index(attribute_name)

    def encode_attributes(
        self,
        attribute_indices: Iterable[int],
        rows: IntArray | None = None,
        progress: ProgressCallback = ignore_progress,
    ) -> FloatArray:
        """Return encoded values with shape (attribute_count, row_count). If `rows` is None, use all rows."""
        attribute_indices = list(attribute_indices)
        values = np.empty((len(attribute_indices), len(self.table) if rows is None else len(rows)))
        for output_index, attribute_index in enumerate(attribute_indices):
            progress(output_index / len(attribute_indices), "Reading the attributes")
            values[output_index] = self._encode_attribute(
                attribute_index, slice(None) if rows is None else rows
            )
        return values

    def _encode_attribute(self, attribute_index: int, rows: IntArray | slice) -> np.ndarray:
        domain = self.attributes[attribute_index]
        if attribute_index not in self._encoded_column_cache:
            column = self.table[domain.name]
            if (
                len(column) > _MAX_CACHED_COPY_ROWS
                and not domain.is_categorical
                and column.dtype != np.float64
            ):
                return domain.encode_column(column.iloc[rows])
            # Categories are slow to encode, and their codes fit in float32.
            dtype = np.float32 if domain.is_categorical else np.float64
            self._encoded_column_cache[attribute_index] = domain.encode_column(column).astype(
                dtype, copy=False
            )
        return self._encoded_column_cache[attribute_index][rows]

    @cached_property
    def _encoded_column_cache(self) -> dict[int, np.ndarray]:
        """Encoded columns by attribute index. In a wide table, fetching a column costs more than using it."""
        return {}
