"""Export of operating limits as a standalone Python module."""

from collections.abc import Iterable, Iterator

from sevgui.assessment.operating_limits.evaluation import LIMIT_DECIMAL_COUNT
from sevgui.assessment.operating_limits.wording import describe_limits, format_conditions, format_equation
from sevgui.export.limits.request import LimitExportRequest
from sevgui.export.module_source import (
    format_comment,
    format_literal,
    generate_input_lines,
    generate_list_lines,
    list_import_lines,
    read_templates,
)
from sevgui.export.study_basis import describe_export, list_detail_entries, list_signatories
from sevgui.model.model_spec import build_filter_entries, build_formula_entries, list_formula_dependencies
from sevgui.study.operating_limits import OperatingLimits, StatusCondition, ValidRange

_MODULE_DOCSTRING = '''"""Operating limits exported by sevgui. It needs only Python 3.10 or later.

    evaluate_limit({"name of an attribute": 1910.0, "name of a status": "out"})

gives a dict of:

    is_within   whether the state is within limits; False whenever there is a warning
    limit       the limit on LIMITED_ATTRIBUTE; nan if the state has none
    headroom    the distance to the limit, negative beyond it; nan if there is a warning
    warning     why the limits do not cover the state; "" if they do
    region      the number of the state's region; None if it is in none

Give the attributes in TESTED and every status, and any other in ATTRIBUTES that is known, so that it is
checked too. None, nan, "" and a name left out are missing values. Names and statuses match in any letter
case. Text where an attribute in TESTED needs a number raises ValueError, and so does a name in another unit.
"""
'''
_REGIONS_COMMENT = """
# A state is in the first region for which it meets every (status, categories) of one of the "alternatives".
# The limit is "constant" plus each term's (attribute, category, coefficient), capped by "attribute_range".
# A term with a category multiplies 1 if the status has that category, and else 0."""
_OUTAGES_COMMENT = """
# At most "max_count" of the (status, categories) of "in_service" may fail at once."""
_RANGES_COMMENT = """
# (attribute, low, high): a state that gives a value outside its range has no limit."""


def generate_limits_module(request: LimitExportRequest) -> str:
    """Return the source code of a module that evaluates the limits with the standard library only."""
    limits = request.limits
    pipeline = request.study.pipeline
    details = request.study.document_details
    tested_names = [limits.attribute, *limits.numeric_inputs]
    attributes: dict[str, tuple[str, ...] | None] = dict.fromkeys(tested_names)
    attributes |= {status.attribute: status.categories for status in limits.statuses}
    attributes |= dict.fromkeys(valid_range.attribute for valid_range in limits.other_ranges)
    formulas = build_formula_entries(list_formula_dependencies(pipeline, attributes))
    filters = build_filter_entries(pipeline)
    has_pipeline = bool(formulas or filters)
    comments = [describe_limits(limits), limits.criteria_text, *limits.notes, describe_export()]
    comments += [
        f"{label}: {text}" for label, text in list_detail_entries(details) + list_signatories(details) if text
    ]
    outage_entries = [
        {"name": group.name, "max_count": group.max_count, "in_service": _encode_conditions(group.in_service)}
        for group in limits.outage_count_limits
    ]
    lines = [
        _MODULE_DOCSTRING,
        *list_import_lines(has_pipeline),
        "",
        *map(format_comment, comments),
        f"LIMITED_ATTRIBUTE = {format_literal(limits.attribute)}",
        f"IS_UPPER = {bool(limits.is_upper)}",
        f"LIMIT_DECIMAL_COUNT = {LIMIT_DECIMAL_COUNT}",
        f"FINGERPRINT = {format_literal(request.fingerprint)}",
        *generate_list_lines("TESTED", tested_names),
        _REGIONS_COMMENT,
        *_generate_region_lines(limits),
        _OUTAGES_COMMENT,
        *generate_list_lines("OUTAGE_COUNT_LIMITS", outage_entries),
        _RANGES_COMMENT,
        *generate_list_lines("OTHER_RANGES", [_encode_range(item) for item in limits.other_ranges]),
        *generate_input_lines(attributes, formulas, filters),
        "\n",
        read_templates("template_limits.py", has_pipeline),
    ]
    return "\n".join(lines) + "\n"


def _generate_region_lines(limits: OperatingLimits) -> Iterator[str]:
    yield "REGIONS = ["
    for region_number, region in enumerate(limits.regions, 1):
        yield "    " + format_comment(f"Region {region_number}: {format_conditions(region)}")
        yield "    " + format_comment(format_equation(limits, region))
        entry = {
            "alternatives": [_encode_conditions(conditions) for conditions in region.alternatives],
            "constant": region.constant,
            "terms": [(term.attribute, term.category, term.coefficient) for term in region.terms],
            "attribute_range": _encode_range(region.attribute_range) if region.attribute_range else None,
            "term_ranges": [_encode_range(item) for item in region.term_ranges],
            "no_limit_reason": region.no_limit_reason,
        }
        yield "    {"
        for key, value in entry.items():
            yield f"        {format_literal(key)}: {format_literal(value)},"
        yield "    },"
    yield "]"


def _encode_conditions(conditions: Iterable[StatusCondition]) -> list[tuple[str, tuple[str, ...]]]:
    return [(condition.attribute, condition.categories) for condition in conditions]


def _encode_range(valid_range: ValidRange) -> tuple[str, float, float]:
    return valid_range.attribute, float(valid_range.low), float(valid_range.high)
