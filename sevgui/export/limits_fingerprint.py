"""The fingerprint of operating limits: a hash of the content that determines a state's limit."""

from collections.abc import Iterable

from sevgui.model.fingerprint import hash_canonical_form
from sevgui.study.operating_limits import LimitRegion, OperatingLimits, StatusCondition, ValidRange


def compute_limits_fingerprint(limits: OperatingLimits) -> str:
    """Return a code that changes with any condition, equation or valid range, but not with the records."""
    return hash_canonical_form(
        [
            limits.attribute,
            "upper" if limits.is_upper else "lower",
            [_encode_region(region) for region in limits.regions],
            _encode_conditions(limits.statuses),
            [[_encode_conditions(group.in_service), group.max_count] for group in limits.outage_count_limits],
            _encode_ranges(limits.other_ranges),
        ]
    )


def _encode_region(region: LimitRegion) -> list[object]:
    alternatives = [_encode_conditions(conditions) for conditions in region.alternatives]
    if region.constant is None or region.attribute_range is None:
        return [alternatives]
    return [
        alternatives,
        float(region.constant),
        [[term.attribute, term.category, float(term.coefficient)] for term in region.terms],
        _encode_ranges([region.attribute_range, *region.term_ranges]),
    ]


def _encode_conditions(conditions: Iterable[StatusCondition]) -> list[object]:
    return [[condition.attribute, condition.categories] for condition in conditions]


def _encode_ranges(ranges: Iterable[ValidRange]) -> list[object]:
    return [[item.attribute, float(item.low), float(item.high)] for item in ranges]
