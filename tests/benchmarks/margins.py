"""Measure margins per second on one core, and compare the same margins with pandapower.

    python tests/benchmarks/margins.py [CASE.m ...] [--pandapower PYTHON]

pandapower needs an older pandas, so it runs in a separate environment; PYTHON is that interpreter.
"""

import argparse
import json
import logging
import subprocess
import sys
import time

import numpy as np

COMPARED_MARGIN_COUNT = 5  # margins per case computed by pandapower
# same as in sevgui's search
RESOLUTION = 5e-5
FIRST_STEP = 0.25


def time_sevgui(path):
    """Print the margin rates; return the network, compared outages, their margins and seconds per margin."""
    from sevgui.grid.network import read_network
    from sevgui.grid.simulation.outage_ranking import rank_outages
    from sevgui.grid.simulation.settings import SimulationRequest
    from sevgui.grid.simulation.simulator import Simulator

    network = read_network(path)
    start = time.process_time()
    ranked_outages = rank_outages(network, worker_count=0)
    ranking_rate = len(ranked_outages) / (time.process_time() - start)

    line_outages = [
        outage
        for outage in ranked_outages
        if outage.contingency.name.startswith("line")
        and outage.outcome.margin > 0
        and not (outage.outcome.islanded_load or outage.outcome.islanded_generation)
    ]
    contingencies = [
        outage.contingency
        for outage in line_outages[:: max(1, len(line_outages) // COMPARED_MARGIN_COUNT)][
            :COMPARED_MARGIN_COUNT
        ]
    ]
    start = time.process_time()
    for _ in range(20):
        margins = [network.compute_outcome(contingency, None).margin for contingency in contingencies]
    seconds_per_margin = (time.process_time() - start) / 20 / len(contingencies)

    simulator = Simulator(
        network, SimulationRequest(contingencies=tuple(outage.name for outage in contingencies))
    )
    start = time.process_time()
    rows = simulator.split_columns(simulator.simulate_states(range(50)))
    simulation_rate = (len(rows.margin) + np.isfinite(rows.severity).sum()) / (time.process_time() - start)
    print(f"{network.case.name}, {network.case.bus_count} buses")
    print(
        f"  margins a second: {ranking_rate:.0f} over all single outages, "
        f"{simulation_rate:.0f} while building a table"
    )
    return network, [contingency.elements[0] for contingency in contingencies], margins, seconds_per_margin


def to_matpower(network):
    case = network.case
    state = network.state
    bus = np.zeros((case.bus_count, 13))
    bus[:, 0] = np.arange(case.bus_count)
    bus[:, 2] = state.load.real
    bus[:, 3] = state.load.imag
    bus[:, [1, 6, 7, 9, 10, 11]] = 1, 1, 1, 100, 1, 2
    bus[case.units.bus, 1] = 2
    bus[state.slack, 1] = 3
    bus[case.shunts.bus, 4] = case.shunts.admittance.real
    bus[case.shunts.bus, 5] = case.shunts.admittance.imag
    generator_buses = np.unique(case.units.bus[case.units.in_service])
    gen = np.zeros((len(generator_buses), 21))
    gen[:, 0] = generator_buses
    gen[:, 5] = state.set_point[generator_buses]
    gen[:, [6, 7, 8]] = (case.base_mva, 1, 1e6)
    for column, values in ((1, state.output), (3, case.units.q_max), (4, case.units.q_min)):
        gen[:, column] = case.sum_by_bus(case.units.bus, values * case.units.in_service)[generator_buses]
    branches = case.branches
    branch = np.zeros((len(branches.from_bus), 13))
    branch[:, :4] = np.c_[
        branches.from_bus, branches.to_bus, branches.impedance.real, branches.impedance.imag
    ]
    branch[:, 4] = 2 * branches.from_shunt.imag
    branch[:, 5] = 9900
    branch[:, 10] = branches.in_service
    branch[:, 8] = abs(branches.tap) * branches.is_transformer
    branch[:, 9] = np.angle(branches.tap, deg=True)
    return {"baseMVA": case.base_mva, "bus": bus.tolist(), "gen": gen.tolist(), "branch": branch.tolist()}


def compute_pandapower_margin(net):
    """Return the load margin of `net` in MW, by bisection on the load growth."""
    import pandapower

    def is_feasible(growth):
        net.load.scaling = net.gen.scaling = net.sgen.scaling = 1 + growth
        try:
            pandapower.runpp(net, enforce_q_lims=True, max_iteration=12, trafo_model="pi")
        except pandapower.LoadflowNotConverged:
            return False
        voltage_error = net.res_gen.vm_pu - net.gen.vm_pu
        reactive_power = net.res_gen.q_mvar
        is_at_max = reactive_power > net.gen.max_q_mvar - 1e-3
        is_at_min = reactive_power < net.gen.min_q_mvar + 1e-3
        return not ((is_at_max & (voltage_error > 1e-6)) | (is_at_min & (voltage_error < -1e-6))).any()

    low = 0.0
    step = FIRST_STEP
    while is_feasible(low + step):
        low = low + step
        step = 2 * step
    high = low + step
    while high - low > RESOLUTION * (1 + low):
        middle = (low + high) / 2
        low, high = (middle, high) if is_feasible(middle) else (low, middle)
    return low * (net.load.p_mw.sum() - net.sgen.p_mw.sum())


def time_pandapower():
    """Run in pandapower's environment: read a case from stdin, and print margins and timing as JSON."""
    from pandapower.converter.pypower import from_ppc

    logging.disable(logging.WARNING)
    case, outages = json.load(sys.stdin)
    nets = []
    for outage in outages:
        tables = {name: np.array(values) if name != "baseMVA" else values for name, values in case.items()}
        tables["branch"] = np.delete(tables["branch"], outage, axis=0)
        nets.append(from_ppc(tables))
    compute_pandapower_margin(nets[0])  # warm-up for numba compilation
    start = time.process_time()
    margins = [compute_pandapower_margin(net) for net in nets]
    print(json.dumps([margins, (time.process_time() - start) / len(nets)]))


def main():
    from sevgui.grid.network import get_example_case_path

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", default=[get_example_case_path()], metavar="CASE")
    parser.add_argument("--pandapower", metavar="PYTHON", help="an interpreter that has pandapower and numba")
    arguments = parser.parse_args()
    for path in arguments.cases:
        network, outages, margins, seconds_per_margin = time_sevgui(path)
        if arguments.pandapower:
            input_json = json.dumps([to_matpower(network), outages])
            command = [arguments.pandapower, __file__, "--as-pandapower"]
            process = subprocess.run(command, input=input_json, stdout=subprocess.PIPE, text=True, check=True)
            pandapower_margins, pandapower_seconds = json.loads(process.stdout)
            print(
                f"  {len(margins)} line outages: {1000 * seconds_per_margin:.1f} ms a margin, pandapower "
                f"{1000 * pandapower_seconds:.0f} ms "
                f"({pandapower_seconds / seconds_per_margin:.0f}x); they differ by at most "
                f"{abs(np.subtract(margins, pandapower_margins)).max():.1f} MW"
            )


if __name__ == "__main__":
    if "--as-pandapower" in sys.argv:
        time_pandapower()
    else:
        main()
