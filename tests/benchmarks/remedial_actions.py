"""Measure the processor time to find and verify a remedial action. Goals: 2 s on 118 buses, 15 s on 2,000.

    python tests/benchmarks/remedial_actions.py CASE [--sink BUSES] [--contingencies N] [--shortfall PERCENT]

The contingencies are the outages of the N most loaded lines that island nothing. The required margin is set
PERCENT above the case's worst post-contingency margin, so the case is insecure. All controls are allowed. The
time includes simulating the state before the action, and every contingency after it.
"""

import argparse
import time

import numpy as np

from sevgui.grid.control.action_search import ActionSearch, SeverityRequirement
from sevgui.grid.network import read_network
from sevgui.grid.operating_state import apply_outages
from sevgui.grid.power_flow import compute_branch_flows
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.states.settings import SamplingSettings
from sevgui.grid.verification.study_network import build_study_network
from sevgui.progress import ignore_progress
from sevgui.workflows.network.network_actions import list_network_controls


def select_loaded_lines(network, count):
    """Return the outages of the `count` lines with the most MW that island no bus."""
    flows = abs(compute_branch_flows(network.case, network.state, network.solution).real)
    outages = []
    for line in np.argsort(-flows * ~network.case.branches.is_transformer).tolist():
        after = apply_outages(network.case, network.state, [line])
        if (after.is_energised == network.state.is_energised).all():
            outages.append(network.names.build_contingency([line]))
        if len(outages) == count:
            break
    return tuple(outages)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case")
    parser.add_argument("--sink", default="")
    parser.add_argument("--contingencies", type=int, default=5)
    parser.add_argument("--shortfall", type=float, default=10.0)
    arguments = parser.parse_args()
    network = read_network(arguments.case)
    request = SimulationRequest(
        contingencies=select_loaded_lines(network, arguments.contingencies),
        region=arguments.sink,
        may_be_out=(),
        sampling=SamplingSettings(states=1),
    )
    simulator = Simulator(network, request)
    # The search reads no stored state, so one unsimulated row is enough.
    study_network = build_study_network(
        simulator, simulator.split_columns(np.zeros((1, simulator.row_width)))
    )
    results = study_network.simulate_severities(study_network.network.solved, study_network.severities)
    worst_margin = np.nanmin([result.pre_margin - result.value for result in results.values()])
    required_margin = max(worst_margin + abs(worst_margin) * arguments.shortfall / 100, 0)
    requirements = dict.fromkeys(results, SeverityRequirement("margin", required_margin, 0.0))
    print(f"{network.case.name}: worst margin {worst_margin:,.0f} MW, required {required_margin:,.0f} MW")

    start = time.process_time()
    solved = study_network.network.solved
    search = ActionSearch(study_network, solved, requirements, ignore_progress)
    print(
        f"  {time.process_time() - start:.2f} s: insecure for {len(search.failing_headers)} of {len(results)}"
    )
    for action in search.iter_actions(list_network_controls(study_network, solved)):
        kinds = sorted({change.kind.name.lower() for change in action.changes})
        margin = min(result.pre_margin - result.value for result in action.results.values())
        print(
            f"  {time.process_time() - start:.2f} s: verified {len(action.changes)} changes of "
            f"{', '.join(kinds)}; worst margin {margin:,.0f} MW"
        )
    print(f"  {time.process_time() - start:.2f} s: search complete")


if __name__ == "__main__":
    main()
