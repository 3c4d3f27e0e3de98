"""Changes to a table of predictions from what the trees cannot see: the network, and simulated results."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from sevgui.array_types import IntArray
from sevgui.assessment.operating_limits.prediction import (
    LIMIT_WARNING_COLUMN,
    WITHIN_LIMITS_COLUMN,
    get_limit_column_names,
)
from sevgui.assessment.security.coverage import list_unsolved_severities
from sevgui.assessment.security.verdicts import VERDICTS, SecurityResult, Verdict
from sevgui.assessment.study_predictions import RowFilter, StudyPredictions
from sevgui.model.warning_rules import WARNING_SEPARATOR
from sevgui.study.document import StudyDocument

type Pair = tuple[int, str]
"""A row's position in the table, and a severity."""

_BASES = ("tree", "simulation")
_WARNING_COUNT_COLUMN = "Contingencies with a warning"
_ESTIMATE_SUFFIXES = ("estimate", "low", "high", "refined", "refined_low", "refined_high")


def withhold_verdicts(
    study: StudyDocument,
    predictions: StudyPredictions,
    reasons: Mapping[int, str],
    unsolved_rows: Sequence[int],
) -> StudyPredictions:
    """Return `predictions` with "not assessed" in the rows of `reasons`, wherever the contingency applies.

    `unsolved_rows`, which are among those rows, have no measurements and also lose their estimates.
    """
    if not reasons:
        return predictions
    table = predictions.table
    rows = np.array(list(reasons))
    is_unsolved = np.isin(np.arange(len(table)), unsolved_rows)
    is_withheld = np.isin(np.arange(len(table)), rows)
    columns: dict[str, object] = {}
    for severity in study.models:
        applies = table[f"{severity} verdict"].to_numpy() != Verdict.DOES_NOT_APPLY
        results = {
            row: SecurityResult(Verdict.NOT_ASSESSED, reason)
            for row, reason in reasons.items()
            if applies[row] or is_unsolved[row]
        }
        columns |= _build_verdict_columns(table, severity, results)
        warnings = table[f"{severity} warning"].to_numpy(object, copy=True)
        warnings[is_unsolved] = ""
        for row, reason in reasons.items():
            warnings[row] = WARNING_SEPARATOR.join(filter(None, [reason, warnings[row]]))
        columns[f"{severity} warning"] = pd.Categorical(warnings)
    estimate_names = [f"{severity} {suffix}" for severity in study.models for suffix in _ESTIMATE_SUFFIXES]
    estimate_names += [
        name for name in map(str, table) if name.startswith(("Worst contingency", "Worst estimate"))
    ]
    columns |= {name: table[name].mask(is_unsolved) for name in estimate_names if name in table}
    columns[_WARNING_COUNT_COLUMN] = table[_WARNING_COUNT_COLUMN].mask(is_withheld, len(study.models))
    masks = dict(predictions.row_masks)
    masks[RowFilter.WARNED] = masks[RowFilter.WARNED] | is_withheld
    masks[RowFilter.DOUBTFUL] = masks[RowFilter.DOUBTFUL] | is_withheld
    masks[RowFilter.CLEAR] = masks[RowFilter.CLEAR] & ~is_withheld
    masks[RowFilter.COLLAPSE] = masks[RowFilter.COLLAPSE] & ~is_unsolved
    predictions = _replace_columns(study, replace(predictions, row_masks=masks), columns)
    return withhold_limits(study, predictions, reasons)


def withhold_limits(
    study: StudyDocument, predictions: StudyPredictions, reasons: Mapping[int, str]
) -> StudyPredictions:
    """Return `predictions` with no operating limit and no headroom in the rows of `reasons`."""
    table = predictions.table
    if not reasons or study.operating_limits is None or RowFilter.OUTSIDE_LIMITS not in predictions.row_masks:
        return predictions
    is_withheld = np.isin(np.arange(len(table)), list(reasons))
    columns: dict[str, object] = {
        name: table[name].mask(is_withheld) for name in get_limit_column_names(study.operating_limits)
    }
    is_within = table[WITHIN_LIMITS_COLUMN].to_numpy() & ~is_withheld
    warnings = table[LIMIT_WARNING_COLUMN].to_numpy(object, copy=True)
    warnings[list(reasons)] = list(reasons.values())
    columns[WITHIN_LIMITS_COLUMN] = is_within
    columns[LIMIT_WARNING_COLUMN] = pd.array(warnings, dtype="str")
    masks = {**predictions.row_masks, RowFilter.OUTSIDE_LIMITS: ~is_within}
    return _replace_columns(study, replace(predictions, row_masks=masks), columns)


def apply_simulated_results(
    study: StudyDocument, predictions: StudyPredictions, results: Mapping[Pair, tuple[float, SecurityResult]]
) -> StudyPredictions:
    """Return `predictions` with `results`, which are each a simulated value and its verdict."""
    table = predictions.table
    results_by_severity: dict[str, dict[int, SecurityResult]] = defaultdict(dict)
    for (row, severity), (_, result) in results.items():
        results_by_severity[severity][row] = result
    has_collapse = predictions.row_masks[RowFilter.COLLAPSE].copy()
    columns: dict[str, object] = {}
    for severity in study.models:
        values = np.full(len(table), np.nan)
        basis_codes = np.zeros(len(table), np.int8)
        if f"{severity} basis" in table:
            values[:] = table[f"{severity} simulated"]
            basis_codes[:] = table[f"{severity} basis"].cat.codes
        for row, result in results_by_severity[severity].items():
            values[row] = results[row, severity][0]
            basis_codes[row] = _BASES.index("simulation")
            has_collapse[row] |= np.isnan(values[row]) and result.verdict is Verdict.INSECURE
        columns |= _build_verdict_columns(table, severity, results_by_severity[severity])
        columns[f"{severity} simulated"] = values
        columns[f"{severity} basis"] = pd.Categorical.from_codes(basis_codes, pd.Index(_BASES))
    masks = {**predictions.row_masks, RowFilter.COLLAPSE: has_collapse}
    return _replace_columns(study, replace(predictions, row_masks=masks), columns)


def _build_verdict_columns(
    table: pd.DataFrame, severity: str, results: Mapping[int, SecurityResult]
) -> dict[str, object]:
    """Return the verdict columns of `severity`, with the rows of `results` replaced."""
    if not results:
        return {}
    verdicts = pd.Categorical(table[f"{severity} verdict"], copy=True)
    margins = table[f"{severity} margin left"].to_numpy(copy=True)
    reasons = table[f"{severity} reason"].to_numpy(object, copy=True)
    rows = np.array(list(results))
    verdicts[rows] = [str(result.verdict) for result in results.values()]
    margins[rows] = [result.post_margin for result in results.values()]
    reasons[rows] = [result.reason for result in results.values()]
    return {
        f"{severity} verdict": verdicts,
        f"{severity} margin left": margins,
        f"{severity} reason": pd.Categorical(reasons),
    }


def _replace_columns(
    study: StudyDocument, predictions: StudyPredictions, columns: dict[str, object]
) -> StudyPredictions:
    """Return `predictions` with `columns` replaced or appended, and with its worst verdicts found again."""
    table = predictions.table
    new_names = [name for name in columns if name not in table]
    arrays = {name: column.array for name, column in table.items()}
    arrays |= {name: getattr(column, "array", column) for name, column in columns.items()}
    table = pd.DataFrame(arrays, index=table.index)
    verdict_columns = [table[f"{severity} verdict"].cat.codes for severity in study.models]
    codes: IntArray = np.array(verdict_columns, np.int64).min(axis=0)
    if list_unsolved_severities(study):
        codes = np.minimum(codes, VERDICTS.index(Verdict.NOT_ASSESSED))
    table["Worst verdict"] = pd.Categorical.from_codes(codes, table["Worst verdict"].cat.categories)
    return replace(
        predictions,
        table=table,
        leading_columns=[*predictions.leading_columns, *new_names],
        row_masks={**predictions.row_masks, RowFilter.NOT_SECURE: codes < VERDICTS.index(Verdict.SECURE)},
    )
