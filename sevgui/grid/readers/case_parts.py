"""Construction of the parts of a case that all readers share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from sevgui.array_types import ComplexArray
from sevgui.formatting import format_count, format_list
from sevgui.grid.case import VoltageControls

HELD_TAP = "held at the present tap in a margin and after a contingency"
HELD_SHUNT = "held at the present Mvar in a margin and after a contingency"
LOCAL_CONTROL = "the unit holds its own bus, at the case's voltage"
COMPENSATOR_AS_UNIT = "a unit of 0 MW, with its reactive limits at 1 pu"


class ControlRecord(NamedTuple):
    """One row of `VoltageControls`."""

    device: int
    regulated_bus: int
    min_voltage: float
    max_voltage: float
    settings: Sequence[float]
    """The discrete settings, or the two limits of a continuous control."""
    is_discrete: bool


def build_controls(records: Sequence[ControlRecord] = ()) -> VoltageControls:
    """Return the controls among `records` that have a plausible voltage band and more than one setting."""
    records = [
        record
        for record in records
        if 0.5 <= record.min_voltage <= record.max_voltage <= 1.5 and len(set(record.settings)) > 1
    ]
    steps = [sorted(set(record.settings)) if record.is_discrete else [] for record in records]
    return VoltageControls(
        device=np.array([record.device for record in records], np.int64),
        regulated_bus=np.array([record.regulated_bus for record in records], np.int64),
        min_voltage=np.array([record.min_voltage for record in records], np.float64),
        max_voltage=np.array([record.max_voltage for record in records], np.float64),
        min_setting=np.array([min(record.settings) for record in records], np.float64),
        max_setting=np.array([max(record.settings) for record in records], np.float64),
        step_counts=np.array([len(settings) for settings in steps], np.int64),
        steps=np.array([setting for settings in steps for setting in settings], np.float64),
    )


def format_equipment_note(names: Sequence[str], noun: str, treatment: str) -> str:
    """Return a sentence such as "2 HVDC links (1-4 and 2-5): fixed P and Q."."""
    return f"{format_count(len(names), noun)} ({format_list(names, 4)}): {treatment}."


def convert_polar(magnitude: ArrayLike, degrees: ArrayLike) -> ComplexArray:
    """Return the complex numbers with `magnitude` and the angle `degrees`."""
    return np.asarray(np.asarray(magnitude) * np.exp(1j * np.radians(degrees)), np.complex128)
