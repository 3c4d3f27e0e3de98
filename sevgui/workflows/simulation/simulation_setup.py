"""A simulation's set-up as the user enters it, and its storage between sessions."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from sevgui.data.file_writing import write_atomically
from sevgui.errors import InputError
from sevgui.grid.simulation.settings import DEFAULT_WORST_COUNT
from sevgui.grid.states.settings import SamplingSettings


@dataclass(frozen=True, kw_only=True)
class ScopeSettings:
    """What is computed and where. Buses are selection texts; an empty text selects the default."""

    indices: tuple[str, ...] = ("margin",)
    sink: str = ""
    source: str = ""
    monitored: str = ""
    """A bus selection, or the path of a .mon file."""
    recorded: str = ""
    interfaces: tuple[str, ...] = ()
    """Each of the form "North=2-3, 17-16"."""
    subsystems_path: str = ""
    max_loading: float | None = 100.0
    min_voltage: float | None = 0.9


@dataclass(frozen=True, kw_only=True)
class StateSourceSettings:
    """The files that states come from; with neither, states are sampled around the case."""

    profile_paths: tuple[str, ...] = ()
    snapshot_directory: str = ""


@dataclass(frozen=True, kw_only=True)
class ComputingSettings:
    """Where the power flows run."""

    worker_count: int | None = None
    """None for one process per core; 0 for this process."""
    scheduler_address: str | None = None


@dataclass(frozen=True, kw_only=True)
class SimulationSetup:
    """Everything that the user chose for one case. It holds only names, so it survives edits of the case."""

    scope: ScopeSettings = ScopeSettings()
    contingency_path: str = ""
    contingency_names: tuple[str, ...] = ()
    worst_count: int = DEFAULT_WORST_COUNT
    state_source: StateSourceSettings = StateSourceSettings()
    sampling: SamplingSettings = field(default_factory=SamplingSettings)
    prior_outages: tuple[str, ...] | None = None
    """None selects them automatically."""
    computing: ComputingSettings = ComputingSettings()


def save_setup(setup: SimulationSetup, case_path: Path, directory: Path) -> None:
    """Remember `setup` for the case at `case_path`. A failure to write must not prevent a run."""
    with suppress(OSError, InputError):
        directory.mkdir(parents=True, exist_ok=True)
        with write_atomically(_get_setup_path(case_path, directory)) as temporary_path:
            temporary_path.write_bytes(msgspec.json.encode(setup))


def load_setup(case_path: Path, directory: Path) -> SimulationSetup:
    """Return the set-up remembered for `case_path`, or the default one if there is no readable one."""
    try:
        return msgspec.json.decode(_get_setup_path(case_path, directory).read_bytes(), type=SimulationSetup)
    except OSError, msgspec.DecodeError:
        return SimulationSetup()


def _get_setup_path(case_path: Path, directory: Path) -> Path:
    return directory / f"{hashlib.sha256(bytes(case_path.resolve())).hexdigest()[:16]}.json"
