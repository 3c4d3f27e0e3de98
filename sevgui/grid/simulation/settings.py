"""Simulation settings. The dialog, the command-line options and the checkpoint header derive from them."""

from dataclasses import dataclass, field

from sevgui.errors import InputError
from sevgui.grid.contingency import Contingency
from sevgui.grid.security.interfaces import Interface
from sevgui.grid.security.monitoring import MonitoredSubsystem, SecurityCriteria
from sevgui.grid.states.profiles import Profiles
from sevgui.grid.states.settings import SamplingSettings
from sevgui.grid.states.snapshots import Snapshots

DEFAULT_WORST_COUNT = 5
INDEX_NAMES = ("margin", "loading", "voltage", "transfer")


@dataclass(frozen=True, kw_only=True)
class SimulationRequest:
    """A simulation as the user specified it. Element and bus names may still be unparsed."""

    contingencies: tuple[str | Contingency, ...]
    indices: tuple[str, ...] = ("margin",)
    """Any of `INDEX_NAMES`."""
    region: str = ""
    """The sink: the buses whose load increases; empty for the whole system."""
    source: str = ""
    """The buses whose units supply the transfer to the sink."""
    monitored: str | MonitoredSubsystem = ""
    """The buses whose voltages and branches are checked against limits; empty for all."""
    criteria: SecurityCriteria = field(default_factory=SecurityCriteria)
    record: str = ""
    """The buses whose measurements become attributes; empty selects them automatically."""
    interfaces: tuple[str | Interface, ...] = ()
    may_be_out: tuple[str | Contingency, ...] | None = None
    """The possible prior outages; None selects them automatically."""
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    state_source: Profiles | Snapshots | None = None
    """None samples states around the case."""

    def __post_init__(self) -> None:
        if not self.indices:
            raise InputError("No severity index is chosen. Choose at least one.")
        for name in self.indices:
            if name not in INDEX_NAMES:
                raise InputError(f'"{name}" is not a severity index. Choose from: {", ".join(INDEX_NAMES)}.')
