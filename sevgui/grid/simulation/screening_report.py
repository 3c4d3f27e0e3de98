"""The choice among screened contingencies, and the report of what it leaves out."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest
from typing import Self

import numpy as np
import pandas as pd

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.formatting import format_count, format_list
from sevgui.grid.contingency import Contingency
from sevgui.grid.network import Network
from sevgui.grid.security.causes import Cause, format_element
from sevgui.grid.security.monitoring import SecurityCriteria
from sevgui.grid.security.severity_indices import SEVERITY_INDICES
from sevgui.grid.simulation.outage_ranking import get_location
from sevgui.grid.simulation.settings import INDEX_NAMES

_TWIN_TOLERANCE = 1e-3
_QUANTITIES = {
    "margin": "post-contingency margin",
    "loading": "loading",
    "voltage": "voltage",
    "transfer": "transfer limit",
}


@dataclass(frozen=True)
class ScreeningScores:
    """The results of screening. Every array has shape (state, candidate); the dicts go by index name."""

    state_names: list[str]
    index_names: list[str]
    estimated_loading: FloatArray
    is_solved: BoolArray
    applies: BoolArray
    is_collapse: BoolArray
    load_lost: FloatArray
    stress: FloatArray
    values: dict[str, FloatArray]
    """NaN where the candidate was not solved, or changes nothing. That of "margin" is the margin after."""
    causes: dict[str, IntArray]
    elements: dict[str, IntArray]

    @classmethod
    def create(cls, state_names: list[str], index_names: list[str], estimated_loading: FloatArray) -> Self:
        """Return the scores before any candidate is solved."""
        shape = estimated_loading.shape
        return cls(
            state_names,
            index_names,
            estimated_loading,
            is_solved=np.zeros(shape, bool),
            applies=np.zeros(shape, bool),
            is_collapse=np.zeros(shape, bool),
            load_lost=np.zeros(shape),
            stress=np.full(shape, np.nan),
            values={name: np.full(shape, np.nan) for name in INDEX_NAMES},
            causes={name: np.zeros(shape, np.int64) for name in INDEX_NAMES},
            elements={name: np.full(shape, -1) for name in INDEX_NAMES},
        )

    def get_signed_values(self, index_name: str) -> FloatArray:
        """Return the values of `index_name`, negated where low values are severe."""
        return self.values[index_name] if index_name == "loading" else -self.values[index_name]


@dataclass(frozen=True)
class ScreeningResult:
    """The contingencies that screening selects, and how the others fared."""

    selected: tuple[Contingency, ...]
    table: pd.DataFrame
    """A row for each candidate, indexed by its name, worst first.

    The columns are `selected`, `collapse_count` (states), `load_lost` (MW) and `solved_count` (states with an
    AC solution attempted); and for each index its worst value (`loading`, say; `margin` is the
    post-contingency margin), with `loading_state` and `loading_element`. With the loading,
    `estimated_loading` is the highest LODF estimate in the other states.
    """
    notes: tuple[str, ...]
    """Sentences on what was left out, and how close that came to a limit."""
    ranked: tuple[Contingency, ...]
    """The candidates, in the order of `table`."""


def compute_urgency(signed_values: FloatArray) -> FloatArray:
    """Return each candidate's highest value over the states; minus infinity if it has none."""
    return np.asarray(np.fmax.reduce(signed_values, axis=0, initial=-np.inf))


def build_screening_result(
    network: Network,
    criteria: SecurityCriteria,
    candidates: list[Contingency],
    scores: ScreeningScores,
    count: int,
) -> ScreeningResult:
    """Return the `count` worst of `candidates`, without twins and those that leave no severity to learn."""
    urgency = np.array([compute_urgency(scores.get_signed_values(name)) for name in scores.index_names])
    collapse_count = scores.is_collapse.sum(axis=0)
    rankings = [
        [int(index) for index in np.argsort(-row, kind="stable") if row[index] > -np.inf] for row in urgency
    ]
    collapses = np.argsort(-collapse_count, kind="stable")[: np.count_nonzero(collapse_count)].tolist()
    interleaved = [
        index for indices in zip_longest(collapses, *rankings) for index in indices if index is not None
    ]
    order = list(dict.fromkeys([*interleaved, *range(len(candidates))]))

    has_severity = (urgency > -np.inf).any(axis=0)
    has_severity |= (collapse_count > 0) & (collapse_count < scores.applies.sum(axis=0))
    selected: list[int] = []
    for index in order:
        if len(selected) < count and has_severity[index]:
            location = get_location(network, candidates[index])
            has_twin = any(
                np.allclose(urgency[:, index], urgency[:, other], rtol=_TWIN_TOLERANCE)
                and get_location(network, candidates[other]) == location
                for other in selected
            )
            if not has_twin:
                selected.append(index)
    selected = selected or order[:count]

    table = _build_table(network, candidates, scores, selected).iloc[order]
    return ScreeningResult(
        tuple(candidates[index] for index in selected),
        table,
        tuple(_iter_notes(network, criteria, scores, table)),
        tuple(candidates[index] for index in order),
    )


def _build_table(
    network: Network, candidates: list[Contingency], scores: ScreeningScores, selected: list[int]
) -> pd.DataFrame:
    all_candidates = np.arange(len(candidates))
    columns: dict[str, object] = {"selected": np.isin(all_candidates, selected)}
    for name in scores.index_names:
        worst_states = np.nan_to_num(scores.get_signed_values(name), nan=-np.inf).argmax(axis=0)
        cells = (worst_states, all_candidates)
        values = scores.values[name][cells]
        columns[name] = values
        columns[f"{name}_state"] = np.where(np.isnan(values), "", np.array(scores.state_names)[worst_states])
        columns[f"{name}_element"] = [
            format_element(network.case, network.names, Cause(cause), element)
            for cause, element in zip(scores.causes[name][cells], scores.elements[name][cells], strict=True)
        ]
    if "loading" in scores.index_names:
        columns["estimated_loading"] = np.fmax.reduce(
            np.where(scores.is_solved, np.nan, scores.estimated_loading), axis=0
        )
    columns["collapse_count"] = scores.is_collapse.sum(axis=0)
    columns["load_lost"] = scores.load_lost.max(axis=0)
    columns["solved_count"] = scores.is_solved.sum(axis=0)
    names = pd.Index([candidate.name for candidate in candidates], name="contingency")
    return pd.DataFrame(columns, index=names)


def _iter_notes(
    network: Network, criteria: SecurityCriteria, scores: ScreeningScores, table: pd.DataFrame
) -> Iterator[str]:
    left_out = table[~table["selected"]]
    yield (
        f"Screened {format_count(len(table), 'contingency')} in "
        f"{format_count(len(scores.state_names), 'state')} ({', '.join(scores.state_names)}): "
        f"{len(table) - len(left_out):,} selected, {len(left_out):,} left out."
    )
    if unsolved_count := int((table["solved_count"] < len(scores.state_names)).sum()):
        method = "LODF estimates" if scores.index_names == ["loading"] else "the heavy state's AC power flow"
        yield f"{unsolved_count:,} of them were not solved in every state, being mild by {method}."
    if collapses := left_out.index[left_out["collapse_count"] > 0].tolist():
        yield f"Left out, though they collapse in a screened state: {format_list(collapses, 10)}."
    limits = {
        "margin": 0.0,
        "loading": criteria.max_loading,
        "voltage": criteria.min_voltage,
        "transfer": 0.0,
    }
    for name in scores.index_names:
        if left_out[name].notna().any():
            yield _describe_closest(network, name, left_out, limits[name])
    if "loading" in scores.index_names and (estimate := left_out["estimated_loading"].max()) > 0:
        yield f"Where no AC power flow was run, the highest estimated loading is {estimate:.0f} %."
    if islanding_count := int((left_out["load_lost"] > 0).sum()):
        worst = left_out.iloc[int(left_out["load_lost"].argmax())]
        yield (
            f"Load is islanded by {islanding_count:,} of those left out: up to "
            f"{network.format_power(worst['load_lost'])}, by {worst.name}."
        )


def _describe_closest(network: Network, index_name: str, left_out: pd.DataFrame, limit: float | None) -> str:
    """Return a sentence on the worst value of `index_name` among `left_out`, and how many pass `limit`."""
    sign = 1 if index_name == "loading" else -1
    signed_values = sign * left_out[index_name]
    worst = left_out.iloc[int(signed_values.argmax())]
    unit = SEVERITY_INDICES[index_name].unit
    decimals = 3 if unit == "pu" else 1
    value = worst[index_name]
    value_text = network.format_power(value) if unit == "MW" else f"{value:.{decimals}f} {unit}"
    element = worst[f"{index_name}_element"]
    element_text = f" at {element}" if element else ""
    text = (
        f"The {'highest' if sign > 0 else 'lowest'} {_QUANTITIES[index_name]} left out is {value_text}"
        f"{element_text}, after {worst.name} in the {worst[f'{index_name}_state']} state"
    )
    if limit is None:
        return f"{text}."
    violation_count = int((signed_values > sign * limit).sum())
    return f"{text}; past the limit of {limit:g} {unit}: {violation_count or 'none'} of those left out."
