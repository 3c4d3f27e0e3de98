"""The names of regions in lists and tables, where a long text is cut at its end."""

from dataclasses import replace

from sevgui.assessment.operating_limits.wording import format_conditions
from sevgui.study.operating_limits import OperatingLimits, StatusCondition


def format_outages_first(limits: OperatingLimits, region_index: int) -> str:
    """Return a region's conditions: its outages, then other statuses, then the elements in service."""
    in_service = {condition for group in limits.outage_count_limits for condition in group.in_service}
    element_names = {condition.attribute for condition in in_service}

    def get_sort_key(condition: StatusCondition) -> tuple[bool, bool]:
        return condition in in_service, condition.attribute not in element_names

    region = limits.regions[region_index]
    alternatives = tuple(tuple(sorted(conditions, key=get_sort_key)) for conditions in region.alternatives)
    return format_conditions(replace(region, alternatives=alternatives))


def format_region_title(limits: OperatingLimits, region_index: int) -> str:
    return f"Region {region_index + 1}: {format_outages_first(limits, region_index)}"
