"""Application of a pipeline's formulas and filters, and the column roles that they imply."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sevgui.data.columns import is_numeric
from sevgui.data.inference.header_keywords import parse_header
from sevgui.data.inference.result_files import RESULTS_FILE_REASON
from sevgui.data.preprocessing.expression_evaluator import Formula, evaluate_condition, evaluate_formula
from sevgui.data.preprocessing.expression_parser import FormulaError, list_formula_inputs
from sevgui.data.preprocessing.pivot import mask_and_log_failure_codes
from sevgui.data.roles import ColumnRole, ColumnRoles, Role
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.progress import ProgressCallback


class PipelineEntryError(InputError):
    """An error in one computed column or filter. `cause` is the message without the entry's name."""

    def __init__(self, entry: Formula | str, cause: str) -> None:
        entry_label = (
            f'The computed column "{entry.name}"' if isinstance(entry, Formula) else f"The filter ‹{entry}›"
        )
        super().__init__(f"{entry_label}: {cause}")
        self.entry = entry
        self.cause = cause


def list_entry_inputs(entry: Formula | str) -> list[str]:
    """Return the columns that a formula or filter reads; raise PipelineEntryError on a syntax error."""
    try:
        return list_formula_inputs(entry.text if isinstance(entry, Formula) else entry)
    except FormulaError as error:
        raise PipelineEntryError(entry, str(error)) from None


def find_dependencies(names: Iterable[str], formulas: Sequence[Formula]) -> set[str]:
    """Return `names` and all columns that they depend on, transitively."""
    dependencies = set(names)
    for formula in reversed(formulas):
        if formula.name in dependencies:
            dependencies.update(list_entry_inputs(formula))
    return dependencies


def add_computed_columns(
    table: pd.DataFrame,
    formulas: Sequence[Formula],
    severities: Collection[str],
    change_log: list[str],
    progress: ProgressCallback,
) -> pd.DataFrame:
    """Return `table` with a column per formula, and append a message for each to `change_log`.

    Failure codes are masked in the inputs of the formulas that `severities` depend on.
    """
    severity_dependencies = find_dependencies(severities, formulas)
    for index, formula in enumerate(formulas):
        progress(index / len(formulas), f"Computing {formula.name}")
        if not formula.name.strip():
            raise PipelineEntryError(formula, "It needs a name.")
        if formula.name in table.columns:
            raise PipelineEntryError(
                formula, f'The table already has a column "{formula.name}". Choose another name.'
            )
        notes: list[str] = []
        inputs = table.copy(deep=False)
        for name in list_entry_inputs(formula):
            if formula.name in severity_dependencies and name in table.columns and is_numeric(table[name]):
                note_count = len(notes)
                values = mask_and_log_failure_codes(table[name], notes)
                if len(notes) > note_count:
                    inputs[name] = values
        try:
            result = evaluate_formula(formula.text, inputs)
        except FormulaError as error:
            raise PipelineEntryError(formula, str(error)) from None
        if formula.is_severity and result.is_boolean:
            raise PipelineEntryError(formula, "A severity is a number, and this gives yes or no.")
        table = pd.concat([table, result.to_series(table.index).rename(formula.name)], axis=1)
        if missing_count := np.isnan(result.values).sum():
            notes.insert(0, f"It is missing in {format_count(missing_count, 'row')}.")
        change_log.append(" ".join([f'Computed "{formula.name}" = {formula.text}.', *notes, *result.notes]))
    return table


def apply_filters(table: pd.DataFrame, filters: Sequence[str], change_log: list[str]) -> pd.DataFrame:
    """Return the rows for which no filter is false.

    A row whose condition is missing is kept, because it may be a collapse.
    """
    is_kept = np.ones(len(table), dtype=bool)
    for text in filters:
        list_entry_inputs(text)
        try:
            condition = evaluate_condition(text, table)
        except FormulaError as error:
            raise PipelineEntryError(text, str(error)) from None
        previous_count = is_kept.sum()
        is_kept &= condition.values != 0
        if not is_kept.any():
            raise PipelineEntryError(text, " ".join(["It leaves no row.", *condition.notes]))
        notes = list(condition.notes)
        if undecided_count := (is_kept & np.isnan(condition.values)).sum():
            notes.insert(
                0, f"Kept, because a missing value can't be judged: {format_count(undecided_count, 'row')}."
            )
        message = (
            f"The filter ‹{text}› left out {previous_count - is_kept.sum():,} "
            f"of {format_count(previous_count, 'row')}."
        )
        change_log.append(" ".join([message, *notes]))
    return table if is_kept.all() else table[is_kept]


def infer_outcome_roles(formulas: Sequence[Formula], roles: ColumnRoles) -> dict[str, ColumnRole]:
    """Return an IGNORED role for each attribute that `formulas` show to be a post-contingency outcome."""
    computed_names = {formula.name for formula in formulas}
    severities = [name for name, column_role in roles.items() if column_role.role is Role.SEVERITY]
    reasons: dict[str, str] = {}
    for severity in filter(computed_names.__contains__, severities):
        dependencies = find_dependencies([severity], formulas) - computed_names
        for name in dependencies:
            if not _is_pre_contingency(name, dependencies) and not roles[name].is_user_defined:
                reasons[name] = f'"{severity}" is computed from it, so it may be known only afterwards'
    for formula in formulas:
        for name in list_entry_inputs(formula):
            is_outcome = roles[name].role is not Role.ATTRIBUTE and (
                parse_header(name).is_result or roles[name].reason == RESULTS_FILE_REASON
            )
            if is_outcome or name in reasons or name in severities:
                reasons.setdefault(formula.name, f'it is computed from "{name}", an outcome')
    return {
        name: replace(roles[name], role=Role.IGNORED, reason=reason)
        for name, reason in reasons.items()
        if roles[name].role is Role.ATTRIBUTE and not roles[name].is_user_defined
    }


def _is_pre_contingency(name: str, other_names: Iterable[str]) -> bool:
    """Return whether `name` denotes a pre-contingency value.

    Examples: "Margin before", or "Margin" if `other_names` contains "Margin after".
    """
    header = parse_header(name)
    result_headers = (
        parse_header(other_name) for other_name in other_names if parse_header(other_name).is_result
    )
    return header.is_pre_contingency or (
        not header.is_result and any(header.terms < result_header.terms for result_header in result_headers)
    )
