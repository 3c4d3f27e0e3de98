"""Simulators that add to a study's table: new contingencies in its stored states, and new states."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from math import ceil, isnan

import numpy as np

from sevgui.array_types import BoolArray, FloatArray, IntArray
from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.operating_state import is_applicable
from sevgui.grid.power_flow import SolvedState
from sevgui.grid.security.severity_indices import StateEvaluator
from sevgui.grid.simulation.executor import raise_if_cancelled, run_in_batches
from sevgui.grid.simulation.simulator import SimulatedRows, Simulator
from sevgui.grid.states.sampler import SampledState
from sevgui.grid.verification.study_network import StudyNetwork
from sevgui.memory import require_memory
from sevgui.progress import ProgressCallback

_TARGETED_INDEX_OFFSET = 10**12  # keeps the random streams of targeted draws apart from those of plain states
_MAX_ATTEMPTS = 100_000  # for one targeted state
_MIN_ATTEMPTS = 200
_ATTEMPT_ALLOWANCE = 25  # multiple of the expected number of attempts
_RESERVED_GROUP_FRACTION = 0.25
_RESERVATION_STREAM = 3
_TOPOLOGY_STREAM = 4


@dataclass(frozen=True)
class StateTarget:
    """The kind of state to add, instead of states like all the others."""

    prior_outage: Contingency | None = None
    accept_values: Callable[[Mapping[str, float | str]], bool] | None = None
    """Tests a state's columns, by header. It must pass a state as far as a column is absent."""
    accepted_fraction: float = 1.0
    """The expected fraction of draws that `accept_values` passes."""
    topologies: tuple[Contingency, ...] = ()
    """If given, each draw has a random one of these as its only prior outage."""


def list_reserved_groups(study_network: StudyNetwork) -> IntArray:
    """Return the days or snapshots that targeted states are drawn from; none if states are sampled.

    A targeted state resembles the others of its group, so that group can't be held out. The choice is random
    and fixed by the seed, which keeps the remaining groups a fair sample.
    """
    source = study_network.request.state_source
    groups = np.unique(source.days) if source else np.zeros(0, np.int64)
    rng = np.random.default_rng([study_network.request.sampling.seed, 0, _RESERVATION_STREAM])
    return rng.permutation(groups)[: ceil(_RESERVED_GROUP_FRACTION * len(groups))]


class ExtensionSimulator(Simulator):
    """Simulates `contingencies` with the recorded buses and the status columns of `study_network`.

    An index below the number of stored states gives that state. A higher one gives a new state: one that fits
    `target`, or else the one that a longer run would have drawn.
    """

    def __init__(
        self,
        study_network: StudyNetwork,
        contingencies: Sequence[Contingency],
        target: StateTarget | None = None,
    ) -> None:
        self._study_network = study_network
        self._target = target
        request = study_network.request
        if target and target.prior_outage:
            sampling = replace(request.sampling, outage_share=100.0, most_out=1)
            request = replace(request, sampling=sampling, may_be_out=(target.prior_outage,))
        super().__init__(study_network.network, replace(request, contingencies=tuple(contingencies)))
        self._reserved_groups = list_reserved_groups(study_network)

    def simulate_rows(
        self, state_indices: range, progress: ProgressCallback, worker_count: int | None
    ) -> SimulatedRows:
        """Return the rows of `state_indices`; `worker_count` is as for `run_in_batches`."""
        try:
            require_memory(16 * len(state_indices) * self.row_width)
        except MemoryError:
            raise InputError(
                f"{len(state_indices):,} more states don't fit in memory. Ask for fewer."
            ) from None
        task = partial(_simulate_offset_batch, self, state_indices.start)
        with closing(
            run_in_batches(task, range(len(state_indices)), "states", progress, worker_count)
        ) as batches:
            return self.split_columns(np.concatenate([rows for _, rows in batches]))

    def rebuild_state(self, state_index: int) -> tuple[SampledState, StateEvaluator]:
        if state_index < len(self._study_network.states):
            solved = self._study_network.rebuild_state(state_index)
            evaluator = StateEvaluator(solved, self.index_settings, self._find_similar_outage)
            return SampledState(solved.state, solved.solution), evaluator
        if self._target is None:
            return super().rebuild_state(state_index)
        return self._draw_targeted_state(state_index, self._target)

    def _draw_targeted_state(
        self, state_index: int, target: StateTarget
    ) -> tuple[SampledState, StateEvaluator]:
        """Draw states until one fits `target`. Only that one has its contingencies simulated."""
        fraction = target.accepted_fraction * (_RESERVED_GROUP_FRACTION if self.request.state_source else 1)
        attempt_count = int(np.clip(_ATTEMPT_ALLOWANCE / max(fraction, 1e-9), _MIN_ATTEMPTS, _MAX_ATTEMPTS))
        first_index = _TARGETED_INDEX_OFFSET + state_index * _MAX_ATTEMPTS
        for draw_index in range(first_index, first_index + attempt_count):
            outages = None
            if target.topologies:
                rng = np.random.default_rng([self.request.sampling.seed, draw_index, _TOPOLOGY_STREAM])
                outages = [target.topologies[rng.integers(len(target.topologies))]]
            sampled = self.sampler.sample_state(draw_index, None, raise_if_cancelled, outages)
            solved = SolvedState(self.network.case, sampled.state, sampled.solution)
            evaluator = StateEvaluator(solved, self.index_settings, self._find_similar_outage)
            if self._fits_target(sampled, evaluator, target):
                return sampled, evaluator
        if target.prior_outage:
            raise InputError(
                f"None of {attempt_count:,} states drawn with {target.prior_outage.name} out has a power "
                "flow solution. Choose another prior outage."
            )
        raise InputError(f"None of {attempt_count:,} states drawn falls in this region. Choose a larger one.")

    def _fits_target(self, sampled: SampledState, evaluator: StateEvaluator, target: StateTarget) -> bool:
        """Return whether the state fits `target`. The margin, which is costly, is computed last."""
        if self.request.state_source and sampled.group not in self._reserved_groups:
            return False
        if target.prior_outage and is_applicable(sampled.state, target.prior_outage):
            return False
        study_network = self._study_network
        if target.accept_values:
            measurements = self.recorder.measure_state(sampled.state, sampled.solution).tolist()
            values: dict[str, float | str] = dict(zip(self.recorder.headers, measurements, strict=True))
            for header, status in zip(
                study_network.status_headers, study_network.status_contingencies, strict=True
            ):
                values[header] = "in" if is_applicable(sampled.state, status) else "out"
            if not target.accept_values(values):
                return False
            if not target.accept_values(study_network.measure_state(evaluator.solved, evaluator)):
                return False
        return "margin" not in self.index_names or not isnan(study_network.compute_margin(evaluator))

    def _list_status_contingencies(self) -> tuple[Contingency, ...]:
        statuses = (*self._study_network.status_contingencies, *super()._list_status_contingencies())
        return tuple(dict.fromkeys(statuses))

    def _select_recorded_buses(self) -> BoolArray:
        return self._study_network.recorded_buses


def _simulate_offset_batch(simulator: Simulator, offset: int, batch: range) -> FloatArray:
    return simulator.simulate_states(range(offset + batch.start, offset + batch.stop))
