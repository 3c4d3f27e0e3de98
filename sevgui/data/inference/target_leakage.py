"""Detection of target leakage: columns derived from the severity, or other results of its simulation."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sevgui.data.inference.derived_columns import DerivationKind, find_derived_columns
from sevgui.data.inference.failed_runs import mask_failure_codes
from sevgui.data.inference.header_keywords import ParsedHeader, are_switching_labels, parse_header
from sevgui.data.inference.keywords import ELEMENT_WORDS, OUTAGE_WORDS
from sevgui.data.inference.missing_targets import MissingTargets
from sevgui.data.inference.sibling_results import find_sibling_results
from sevgui.data.inference.table_profile import TableProfile, cache_per_table, encode_column_categories
from sevgui.data.table_sampling import (
    sample_row_indices,
)

_MAX_RESULT_COLUMNS = 8  # Maximum number of other result columns that are checked for derived flags.


@dataclass(frozen=True)
class TargetLeak:
    """The reason why a column leaks the severity."""

    reason: str
    is_certain: bool = True
    """False if the values are also consistent with the column being the severity's only cause."""


def find_target_leaks(
    profile: TableProfile,
    severity: str,
    missing_targets: MissingTargets,
    names: Sequence[str],
    other_severities: Sequence[str],
) -> dict[str, TargetLeak]:
    """Return a leak for each column of `names` that is not known before the contingency."""
    candidates = [name for name in names if not parse_header(name).is_pre_contingency]
    leaks = _find_failure_indicators(profile, severity, missing_targets, candidates)
    leaks |= _find_difference_leaks(profile, severity, missing_targets, names)
    for name in candidates:
        if name not in leaks and _is_related_result(parse_header(name), parse_header(severity)):
            leaks[name] = TargetLeak(f'its name says that it is a result like "{severity}"')
    siblings = find_sibling_results(profile, severity, candidates)
    # If nearly all columns are named alike, as in "x1" to "x20", the names say little about the values.
    are_siblings_certain = len(siblings) <= 0.75 * len(names)
    for name in siblings:
        reason = f'its name differs from "{severity}" only by element or statistic'
        leaks.setdefault(name, TargetLeak(reason, are_siblings_certain))
    for name in missing_targets.flag_columns:
        leaks[name] = TargetLeak("it tells which runs failed")
    certain_names = [name for name, leak in leaks.items() if leak.is_certain]
    result_columns = profile.select_numeric([*certain_names, *other_severities])[:_MAX_RESULT_COLUMNS]

    numeric_names = set(profile.select_numeric(names))
    derivations = find_derived_columns(profile, missing_targets.values, candidates)
    # In a one-parameter sweep every measurement is a function of the severity without being derived from it.
    is_sweep = numeric_names <= derivations.keys() | leaks.keys()
    for name, derivation in derivations.items():
        has_severity_name = _contains_severity_name(name, severity)
        is_sweep_response = is_sweep and derivation is DerivationKind.FUNCTION
        if has_severity_name or not (is_sweep_response or _is_causal_column(profile, name)):
            is_certain = has_severity_name or derivation is DerivationKind.FLAG
            leaks[name] = TargetLeak(derivation.value.format(f'"{severity}"'), is_certain)

    flag_candidates = [
        name
        for name in candidates
        if result_columns and not (parse_header(name).is_quantity or _is_causal_column(profile, name))
    ]
    for result_column in result_columns:
        flag_candidates = [name for name in flag_candidates if name not in leaks]
        for name in _find_result_flags(profile, result_column, tuple(flag_candidates)):
            leaks[name] = TargetLeak(DerivationKind.FLAG.value.format(f'the result "{result_column}"'))
    return leaks


@cache_per_table
def _find_result_flags(profile: TableProfile, result_column: str, names: tuple[str, ...]) -> list[str]:
    """Return the columns of `names` that only tell in which band `result_column` lies."""
    derivations = find_derived_columns(profile, profile.get_values(result_column), names)
    return [name for name, derivation in derivations.items() if derivation is DerivationKind.FLAG]


@cache_per_table
def _is_causal_column(profile: TableProfile, name: str) -> bool:
    """Return whether the header or the values of column `name` denote equipment or a study input."""
    if parse_header(name).is_cause:
        return True
    return name not in profile.numeric_names and are_switching_labels(
        encode_column_categories(profile, name)[1]
    )


def _contains_severity_name(name: str, severity: str) -> bool:
    """Return whether `name` has all the words of `severity`: "margin_pu" for "Margin [MW]"."""
    return bool(parse_header(severity).words) and set(parse_header(severity).words) <= set(
        parse_header(name).words
    )


def _is_related_result(header: ParsedHeader, severity_header: ParsedHeader) -> bool:
    """Return whether `header` is the same result in another unit, extreme or contingency."""
    if header.words == severity_header.words:
        return (
            bool(header.terms and header.unit and severity_header.unit)
            and header.unit != severity_header.unit
        )
    if not severity_header.quantity_terms or header.quantity_terms != severity_header.quantity_terms:
        return False
    if header.is_extreme and severity_header.is_extreme:
        return True
    # "V bus 4" and "V bus 5" are ordinary measurements; a margin or outage keyword indicates a result.
    are_results = all(
        "margin" in parsed_header.terms or parsed_header.terms & OUTAGE_WORDS
        for parsed_header in (header, severity_header)
    )
    return are_results and all(
        parsed_header.terms & (ELEMENT_WORDS | OUTAGE_WORDS) for parsed_header in (header, severity_header)
    )


def _find_failure_indicators(
    profile: TableProfile, severity: str, missing_targets: MissingTargets, names: Sequence[str]
) -> dict[str, TargetLeak]:
    """Return the columns that are missing, or have a distinct value, only where the simulation failed."""
    failed_rows = np.flatnonzero(missing_targets.is_collapsed)
    solved_rows = np.flatnonzero(~np.isnan(missing_targets.values))
    if len(failed_rows) < 2:
        return {}
    sample = profile.extract_matrix(names, failed_rows[sample_row_indices(len(failed_rows), 50)])
    is_uniform = (sample == sample[:, :1]).all(axis=1) | (np.isnan(sample).mean(axis=1) > 0.8)
    missing_columns = []
    marker_columns = []
    has_causal_column = False
    for index in np.flatnonzero(is_uniform).tolist():
        name = names[index]
        values = mask_failure_codes(profile.get_values(name))
        is_mostly_missing = np.isnan(values[failed_rows]).mean() > 0.5
        is_marked = np.isnan(values) if is_mostly_missing else values == values[failed_rows[0]]
        if is_marked[failed_rows].mean() < 0.95 or is_marked[solved_rows].sum() > 0.05 * min(
            len(failed_rows), len(solved_rows)
        ):
            continue
        if is_mostly_missing:
            missing_columns.append(name)
        elif _is_causal_column(profile, name):
            has_causal_column = True
        elif len(failed_rows) > 2:
            marker_columns.append(name)
    # A recording gap leaves most columns missing in contiguous rows and does not indicate results.
    are_failures_contiguous = (np.diff(failed_rows) == 1).mean() > 0.7
    if len(missing_columns) == len(names) or (
        are_failures_contiguous and 2 * len(missing_columns) > len(names)
    ):
        return {}
    if has_causal_column:  # An outage that always collapses also leaves its own flow missing.
        missing_columns = [name for name in missing_columns if not parse_header(name).is_cause]
    missing_leak = TargetLeak(f'it is a result too: it has no value just where "{severity}" has none')
    flag_leak = TargetLeak(f'it only tells where "{severity}" has no value')
    return dict.fromkeys(missing_columns, missing_leak) | dict.fromkeys(marker_columns, flag_leak)


def _find_difference_leaks(
    profile: TableProfile, severity: str, missing_targets: MissingTargets, names: Sequence[str]
) -> dict[str, TargetLeak]:
    """Return the columns that equal a pre-contingency value minus the severity, such as the margin after."""
    numeric_names = profile.select_numeric(names)
    minuend_names = [
        name
        for name in numeric_names
        if parse_header(name).is_pre_contingency or "margin" in parse_header(name).terms
    ][:20]
    solved_rows = np.flatnonzero(~np.isnan(missing_targets.values))
    if not minuend_names or len(solved_rows) < 20:
        return {}
    rows = solved_rows[sample_row_indices(len(solved_rows), 60)]
    sample = profile.extract_matrix(numeric_names, rows)
    values = missing_targets.values[rows]
    leaks = {}
    for minuend_name in minuend_names:
        minuend = sample[numeric_names.index(minuend_name)]
        with np.errstate(invalid="ignore", over="ignore"):
            is_match = abs(minuend - sample - values) < 0.01 * min(values.std(), (minuend - values).std())
        for index in np.flatnonzero(is_match.mean(axis=1) > 0.95):
            header = parse_header(numeric_names[index])
            if not header.is_cause:
                leaks[numeric_names[index]] = TargetLeak(f'it is "{minuend_name}" minus "{severity}"')
    return leaks
