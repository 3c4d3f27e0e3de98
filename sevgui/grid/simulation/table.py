"""The table of a simulation: its headers, and its values rounded to a meaningful precision."""

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray
from sevgui.formatting import capitalize_first_letter
from sevgui.grid.power_formatting import get_power_decimals
from sevgui.grid.security.causes import Cause, format_element
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.simulation.simulator import SimulatedRows, Simulator
from sevgui.grid.states.profiles import Profiles

STATE_COLUMN = "State"
PROFILE_ROW_COLUMN = "Profile row"
SNAPSHOT_COLUMN = "Snapshot"
DAY_COLUMN = "Day"
VIOLATION_COUNT_COLUMN = "Pre-contingency violations"
MARGIN_COLUMN = "Pre-contingency margin [MW]"
_LOAD_LOST_PREFIX = "Load lost: "
_LIMITING_ELEMENT_PREFIX = "Limiting element: "
_DECIMALS_BY_UNIT = {"[pu]": 4, "[%]": 2}


def list_severity_columns(simulator: Simulator) -> dict[str, str]:
    """Return the index name of each severity column, by header."""
    return {
        SEVERITY_INDICES[index_name].format_header(contingency): index_name
        for index_name in simulator.index_names
        for contingency in simulator.contingencies
    }


def is_result_column(header: str) -> bool:
    """Return whether `header` is known only after the contingency, but is not a severity."""
    return header.startswith((_LOAD_LOST_PREFIX, _LIMITING_ELEMENT_PREFIX))


def get_column_decimals(header: str, power_decimals: int) -> int:
    """Return the number of decimals of the column `header`, given that of a power."""
    return _DECIMALS_BY_UNIT.get(header.rpartition(" ")[2], power_decimals)


def list_state_names(rows: SimulatedRows) -> list[str]:
    return [f"S{state_number:05.0f}" for state_number in rows.state_number]


def list_status_headers(simulator: Simulator, rows: SimulatedRows) -> list[str]:
    """Return the header of each of the simulator's status contingencies."""
    other_headers = {*_build_identifiers(simulator, rows), *simulator.recorder.headers}
    headers: dict[str, None] = {}
    for status in simulator.status_contingencies:
        header = capitalize_first_letter(status.name)
        if header in headers or header in other_headers:
            header = f"Contingency {status.name}"
        headers[header] = None
    return list(headers)


def build_table(simulator: Simulator, rows: SimulatedRows) -> pd.DataFrame:
    """Return the state names, measurements, statuses, severities and other results as one table."""
    power_decimals = get_power_decimals(simulator.network.total_load)

    def round_in_place(header: str, values: FloatArray) -> FloatArray:
        """Round `values` in place, since they may fill most of the memory. Adding 0 turns -0 into 0."""
        values.round(get_column_decimals(header, power_decimals), out=values)
        values += 0.0
        return values

    for header, values in zip(simulator.recorder.headers, rows.measurements.T, strict=True):
        round_in_place(header, values)
    measurements = pd.DataFrame(rows.measurements, columns=simulator.recorder.headers, copy=False)
    identifiers = _build_identifiers(simulator, rows)

    columns: dict[str, object] = {}
    status_labels = pd.array(["in", "out"], dtype="str")
    for header, is_out in zip(list_status_headers(simulator, rows), rows.is_out.T, strict=True):
        columns[header] = status_labels.take(is_out.astype(np.intp))
    columns[VIOLATION_COUNT_COLUMN] = rows.violation_counts.sum(axis=1).astype(np.int64)
    if "margin" in simulator.index_names:
        columns[MARGIN_COLUMN] = round_in_place(MARGIN_COLUMN, rows.margin)

    limiting_elements = {}
    for index, index_name in enumerate(simulator.index_names):
        for column, contingency in enumerate(simulator.contingencies):
            header = SEVERITY_INDICES[index_name].format_header(contingency)
            columns[header] = round_in_place(header, rows.severity[:, index, column])
            limiting_elements[_LIMITING_ELEMENT_PREFIX + header.rpartition(" ")[0]] = _name_limiting_elements(
                simulator, index_name, rows.cause[:, index, column], rows.limiting_element[:, index, column]
            )
    for contingency, load_lost in zip(simulator.contingencies, rows.islanded_load.T, strict=True):
        if load_lost.any():
            # A small loss must not be rounded to none.
            scale = 10**power_decimals
            rounded = np.maximum(load_lost.round(power_decimals), (load_lost > 0) / scale)
            columns[f"{_LOAD_LOST_PREFIX}{contingency.name} [MW]"] = rounded
    results = pd.DataFrame(columns | limiting_elements)
    return pd.concat([identifiers, measurements, results], axis="columns")


def _build_identifiers(simulator: Simulator, rows: SimulatedRows) -> pd.DataFrame:
    """Return the columns that name each state and its origin."""
    names = pd.Series(list_state_names(rows), dtype="str")
    identifiers = pd.DataFrame({STATE_COLUMN: names})
    source = simulator.request.state_source
    source_rows = rows.source_row.astype(np.int64)
    if isinstance(source, Profiles):
        identifiers[PROFILE_ROW_COLUMN] = source_rows + 1
        identifiers[DAY_COLUMN] = rows.group.astype(np.int64)
    elif source is not None:
        identifiers[SNAPSHOT_COLUMN] = pd.array(source.names, dtype="str").take(source_rows)
    return identifiers


def _name_limiting_elements(
    simulator: Simulator, index_name: str, causes: FloatArray, elements: FloatArray
) -> pd.Series[str]:
    """Return each state's limiting element, with the cause where the index or a collapse leaves it open."""
    network = simulator.network
    pairs, inverse = np.unique(
        np.column_stack((causes, elements)).astype(np.int64), axis=0, return_inverse=True
    )
    labels: list[str | None] = []
    for cause_value, element in pairs.tolist():
        cause = Cause(cause_value)
        name = format_element(network.case, network.names, cause, element)
        if cause is Cause.NONE:
            labels.append(None)
        elif name and index_name == "transfer":
            labels.append(f"{name} ({cause.label})")
        else:
            labels.append(name or cause.label)
    return pd.Series(pd.array(labels, dtype="str").take(inverse))
