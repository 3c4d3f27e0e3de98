"""Inference from the structure of names and from values, in any language."""

import numpy as np
import pandas as pd
import pytest

from sevgui.data.inference.role_inference import propose_roles, rank_severity_candidates, select_attributes
from sevgui.data.inference.row_groups import find_row_groups
from sevgui.data.roles import Role
from sevgui.training.trainer import train_model

ROW_COUNT = 400


@pytest.mark.parametrize(
    ("severity", "siblings", "attributes"),
    [
        (
            "Verlust Leitung 3-4 [MW]",
            ["Verlust Leitung 6-7 [MW]", "Verlust Block G2 [MW]"],
            ["Last Ort 4 [MW]"],
        ),
        ("严重度 线路 3-4", ["严重度 线路 6-7"], ["负荷 4"]),
        ("Perte: Nord [MW]", ["Perte: Sud Est [MW]"], ["Charge: Nord [MW]"]),
        ("Verlust Leitung Nord [MW]", ["Verlust Leitung Ost [MW]", "Verlust Leitung West [MW]"], []),
        ("max_x", ["mean_x", "spread_x"], ["initial_x", "max_z"]),
        ("tension_apres_4", ["tension_apres_5"], ["tension_avant_4", "tension_avant_5"]),
        ("Marge de charge apres [MW]", [], ["Marge de charge avant [MW]"]),
        ("V bus 4 [pu]", [], ["V bus 5 [pu]"]),
    ],
)
def test_sibling_results_are_excluded(rng, severity, siblings, attributes):
    load = rng.random(ROW_COUNT)
    columns = {name: load + rng.normal(0, 0.2, ROW_COUNT) for name in [severity, *siblings, *attributes]}
    selection = select_attributes(pd.DataFrame({"Load": load, **columns}), severity)
    assert selection.attributes == ("Load", *attributes)


def test_statistics_in_another_language_are_found_by_their_order(rng):
    load = rng.random(ROW_COUNT)
    samples = load + rng.normal(0, 0.1, (5, ROW_COUNT))
    columns = {"hoechst_x": samples.max(0), "mittel_x": samples.mean(0), "streuung_x": samples.std(0)}
    assert select_attributes(pd.DataFrame({"Load": load, **columns}), "hoechst_x").attributes == ("Load",)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("cap_spread", [0, 0.6])
def test_label_of_a_capped_severity_is_excluded(rng, sign, cap_spread):
    load = rng.uniform(0.2, 1.3, 2000)
    stress = load * rng.lognormal(0, 0.15, 2000)
    capped_angle = 180 + rng.uniform(0, cap_spread, 2000)
    angle = np.where(stress < 1, 180 - 125 * np.sqrt((1 - stress).clip(0)), capped_angle)
    table = pd.DataFrame({"Load": load, "label": (stress >= 1) * 1, "y": sign * angle})
    assert select_attributes(table, "y").attributes == ("Load",)


def test_simulated_columns_keep_their_roles_without_metadata(rng):
    results = [
        "Loading: line 3-4 [%]",
        "Voltage: base load unit [pu]",
        "Transfer limit: line 3-4 [MW]",
        "Post-contingency margin: line 3-4 [MW]",
    ]
    details = ["Load lost: line 3-4 [MW]", "Limiting element: Severity: line 3-4"]
    table = pd.DataFrame(rng.random((ROW_COUNT, 7)), columns=["Load [MW]", *results, *details])
    hours = np.sort(rng.choice(8760, ROW_COUNT))
    table = table.assign(**{"Profile row": hours + 1, "Day": hours // 24 + 1, "Snapshot": hours.astype(str)})
    table["Snapshot"] = [f"case{index}.raw" for index in range(ROW_COUNT)]
    roles = propose_roles(table)
    assert select_attributes(table, results[0]).attributes == ("Load [MW]",)
    assert rank_severity_candidates(table, roles) == [*results, "Load [MW]"]
    assert [roles[name].role for name in ("Profile row", "Snapshot", "Day")] == [
        Role.NAME,
        Role.NAME,
        Role.GROUP,
    ]


@pytest.mark.parametrize("has_id", [True, False])
def test_operating_points_are_found_among_columns_that_vary_by_outage(rng, has_id):
    points = pd.DataFrame(rng.random((50, 3)).round(4), columns=["a", "b", "c"]).assign(block=range(70, 120))
    lines = pd.DataFrame(rng.random((30, 4)), columns=["r", "x", "s", "t"]).assign(outage=range(30))
    table = points.merge(lines, how="cross").sample(frac=1, random_state=0, ignore_index=True)
    table = table.join(pd.DataFrame(rng.random((1500, 40))).add_prefix("f")).assign(y=rng.random(1500))
    blocks = table.block if has_id else table.pop("block")
    attributes = select_attributes(table, "y").attributes
    assert "block" not in attributes
    assert np.array_equal(find_row_groups(table, "y", attributes, "auto").group_ids, pd.factorize(blocks)[0])


def test_only_unordered_integers_become_categories(rng):
    table = pd.DataFrame(rng.integers(0, 40, (2000, 4)), columns=["event", "slope", "step", "unused"])
    table["event"] = table.event * 7 + 100
    effects = rng.normal(size=400)[table.event] + table.slope / 20 + 2 * (table.step > 25)
    model = train_model(table.assign(y=effects + rng.normal(0, 0.1, 2000)), "y")
    assert [domain.name for domain in model.dataset.attributes if domain.is_categorical] == ["event"]


def test_dominant_attribute_is_named_unless_the_user_chose_it(rng):
    table = pd.DataFrame(rng.random((ROW_COUNT, 2)), columns=["Load", "kappa"])
    table["y"] = table.kappa + rng.normal(0, 0.03, ROW_COUNT)
    assert '"kappa" alone explains' in " ".join(train_model(table, "y").notes)
    assert "alone explains" not in " ".join(train_model(table, "y", ["Load", "kappa"]).notes)
    table["y"] += table.Load
    assert "alone explains" not in " ".join(train_model(table, "y").notes)


def test_rounded_columns_that_determine_each_other_form_no_groups(rng):
    flow = rng.normal(0, 30, 2000).round(1)
    table = pd.DataFrame(rng.random((2000, 8))).add_prefix("f").assign(q=flow, reserve=abs(flow) * np.pi)
    assert find_row_groups(table.assign(y=rng.random(2000)), "y", list(table), "auto").group_ids is None
