"""The import plan: which files form a study's table and how, saved so it can be applied to new files."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from sevgui.data.inference.result_files import list_result_columns
from sevgui.data.preprocessing.table_merge import join_tables, stack_tables
from sevgui.data.readers.read_options import AUTO_DETECT_OPTIONS, ReadOptions
from sevgui.data.readers.table_reader import ReadResult
from sevgui.errors import InputError
from sevgui.formatting import format_quoted_list


@dataclass(frozen=True)
class ImportSource:
    """A file name without its directory, and only the read options that the user set."""

    name: str
    options: ReadOptions = AUTO_DETECT_OPTIONS


@dataclass(frozen=True)
class ImportPlan:
    """The source files and how they are merged. A join whose `key` is None matches rows by position."""

    sources: tuple[ImportSource, ...] = ()
    merge_mode: Literal["stack", "join"] = "stack"
    key: str | None = None
    result_columns: tuple[str, ...] = ()
    """The columns contributed by a joined results file."""
    detected_options: ReadOptions = field(default=AUTO_DETECT_OPTIONS, compare=False)
    """With `thousands_marks`, the detected format of the states file."""
    thousands_marks: str = field(default="", compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "sources", tuple(self.sources))
        if self.merge_mode not in ("stack", "join"):
            raise InputError(f'Files are combined by "stack" or "join", not {self.merge_mode!r}.')
        if not isinstance(self.key, str | None):
            raise InputError(f"The key of a join must be a column's name, not {self.key!r}.")

    def match_read_options(self, names: Sequence[str]) -> list[ReadOptions]:
        """Return each file name's saved options, or else those of the next unmatched source."""
        remaining_sources = list(self.sources)
        matched_sources: list[ImportSource | None] = []
        for name in names:
            same_name_source = next((source for source in remaining_sources if source.name == name), None)
            matched_sources.append(same_name_source)
            if same_name_source:
                remaining_sources.remove(same_name_source)
        # Stacked files beyond the saved sources use the options of the last source.
        fallback_source = (
            self.sources[-1] if self.sources and self.merge_mode == "stack" else ImportSource("")
        )
        return [
            (source or (remaining_sources.pop(0) if remaining_sources else fallback_source)).options
            for source in matched_sources
        ]


@dataclass(frozen=True, eq=False)
class ImportedTable:
    """The merged table, with the plan that reproduces it and the import's change log."""

    table: pd.DataFrame
    plan: ImportPlan
    change_log: tuple[str, ...]


def merge_read_results(
    read_results: Sequence[ReadResult], plan: ImportPlan, results_file_index: int | None = None
) -> ImportedTable:
    """Merge the read results of the sources of `plan`.

    `results_file_index` marks the results file of a join.
    """
    if len(read_results) == 1:
        plan = ImportPlan(plan.sources)
        results_file_index = None
    states_result = next(
        read_result for index, read_result in enumerate(read_results) if index != results_file_index
    )
    plan = replace(
        plan, detected_options=states_result.detected_options, thousands_marks=states_result.thousands_marks
    )
    if len(read_results) == 1:
        return ImportedTable(states_result.table, plan, states_result.change_log)
    tables = [
        (source.name, read_result.table)
        for source, read_result in zip(plan.sources, read_results, strict=True)
    ]
    table, change_log = stack_tables(tables) if plan.merge_mode == "stack" else join_tables(tables, plan.key)
    if results_file_index is not None and (
        result_columns := list_result_columns(table, tables, results_file_index)
    ):
        plan = replace(plan, result_columns=result_columns)
        change_log.append(
            f"Taken for results, being in {tables[results_file_index][0]}: "
            f"{format_quoted_list(result_columns)}."
        )
    for source, read_result in zip(plan.sources, read_results, strict=True):
        change_log += (f"{source.name}: {message}" for message in read_result.change_log)
    return ImportedTable(table, plan, tuple(change_log))
