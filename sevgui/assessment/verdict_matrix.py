"""The verdicts of a prediction table as a matrix of contingencies against states."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
import pandas as pd

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.array_types import BoolArray, IntArray
from sevgui.assessment.ranking import (
    format_simulated_value,
    format_verdict,
    format_with_interval,
    get_quantity_label,
)
from sevgui.assessment.result_columns import (
    WORST_VERDICT_COLUMN,
    list_assessed_severities,
    list_identifier_columns,
)
from sevgui.assessment.security.verdicts import VERDICTS, SecurityResult, Verdict
from sevgui.assessment.study_predictions import RowFilter, StudyPredictions
from sevgui.formatting import format_row_label
from sevgui.model.severity_model import SeverityModel

_UNSETTLED_CODES = (VERDICTS.index(Verdict.UNCERTAIN), VERDICTS.index(Verdict.NOT_ASSESSED))
_MAX_SHORTENED_COUNT = 10_000  # more states are labelled by row number
_MAX_LABEL_LENGTH = 12
_TIME_LABEL_LENGTHS = (2, 4, 6)  # HH, HHMM and HHMMSS keep their leading zeros


@dataclass(frozen=True, eq=False)
class VerdictMatrix:
    """Row 0 holds each state's worst verdict, and row i + 1 the verdicts of `severities[i]`."""

    severities: list[str]  # worst first
    row_indices: IntArray  # the position of each column's state in the prediction table
    state_labels: pd.Index  # short texts, or row numbers
    verdict_codes: IntArray
    is_simulated: BoolArray  # in row 0: every verdict that is as bad as the worst is simulated

    def get_verdict(self, row: int, column: int) -> Verdict:
        return VERDICTS[int(self.verdict_codes[row, column])]

    def get_severity(self, row: int, column: int) -> str:
        """Return the severity of `row`; for row 0, the first one with the worst verdict in `column`."""
        return self.severities[row - 1 if row else int(self.verdict_codes[1:, column].argmin())]


def build_verdict_matrix(predictions: StudyPredictions, row_filter: RowFilter) -> VerdictMatrix:
    """Return the verdicts of the states that match `row_filter`.

    The contingencies are ordered by their count of insecure states, then of each milder verdict.
    """
    table = predictions.table
    row_indices = np.flatnonzero(predictions.row_masks[row_filter])
    severities = list_assessed_severities(predictions.leading_columns)
    codes = np.array(
        [_get_verdict_codes(table[f"{severity} verdict"])[row_indices] for severity in severities]
    )
    is_simulated = np.array([find_simulated_rows(table, severity)[row_indices] for severity in severities])
    counts = [(codes == code).sum(axis=1) for code in range(len(VERDICTS))]
    order = np.lexsort([-count for count in reversed(counts)])
    worst_codes = _get_verdict_codes(table[WORST_VERDICT_COLUMN])[row_indices]
    is_worst = codes == worst_codes
    is_worst_simulated = is_worst.any(axis=0) & (is_simulated | ~is_worst).all(axis=0)
    return VerdictMatrix(
        [severities[index] for index in order],
        row_indices,
        _build_state_labels(predictions)[row_indices],
        np.vstack([worst_codes, codes[order]]),
        np.vstack([is_worst_simulated, is_simulated[order]]),
    )


def count_unsettled_pairs(predictions: StudyPredictions) -> int:
    """Return the number of pairs that are uncertain or not assessed, and that a simulation could settle."""
    table = predictions.table
    pair_count = 0
    for severity in list_assessed_severities(predictions.leading_columns):
        is_unsettled = np.isin(_get_verdict_codes(table[f"{severity} verdict"]), _UNSETTLED_CODES)
        is_unsettled[list(predictions.unsolved_reasons)] = False
        pair_count += int((is_unsettled & ~find_simulated_rows(table, severity)).sum())
    return pair_count


def find_simulated_rows(table: pd.DataFrame, severity: str) -> BoolArray:
    """Return the mask of the rows of a prediction `table` whose verdict for `severity` is simulated."""
    basis_column = f"{severity} basis"
    if basis_column not in table:
        return np.zeros(len(table), np.bool_)
    return np.asarray(table[basis_column] == "simulation")


def get_state_name(predictions: StudyPredictions, row_index: int) -> str:
    """Return the identifier of the state at position `row_index`, or else its row number."""
    table = predictions.table
    for name in list_identifier_columns(predictions.leading_columns):
        if pd.notna(identifier := table[name].iloc[row_index]):
            return str(identifier)
    return format_row_label(table.index[row_index])


def describe_pair(predictions: StudyPredictions, model: SeverityModel, row_index: int) -> str:
    """Return sentences with the verdict of `model` for the state at `row_index`, and what it rests on."""
    table = predictions.table.iloc[row_index : row_index + 1]
    severity = model.severity
    verdict, reason, post_margin, estimate, low, high = (
        table[f"{severity} {suffix}"].iloc[0] if f"{severity} {suffix}" in table else math.nan
        for suffix in ("verdict", "reason", "margin left", "estimate", "low", "high")
    )
    verdict_text = format_verdict(model, SecurityResult(Verdict(str(verdict)), post_margin=post_margin))
    sentences = [
        f"{get_state_name(predictions, row_index)}, {get_contingency_name(severity)}: {verdict_text}"
    ]
    quantity_label = get_quantity_label(model)
    if isinstance(reason, str) and reason:
        sentences.append(reason.rstrip("."))
    if find_simulated_rows(table, severity)[0] and verdict != Verdict.DOES_NOT_APPLY:
        simulated_value = table[f"{severity} simulated"].iloc[0]
        sentences.append(f"{quantity_label} by power flow: {format_simulated_value(model, simulated_value)}")
    if math.isfinite(estimate):
        sentences.append(f"{quantity_label} by the tree: {format_with_interval(model, estimate, low, high)}")
    return ". ".join(sentences) + "."


def shorten_state_names(names: Sequence[str]) -> list[str]:
    """Return `names` without the start and end that they share, cut only between words and numbers.

    For example, "day_0100.raw" and "day_0200.raw" give "0100" and "0200".
    """
    if len(set(names)) < 2:
        return list(names)
    token_lists = [re.findall(r"\d+|[^\W\d_]+|.", name, re.DOTALL) for name in names]
    start = _count_common_tokens(token_lists)
    end = _count_common_tokens([tokens[start:][::-1] for tokens in token_lists])
    labels = [
        "".join(tokens[start : len(tokens) - end]) or name
        for name, tokens in zip(names, token_lists, strict=True)
    ]
    return _strip_zero_padding(labels)


def _strip_zero_padding(labels: list[str]) -> list[str]:
    """Return serial numbers such as "00024" without their common leading zeros; other labels unchanged."""
    if not all(label.isdecimal() and len(label) not in _TIME_LABEL_LENGTHS for label in labels):
        return labels
    digit_count = max(len(label.lstrip("0")) for label in labels)
    stripped_labels = [label[-digit_count:] for label in labels]
    return stripped_labels if len(set(map(len, labels))) == 1 else labels


def _count_common_tokens(token_lists: Sequence[Sequence[str]]) -> int:
    """Return the length of the start that all of `token_lists` share."""
    return len(list(takewhile(lambda tokens: len(set(tokens)) == 1, zip(*token_lists, strict=False))))


def _build_state_labels(predictions: StudyPredictions) -> pd.Index:
    """Return the shortened identifiers of all states if they are few and short, else their row numbers."""
    table = predictions.table
    identifier_columns = list_identifier_columns(predictions.leading_columns)
    if identifier_columns and len(table) <= _MAX_SHORTENED_COUNT:
        labels = shorten_state_names(table[identifier_columns[0]].astype("str").fillna("").tolist())
        return pd.Index([_elide_label(label) for label in labels])
    return table.index + 1 if table.index.dtype.kind in "iu" else table.index


def _elide_label(label: str) -> str:
    return label if len(label) <= _MAX_LABEL_LENGTH else f"…{label[1 - _MAX_LABEL_LENGTH :]}"


def _get_verdict_codes(column: pd.Series) -> IntArray:
    return np.asarray(pd.Categorical(column, categories=list(map(str, VERDICTS))).codes)
