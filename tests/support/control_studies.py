"""Small simulated studies of the example network, for tests that change their states."""

from functools import cache

from sevgui.grid.network import get_example_case_path, read_network
from sevgui.grid.simulation.settings import SimulationRequest
from sevgui.grid.simulation.simulator import Simulator
from sevgui.grid.states.settings import SamplingSettings
from sevgui.study.operating_limits import LimitSettings
from sevgui.workflows.limits import add_operating_limits
from sevgui.workflows.simulation.simulated_study import train_simulated_study
from sevgui.workflows.simulation.simulated_table import simulate_states

SINK = "area 2"
CONTINGENCIES = ("3-6", "6-10")
SEVERITY = "Severity: line 3-6 [MW]"
MARGIN = "Pre-contingency margin [MW]"


def simulate_example(state_count, contingencies=CONTINGENCIES, **request_fields):
    request = SimulationRequest(
        contingencies=contingencies,
        region=SINK,
        may_be_out=("5-6", "3-6"),
        sampling=SamplingSettings(states=state_count),
        **request_fields,
    )
    return simulate_states(Simulator(read_network(get_example_case_path()), request), worker_count=0)


@cache
def get_control_study(indices=("margin",), state_count=120):
    source = "area 1" if "transfer" in indices else ""
    return train_simulated_study(simulate_example(state_count, indices=indices, source=source))[0]


def find_intact_row(study, load_quantile=0.5):
    """Return the position of the row with nothing out whose sink load is at `load_quantile` of such rows."""
    table = study.table
    is_intact = (table[list(study.network.status_headers)] == "in").all(axis="columns")
    loads = table["Regional load [MW]"][is_intact].sort_values()
    return int(loads.index[round(load_quantile * (len(loads) - 1))])


@cache
def get_limited_study(attribute="Regional load [MW]", max_terms=0):
    """Return a study of the example with a required margin that most states have, and limits at 90 %."""
    study = _get_interface_study()
    settings = LimitSettings(attribute, max_terms=max_terms, max_regions=2)
    return add_operating_limits(study, settings)


@cache
def _get_interface_study():
    result = simulate_example(120, ("3-6",), interfaces=("Corridor=4-5, 3-6",))
    study = train_simulated_study(result)[0]
    required_margin = round((study.table[MARGIN] - study.table[SEVERITY]).quantile(0.2))
    return study.with_criteria(required_margin=required_margin, confidence=0.9)
