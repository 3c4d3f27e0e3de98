"""Conversion of a network that powerio has parsed into a `NetworkCase`."""

from collections import defaultdict
from collections.abc import Sequence
from math import inf, nan
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sevgui.errors import InputError
from sevgui.grid.case import Branches, Buses, Generators, Loads, NetworkCase, Shunts
from sevgui.grid.readers.case_parts import (
    COMPENSATOR_AS_UNIT,
    HELD_SHUNT,
    HELD_TAP,
    LOCAL_CONTROL,
    ControlRecord,
    build_controls,
    convert_polar,
    format_equipment_note,
)
from sevgui.grid.readers.powerio_physics import (
    compute_converter_mvar,
    compute_correction_factor,
    compute_load_power,
    compute_star_impedances,
    get_distributed_generation,
    is_voltage_dependent,
    list_shunt_settings,
)
from sevgui.grid.readers.powerio_records import PowerioNetwork, Record
from sevgui.grid.readers.powerio_source import parse_network

_SWITCH_REACTANCE = 1e-5  # pu
_MAX_TAP_POSITIONS = 200  # a tap changer with more is treated as continuous


def read_with_powerio(path: Path) -> NetworkCase:
    """Return the case in `path`; raise InputError if powerio cannot read it."""
    return _PowerioConverter(path.name, parse_network(path)).build_case()


class _PowerioConverter:
    """Converts powerio's records, and names all equipment that the conversion simplifies."""

    def __init__(self, name: str, network: PowerioNetwork) -> None:
        self._name = name
        self._network = network
        self._buses = network.get_records("buses")
        self._index_by_id = {bus["id"]: index for index, bus in enumerate(self._buses)}
        self._simplified: dict[tuple[str, str], list[str]] = defaultdict(list)
        self._fixed_load: dict[int, complex] = defaultdict(complex)
        self._tap_controls: list[ControlRecord] = []
        self._shunt_controls: list[ControlRecord] = []

    def build_case(self) -> NetworkCase:
        branches = self._build_branches([*self._list_branch_records(), *self._expand_three_windings()])
        loads = self._build_loads()
        units = self._build_units(
            [*self._network.get_records("generators"), *self._convert_compensators(), *self._convert_links()]
        )
        for battery in filter(self._is_active, self._network.get_records("storage")):
            self._fixed_load[self._get_index(battery["bus"])] += complex(battery["ps"], battery["qs"])
            self._add_note("battery", "fixed P and Q", battery)
        shunts = self._build_shunts()
        notes = [format_equipment_note(names, *key) for key, names in self._simplified.items()]
        return NetworkCase(
            name=self._name,
            base_mva=self._network.tables["base_mva"],
            buses=self._build_buses(loads),
            loads=loads,
            branches=branches,
            units=units,
            shunts=shunts,
            shunt_controls=build_controls(self._shunt_controls),
            tap_controls=build_controls(self._tap_controls),
            reference_buses=np.flatnonzero([bus["kind"] == "REF" for bus in self._buses]),
            simplifications=(*self._network.notes, *notes),
        )

    def _get_index(self, bus_id: int) -> int:
        if bus_id not in self._index_by_id:
            number = self._network.get_bus_number(bus_id)
            raise InputError(
                f"{self._name} has equipment at bus {number}, which it does not list. Add the bus."
            )
        return self._index_by_id[bus_id]

    def _get_bus(self, bus_id: int) -> Record:
        return self._buses[self._get_index(bus_id)]

    def _get_indices(self, records: Sequence[Record], key: str = "bus") -> NDArray[np.int64]:
        return np.array([self._get_index(record[key]) for record in records], np.int64)

    def _get_voltage(self, bus_id: int) -> float:
        """Return the stored voltage magnitude of a bus, or 1 if it has none."""
        voltage = float(self._get_bus(bus_id)["vm"])
        return voltage if voltage > 0.1 else 1.0

    def _is_active(self, record: Record) -> bool:
        """Return whether `record` is in service and none of its buses is marked as isolated."""
        kinds = [self._get_bus(record[key])["kind"] for key in ("bus", "from", "to") if key in record]
        return bool(record["in_service"]) and "ISOLATED" not in kinds

    def _add_note(self, noun: str, treatment: str, record: Record) -> None:
        numbers = [
            self._network.get_bus_number(record[key]) for key in ("bus", "from", "to") if key in record
        ]
        self._simplified[noun, treatment].append(
            "-".join(numbers) if len(numbers) > 1 else f"bus {numbers[0]}"
        )

    def _build_buses(self, loads: Loads) -> Buses:
        buses = self._buses
        network = self._network
        load, fixed_load = np.zeros((2, len(buses)), np.complex128)
        np.add.at(load, loads.bus, loads.power)
        fixed_load[list(self._fixed_load)] = list(self._fixed_load.values())
        return Buses(
            names=tuple(network.get_bus_number(bus["id"]) for bus in buses),
            labels=tuple((bus["name"] or "").strip() for bus in buses),
            base_kv=_get_column(buses, "base_kv"),
            areas=tuple(str(bus["area"]) for bus in buses),
            area_labels=tuple(network.area_names.get(bus["area"], "").strip() for bus in buses),
            zones=tuple(str(bus["zone"]) for bus in buses),
            zone_labels=tuple(network.zone_names.get(bus["zone"], "") for bus in buses),
            min_voltage=_get_column(buses, "vmin"),
            max_voltage=_get_column(buses, "vmax"),
            is_star_point=np.array([bus["kind"] == "STAR" for bus in buses]),
            load=load,
            fixed_load=fixed_load,
            stored_voltage=convert_polar(_get_column(buses, "vm"), _get_column(buses, "va")),
        )

    def _build_loads(self) -> Loads:
        """Return the in-service loads at their stored voltages, without their distributed generation."""
        loads = [load for load in self._network.get_records("loads") if load["in_service"]]
        powers = []
        for load in loads:
            generation = get_distributed_generation(load)
            powers.append(compute_load_power(load, self._get_voltage(load["bus"])) + generation)
            if generation:
                self._fixed_load[self._get_index(load["bus"])] -= generation
                self._add_note(
                    "distributed generator", "fixed P and Q, which do not grow with the load", load
                )
            if is_voltage_dependent(load):
                treatment = "its current and admittance parts are constant power, at the case's voltage"
                self._add_note("voltage-dependent load", treatment, load)
        return Loads(bus=self._get_indices(loads), ids=_get_ids(loads), power=np.array(powers, np.complex128))

    def _list_branch_records(self) -> list[Record]:
        """Return the lines, two-winding transformers and switching devices, with "z" as their impedance."""
        records = []
        for branch in self._network.get_records("branches"):
            factor = compute_correction_factor(branch["extras"].get("impedance_correction"), branch)
            records.append(branch | {"z": complex(float(branch["r"]), float(branch["x"])) * factor})
        for switch in self._network.get_records("switches"):
            defaults = {"tap": 0, "shift": 0, "b": 0, "in_service": switch["closed"]}
            values = {
                "z": 1j * (switch["extras"].get("psse_xpu") or _SWITCH_REACTANCE),
                "rate_a": switch.get("thermal_rating") or 0,
                "rate_b": switch["extras"].get("psse_rate2", 0),
            }
            records.append(switch | defaults | values)
            self._add_note("switching device", "a line of very low impedance", switch)
        return records

    def _expand_three_windings(self) -> list[Record]:
        """Add a star point for each three-winding transformer, and return its windings as branches."""
        records = []
        first_id = max(self._index_by_id, default=0) + 1
        for star_id, transformer in enumerate(self._network.get_records("transformers_3w"), first_id):
            windings = transformer["windings"]
            terminals = "-".join(self._network.get_bus_number(winding["bus"]) for winding in windings)
            star_point = {
                "id": star_id,
                "kind": "STAR",
                "vm": transformer["star_vm"],
                "va": transformer["star_va"],
            }
            self._index_by_id[star_id] = len(self._buses)
            self._buses.append(
                self._get_bus(windings[0]["bus"]) | star_point | {"name": transformer.get("name")}
            )
            self._network.bus_numbers[star_id] = f"star {star_id - first_id + 1} of {terminals}"
            statuses = transformer["extras"].get("winding_in_service", [True] * 3)
            impedances = compute_star_impedances(transformer)
            for winding, status, impedance in zip(windings, statuses, impedances, strict=True):
                branch = {key: value for key, value in winding.items() if key != "bus"}
                branch |= {"from": winding["bus"], "to": star_id, "z": impedance, "b": 0}
                branch |= {
                    "in_service": transformer["in_service"] and status,
                    "file_id": transformer.get("file_id"),
                }
                records.append(branch)
            is_at_terminal = transformer.get("magnetizing_connection") == "winding1_terminal"
            end, scale = ("fr", windings[0]["tap"] ** 2) if is_at_terminal else ("to", 1)
            records[-3]["charging"] = {f"{part}_{end}": transformer[f"mag_{part}"] * scale for part in "gb"}
        return records

    def _build_branches(self, records: list[Record]) -> Branches:
        shunts = []
        for index, branch in enumerate(records):
            charging = branch.get("charging") or {"b_fr": branch["b"] / 2, "b_to": branch["b"] / 2}
            shunts.append(
                [complex(charging.get(f"g_{end}", 0), charging.get(f"b_{end}", 0)) for end in ("fr", "to")]
            )
            control = branch.get("control")
            if control and control["enabled"] and self._is_active(branch):
                self._add_tap_control(index, branch, control)
        from_shunt, to_shunt = np.array(shunts, np.complex128).reshape(-1, 2).T.copy()
        ratio = _get_column(records, "tap")
        shift = _get_column(records, "shift")
        return Branches(
            from_bus=self._get_indices(records, "from"),
            to_bus=self._get_indices(records, "to"),
            ids=_get_ids(records),
            impedance=np.array([branch["z"] for branch in records], np.complex128),
            from_shunt=from_shunt,
            to_shunt=to_shunt,
            tap=convert_polar(np.where(ratio == 0, 1, ratio), shift),
            normal_rating=_get_column(records, "rate_a"),
            emergency_rating=_get_column(records, "rate_b"),
            is_transformer=(ratio != 0) | (shift != 0),
            in_service=np.array([self._is_active(branch) for branch in records], bool),
        )

    def _add_tap_control(self, index: int, branch: Record, control: Record) -> None:
        if control["mode"] != "voltage":
            if control["mode"] != "fixed":
                self._add_note("flow-regulating transformer", "held at the present tap", branch)
            return
        self._add_note("tap changer", HELD_TAP, branch)
        if control["controlled_bus"] in self._index_by_id:
            is_discrete = 2 <= control["ntp"] <= _MAX_TAP_POSITIONS
            settings = np.linspace(
                control["tap_min"], control["tap_max"], control["ntp"] if is_discrete else 2
            )
            bus = self._get_index(control["controlled_bus"])
            self._tap_controls.append(
                ControlRecord(
                    index, bus, control["band_min"], control["band_max"], settings.tolist(), is_discrete
                )
            )

    def _build_shunts(self) -> Shunts:
        shunts = self._network.get_records("shunts")
        for index, shunt in enumerate(shunts):
            control = shunt.get("control")
            if not control or control["mode"] == "locked" or not self._is_active(shunt):
                continue
            self._add_note("switched shunt", HELD_SHUNT, shunt)
            # Such a MODSW regulates another device's reactive power, not a voltage.
            if "psse_modsw" not in shunt["extras"]:
                bus = self._index_by_id.get(control["control_bus"], self._get_index(shunt["bus"]))
                settings = list_shunt_settings(control["blocks"])
                self._shunt_controls.append(
                    ControlRecord(
                        index, bus, control["vlow"], control["vhigh"], settings, control["mode"] == "discrete"
                    )
                )
        return Shunts(
            bus=self._get_indices(shunts),
            ids=_get_ids(shunts),
            admittance=np.array(
                [complex(float(shunt["g"]), float(shunt["b"])) for shunt in shunts], np.complex128
            ),
            is_switched=np.array([bool(shunt.get("control")) for shunt in shunts], bool),
            in_service=np.array([self._is_active(shunt) for shunt in shunts], bool),
        )

    def _build_units(self, units: list[Record]) -> Generators:
        set_points = np.array([self._select_set_point(unit) for unit in units], np.float64)
        q = _get_column(units, "qg")
        return Generators(
            bus=self._get_indices(units),
            ids=_get_ids(units),
            labels=tuple(unit.get("label", "") for unit in units),
            p=_get_column(units, "pg"),
            p_min=_get_column(units, "pmin"),
            p_max=_get_column(units, "pmax"),
            q_min=np.where(np.isnan(set_points), q, _get_column(units, "qmin")),
            q_max=np.where(np.isnan(set_points), q, _get_column(units, "qmax")),
            set_point=set_points,
            in_service=np.array([self._is_active(unit) for unit in units], bool),
        )

    def _select_set_point(self, unit: Record) -> float:
        """Return the voltage that `unit` holds at its own bus, or NaN if its reactive power is fixed."""
        is_at_load_bus = self._get_bus(unit["bus"])["kind"] == "PQ" and not unit.get("is_compensator")
        if not unit.get("voltage_regulation_on", True) or (is_at_load_bus and unit["in_service"]):
            return nan
        if unit.get("regulated_bus") in (None, 0, unit["bus"]):
            return float(unit["vg"])
        if self._is_active(unit):
            self._add_note("remote voltage control", LOCAL_CONTROL, unit)
        return self._get_voltage(unit["bus"])

    def _convert_compensators(self) -> list[Record]:
        """Return the static var compensators and shunt FACTS devices as units."""
        units = []
        for compensator in self._network.get_records("static_var_compensators"):
            base_kv = self._get_bus(compensator["bus"])["base_kv"] or 1.0
            unit = _build_reactive_unit(compensator, compensator["bus"], "SVC")
            unit["qmin"] = compensator["b_min_siemens"] * base_kv**2
            unit["qmax"] = compensator["b_max_siemens"] * base_kv**2
            unit["vg"] = compensator["voltage_setpoint_kv"] / base_kv
            unit["regulated_bus"] = compensator["extras"].get("psse_fcreg")
            units.append(unit)
            if self._is_active(unit):
                self._add_note("static var compensator", COMPENSATOR_AS_UNIT, unit)
        return units

    def _convert_links(self) -> list[Record]:
        """Add the HVDC links to the fixed load, and return their voltage-regulating converters as units."""
        units = []
        for link in filter(self._is_active, self._network.get_records("hvdc")):
            self._add_note(
                "HVDC link", "fixed P at each end; fixed Q too, unless a converter holds a voltage", link
            )
            for number, (terminal, end, sign) in enumerate((("from", "f", 1), ("to", "t", -1)), 1):
                converter = link.get(f"converter{number}") or {}
                q = -link[f"q{end}"]
                if converter.get("voltage_regulator_on"):
                    unit = _build_reactive_unit(link, link[terminal], "VSC")
                    unit |= {"qmin": link[f"qmin{end}"], "qmax": link[f"qmax{end}"], "vg": link[f"v{end}"]}
                    unit["regulated_bus"] = link["extras"].get(f"psse_vsc_converter{number}", {}).get("vsreg")
                    units.append(unit)
                    q = 0
                elif not converter and self._network.tables["source_format"].startswith("psse"):
                    q = compute_converter_mvar(link, number == 1, self._get_voltage(link[terminal]))
                self._fixed_load[self._get_index(link[terminal])] += complex(sign * link[f"p{end}"], q)
        return units


def _build_reactive_unit(device: Record, bus_id: int, unit_id: str) -> Record:
    """Return a generator record of 0 MW for `device`, with unlimited reactive power."""
    unit = {"bus": bus_id, "file_id": unit_id, "in_service": device["in_service"], "is_compensator": True}
    return unit | dict.fromkeys(("pg", "qg", "pmin", "pmax"), 0.0) | {"qmin": -inf, "qmax": inf}


def _get_column(records: Sequence[Record], key: str) -> NDArray[Any]:
    """Return the values of `key` as floats; powerio writes a value that is not finite as a string."""
    return np.array([float(record[key]) for record in records], np.float64)


def _get_ids(records: Sequence[Record]) -> tuple[str, ...]:
    return tuple(record.get("file_id") or "" for record in records)
