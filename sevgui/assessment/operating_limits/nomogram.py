"""The data of a nomogram: one region's limit against another attribute, with the table's states."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.assessment.operating_limits.editing import get_region
from sevgui.assessment.operating_limits.evaluation import StateColumns, compute_region_limit, evaluate_limits
from sevgui.assessment.operating_limits.learning_data import load_limit_data
from sevgui.assessment.operating_limits.prediction import LimitPredictor
from sevgui.assessment.operating_limits.staleness import require_current_limits
from sevgui.engine.cross_validation import EXCLUDED
from sevgui.errors import InputError, format_suggestion
from sevgui.model.domains import AttributeDomain
from sevgui.study.document import StudyDocument
from sevgui.study.operating_limits import OperatingLimits, ValidRange

_GRID_SIZE = 201


@dataclass(frozen=True, eq=False)
class Nomogram:
    """The line `limit_values` over `other_values`, with the remaining terms at `held_values`.

    The line is empty if the region has no limit. The `state_` arrays describe the region's states in the
    table. Each has its own values of the held terms, so `state_is_within` need not follow the line.
    """

    other_attribute: str
    other_values: FloatArray
    limit_values: FloatArray
    attribute_range: ValidRange | None
    held_values: dict[str, float | str]
    state_other_values: FloatArray
    state_values: FloatArray
    state_is_secure: BoolArray
    state_is_within: BoolArray
    present_point: tuple[float, float] | None  # (other value, limited value), if the state is in the region


def list_nomogram_attributes(limits: OperatingLimits, region_index: int) -> list[str]:
    """Return the attributes for a nomogram's other axis, the region's numeric terms first."""
    ranges = (*get_region(limits, region_index).term_ranges, *limits.other_ranges)
    return list(dict.fromkeys(valid_range.attribute for valid_range in ranges))


def build_nomogram(
    study: StudyDocument, other_attribute: str, region_index: int, state: Mapping[str, Any] | None = None
) -> Nomogram:
    """Return the nomogram of a region. Raise InputError if the limits are absent or out of date.

    The other terms are held at the values of `state` if the region gives it a limit, and otherwise at the
    region's medians and most common categories.
    """
    limits = require_current_limits(study)
    region = get_region(limits, region_index)
    ranges = {item.attribute: item for item in (*limits.other_ranges, *region.term_ranges)}
    if other_attribute not in ranges:
        hint = format_suggestion(other_attribute, ranges)
        raise InputError(f'"{other_attribute}" is not another numeric attribute of the limits.{hint}')
    data = load_limit_data(study)
    columns = StateColumns.from_table(study.table, limits.statuses)
    result = evaluate_limits(limits, columns)
    is_member = (result.region_indices == region_index) & (data.partition != EXCLUDED)
    held_codes = {
        term.attribute: _get_typical_value(columns.get_values(term.attribute)[is_member], term.category)
        for term in region.terms
        if term.attribute != other_attribute
    }
    present_point = None
    predictor = LimitPredictor(study)
    if state and (state_limit := predictor.predict_state(state)).region_index == region_index:
        state_columns = predictor.encode_state(state)[0]
        other_value = float(state_columns.get_values(other_attribute)[0])
        value = float(state_columns.get_values(limits.attribute)[0])
        if np.isfinite([other_value, value]).all():
            present_point = (other_value, value)
        if np.isfinite(state_limit.limit):
            held_codes = {name: float(state_columns.get_values(name)[0]) for name in held_codes}
    grid_size = 0 if region.constant is None else _GRID_SIZE
    other_values = np.linspace(ranges[other_attribute].low, ranges[other_attribute].high, grid_size)

    def encode_attribute(domain: AttributeDomain) -> FloatArray:
        return other_values if domain.name == other_attribute else np.full(grid_size, held_codes[domain.name])

    categories = {status.attribute: status.categories for status in limits.statuses}
    is_plotted = is_member & np.isfinite(columns.get_values(other_attribute))
    is_plotted &= np.isfinite(columns.get_values(limits.attribute))
    return Nomogram(
        other_attribute,
        other_values,
        compute_region_limit(limits, region, StateColumns(encode_attribute, grid_size, limits.statuses)),
        region.attribute_range,
        {
            name: categories[name][int(code)] if name in categories else code
            for name, code in held_codes.items()
        },
        columns.get_values(other_attribute)[is_plotted],
        columns.get_values(limits.attribute)[is_plotted],
        data.is_secure[is_plotted],
        result.is_within[is_plotted],
        present_point,
    )


def _get_typical_value(values: FloatArray, category: str | None) -> float:
    """Return the median of a numeric term to four digits, or the most common code of a status."""
    if category is None:
        return float(f"{np.nanmedian(values):.4g}")
    return float(np.bincount(values[values >= 0].astype(np.int64), minlength=1).argmax())
