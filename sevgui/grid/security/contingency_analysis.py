"""Contingency analysis of one solved state: each contingency's extremes, and every violation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import nan
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sevgui.grid.contingency import Contingency
from sevgui.grid.element_names import ElementNames
from sevgui.grid.operating_state import compute_islanded_power
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.causes import Cause, format_element
from sevgui.grid.security.limits import LimitMonitor, MonitoredValues
from sevgui.grid.security.outage_flows import iter_outage_flows

if TYPE_CHECKING:
    import pandas as pd


class ContingencySummary(NamedTuple):
    """A row of `ContingencyAnalysis.summary`."""

    contingency: str
    converged: bool
    load_lost: float
    max_loading: float = nan
    max_loading_branch: str = ""
    min_voltage: float = nan
    min_voltage_bus: str = ""


class Violation(NamedTuple):
    """A row of `ContingencyAnalysis.violations`."""

    contingency: str
    """Empty for a violation before any contingency."""
    kind: str
    """One of "loading", "voltage", "collapse" and "load lost"."""
    element: str = ""
    value: float = nan
    limit: float = nan
    unit: str = ""
    pre_contingency_value: float = nan
    is_pre_existing: bool = False
    """Whether the element was past this limit before the contingency."""


ContingencyRows = tuple[ContingencySummary, list[Violation]]


@dataclass(frozen=True)
class ContingencyAnalysis:
    """The tables of a contingency analysis."""

    summary: pd.DataFrame
    """A row for each contingency, indexed by its name."""
    violations: pd.DataFrame
    """A pre-contingency violation is listed once, and again only under a contingency that worsens it."""


class ContingencyAnalyser:
    """Analyses contingencies in one solved state."""

    def __init__(self, solved: SolvedState, monitor: LimitMonitor, names: ElementNames) -> None:
        self._solved = solved
        self._monitor = monitor
        self._names = names

    def analyse_contingencies(self, contingencies: Sequence[Contingency]) -> list[ContingencyRows]:
        """Return the summary and the violations of each of `contingencies`."""
        case = self._solved.case
        monitor = self._monitor
        before = self._measure_intact(is_post_contingency=True)
        rows = []
        flows = iter_outage_flows(self._solved, contingencies)
        for contingency, flow in zip(contingencies, flows, strict=True):
            name = contingency.name
            load_lost, _ = compute_islanded_power(case, self._solved.state, flow.state)
            violations = [Violation(name, "load lost", "", load_lost, 0.0, "MW", 0.0)] if load_lost else []
            if flow.voltage is None:
                violations.append(Violation(name, "collapse"))
                rows.append((ContingencySummary(name, False, load_lost), violations))
                continue
            after = monitor.measure_flow(flow.state, flow.voltage, is_post_contingency=True)
            violations += self._iter_violations(name, before, monitor.select_attributable(before, after))
            loading, branch = after.find_max_loading()
            voltage, bus = after.find_min_voltage()
            branch_name = format_element(case, self._names, Cause.LOADING, branch)
            bus_name = case.buses.names[bus] if bus >= 0 else ""
            summary = ContingencySummary(name, True, load_lost, loading, branch_name, voltage, bus_name)
            rows.append((summary, violations))
        return rows

    def build_tables(self, rows: Sequence[ContingencyRows]) -> ContingencyAnalysis:
        """Return the tables of `rows`, with the pre-contingency violations first."""
        import pandas as pd

        intact = self._measure_intact(is_post_contingency=False)
        violations = list(self._iter_violations(None, intact, intact))
        violations += [violation for _, row_violations in rows for violation in row_violations]
        summary = pd.DataFrame([summary for summary, _ in rows], columns=list(ContingencySummary._fields))
        return ContingencyAnalysis(
            summary.set_index("contingency"), pd.DataFrame(violations, columns=list(Violation._fields))
        )

    def _measure_intact(self, *, is_post_contingency: bool) -> MonitoredValues:
        solved = self._solved
        return self._monitor.measure_flow(
            solved.state, solved.solution.voltage, is_post_contingency=is_post_contingency
        )

    def _iter_violations(
        self, name: str | None, before: MonitoredValues, after: MonitoredValues
    ) -> Iterator[Violation]:
        """Yield the violations in `after`, under the contingency `name`; None is the intact state."""
        monitor = self._monitor
        case = self._solved.case
        is_post_contingency = name is not None
        old = monitor.find_violations(before, is_post_contingency=is_post_contingency)
        new = monitor.find_violations(after, is_post_contingency=is_post_contingency)
        min_voltage = monitor.min_voltage if is_post_contingency else monitor.normal_min_voltage
        for cause, unit, limit, was_violated, is_violated, old_values, new_values in (
            (
                Cause.LOADING,
                "%",
                monitor.max_loading,
                old.is_overloaded,
                new.is_overloaded,
                before.loading,
                after.loading,
            ),
            (Cause.VOLTAGE, "pu", min_voltage, old.is_low, new.is_low, before.voltage, after.voltage),
            (
                Cause.VOLTAGE,
                "pu",
                case.buses.max_voltage,
                old.is_high,
                new.is_high,
                before.voltage,
                after.voltage,
            ),
        ):
            for element in np.flatnonzero(is_violated).tolist():
                yield Violation(
                    contingency=name or "",
                    kind=cause.label,
                    element=format_element(case, self._names, cause, element),
                    value=float(new_values[element]),
                    limit=float(np.broadcast_to(limit, new_values.shape)[element]),
                    unit=unit,
                    pre_contingency_value=float(old_values[element]),
                    is_pre_existing=bool(was_violated[element]),
                )
