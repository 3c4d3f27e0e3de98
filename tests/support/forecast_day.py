"""A small simulated study of the example network, and forecast cases for it."""

import re
from functools import cache

from sevgui.grid.network import get_example_case_path
from sevgui.grid.states.settings import SamplingSettings
from sevgui.progress import ignore_progress
from sevgui.workflows.simulation.simulated_study import simulate_study
from sevgui.workflows.simulation.simulation_setup import ComputingSettings, ScopeSettings, SimulationSetup

SINK = "area 2"
MILD_SEVERITY = "Severity: line 2-4 [MW]"
SEVERE_SEVERITY = "Severity: line 3-6 [MW]"


@cache
def get_forecast_study():
    """Return a study of two contingencies, in none of whose states a line is out."""
    setup = SimulationSetup(
        scope=ScopeSettings(sink=SINK),
        contingency_names=("2-4", "3-6"),
        worst_count=0,
        sampling=SamplingSettings(states=120),
        prior_outages=(),
        computing=ComputingSettings(worker_count=0),
    )
    study = simulate_study(get_example_case_path(), setup, True, ignore_progress)
    return study.with_criteria(confidence=0.95)


def write_forecast_case(path, load_scale, outage=None):
    """Write the example case with its loads and generation scaled, and the branch `outage` (buses) out."""
    text = re.sub("%.*", "", get_example_case_path().read_text())
    row_editors = {
        "bus": lambda row: [*row[:2], row[2] * load_scale, row[3] * load_scale, *row[4:]],
        "gen": lambda row: [row[0], row[1] * load_scale, *row[2:]],
        "branch": lambda row: [*row[:10], int(tuple(row[:2]) != outage), *row[11:]],
    }
    for name, edit_row in row_editors.items():
        body = re.search(rf"mpc\.{name} = \[(.*?)\];", text, re.DOTALL)[1]
        rows = [edit_row(list(map(float, line.split()))) for line in body.split(";") if line.strip()]
        text = text.replace(body, "".join("\n" + " ".join(map(str, row)) + ";" for row in rows) + "\n")
    path.write_text(text)
    return path
