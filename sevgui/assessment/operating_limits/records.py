"""The record of operating limits on the test states, which take no part in deriving them."""

from dataclasses import replace

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.assessment.operating_limits.evaluation import StateColumns, evaluate_limits
from sevgui.assessment.operating_limits.learning_data import LimitData
from sevgui.study.operating_limits import LimitRecord, OperatingLimits


def update_records(data: LimitData, limits: OperatingLimits) -> OperatingLimits:
    """Return `limits` with the record and mean limit of its equations as they stand."""
    columns = data.columns
    if limits.statuses != data.statuses:
        columns = StateColumns.from_table(data.table, limits.statuses)
    result = evaluate_limits(limits, columns)
    regions = []
    for index, region in enumerate(limits.regions):
        is_member = result.region_indices == index
        region_limits = result.limit[is_member & np.isfinite(result.limit)]
        mean_limit = float(region_limits.mean()) if len(region_limits) else None
        record = _count_outcomes(data.is_secure, result.is_within, data.is_test & is_member)
        regions.append(
            replace(region, record=record, mean_limit=mean_limit if region.terms else region.constant)
        )
    record = _count_outcomes(data.is_secure, result.is_within, data.is_test)
    return replace(limits, regions=tuple(regions), record=record)


def _count_outcomes(is_secure: BoolArray, is_within: BoolArray, is_counted: BoolArray) -> LimitRecord:
    return LimitRecord(
        secure_count=int((is_counted & is_secure).sum()),
        insecure_count=int((is_counted & ~is_secure).sum()),
        insecure_allowed_count=int((is_counted & ~is_secure & is_within).sum()),
        secure_refused_count=int((is_counted & is_secure & ~is_within).sum()),
    )
