"""Severities derived from the others: post-contingency margins, and the worst over all contingencies."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray
from sevgui.data.columns import split_unit
from sevgui.data.inference.failed_runs import mask_failure_codes
from sevgui.data.inference.missing_targets import classify_missing_targets, parse_prior_outage
from sevgui.data.inference.own_headers import (
    LOAD_LOST_PREFIX,
    ResultQuantity,
    get_load_lost_column,
    parse_own_header,
)
from sevgui.data.inference.table_profile import TableProfile
from sevgui.data.roles import ColumnRole, Role
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_quoted_list

type KindName = Literal["margin_loss", "margin", "level"]

WORST_CASE = "worst case"
_WORST_LOAD_LOST = f"{LOAD_LOST_PREFIX}{WORST_CASE} [MW]"


@dataclass(frozen=True)
class SeveritySource:
    """A severity column of known kind, with the settings that decide which of its values are results."""

    name: str
    kind: KindName
    low_is_severe: bool
    already_out: str | None = None
    detect_failures: bool = True

    @property
    def contingency(self) -> str:
        header = parse_own_header(self.name)
        return header.contingency if header else split_unit(self.name)[0].split(": ", 1)[-1]

    @property
    def worst_case_name(self) -> str:
        """The name of the column that holds the worst of all severities with this kind and unit."""
        header = parse_own_header(self.name)
        if header and header.quantity not in (ResultQuantity.SEVERITY, ResultQuantity.POST_MARGIN):
            prefix = str(header.quantity)
        elif self.kind == "margin":
            prefix = f"{ResultQuantity.POST_MARGIN}:"
        elif self.kind == "margin_loss":
            prefix = "Margin change:" if self.low_is_severe else str(ResultQuantity.SEVERITY)
        else:
            prefix = "Lowest:" if self.low_is_severe else "Highest:"
        return _format_header(f"{prefix} {WORST_CASE}", split_unit(self.name)[1])


@dataclass(frozen=True)
class DerivedSeverityPlan:
    """The severities to derive others from, and the pre-contingency margin, if there is one."""

    sources: tuple[SeveritySource, ...]
    margin_column: str | None

    def find_kind(self, name: str) -> KindName | None:
        """Return the kind of the worst-case column `name`, or None if no source has such a column."""
        return next((source.kind for source in self.sources if source.worst_case_name == name), None)


@dataclass(frozen=True, eq=False)
class _SourceValues:
    source: SeveritySource
    values: FloatArray
    is_not_applicable: BoolArray


def add_derived_severities(
    table: pd.DataFrame, plan: DerivedSeverityPlan, change_log: list[str]
) -> tuple[pd.DataFrame, dict[str, ColumnRole]]:
    """Return `table` with the columns of `plan` that it lacks, and their roles. Append to `change_log`."""
    profile = TableProfile(table)
    if absent_names := [source.name for source in plan.sources if source.name not in profile.names]:
        change_log.append(f"Not in the table, and so in no worst case: {format_quoted_list(absent_names)}.")
    inputs = [_read_source(profile, source) for source in _match_sources(plan, profile.names)]
    margins = _compute_post_margins(profile, plan.margin_column, inputs)
    columns = {margin.source.name: margin.values for margin in margins}
    roles = dict.fromkeys(columns, ColumnRole(Role.SEVERITY, False, True))
    if margins:
        change_log.append(f'Derived from "{plan.margin_column}": {format_quoted_list(columns)}.')
    groups: dict[str, list[_SourceValues]] = {}
    for member in (*inputs, *margins):
        groups.setdefault(member.source.worst_case_name, []).append(member)
    for name, members in groups.items():
        if len(members) < 2 or name in profile.names:
            continue
        low_is_severe = members[0].source.low_is_severe
        if any(member.source.low_is_severe != low_is_severe for member in members):
            raise InputError(f'"{name}" can\'t be derived: its severities have opposite directions.')
        columns[name] = _compute_worst(members, low_is_severe)
        roles[name] = ColumnRole(Role.SEVERITY, False, low_is_severe)
        count_text = format_count(len(members), "severity")
        change_log.append(f'Derived "{name}" from {count_text}. A collapse in any of them is a collapse.')
    load_names = profile.select_numeric({get_load_lost_column(member.source.name) for member in inputs})
    if load_names and len(columns) > len(margins) and _WORST_LOAD_LOST not in profile.names:
        columns[_WORST_LOAD_LOST] = np.fmax.reduce([profile.get_values(name) for name in load_names])
    return pd.concat([table, pd.DataFrame(columns, index=table.index)], axis=1), roles


def _format_header(label: str, unit: str) -> str:
    return f"{label} [{unit}]" if unit else label


def _match_sources(plan: DerivedSeverityPlan, names: Collection[str]) -> list[SeveritySource]:
    """Return the sources among `names`, with each new contingency whose header has the form of a source's."""
    source_by_name = {source.name: source for source in plan.sources}
    source_by_form = {
        (header.quantity, header.unit): source
        for source in plan.sources
        if (header := parse_own_header(source.name))
    }
    sources = []
    for name in names:
        header = parse_own_header(name)
        if name in source_by_name:
            sources.append(source_by_name[name])
        elif header and header.contingency != WORST_CASE and (header.quantity, header.unit) in source_by_form:
            model_source = source_by_form[header.quantity, header.unit]
            sources.append(replace(model_source, name=name, already_out=None, detect_failures=True))
    return sources


def _read_source(profile: TableProfile, source: SeveritySource) -> _SourceValues:
    table = profile.table
    if table[source.name].isna().all():  # a contingency that collapses in every state
        return _SourceValues(source, np.full(len(table), np.nan), np.zeros(len(table), bool))
    missing_targets = classify_missing_targets(
        table,
        source.name,
        parse_prior_outage(table, source.already_out),
        low_is_severe=source.low_is_severe,
        detect_failures=source.detect_failures,
        profile=profile,
    )
    return _SourceValues(source, missing_targets.values, missing_targets.is_not_applicable)


def _compute_post_margins(
    profile: TableProfile, margin_column: str | None, inputs: Iterable[_SourceValues]
) -> list[_SourceValues]:
    """Return the post-contingency margin of each margin loss in the unit of `margin_column`."""
    if margin_column is None:
        return []
    if margin_column not in profile.numeric_names:
        raise InputError(
            f'The post-contingency margins need "{margin_column}", which is absent or not numeric.'
        )
    unit = split_unit(margin_column)[1]
    pre_margin = mask_failure_codes(profile.get_values(margin_column))
    margins: dict[str, _SourceValues] = {}
    for loss in inputs:
        source = loss.source
        if source.kind != "margin_loss" or split_unit(source.name)[1] != unit:
            continue
        name = _format_header(f"{ResultQuantity.POST_MARGIN}: {source.contingency}", unit)
        if name in margins:
            raise InputError(f'Two losses of margin would both give "{name}". Rename "{source.name}".')
        if name not in profile.names:
            values = pre_margin + loss.values if source.low_is_severe else pre_margin - loss.values
            margins[name] = _SourceValues(
                SeveritySource(name, "margin", True), values, loss.is_not_applicable
            )
    return list(margins.values())


def _compute_worst(members: Iterable[_SourceValues], low_is_severe: bool) -> FloatArray:
    """Return the worst value of the `members` that apply; NaN if one of them collapsed or none applies."""
    sign = -1 if low_is_severe else 1
    worst = np.max(
        [np.where(member.is_not_applicable, -np.inf, sign * member.values) for member in members], axis=0
    )
    return np.where(np.isinf(worst), np.nan, sign * worst)
