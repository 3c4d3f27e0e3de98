"""The severity indices, and their evaluation for chosen states and contingencies."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from math import nan
from typing import NamedTuple

from sevgui.array_types import BoolArray
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import (
    SimilarOutage,
    compute_outcome,
    has_load_curve,
    solve_post_contingency,
    trace_intact_curve,
)
from sevgui.grid.nose_search import LoadCurve
from sevgui.grid.operating_state import (
    OperatingState,
    apply_contingency,
    compute_islanded_power,
    is_applicable,
)
from sevgui.grid.power_flow import PowerFlowSolver, SolvedState
from sevgui.grid.security.causes import Cause
from sevgui.grid.security.limits import LimitMonitor
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria
from sevgui.grid.security.outage_flows import iter_outage_flows
from sevgui.grid.security.transfer_limit import Transfer, find_transfer_bound


@dataclass(frozen=True)
class IndexSettings:
    """What the indices need besides a state and a contingency."""

    monitored: MonitoredSubsystem
    criteria: SecurityCriteria
    sink: BoolArray | None
    """The buses whose load increases, for the margin and the transfer limit; None for all."""
    source: BoolArray | None
    """The buses whose units supply a transfer; required for the transfer limit."""


@dataclass(frozen=True)
class SideEffects:
    """The load and generation, in MW, that a contingency islands, and whether it moves the slack."""

    islanded_load: float = 0.0
    islanded_generation: float = 0.0
    has_new_slack: bool = False


@dataclass(frozen=True)
class SeverityResult:
    """The value of one index for one contingency in one state."""

    value: float
    """NaN for a collapse, a violation that no transfer removes, or a contingency that does not apply."""
    cause: Cause
    """`Cause.NONE` only where the contingency does not apply, because its element is already out."""
    element: int = -1
    """The limiting element, which `format_element` names."""
    side_effects: SideEffects = SideEffects()


class StateEvaluator:
    """Evaluates the indices in one solved state, and shares the work that they have in common.

    `find_similar_outage` returns a contingency's curve in another state, which shortens the margin search.
    """

    def __init__(
        self,
        solved: SolvedState,
        settings: IndexSettings,
        find_similar_outage: Callable[[Contingency], SimilarOutage | None] | None = None,
    ) -> None:
        self._find_similar_outage = find_similar_outage
        self.solved = solved
        self.settings = settings
        self.monitor = LimitMonitor(solved.case, settings.monitored, settings.criteria)
        self._flow_results: dict[Contingency, tuple[SeverityResult, SeverityResult]] = {}

    @cached_property
    def intact_curve(self) -> LoadCurve:
        """The pre-contingency curve, whose margin the margin loss is relative to."""
        return trace_intact_curve(self.solved, self.settings.sink)

    def iter_results(self, index_name: str, contingencies: Sequence[Contingency]) -> Iterator[SeverityResult]:
        """Yield the value of the index `index_name` for each of `contingencies`, in order."""
        applies = [is_applicable(self.solved.state, contingency) for contingency in contingencies]
        results = SEVERITY_INDICES[index_name].evaluate(self, list(compress(contingencies, applies)))
        for is_evaluated in applies:
            yield next(results) if is_evaluated else SeverityResult(nan, Cause.NONE)

    def iter_margin_losses(self, contingencies: Sequence[Contingency]) -> Iterator[SeverityResult]:
        for contingency in contingencies:
            similar_outage = self._find_similar_outage(contingency) if self._find_similar_outage else None
            outcome = compute_outcome(
                self.solved, contingency, self.settings.sink, self.intact_curve, similar_outage
            )
            side_effects = SideEffects(
                outcome.islanded_load, outcome.islanded_generation, outcome.has_new_slack
            )
            margin_loss = self.intact_curve.margin - outcome.margin
            if outcome.margin > 0 and not self._solves_at_own_load(contingency):
                margin_loss = nan  # solutions exist only at higher loads, as when plants are at Qmin
            yield SeverityResult(margin_loss, Cause.COLLAPSE, outcome.weakest_bus, side_effects)

    def iter_loadings(self, contingencies: Sequence[Contingency]) -> Iterator[SeverityResult]:
        self._solve_flows(contingencies)
        return (self._flow_results[contingency][0] for contingency in contingencies)

    def iter_voltages(self, contingencies: Sequence[Contingency]) -> Iterator[SeverityResult]:
        self._solve_flows(contingencies)
        return (self._flow_results[contingency][1] for contingency in contingencies)

    def iter_transfer_limits(self, contingencies: Sequence[Contingency]) -> Iterator[SeverityResult]:
        if self.settings.source is None:
            raise ValueError("The transfer limit needs settings.source, which is None.")
        solved = self.solved
        transfer = Transfer(self.settings.source, self.settings.sink)
        intact_bound = find_transfer_bound(solved, solved.state, transfer, self.monitor)
        for contingency in contingencies:
            state = apply_contingency(solved.case, solved.state, contingency)
            bound = find_transfer_bound(solved, state, transfer, self.monitor, intact_bound)
            value = bound.transfer if bound.is_attainable else nan
            yield SeverityResult(value, bound.cause, bound.element, self._compute_side_effects(state))

    def _solves_at_own_load(self, contingency: Contingency) -> bool:
        case = self.solved.case
        state = apply_contingency(case, self.solved.state, contingency, self.settings.sink)
        if not has_load_curve(state, self.settings.sink):
            return True
        intact = SolvedState(case, self.solved.state, self.intact_curve.points[0])
        return solve_post_contingency(intact, PowerFlowSolver(case, state, self.settings.sink)) is not None

    def _solve_flows(self, contingencies: Sequence[Contingency]) -> None:
        """Store the (loading, voltage) results of those of `contingencies` that have none yet."""
        unsolved = [contingency for contingency in contingencies if contingency not in self._flow_results]
        for contingency, flow in zip(unsolved, iter_outage_flows(self.solved, unsolved), strict=True):
            side_effects = self._compute_side_effects(flow.state)
            if flow.voltage is None:
                collapse = SeverityResult(nan, Cause.COLLAPSE, side_effects=side_effects)
                self._flow_results[contingency] = (collapse, collapse)
                continue
            values = self.monitor.measure_flow(flow.state, flow.voltage, is_post_contingency=True)
            loading, branch = values.find_max_loading()
            voltage, bus = values.find_min_voltage()
            # With every monitored branch out, none is loaded. With every monitored bus out, NaN stands.
            self._flow_results[contingency] = (
                SeverityResult(loading if branch >= 0 else 0.0, Cause.LOADING, branch, side_effects),
                SeverityResult(voltage, Cause.VOLTAGE, bus, side_effects),
            )

    def _compute_side_effects(self, state: OperatingState) -> SideEffects:
        intact = self.solved.state
        load, generation = compute_islanded_power(self.solved.case, intact, state)
        return SideEffects(load, generation, state.slack != intact.slack)


@dataclass(frozen=True)
class SeverityIndex:
    """One measure of a contingency's severity."""

    prefix: str
    """The start of its column headers."""
    unit: str
    low_is_severe: bool
    evaluate: Callable[[StateEvaluator, Sequence[Contingency]], Iterator[SeverityResult]]
    """Yields a result for each of the contingencies, which all apply in the evaluator's state."""

    def format_header(self, contingency: Contingency) -> str:
        return f"{self.prefix}: {contingency.name} [{self.unit}]"


SEVERITY_INDICES = {
    "margin": SeverityIndex("Severity", "MW", False, StateEvaluator.iter_margin_losses),
    "loading": SeverityIndex("Loading", "%", False, StateEvaluator.iter_loadings),
    "voltage": SeverityIndex("Voltage", "pu", True, StateEvaluator.iter_voltages),
    "transfer": SeverityIndex("Transfer limit", "MW", True, StateEvaluator.iter_transfer_limits),
}


class SeverityQuery(NamedTuple):
    """A state, by its index in a sequence, a contingency, and a key of `SEVERITY_INDICES`."""

    state_index: int
    contingency: Contingency
    index_name: str


def evaluate_severities(
    evaluators: Sequence[StateEvaluator],
    queries: Iterable[SeverityQuery],
    check_cancelled: Callable[[], object] | None = None,
) -> list[SeverityResult]:
    """Return the result of each of `queries`, in order, simulating nothing else.

    `evaluators` has one `StateEvaluator` for each state. The queries of one state share its pre-contingency
    curve and its batch of power flows. `check_cancelled` is called after each result, and cancels by raising.
    """
    queries = list(queries)
    groups: dict[tuple[int, str], list[Contingency]] = defaultdict(list)
    for query in dict.fromkeys(queries):
        groups[query.state_index, query.index_name].append(query.contingency)
    results = {}
    for (state_index, index_name), contingencies in groups.items():
        group_results = evaluators[state_index].iter_results(index_name, contingencies)
        for contingency, result in zip(contingencies, group_results, strict=True):
            results[SeverityQuery(state_index, contingency, index_name)] = result
            if check_cancelled:
                check_cancelled()
    return [results[query] for query in queries]
