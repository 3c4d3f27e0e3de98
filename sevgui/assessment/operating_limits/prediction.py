"""The limit and headroom of states as users give them: a table, or the fields of the state panel."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray
from sevgui.assessment.operating_limits.evaluation import (
    NO_REGION,
    LimitEvaluation,
    StateColumns,
    StateLimit,
    evaluate_limits,
)
from sevgui.assessment.operating_limits.staleness import describe_staleness, require_limits
from sevgui.assessment.stale_margin import WITHHELD_REASON_KEY, get_column_values
from sevgui.data.preprocessing.column_matching import match_columns
from sevgui.data.preprocessing.pipeline import add_computed_attributes, find_filter_violations
from sevgui.errors import InputError
from sevgui.model.domains import AttributeDomain
from sevgui.model.single_state import normalize_state
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits

WITHIN_LIMITS_COLUMN = "Within limits"
LIMIT_WARNING_COLUMN = "Limit warning"


class LimitPredictor:
    """Applies the operating limits of `study`. Limits that are out of date give no state a limit."""

    def __init__(self, study: StudyDocument) -> None:
        self.limits = require_limits(study)
        self._pipeline = study.pipeline
        self._column_names = list(study.roles)
        self._stale_warning = describe_staleness(study).removesuffix(".")

    def encode_state(self, state: Mapping[str, Any]) -> tuple[StateColumns, list[str]]:
        """Return the columns of one state, and the study's filters that it fails."""
        normalized = normalize_state(get_column_values(state), self._column_names, self._pipeline)

        def encode_attribute(domain: AttributeDomain) -> FloatArray:
            try:
                return np.array([domain.encode_value(normalized.values.get(domain.name))], np.float64)
            except InputError:  # text that is not a number counts as missing, as it does in a table
                return np.array([np.nan])

        return StateColumns(encode_attribute, 1, self.limits.statuses), normalized.failed_filters

    def predict_state(self, state: Mapping[str, Any]) -> StateLimit:
        """Return the limit of one state, whose values are by column name."""
        columns, failed_filters = self.encode_state(state)
        is_refused = np.ones(1, np.bool_)
        result = self._evaluate_columns(
            columns,
            [(text, is_refused) for text in failed_filters],
            [(str(state[WITHHELD_REASON_KEY]), is_refused)] if WITHHELD_REASON_KEY in state else [],
        )
        region_index = int(result.region_indices[0])
        return StateLimit(
            None if region_index == NO_REGION else region_index,
            float(result.limit[0]),
            float(result.headroom[0]),
            bool(result.is_within[0]),
            result.warnings[0],
        )

    def predict_table(self, states: pd.DataFrame) -> pd.DataFrame:
        """Return `region` (from 1), `limit`, `headroom`, `is_within` and `warning`, indexed like `states`."""
        if not isinstance(states, pd.DataFrame):
            raise InputError("The states must be a pandas DataFrame, with a row for each state.")
        for name in states.columns[states.columns.duplicated()]:
            if name in self._column_names:
                raise InputError(f'The states have two columns named "{name}". Remove or rename one.')
        reasons = states.get(WITHHELD_REASON_KEY, pd.Series(dtype="str")).dropna().unique()
        withheld_states = [
            (str(reason), states[WITHHELD_REASON_KEY].isin([reason]).to_numpy())
            for reason in reasons
            if reason
        ]
        states = add_computed_attributes(match_columns(states, self._column_names), self._pipeline, ())
        result = self._evaluate_columns(
            StateColumns.from_table(states, self.limits.statuses),
            find_filter_violations(states, self._pipeline),
            withheld_states,
        )
        columns = {
            "region": pd.arrays.IntegerArray(result.region_indices + 1, result.region_indices == NO_REGION),
            "limit": result.limit,
            "headroom": result.headroom,
            "is_within": result.is_within,
            "warning": pd.array(result.warnings, dtype="str"),
        }
        return pd.DataFrame(columns, index=states.index)

    def _evaluate_columns(
        self,
        columns: StateColumns,
        filter_violations: Iterable[tuple[str, BoolArray]],
        withheld_states: Iterable[tuple[str, BoolArray]],
    ) -> LimitEvaluation:
        """Both iterables hold (text, mask) for states that get no limit."""
        refusals = list(withheld_states)
        refusals += [(f"The study covers only states where {text}", mask) for text, mask in filter_violations]
        if self._stale_warning:
            refusals.insert(0, (self._stale_warning, np.ones(columns.state_count, np.bool_)))
        return evaluate_limits(self.limits, columns, refusals)


def get_limit_column_names(limits: OperatingLimits) -> tuple[str, str]:
    """Return the names of the batch results' columns for the limit and for the headroom."""
    unit_suffix = f" [{limits.unit}]" if limits.unit else ""
    return f"Operating limit{unit_suffix}", f"Headroom{unit_suffix}"


def build_limit_columns(study: StudyDocument, states: pd.DataFrame) -> dict[str, object]:
    """Return the batch results' columns for the operating limits of `study`; none if it has no limits."""
    if study.operating_limits is None:
        return {}
    predictions = LimitPredictor(study).predict_table(states)
    limit_column, headroom_column = get_limit_column_names(study.operating_limits)
    return {
        limit_column: predictions["limit"].array,
        headroom_column: predictions["headroom"].array,
        WITHIN_LIMITS_COLUMN: predictions["is_within"].array,
        LIMIT_WARNING_COLUMN: predictions["warning"].array,
    }
