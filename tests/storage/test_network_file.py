"""The network in a study file: its keys, its round trip, and its rejection when damaged."""

import io
import json
import random
from contextlib import suppress
from copy import deepcopy
from pathlib import Path
from zipfile import ZipFile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import sevgui
from sevgui.grid.network import get_example_case_path
from sevgui.storage.study_file import load_study
from sevgui.workflows.simulation.state_sources import get_example_profile_path

JSON_MEMBER = "network/network.json"
SAVED_STUDY = Path(__file__).parents[1] / "support" / "saved" / "format-2-network.sevgui"
REPLACEMENTS = (None, -1, 0, 3, 10**6, 10**30, 1.5, "", "x", [], [-1], [10**6], {}, True)


@pytest.fixture(scope="module")
def members(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "grid.sevgui"
    study = sevgui.simulate(
        get_example_case_path(),
        ["3-4", "bus 6"],
        interfaces="South=4-5, 3-6",
        sink="area 2",
        profiles=get_example_profile_path(),
        states=4,
        train=False,
        workers=0,
    )
    study.save(path)
    return read_members(path)


def read_members(path):
    with ZipFile(path) as zip_file:
        return {name: zip_file.read(name) for name in zip_file.namelist()}


def load_members(members, tmp_path):
    path = tmp_path / "damaged.sevgui"
    with ZipFile(path, "w") as zip_file:
        for name, content in members.items():
            zip_file.writestr(name, content)
    return load_study(path)


def use_network(network):
    """Solve, measure, compare and simulate a stored state."""
    solved = network.rebuild_state(0)
    network.measure_state(solved)
    network.find_differences(solved)
    return network.simulate_severities(solved, network.severities)


def iter_paths(payload, path=()):
    """Yield the path of each value in `payload`; of a list, only its first item."""
    items = payload.items() if isinstance(payload, dict) else enumerate(payload[:1])
    for key, value in items:
        yield (*path, key)
        if isinstance(value, dict | list):
            yield from iter_paths(value, (*path, key))


def replace_value(members, path, value):
    payload = json.loads(members[JSON_MEMBER])
    parent = payload
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = deepcopy(value)
    return members | {JSON_MEMBER: json.dumps(payload)}


def replace_number(members, member_name, index, number):
    values = pq.read_table(io.BytesIO(members[member_name]))["value"].to_numpy().copy()
    values[index % len(values)] = number
    buffer = io.BytesIO()
    pq.write_table(pa.table({"value": values}), buffer)
    return members | {member_name: buffer.getvalue()}


def test_saved_study_keeps_its_keys_and_its_results(members):
    """A failure here means that saved networks would be misread."""
    saved_paths, paths = (
        set(iter_paths(json.loads(source[JSON_MEMBER]))) for source in (read_members(SAVED_STUDY), members)
    )
    assert saved_paths <= paths
    study = sevgui.open_study(SAVED_STUDY)
    severity = "Severity: line 3-4 [MW]"
    assert study.verification_record.loc[severity, "Verified"] == 2
    simulated = study.predict(study.table[:5], verify="all")[f"{severity} simulated"]
    assert simulated.tolist() == pytest.approx(study.table[severity][:5].tolist(), abs=1, nan_ok=True)


def test_copy_without_network_has_none_of_it(tmp_path):
    sevgui.open_study(SAVED_STUDY).without_network().save(tmp_path / "shared.sevgui")
    assert not [name for name in read_members(tmp_path / "shared.sevgui") if name.startswith("network")]
    assert not sevgui.open_study(tmp_path / "shared.sevgui").has_network


def test_missing_or_truncated_member_is_rejected(members, tmp_path):
    assert use_network(load_members(members, tmp_path).network)
    for name in [name for name in members if name.startswith("network/")]:
        for damaged in (
            {key: members[key] for key in members.keys() - {name}},
            members | {name: members[name][:-9]},
        ):
            with pytest.raises(sevgui.InputError, match="damaged"):
                load_members(damaged, tmp_path)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (("case", "slack"), 99),
        (("case", "base_mva"), 0),
        (("case", "branches", "to_bus", "shape"), [3]),
        (("case", "branches", "to_bus", "type"), "float64"),
        (("case", "buses", "names"), ["1"] * 15),
        (("request", "contingencies", 0, "elements"), [-1]),
        (("index_settings", "monitored", "buses"), [15]),
        (("states", "values", "start"), 10**6),
        (("states", "names"), ["S00001"]),
    ],
)
def test_inconsistent_network_is_rejected(members, tmp_path, path, value):
    with pytest.raises(sevgui.InputError, match="damaged"):
        load_members(replace_value(members, ("network", *path), value), tmp_path)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_random_damage_gives_an_input_error_or_a_usable_network(members, tmp_path):
    rng = random.Random(0)
    paths = list(iter_paths(json.loads(members[JSON_MEMBER])))
    numbers = {"int64": (-1, 0, 14, 10**9), "uint32": (0, 7, 2**32 - 1), "bool": (0, 1)}
    numbers |= dict.fromkeys(("float32", "float64"), (0, -1e30, float("nan"), float("inf")))
    trial_count = 80
    used_count = 0
    for trial in range(trial_count):
        if trial % 2:
            damaged = replace_value(members, rng.choice(paths), rng.choice(REPLACEMENTS))
        else:
            type_name = rng.choice(list(numbers))
            number = rng.choice(numbers[type_name])
            damaged = replace_number(members, f"network/{type_name}.parquet", rng.randrange(700), number)
        with suppress(sevgui.InputError):
            use_network(load_members(damaged, tmp_path).network)
            used_count += 1
    assert 0 < used_count < trial_count / 2
