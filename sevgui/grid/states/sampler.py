"""Drawing of solved operating states. A state depends only on the settings and its index."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import count
from math import gcd

import numpy as np

from sevgui.array_types import BoolArray, FloatArray
from sevgui.errors import InputError
from sevgui.formatting import format_count
from sevgui.grid.contingency import Contingency
from sevgui.grid.load_margin import solve_state
from sevgui.grid.network import Network
from sevgui.grid.operating_state import OperatingState
from sevgui.grid.power_flow import PowerFlowSolution, PowerFlowSolver, SolvedState, assign_slack_mismatch
from sevgui.grid.states.operable_states import OperableStateBuilder, StateFailure
from sevgui.grid.states.prior_outages import apply_prior_outages, choose_prior_outages, compute_outage_percent
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.states.settings import SamplingSettings
from sevgui.grid.states.snapshots import Snapshots

StateFilter = Callable[[OperatingState, PowerFlowSolution], bool]

_MAX_DRAWS = 300
_FIRST_STATE_BUS_DRAWS = 16_000
"""The first state gets this many draws over the bus count, so that a hopeless run ends within seconds."""
_FIRST_STATE_DRAW_RANGE = (8, 40)
_MAX_DRAWS_WITH_OUTAGES = 8
_MIN_STATES_PER_OUTAGE = 30
_GOLDEN_FRACTION = 0.618034
_SCREENING_QUANTILES = (0, 0.001, 0.003, 0.01, 0.03, 0.1, 0.2, 0.35, 0.5)


@dataclass(frozen=True)
class SampledState:
    """A solved state, with its origin and the draws that failed before it."""

    state: OperatingState
    solution: PowerFlowSolution
    source_row: int = -1
    """The profile row or the snapshot, from 0; -1 if there is no source."""
    group: int = 0
    """States of one group, such as a day, stay on one side of every partition; 0 if there is no source."""
    failed_rows: tuple[int, ...] = ()
    """The source rows that were drawn first and have no solution, even with no prior outage."""
    failure_count: int = 0


class StateSampler:
    """Draws states of `network` around its case, from hourly profiles, or from snapshots."""

    def __init__(
        self,
        network: Network,
        sampling: SamplingSettings,
        sink: BoolArray | None,
        prior_outages: Sequence[Contingency],
        source: Profiles | Snapshots | None = None,
    ) -> None:
        self._network = network
        self._sampling = sampling
        self._sink = sink
        self._prior_outages = tuple(prior_outages)
        self._source = source
        self._builder = OperableStateBuilder(network)
        self._has_found_state = False
        case = network.case
        self._is_profiled = np.zeros(len(case.units.bus), bool)
        if isinstance(source, Profiles):
            self._is_profiled = source.get_profiled_units(len(case.units.bus))
        is_varying = np.zeros_like(network.state.in_service)
        if isinstance(source, Snapshots):
            for state in source.states:
                is_varying |= state.in_service != network.state.in_service
        self.varying_elements: tuple[int, ...] = tuple(np.flatnonzero(is_varying).tolist())
        """The elements whose status in some snapshot differs from the case's."""
        self.can_run: BoolArray = (network.state.in_service | is_varying)[case.unit_slice] | self._is_profiled
        """The units that can run in some state."""

    @property
    def notes(self) -> list[str]:
        """Sentences on the source, and on anything that weakens the states."""
        sampling = self._sampling
        notes = list(self._source.notes) if self._source else []
        if self._builder.limits.is_slack_unlimited:
            notes.append(
                "The case's output exceeds the total Pmax of its units, so the slack's Pmax is ignored."
            )
        if isinstance(self._source, Snapshots) and sampling.states > self._source.row_count:
            notes.append(
                f"The first {format_count(self._source.row_count, 'state')} are the snapshots; "
                "the others are variations of them, by the spreads."
            )
        if self._prior_outages and sampling.outage_share:
            state_count = sampling.states * compute_outage_percent(sampling) / 100 / len(self._prior_outages)
            if state_count < _MIN_STATES_PER_OUTAGE:
                notes.append(
                    f"Each prior outage is in about {format_count(round(state_count), 'state')}, too few "
                    "to learn its effect. Ask for more states, or for fewer prior outages."
                )
        return notes

    def sample_state(
        self,
        state_index: int,
        accept: StateFilter | None = None,
        check_cancelled: Callable[[], object] | None = None,
        outages: Sequence[Contingency] | None = None,
    ) -> SampledState:
        """Return the state `state_index`, drawing again until one solves and passes `accept`.

        `check_cancelled` is called before each draw, and cancels by raising. `outages` replace the drawn
        prior outages; like those, they are dropped if several draws with them fail.

        Raises:
            InputError: If no draw gives a state; the message gives the causes.
        """
        rng = np.random.default_rng([self._sampling.seed, state_index])
        if outages is None:
            outages = choose_prior_outages(self._prior_outages, self._sampling, state_index, rng)
        row_count = self._source.row_count if self._source else 0
        row = self._get_first_row(state_index)
        is_as_given = isinstance(self._source, Snapshots) and state_index < row_count
        first_state_draws = int(
            np.clip(_FIRST_STATE_BUS_DRAWS // self._network.case.bus_count, *_FIRST_STATE_DRAW_RANGE)
        )
        failures = Counter[StateFailure]()
        failed_rows: list[int] = []
        loads = []
        for draw in range(_MAX_DRAWS):
            if check_cancelled:
                check_cancelled()
            if draw == first_state_draws and not self._has_found_state:
                if not state_index:
                    break
                self.sample_state(0, accept, check_cancelled)
            if draw == min(_MAX_DRAWS_WITH_OUTAGES, first_state_draws // 2):
                outages = []
            draft = self._draw_draft(row, rng, is_as_given)
            loads.append(float(draft.load.real.sum()))
            result = self._complete_draft(draft, outages, rng, is_as_given)
            if isinstance(result, SolvedState):
                if not accept or accept(result.state, result.solution):
                    self._has_found_state |= not state_index
                    sampled = self._describe_state(result, row)
                    return replace(sampled, failed_rows=tuple(failed_rows), failure_count=draw)
                result = StateFailure.REJECTED
            elif row_count and (
                not outages or isinstance(self._complete_draft(draft, [], rng, is_as_given), StateFailure)
            ):
                failed_rows.append(row)
            failures[result] += 1
            row = int(rng.integers(row_count)) if row_count else -1
            is_as_given = False
        raise self._build_no_state_error(failures, loads)

    def sample_screening_states(self) -> dict[str, SampledState]:
        """Return the most extreme states that solve, with no prior outage and no random spread.

        The keys are "light", "heavy" and, where units have a profile, "windy".
        """
        source = self._source
        scores: dict[str, FloatArray] = {}
        if isinstance(source, Snapshots):
            scores["light"] = np.array([state.load.real.sum() for state in source.states])
        elif source:
            totals = source.compute_totals(self._network).to_numpy()
            if source.has_load:
                scores["light"] = totals[:, 0]
            if self._is_profiled.any():
                scores["windy"] = -totals[:, 1]
        if "light" in scores:
            scores["heavy"] = -scores["light"]
        levels = (self._sampling.lowest_load / 100, self._sampling.highest_load / 100)
        states = {}
        for name in dict.fromkeys(["light", "heavy", *scores]):
            rng = np.random.default_rng(self._sampling.seed)
            for quantile in _SCREENING_QUANTILES:
                row = 0 if source else -1
                if name in scores:
                    row = int(np.argsort(scores[name], kind="stable")[int(quantile * len(scores[name]))])
                level = float(np.interp(quantile, (0, 1), levels if name == "light" else levels[::-1]))
                draft = self._build_draft(row, self._network.state, level)
                result = self._complete_draft(draft, [], rng, isinstance(source, Snapshots))
                if isinstance(result, SolvedState):
                    states[name] = self._describe_state(result, row)
                    break
        return states

    def _describe_state(self, solved: SolvedState, row: int) -> SampledState:
        return SampledState(
            solved.state, solved.solution, row, int(self._source.days[row]) if self._source else 0
        )

    def _get_first_row(self, state_index: int) -> int:
        """Return a state's source row. Successive states cover the rows evenly, each once in a cycle."""
        if not self._source:
            return -1
        row_count = self._source.row_count
        stride = next(
            step for step in count(round(_GOLDEN_FRACTION * row_count)) if gcd(step, row_count) == 1
        )
        offset = int(np.random.default_rng(self._sampling.seed).integers(row_count))
        return (offset + state_index * stride) % row_count

    def _draw_draft(self, row: int, rng: np.random.Generator, is_as_given: bool) -> OperatingState:
        """Return a random variation, in load, dispatch weights and set-points, of the case or of `row`."""
        sampling = self._sampling
        source = self._source
        origin = source.states[row] if isinstance(source, Snapshots) else self._network.state
        if is_as_given:
            return origin

        def draw_factors(percent: float, size: int = 1) -> FloatArray:
            """Return `size` factors drawn uniformly within `percent` % of 1."""
            return 1 + rng.uniform(-percent, percent, size) / 100

        level = rng.uniform(sampling.lowest_load, sampling.highest_load) / 100
        factor = draw_factors(sampling.load_spread, len(origin.load))
        if self._sink is not None and not (isinstance(source, Profiles) and source.has_load):
            factor[self._sink] *= draw_factors(sampling.region_spread)
        load = (origin.load * factor).astype(np.complex128)
        load.imag *= draw_factors(sampling.power_factor_spread)
        variation = replace(
            origin,
            load=load,
            output=origin.output * draw_factors(sampling.dispatch_spread, len(origin.output)),
            set_point=origin.set_point + rng.uniform(-1, 1, len(origin.load)) * sampling.voltage_spread,
        )
        return variation if isinstance(source, Snapshots) else self._build_draft(row, variation, level)

    def _build_draft(self, row: int, pattern: OperatingState, level: float) -> OperatingState:
        """Return `pattern` with the MW of `row`; at `level` times its load if the source gives no load."""
        source = self._source
        if isinstance(source, Snapshots):
            return source.states[row]
        if source is None:
            return replace(pattern, load=pattern.load * level)
        case = self._network.case
        output = source.compute_output(row, case.units.p_max)
        in_service = pattern.in_service.copy()
        # A unit whose profile is below its Pmin is off line, unless it is the slack.
        is_running = (output >= case.units.p_min - 1e-9) | (output < 0) | (case.units.bus == pattern.slack)
        in_service[case.unit_slice][self._is_profiled] = is_running[self._is_profiled]
        return replace(
            pattern,
            load=source.compute_load(row, pattern.load) if source.has_load else pattern.load * level,
            output=np.where(self._is_profiled, output, pattern.output) * in_service[case.unit_slice],
            in_service=in_service,
        )

    def _complete_draft(
        self,
        draft: OperatingState,
        outages: Sequence[Contingency],
        rng: np.random.Generator,
        is_as_given: bool,
    ) -> SolvedState | StateFailure:
        """Apply `outages` to `draft` and solve it: as given, or made operable."""
        network = self._network
        case = network.case
        state = apply_prior_outages(network, draft, outages, self._sink)
        sink_load = state.load.real if self._sink is None else state.load.real[self._sink]
        if state.is_energised.sum() < 2 or sink_load.sum() <= 0 or state.load.real.sum() <= 0:
            return StateFailure.NO_LOAD
        is_running = state.in_service[case.unit_slice]
        if not is_as_given or (state.output != draft.output).any():
            is_snapshot = isinstance(self._source, Snapshots)
            state = replace(state, output=draft.output * is_running)
            return self._builder.build_state(state, self._is_profiled & is_running, rng, is_snapshot)
        solution = solve_state(PowerFlowSolver(case, state, None), network.voltage)
        if solution is None:
            return StateFailure.NO_SOLUTION
        return SolvedState(case, assign_slack_mismatch(case, state, solution), solution)

    def _build_no_state_error(self, failures: Counter[StateFailure], loads: list[float]) -> InputError:
        network = self._network
        sampling = self._sampling
        causes = " ".join(f"In {number}, {failure}." for failure, number in failures.most_common())
        if isinstance(self._source, Profiles) and self._source.has_load:
            advice = "Check that the profiles are in MW and belong to this case."
        elif isinstance(self._source, Snapshots):
            advice = "Check that each snapshot solves by itself."
        else:
            advice = (
                f"Bring the load levels (now {sampling.lowest_load:g} to {sampling.highest_load:g} %) "
                "nearer to 100 %, or reduce the spreads."
            )
        capacity = ""
        if StateFailure.CAPACITY in failures:
            capacity = f" and {network.format_power(self._builder.limits.p_max[self.can_run].sum())} of Pmax"
        return InputError(
            f"None of {failures.total()} states drawn in a row from {network.case.name} can be operated. "
            f"{causes} Their load was {network.format_power(min(loads))} to "
            f"{network.format_power(max(loads))}; the case has "
            f"{network.format_power(network.total_load)} of load{capacity}. {advice}"
        )
