"""Hourly profiles of load and generation, matched to a case."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from sevgui.errors import InputError
from sevgui.formatting import format_count, format_list, format_quoted_list
from sevgui.grid.bus_selection import normalise_label
from sevgui.grid.network import Network
from sevgui.grid.readers.matlab_script import MatlabScript
from sevgui.grid.readers.matpower_constants import MATPOWER_CONSTANTS
from sevgui.grid.states.profile_columns import ColumnMatch, get_reference_power, match_columns

MIN_DAY_COUNT = 5
"""With fewer days than this, days could not be partitioned, so each row is a group of its own."""
_LOAD_KINDS = ("bus", "zone", "area", "system")  # a narrower column takes precedence
_DATE_PATTERN = r"(\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4})"
_ROWS_PER_DAY = 24


@dataclass(frozen=True)
class ProfileTable:
    """A table with a row for each hour."""

    name: str
    frame: pd.DataFrame


@dataclass(frozen=True)
class Profiles:
    """The columns of all profile tables that set a load or an output."""

    matches: tuple[ColumnMatch, ...]
    """Every column, matched or not."""
    values: FloatArray
    """In MW, with shape (row_count, len(targets))."""
    days: IntArray
    """The day of each row, from 1."""
    notes: tuple[str, ...]

    @property
    def row_count(self) -> int:
        return len(self.values)

    @property
    def targets(self) -> list[ColumnMatch]:
        """The match of each column of `values`."""
        return [match for match in self.matches if match.indices]

    @property
    def has_load(self) -> bool:
        return any(match.kind != "unit" for match in self.targets)

    def get_profiled_units(self, unit_count: int) -> BoolArray:
        is_profiled = np.zeros(unit_count, bool)
        is_profiled[[unit for match in self.targets if match.kind == "unit" for unit in match.indices]] = True
        return is_profiled

    def compute_load(self, row: int, pattern: ComplexArray) -> ComplexArray:
        """Return the bus loads `pattern`, scaled at constant power factor to the totals of `row`."""
        load = pattern.copy()
        is_set = np.zeros(len(load), bool)
        columns = list(zip(self.targets, self.values[row].tolist(), strict=True))
        for kind in _LOAD_KINDS:
            for match, total in columns:
                if match.kind != kind:
                    continue
                buses = np.array(match.indices)
                free_buses = buses[~is_set[buses]]
                remainder = total - load.real[buses[is_set[buses]]].sum()
                if len(free_buses) < len(buses):
                    remainder = max(remainder, 0)
                if pattern_total := load.real[free_buses].sum():
                    load[free_buses] *= remainder / pattern_total
                elif kind == "bus":
                    load[free_buses] += remainder
                is_set[buses] = True
        return load

    def compute_output(self, row: int, p_max: FloatArray) -> FloatArray:
        """Return each unit's MW in `row`; 0 if it has no profile. Units share a column by their `p_max`."""
        output = np.zeros(len(p_max))
        for match, total in zip(self.targets, self.values[row].tolist(), strict=True):
            if match.kind == "unit":
                weights = p_max[list(match.indices)].clip(1e-9)
                output[list(match.indices)] = total * weights / weights.sum()
        return output

    def compute_totals(self, network: Network) -> pd.DataFrame:
        """Return the system's "Load [MW]" and any "Generation with a profile [MW]", by row from 1."""
        base_load = network.state.load.real
        load = np.zeros(self.row_count)
        # Each bus belongs to the narrowest column that has it, which a wider column's total includes.
        owners = np.full(len(base_load), -1)
        shares = np.zeros(len(base_load))
        totals = self.values.copy()
        for kind in _LOAD_KINDS:
            for column, match in enumerate(self.targets):
                if match.kind != kind:
                    continue
                buses = np.array(match.indices)
                free_buses = buses[owners[buses] < 0]
                if len(set_buses := buses[owners[buses] >= 0]):
                    inner_shares = np.bincount(owners[set_buses], shares[set_buses], totals.shape[1])
                    totals[:, column] = (totals[:, column] - totals @ inner_shares).clip(0)
                if (free_load := base_load[free_buses].sum()) or kind == "bus":
                    shares[free_buses] = base_load[free_buses] / free_load if free_load else 1
                    load += totals[:, column]
                owners[free_buses] = column
        table = pd.DataFrame({"Load [MW]": load + base_load[owners < 0].sum()})
        is_unit = np.array([match.kind == "unit" for match in self.targets])
        if is_unit.any():
            table["Generation with a profile [MW]"] = self.values[:, is_unit].sum(axis=1)
        return table.set_axis(pd.RangeIndex(1, self.row_count + 1, name="Profile row"))


def match_profiles(network: Network, tables: Sequence[ProfileTable]) -> Profiles:
    """Return the profiles in `tables`, whose rows are the same hours.

    Raises:
        InputError: If the tables differ in their rows, one matches nothing, two columns set the same
            quantity, or a value is not a number.
    """
    matches: list[ColumnMatch] = []
    columns: list[FloatArray] = []
    time_columns: dict[str, tuple[str, pd.Series]] = {}
    for table in tables:
        _validate_row_count(table, tables[0])
        table_matches = match_columns(network, table.name, [str(header) for header in table.frame.columns])
        for match, (_, column) in zip(table_matches, table.frame.items(), strict=True):
            column = column.reset_index(drop=True)
            if match.kind == "unmatched" and _extract_dates(column) is not None:
                match = replace(match, kind="time")
            if match.kind == "time":
                _add_time_column(time_columns, match, column)
            elif match.indices:
                columns.append(_convert_values(match, column))
            matches.append(match)
        if not any(match.indices for match in table_matches):
            raise InputError(
                f"No column of {table.name} names an area, zone, bus or unit of {network.case.name}: it has "
                f'{format_quoted_list(table.frame.columns)}. Name them as in "area 1", "bus 8" or "G32".'
            )
    targets = [match for match in matches if match.indices]
    _validate_targets(targets)
    values = np.column_stack(columns)
    days = _number_days({key: column for key, (_, column) in time_columns.items()}, len(values))
    notes = _list_notes(network, matches, values)
    if days.max() < MIN_DAY_COUNT:
        notes.append(
            f"The profiles cover {format_count(days.max(), 'day')}, too few to hold whole days out: "
            "each hour is held out by itself, so the scores are optimistic."
        )
        days = np.arange(1, len(days) + 1)
    return Profiles(tuple(matches), values, days, tuple(notes))


def read_scenario_table(path: Path) -> ProfileTable:
    """Return MATPOWER's change table in `path` with a row for each label and a column for each target."""
    try:
        script = MatlabScript(path)
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}. Check its name and directory.") from error
    matrix = script.get_matrix(script.output_name or "chgtab")
    if matrix is None or matrix.values.shape[1] != 7:
        raise InputError(f"{path.name} is not a MATPOWER scenario table: it gives no chgtab of 7 columns.")
    if script.code_error:
        raise script.code_error
    labels, rows = np.unique(matrix.values[:, 0], return_inverse=True)
    changes, columns = np.unique(matrix.values[:, 2:6], axis=0, return_inverse=True)
    values = np.full((len(labels), len(changes)), np.nan)
    values[rows, columns] = matrix.values[:, 6]
    return ProfileTable(
        path.name, pd.DataFrame(values, columns=[_name_change(*row) for row in changes.tolist()])
    )


def _name_change(table: float, row: float, column: float, change_type: float) -> str:
    """Return the header for one kind of change; one that is not a load or an output matches nothing."""
    codes = MATPOWER_CONSTANTS
    is_load_table = table in (codes["CT_TLOAD"], codes["CT_TAREALOAD"])
    is_load = is_load_table and abs(column) not in (codes["CT_LOAD_DIS_PQ"], codes["CT_LOAD_DIS_P"])
    is_load |= table == codes["CT_TBUS"] and column == codes["PD"] and row > 0
    if is_load and change_type in (codes["CT_REP"], codes["CT_REL"]):
        target = f"{'area' if table == codes['CT_TAREALOAD'] else 'bus row'} {row:.0f}" if row else "system"
        return target if change_type == codes["CT_REP"] else f"{target} [pu]"
    if table == codes["CT_TGEN"] and column == codes["PMAX"] and change_type == codes["CT_REL"]:
        return f"gen row {row:.0f} [pu]"
    if (
        table == codes["CT_TGEN"]
        and column in (codes["PG"], codes["PMAX"])
        and change_type == codes["CT_REP"]
    ):
        return f"gen row {row:.0f}"
    return f"change of type {change_type:g} to table {table:g}, row {row:g}, column {column:g}"


def _validate_row_count(table: ProfileTable, first_table: ProfileTable) -> None:
    if table.frame.empty:
        raise InputError(f"{table.name} has no rows. A profile has a row for each hour.")
    if len(table.frame) != len(first_table.frame):
        raise InputError(
            f"{table.name} has {format_count(len(table.frame), 'row')} and {first_table.name} has "
            f"{len(first_table.frame):,}. Give profiles of the same hours."
        )


def _add_time_column(
    time_columns: dict[str, tuple[str, pd.Series]], match: ColumnMatch, column: pd.Series
) -> None:
    """Add `column` to `time_columns`; raise InputError if another table has other times under its header."""
    key = normalise_label(match.column)
    first_table, first_column = time_columns.setdefault(key, (match.table, column))
    # A year of wind is often combined with another year's load, so only the time within the year must agree.
    if key in ("month", "day") and column.dtype.kind in "iuf" and first_column.dtype.kind in "iuf":
        for row in np.flatnonzero(column.fillna(0).to_numpy() != first_column.fillna(0).to_numpy()):
            raise InputError(
                f'{match.table}, row {row + 1}: "{match.column}" is {column[row]:g}, but '
                f"{first_column[row]:g} in {first_table}. Give profiles of the same hours, in the same order."
            )


def _convert_values(match: ColumnMatch, column: pd.Series) -> FloatArray:
    values = pd.to_numeric(column.astype(object), errors="coerce").to_numpy(np.float64)
    for row in np.flatnonzero(~np.isfinite(values)):
        problem = "has no value" if pd.isna(column[row]) else f'is "{column[row]}", not a number'
        raise InputError(
            f'{match.table}, row {row + 1}: "{match.column}" {problem}. Give the MW of each hour.'
        )
    return values * match.scale


def _validate_targets(targets: list[ColumnMatch]) -> None:
    """Raise InputError if two columns set the same load or unit."""
    first_matches: dict[object, ColumnMatch] = {}
    for match in targets:
        for key in match.indices if match.kind == "unit" else [match.target]:
            if (other := first_matches.setdefault(key, match)) is not match:
                raise InputError(
                    f'"{other.column}" of {other.table} and "{match.column}" of {match.table} both set '
                    f"{match.target}. Remove one, or rename it for its unit."
                )


def _extract_dates(column: pd.Series) -> pd.Series | None:
    """Return the date part of each value, or None unless all values have one."""
    if column.dtype.kind in "biuf":
        return None
    dates = column.astype(str).str.extract(_DATE_PATTERN, expand=False)
    return dates if dates.notna().all() else None


def _number_days(time_columns: dict[str, pd.Series], row_count: int) -> IntArray:
    """Return each row's day: by a date or a day column, or else by counting 24 rows."""
    keys = [dates for dates in map(_extract_dates, time_columns.values()) if dates is not None][:1]
    if not keys and any(re.match(r"day|date$", header) for header in time_columns):
        keys = [
            column
            for header, column in time_columns.items()
            if re.match(r"year|month|week|day|date$", header)
        ]
    if not keys:
        return np.arange(row_count) // _ROWS_PER_DAY + 1
    table = pd.concat(keys, axis=1, ignore_index=True).ffill().astype(str)
    return np.asarray(table.groupby(list(table.columns), sort=False, dropna=False).ngroup() + 1, np.int64)


def _list_notes(network: Network, matches: list[ColumnMatch], values: FloatArray) -> list[str]:
    """Return sentences on the columns that match nothing, and on values that cannot apply as given."""
    notes = []
    for table in dict.fromkeys(match.table for match in matches):
        if headers := [
            match.column for match in matches if match.table == table and match.kind == "unmatched"
        ]:
            notes.append(
                f"{table}: {format_count(len(headers), 'column')} not used, naming no connected area, "
                f"zone, bus or unit of {network.case.name}: {format_quoted_list(headers, 50)}."
            )
    problems: dict[str, list[str]] = {}
    has_profile = np.zeros(network.case.bus_count, bool)
    for match, peak in zip((match for match in matches if match.indices), values.max(axis=0), strict=True):
        reference = get_reference_power(network, match.kind, match.indices)
        problem = ""
        if match.kind == "unit" and peak > 1.001 * reference:
            problem = "Limited to the unit's Pmax"
        elif match.kind not in ("unit", "bus") and not reference:
            problem = "Not used, because the case has no load there to scale"
        elif 0 < peak <= 1.5 and reference > 10 * peak:
            problem = 'Read as MW, though they look like fractions (end such a header with "[pu]")'
        if problem:
            problems.setdefault(problem, []).append(match.column)
        if match.kind != "unit":
            has_profile[list(match.indices)] = True
    notes += [f"{problem}: {format_quoted_list(headers)}." for problem, headers in problems.items()]
    other_buses = np.flatnonzero(~has_profile & (network.state.load.real != 0))
    if not has_profile.any():
        notes.append(
            "No column sets a load, so the load is sampled between the lowest and the highest level."
        )
    elif len(other_buses):
        names = format_list([network.case.buses.names[bus] for bus in other_buses])
        notes.append(f"No profile, so the case's load, at {format_count(len(other_buses), 'bus')} ({names}).")
    return notes
