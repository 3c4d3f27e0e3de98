"""Estimates of a simulation's time and memory, from a few simulated states."""

import time
from dataclasses import dataclass

from sevgui.grid.simulation.executor import format_duration, get_core_count
from sevgui.grid.simulation.simulator import Simulator

_TRIAL_SECONDS = 0.5
_MAX_TRIAL_STATES = 20
_WORKER_START_SECONDS = 1.5
_PROCESS_BYTES = 170 * 2**20  # an interpreter with the libraries loaded
_BYTES_PER_BUS = 30 * 2**10  # a worker's case, solver and batch
_BYTES_PER_VALUE = 16  # the rows, and the table's copy of the results and labels


@dataclass(frozen=True)
class RunEstimate:
    """The expected duration of a simulation, and the peak memory of all its processes."""

    seconds: float
    memory_bytes: int

    def format_text(self) -> str:
        """Return a phrase such as "about 4 min and 0.6 GB"."""
        return f"about {format_duration(self.seconds)} and {self.memory_bytes / 1e9:.1f} GB"


def estimate_run(simulator: Simulator, worker_count: int | None = None) -> RunEstimate:
    """Return the estimate for `worker_count` processes (None: one for each core) on this machine.

    It simulates the first states for half a second, and at least one.
    """
    state_count = simulator.request.sampling.states
    start = time.thread_time()
    trial_count = 0
    while trial_count < min(_MAX_TRIAL_STATES, state_count) and time.thread_time() - start < _TRIAL_SECONDS:
        simulator.simulate_states(range(trial_count, trial_count + 1))
        trial_count += 1
    seconds_per_state = (time.thread_time() - start) / trial_count
    process_count = min(get_core_count() if worker_count is None else worker_count, state_count)
    parallel_count = max(1, min(process_count, get_core_count()))
    process_bytes = _PROCESS_BYTES + _BYTES_PER_BUS * simulator.network.case.bus_count
    return RunEstimate(
        _WORKER_START_SECONDS + seconds_per_state * state_count / parallel_count,
        (1 + process_count) * process_bytes + _BYTES_PER_VALUE * state_count * simulator.row_width,
    )
