"""Tests of state simulation: sampling, checkpoints, executors and the `simulate` command."""

import os
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from support.failing_tasks import fail_with_runtime_error
from support.matpower_cases import compute_nose_power, make_branch, make_bus, make_network, make_unit

from sevgui.cli.main import main
from sevgui.data.inference.missing_targets import classify_missing_targets
from sevgui.data.roles import Role
from sevgui.errors import InputError
from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.simulation import executor
from sevgui.grid.simulation import simulator as simulator_module
from sevgui.grid.simulation.checkpoint import Checkpoint, find_unfinished_run
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.simulation.table import MARGIN_COLUMN
from sevgui.grid.states.settings import SamplingSettings
from sevgui.progress import Cancelled, ignore_progress
from sevgui.workflows.simulation.simulated_table import simulate_states

PROCESS_TIMEOUT_SECONDS = 60
REQUEST = SimulationRequest(
    contingencies=("4-5#1", "G14-1", "3-6+G15", "11-14"),
    region="area 2",
    sampling=SamplingSettings(states=40),
)


@pytest.fixture(scope="module")
def simulator():
    return Simulator(read_network(get_example_case_path()), REQUEST)


@pytest.fixture(scope="module")
def simulation_result(simulator):
    return simulate_states(simulator, worker_count=0)


def with_sampling(simulator, **sampling):
    """Return a simulator for the same network with the given sampling settings overridden."""
    return Simulator(simulator.network, replace(REQUEST, sampling=replace(REQUEST.sampling, **sampling)))


def test_every_row_matches_the_closed_form(tmp_path):
    lines = [make_branch(1, 2, 0.2), make_branch(1, 2, 0.2)]
    network = make_network(tmp_path, [make_bus(1, bus_type=3), make_bus(2, 200, 50)], [make_unit(1)], lines)
    sampling = SamplingSettings(states=60, highest_load=220, voltage_spread=0.05)
    result = simulate_states(
        Simulator(network, SimulationRequest(contingencies=("1-2#1",), sampling=sampling)), worker_count=0
    )
    table = result.table
    severity = result.table["Severity: line 1-2 circuit 1 [MW]"]
    load = table["Load bus 2 [MW]"]
    circuit_capacity = (
        compute_nose_power(0.2, table["System reactive load [Mvar]"] / load) * table["V bus 1 [pu]"] ** 2
    )
    is_first_in = table["Line 1-2 circuit 1"] == "in"
    is_second_in = table["Line 1-2 circuit 2"] == "in"
    has_both = is_first_in & is_second_in
    assert (is_first_in | is_second_in).all()
    assert not is_first_in.all()
    assert not is_second_in.all()
    assert np.allclose(
        table[MARGIN_COLUMN], circuit_capacity * (1 * is_first_in + is_second_in) - load, atol=0.1
    )
    assert np.allclose(severity[has_both], circuit_capacity[has_both], atol=0.1)
    assert severity[~has_both].isna().all()
    is_blackout = is_first_in & ~is_second_in
    assert np.allclose(table["Load lost: line 1-2 circuit 1 [MW]"], load * is_blackout, atol=0.02)
    assert (table["Limiting element: Severity: line 1-2 circuit 1"][is_blackout] == "collapse").all()
    flows = table[["P line 1-2 circuit 1 [MW]", "P line 1-2 circuit 2 [MW]"]]
    assert np.allclose(flows.sum(axis=1), load, atol=0.02)
    assert (flows.iloc[:, 0][~is_first_in] == 0).all()
    for expected_text in (
        "had no power flow solution: redrawn",
        "a negative margin in",
        "of load islanded",
        "already out",
    ):
        assert expected_text in " ".join(result.change_log)


def test_table_is_shaped_like_the_example(simulation_result):
    table, roles = simulation_result.table, simulation_result.roles
    assert list(roles) == list(table)
    assert table["State"].iloc[-1] == "S00040"
    assert [name for name in table if roles[name].role is Role.SEVERITY] == [
        "Severity: line 4-5 circuit 1 [MW]",
        "Severity: unit G14-1 [MW]",
        "Severity: line 3-6 + unit G15 [MW]",
        "Severity: transformer 11-14 [MW]",
    ]
    for name in (
        "V bus 8 [pu]",
        "Q line 3-6 [Mvar]",
        "Q reserve G14 [Mvar]",
        "Regional load [MW]",
        MARGIN_COLUMN,
    ):
        assert roles[name].role is Role.ATTRIBUTE
        assert not roles[name].is_categorical
    assert roles["Unit G14-1"].is_categorical
    assert roles["Transformer 11-14"].role is Role.IGNORED
    q_max = 130 * (table[["Unit G14-1", "Unit G14-2"]] == "in").sum(axis=1)
    assert np.allclose(table["Q G14 [Mvar]"] + table["Q reserve G14 [Mvar]"], q_max, atol=0.11)
    balance = table["System generation [MW]"] - table["System load [MW]"] - table["System losses [MW]"]
    assert balance.abs().max() < 0.2
    assert "of generation islanded" in simulation_result.change_log[-1]


def test_missing_severities_are_not_classified_as_collapses(simulation_result):
    for name in [name for name in simulation_result.table if name.startswith("Severity")][:3]:
        missing_targets = classify_missing_targets(simulation_result.table, name)
        assert missing_targets.is_not_applicable.any()
        assert not missing_targets.is_collapsed.any()


def test_sampled_values_stay_within_configured_ranges(simulator):
    no_variation = dict.fromkeys(
        ["region_spread", "load_spread", "power_factor_spread", "dispatch_spread"], 0
    )
    no_variation |= {
        "voltage_spread": 0,
        "outage_share": 0,
        "states": 20,
        "lowest_load": 100,
        "highest_load": 100,
    }
    table = simulate_states(with_sampling(simulator, **no_variation), worker_count=0).table
    assert (table.iloc[:, 1:].nunique() == 1).all()
    assert table[MARGIN_COLUMN][0] == pytest.approx(simulator.network.load_margin(region="area 2"), abs=0.1)
    for setting, column, low, high in (
        ({"lowest_load": 90}, "System load [MW]", 1440, 1600),
        ({"load_spread": 10}, "Load bus 8 [MW]", 306, 374),
        ({"region_spread": 10}, "Regional load [MW]", 1089, 1331),
        ({"power_factor_spread": 10}, "System reactive load [Mvar]", 441, 539),
        ({"dispatch_spread": 10}, "P G12 [MW]", 410, 550),
        ({"voltage_spread": 0.01}, "V bus 12 [pu]", 1.02, 1.04),
    ):
        values = simulate_states(with_sampling(simulator, **no_variation | setting), worker_count=0).table[
            column
        ]
        assert low <= values.min()
        assert values.max() <= high
        assert np.ptp(values) > (high - low) / 3


def test_invalid_sampling_settings_are_rejected(simulator):
    for invalid_settings, message in (
        ({"states": 0}, "States must be"),
        ({"lowest_load": 120}, "above the highest"),
    ):
        with pytest.raises(InputError, match=message):
            SamplingSettings(**invalid_settings)
    with pytest.raises(InputError, match="nearer to 100 %"):
        simulate_states(with_sampling(simulator, lowest_load=300, highest_load=300), worker_count=0)


def test_monitored_buses_select_the_recorded_columns(simulator, monkeypatch):
    def list_voltage_headers(request):
        return [
            name for name in Simulator(simulator.network, request).recorder.headers if name.startswith("V ")
        ]

    assert list_voltage_headers(replace(REQUEST, record="8, 9")) == ["V bus 8 [pu]", "V bus 9 [pu]"]
    monkeypatch.setattr(simulator_module, "MAX_FULLY_MONITORED_BUSES", 10)
    monkeypatch.setattr(simulator_module, "NEARBY_MONITORED_BUSES", 2)
    assert list_voltage_headers(SimulationRequest(contingencies=("G15",))) == [
        "V bus 9 [pu]",
        "V bus 15 [pu]",
    ]


def test_table_depends_only_on_the_seed(simulator, simulation_result):
    assert simulate_states(simulator, worker_count=2).table.equals(simulation_result.table)
    # A `Load lost` column exists only if some state of the run has a loss.
    first_rows = simulation_result.table[:9].filter(regex="^(?!Load lost)")
    for seed in (0, 1):
        table = simulate_states(with_sampling(simulator, states=9, seed=seed), worker_count=0).table
        assert table[list(first_rows)].equals(first_rows) == (seed == 0)


def test_interrupted_run_is_resumed(simulator, simulation_result, tmp_path):
    def cancel_after_five_percent(fraction, message):
        if fraction > 0.05:
            raise Cancelled

    checkpoint = Checkpoint(simulator, tmp_path, "run")
    with pytest.raises(Cancelled):
        simulate_states(simulator, checkpoint, cancel_after_five_percent, worker_count=0)
    saved_count = checkpoint.saved_count
    assert 2 < saved_count < 40
    assert find_unfinished_run(simulator.network.case, tmp_path).path == checkpoint.path
    assert Checkpoint(with_sampling(simulator, seed=1), tmp_path, "run").saved_count == 0
    with checkpoint.path.open("ab") as file:
        file.write(bytes(12 * simulator.row_width))  # as after a power failure
    resumed = simulate_states(simulator, checkpoint, worker_count=0)
    assert resumed.table.equals(simulation_result.table)
    assert f"{saved_count - 1} states came from" in resumed.run_notes[0]
    checkpoint.delete_file(used_count=10)
    assert checkpoint.saved_count == 40
    checkpoint.delete_file(used_count=40)
    assert not list(tmp_path.iterdir())


def test_remaining_time_follows_the_rate(monkeypatch):
    estimator, messages = executor._EtaEstimator(), []
    for now, completed_count in ((0, 0), (30, 10), (40, 110), (1030, 110)):
        monkeypatch.setattr(executor.time, "monotonic", lambda now=now: now)
        messages.append(estimator.format_remaining(completed_count, 310))
    assert messages == ["", "", ", about 20 s left", ", about 33 min left"]


def test_worker_crash_is_reported():
    with pytest.raises(InputError, match="worker process stopped"):
        executor.run_in_process(partial(os._exit, 1), "", ignore_progress)


def start_cluster():
    return pytest.importorskip("distributed").LocalCluster(
        n_workers=2,
        processes=False,
        host="127.0.0.1",
        dashboard_address=None,
        protocol="tcp",
        threads_per_worker=1,
    )


def test_cluster_gives_the_same_table(simulator, simulation_result, monkeypatch):
    with start_cluster() as cluster:
        address = cluster.scheduler_address
        assert simulate_states(simulator, scheduler=address).table.equals(simulation_result.table)
    monkeypatch.setattr(executor, "_CONNECT_TIMEOUT_SECONDS", 0.3)
    with pytest.raises(InputError, match="No Dask scheduler answers"):
        simulate_states(simulator, scheduler=address)


@pytest.mark.parametrize("backend", ["inline", "pool", "cluster"])
def test_task_error_is_not_reported_as_a_failure_of_the_workers(backend):
    with ExitStack() as stack:
        address = stack.enter_context(start_cluster()).scheduler_address if backend == "cluster" else None
        batches = executor.run_in_batches(
            fail_with_runtime_error, range(1), "items", ignore_progress, int(backend == "pool"), address
        )
        with pytest.raises(RuntimeError, match="the task's own fault"):
            next(batches)


def test_missing_dask_error_names_the_extra(simulator, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"sevgui\[cluster\]"):
        simulate_states(simulator, scheduler="unused")


def test_command_describes_then_writes(tmp_path, capsys):
    assert main(["simulate", "example", "--worst", "2"]) == 0
    output_text = capsys.readouterr().out
    margin = read_network(get_example_case_path()).load_margin()
    assert margin == pytest.approx(718.4, abs=0.12)  # the resolution of the search
    for expected_text in ("15 buses", "Base flow", f"margin: {margin:.1f} MW", "transformer 6-10"):
        assert expected_text in output_text
    output = tmp_path / "states.parquet"
    assert main(["simulate", "example", "--states", "8", "--may-be-out", "G12", "-o", str(output)]) == 0
    table = pd.read_parquet(output)
    assert len(table) == 8
    assert table.columns.str.startswith("Severity").sum() == 5
    assert "Unit G12" in table
    assert list(tmp_path.iterdir()) == [output]


@pytest.mark.parametrize(
    "argv, message",
    [
        (["--outage", "3-15"], '"3-15"'),
        (["--region", "77"], '"77"'),
        (["--workers", "0"], "--workers"),
        (["--load-spread", "nan"], "Spread between loads"),
        (["-o", "no such folder/states.csv"], "no such folder"),
    ],
)
def test_command_rejects_invalid_options_before_simulating(tmp_path, capsys, monkeypatch, argv, message):
    monkeypatch.chdir(tmp_path)
    assert main(["simulate", "example", "-o", "states.csv", *argv]) == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(os.name == "nt", reason="sends Ctrl+C to a process group")
def test_ctrl_c_preserves_the_checkpoint(tmp_path):
    command = [sys.executable, "-m", "sevgui", "simulate", "example", "--outage", "3-6", "--workers", "2"]
    command += ["-o", str(tmp_path / "states.csv"), "--states"]
    pipe_options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    case = read_network(get_example_case_path()).case
    # An ignored SIGINT is inherited, as in a background job; a handled one is reset to its default.
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        process = subprocess.Popen([*command, "100000"], start_new_session=True, **pipe_options)
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    with process:
        try:
            deadline = time.monotonic() + PROCESS_TIMEOUT_SECONDS
            while not find_unfinished_run(case, tmp_path):
                assert process.poll() is None, process.stdout.read()
                assert time.monotonic() < deadline, "No state was saved before the timeout."
                time.sleep(0.05)
            os.killpg(process.pid, signal.SIGINT)
            output_text = process.communicate(timeout=PROCESS_TIMEOUT_SECONDS)[0]
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    saved_count = find_unfinished_run(case, tmp_path).saved_count
    assert process.returncode == 130
    assert f"--states {saved_count}" in output_text
    assert "Traceback" not in output_text
    assert (
        "came from an earlier run"
        in subprocess.run(
            [*command, str(saved_count)], check=True, timeout=PROCESS_TIMEOUT_SECONDS, **pipe_options
        ).stdout
    )
    assert len(pd.read_csv(tmp_path / "states.csv")) == saved_count
