"""Log messages about the results of a simulation."""

from collections.abc import Iterator

import numpy as np

from sevgui.array_types import BoolArray
from sevgui.formatting import capitalize_first_letter, format_count, format_list
from sevgui.grid.security.causes import Cause
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.simulation.simulator import SimulatedRows, Simulator
from sevgui.grid.states.profiles import Profiles

_MAX_LISTED_ROWS = 100
_VIOLATION_LABELS = ("an overload", "a voltage outside its limits", "a plant outside Pmin to Pmax")


def iter_run_notes(simulator: Simulator, rows: SimulatedRows) -> Iterator[str]:
    """Yield messages about redrawn states, violations, and each contingency's range and special cases."""
    yield from _iter_redraw_notes(simulator, rows)
    if islanded_count := int(rows.has_prior_islanding.sum()):
        yield (
            f"In {format_count(islanded_count, 'state')}, a prior outage islands buses; "
            "their voltages are missing."
        )
    masks = zip(_VIOLATION_LABELS, rows.violation_counts.T > 0, strict=True)
    if clauses := _format_clauses({f"{label} in": mask for label, mask in masks}):
        yield f"Before any contingency: {'; '.join(clauses)}."
    for column, contingency in enumerate(simulator.contingencies):
        clauses = [*_iter_ranges(simulator, rows, column), *_list_special_cases(simulator, rows, column)]
        yield f"{capitalize_first_letter(contingency.name)}: {'; '.join(clauses)}."


def _iter_redraw_notes(simulator: Simulator, rows: SimulatedRows) -> Iterator[str]:
    redrawn_count = int(rows.resample_count.sum())
    if not redrawn_count:
        yield "Every drawn state had a power flow solution."
        return
    percentage = 100 * redrawn_count / (redrawn_count + len(rows.state_number))
    yield f"{format_count(redrawn_count, 'draw')} ({percentage:.1f} %) had no power flow solution: redrawn."
    source = simulator.request.state_source
    failed_rows = np.unique(rows.failed_rows[rows.failed_rows >= 0]).astype(np.int64).tolist()
    if source is not None and failed_rows:
        if isinstance(source, Profiles):
            noun = "Profile rows"
            labels = [str(row + 1) for row in failed_rows]
        else:
            noun = "Snapshots"
            labels = [source.names[row] for row in failed_rows]
        yield f"{noun} with no solution as drawn: {format_list(labels, _MAX_LISTED_ROWS)}."


def _iter_ranges(simulator: Simulator, rows: SimulatedRows, column: int) -> Iterator[str]:
    """Yield the range of each index for the contingency at `column`."""
    for index, index_name in enumerate(simulator.index_names):
        severity_index = SEVERITY_INDICES[index_name]
        values = rows.severity[:, index, column]
        if np.isnan(values).all():
            continue
        extremes = (np.nanmin(values), np.nanmax(values))
        if severity_index.unit == "MW":
            texts = [simulator.network.format_power(value) for value in extremes]
        else:
            decimals = 3 if severity_index.unit == "pu" else 1
            texts = [f"{value:.{decimals}f} {severity_index.unit}" for value in extremes]
        yield f"{severity_index.prefix.lower()} {' to '.join(texts)}"


def _list_special_cases(simulator: Simulator, rows: SimulatedRows, column: int) -> list[str]:
    """Return a clause for each special case that the contingency at `column` has in any state."""
    format_power = simulator.network.format_power
    masks = {"already out, with no severity, in": rows.cause[:, 0, column] == Cause.NONE}
    for index, index_name in enumerate(simulator.index_names):
        values = rows.severity[:, index, column]
        causes = rows.cause[:, index, column]
        is_collapse = np.isnan(values) & (causes == Cause.COLLAPSE)
        if index_name == "margin":
            masks["a negative margin in"] = values > rows.margin
        if index_name in ("loading", "voltage"):
            masks["a collapse (no power flow solution) in"] = is_collapse
        else:
            label = "a collapse (no solution at any load) in"
            masks[label] = masks.get(label, False) | is_collapse
        if index_name == "transfer":
            is_violation = np.isin(causes, (Cause.LOADING, Cause.VOLTAGE))
            masks["a violation that no transfer removes in"] = np.isnan(values) & is_violation
    load = rows.islanded_load[:, column]
    generation = rows.islanded_generation[:, column]
    masks[f"up to {format_power(load.max())} of load islanded in"] = load > 0
    masks[f"up to {format_power(generation.max())} of generation islanded and replaced in"] = generation > 0
    masks["the largest plant left becomes the slack in"] = rows.has_new_slack[:, column] > 0
    return _format_clauses(masks)


def _format_clauses(masks: dict[str, BoolArray]) -> list[str]:
    """Return each key of `masks` that holds in any state, followed by the number of those states."""
    return [f"{text} {format_count(int(mask.sum()), 'state')}" for text, mask in masks.items() if mask.any()]
