"""Time a study of a year: screen a contingency list, simulate loadings and voltages, and train every tree.

    python tests/benchmarks/network_year.py case_ACTIVSg2000.m contab_ACTIVSg2000.m scenarios_ACTIVSg2000.m

The files are in MATPOWER's `data` directory. The goal for them is 10 minutes on two cores, within 2 GB.
`--states` and `--every` scale the run down.
"""

import argparse
import os
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import psutil

MEMORY_POLL_SECONDS = 0.5


class MemoryMonitor:
    """Records the peak resident memory of this process and its workers together."""

    def __init__(self):
        self.peak_bytes = 0
        threading.Thread(target=self._poll_memory, daemon=True).start()

    def _poll_memory(self):
        parent = psutil.Process()
        while True:
            with suppress(psutil.NoSuchProcess):
                processes = [parent, *parent.children(recursive=True)]
                self.peak_bytes = max(
                    self.peak_bytes, sum(process.memory_info().rss for process in processes)
                )
            time.sleep(MEMORY_POLL_SECONDS)


@contextmanager
def report_duration(label):
    """Print the elapsed time, and the processor time with that of finished workers."""
    start = time.perf_counter()
    processor_start = sum(os.times()[:4])
    yield
    processor_seconds = sum(os.times()[:4]) - processor_start
    print(
        f"{label}: {time.perf_counter() - start:.1f} s ({processor_seconds:.1f} s of processor time)",
        flush=True,
    )


def run_study(arguments):
    import sevgui
    from sevgui.data.roles import Role
    from sevgui.grid.simulation.estimates import estimate_run
    from sevgui.grid.simulation.screening import screen_contingencies
    from sevgui.grid.simulation.settings import SimulationRequest
    from sevgui.grid.simulation.simulator import Simulator
    from sevgui.grid.states.profiles import match_profiles, read_scenario_table
    from sevgui.grid.states.settings import SamplingSettings
    from sevgui.workflows.simulation.simulated_table import simulate_states

    with report_duration("reading"):
        network = sevgui.read_network(arguments.case)
        request = SimulationRequest(
            contingencies=tuple(network.read_contingencies(arguments.contingencies).values())[
                :: arguments.every
            ],
            indices=("loading", "voltage"),
            sampling=SamplingSettings(states=arguments.states),
            state_source=match_profiles(network, [read_scenario_table(arguments.scenarios)]),
        )
    with report_duration("screening"):
        screened = screen_contingencies(network, request, arguments.worst, worker_count=arguments.workers)
    print(*screened.notes, sep="\n")
    with report_duration("simulating"):
        simulator = Simulator(network, replace(request, contingencies=screened.selected))
        print(f"Estimate: {estimate_run(simulator, arguments.workers).format_text()}")
        result = simulate_states(simulator, worker_count=arguments.workers)
    print(result.run_notes[0])
    attributes, severities = (
        [name for name, column_role in result.roles.items() if column_role.role is role]
        for role in (Role.ATTRIBUTE, Role.SEVERITY)
    )
    with report_duration(f"training {len(severities)} trees on {len(attributes)} attributes"):
        for severity in severities:
            try:
                sevgui.train(result.table, severity, attributes)
            except sevgui.InputError as error:
                print(f"Not trained: {error}")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for name in ("case", "contingencies", "scenarios"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--states", type=int, default=2000)
    parser.add_argument("--worst", type=int, default=25)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="screen every Nth contingency")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    monitor = MemoryMonitor()
    with report_duration("in all"):
        run_study(arguments)
    print(f"Peak memory of all processes: {monitor.peak_bytes / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
