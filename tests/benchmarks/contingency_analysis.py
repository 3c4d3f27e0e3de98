"""Compare the processor time of an outage's loadings and voltages with that of other N-1 analyses.

    python tests/benchmarks/contingency_analysis.py CASE.m [--outages N] [--pypowsybl] [--pandapower PYTHON]

All solve the same line outages in AC, with reactive limits and one slack, on one thread. pandapower needs an
older pandas, so it runs in a separate environment; PYTHON is that interpreter.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from margins import to_matpower


def measure_processor_seconds(function):
    start = time.process_time()
    result = function()
    return time.process_time() - start, result


def select_lines(network, count):
    """Return up to `count` random in-service lines that have no parallel circuit."""
    branches = network.case.branches
    pairs = [frozenset(pair) for pair in zip(branches.from_bus, branches.to_bus, strict=True)]
    pair_counts = Counter(pairs)
    is_line = network.state.in_service[network.case.branch_slice] & ~branches.is_transformer
    lines = [int(line) for line in np.flatnonzero(is_line) if pair_counts[pairs[line]] == 1]
    return np.random.default_rng(0).permutation(lines)[:count].tolist()


def time_bare_batch(network, lines):
    """Return the seconds of lightsim2grid's ContingencyAnalysisCPP alone, and its count of solved outages."""
    from lightsim2grid.lightsim2grid_cpp import ContingencyAnalysisCPP

    from sevgui.grid import grid_model

    case = network.case
    state = network.state
    shunt_buses, admittance = grid_model.list_shunt_admittances(case, state)
    plants = grid_model.aggregate_plants(case, state)
    has_admittance = admittance != 0
    grid = grid_model.build_grid(case, state, plants, shunt_buses[has_admittance], admittance[has_admittance])
    analysis = ContingencyAnalysisCPP(grid)
    analysis.change_algorithm("NROuter_KLU")
    analysis.init_from_n_powerflow = True
    analysis.handle_disconnected_grid = True
    analysis.add_multiple_n1((np.cumsum(state.in_service) - 1)[lines].tolist())
    tolerance = grid_model.MISMATCH_TOLERANCE * case.base_mva
    seconds, _ = measure_processor_seconds(
        lambda: analysis.compute(network.voltage, grid_model.MAX_ITERATIONS, tolerance)
    )
    return seconds, sum(analysis.converged_mask())


def build_tables(network):
    """Return the MATPOWER tables of `network` as arrays, starting from its solution."""
    tables = {name: np.array(values, float) for name, values in to_matpower(network).items()}
    tables["bus"][:, 7] = abs(network.voltage)
    tables["bus"][:, 8] = np.angle(network.voltage, deg=True)
    return tables


def time_pypowsybl(network, lines):
    """Return the seconds of pypowsybl's AC security analysis, and its count of solved outages."""
    import pypowsybl
    from scipy.io import savemat

    tables = build_tables(network)
    for name, bus_column_count in (("bus", 1), ("gen", 1), ("branch", 2)):
        tables[name][:, :bus_column_count] += 1
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "case.mat")
        savemat(path, {"mpc": tables | {"version": "2"}})
        grid = pypowsybl.network.load(path)
    analysis = pypowsybl.security.create_analysis()
    analysis.add_single_element_contingencies(
        [f"LINE-{from_bus:.0f}-{to_bus:.0f}" for from_bus, to_bus in tables["branch"][lines, :2]]
    )
    parameters = pypowsybl.loadflow.Parameters(
        distributed_slack=False, voltage_init_mode=pypowsybl.loadflow.VoltageInitMode.PREVIOUS_VALUES
    )
    seconds, result = measure_processor_seconds(lambda: analysis.run_ac(grid, parameters))
    statuses = [outcome.status.name for outcome in result.post_contingency_results.values()]
    return seconds, statuses.count("CONVERGED")


def time_pandapower(network, lines, interpreter):
    """Return the seconds of pandapower's `run_contingency`, run by `interpreter`."""
    tables = {name: values.tolist() for name, values in build_tables(network).items()}
    process = subprocess.run(
        [interpreter, __file__, "--as-pandapower"],
        input=json.dumps([tables, lines]),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return float(process.stdout), None


def run_as_pandapower():
    """Run in pandapower's environment: read the tables and the lines from stdin, and print the seconds."""
    import pandapower
    from pandapower.contingency import run_contingency
    from pandapower.converter.pypower import from_ppc

    tables, lines = json.load(sys.stdin)
    net = from_ppc(
        {name: values if name == "baseMVA" else np.array(values) for name, values in tables.items()}
    )
    pairs = {frozenset(map(int, tables["branch"][line][:2])) for line in lines}
    outages = [row.Index for row in net.line.itertuples() if frozenset((row.from_bus, row.to_bus)) in pairs]
    options = {"enforce_q_lims": True, "trafo_model": "pi"}
    pandapower.runpp(net, **options)  # warm-up for numba compilation
    cases = {"line": {"index": outages}}
    print(measure_processor_seconds(lambda: run_contingency(net, cases, options, options))[0])


def main():
    from sevgui.grid.network import read_network

    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("case")
    parser.add_argument("--outages", type=int, default=200)
    parser.add_argument("--pypowsybl", action="store_true")
    parser.add_argument("--pandapower", metavar="PYTHON")
    arguments = parser.parse_args()
    network = read_network(arguments.case)
    lines = select_lines(network, arguments.outages)
    outages = [network.names.build_contingency([line]) for line in lines]
    own_seconds, summary = measure_processor_seconds(lambda: network.run_contingency_analysis(outages))
    timings = {
        "sevgui": (own_seconds, summary["converged"].sum()),
        "lightsim2grid's bare batch": time_bare_batch(network, lines),
    }
    if arguments.pypowsybl:
        timings["pypowsybl"] = time_pypowsybl(network, lines)
    if arguments.pandapower:
        timings["pandapower"] = time_pandapower(network, lines, arguments.pandapower)
    print(f"{network.case.name}, {len(lines)} line outages")
    for name, (seconds, solved_count) in timings.items():
        solved_text = "" if solved_count is None else f", {solved_count} solved"
        print(
            f"  {name}: {1000 * seconds / len(lines):.1f} ms each, {seconds / own_seconds:.2f}x{solved_text}"
        )


if __name__ == "__main__":
    if "--as-pandapower" in sys.argv:
        run_as_pandapower()
    else:
        main()
