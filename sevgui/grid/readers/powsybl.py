"""Reader for CGMES and XIIDM cases, through the optional dependency pypowsybl."""

import logging
import re
import warnings
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sevgui.array_types import FloatArray, IntArray
from sevgui.errors import InputError
from sevgui.grid.case import Branches, Buses, Generators, Loads, NetworkCase, Shunts, VoltageControls
from sevgui.grid.readers.case_parts import (
    COMPENSATOR_AS_UNIT,
    HELD_SHUNT,
    HELD_TAP,
    LOCAL_CONTROL,
    ControlRecord,
    build_controls,
    format_equipment_note,
)

POWSYBL_SUFFIXES = (".xiidm", ".iidm", ".jiidm", ".xml", ".zip")
_BASE_MVA = 100.0
_MAX_LIMIT = 1e6  # pu; a limit above this stands for no limit


def read_with_powsybl(path: Path) -> NetworkCase:
    """Return the case in `path`; raise InputError if pypowsybl is not installed or cannot read it."""
    # On import, pypowsybl logs a warning about one of its own extras, which is not needed here.
    logging.getLogger("powsybl").addHandler(logging.NullHandler())
    try:
        pypowsybl = import_module("pypowsybl")
    except ImportError as error:
        raise InputError(
            f'Reading {path.name} needs pypowsybl. Install it with: pip install "sevgui[formats]" '
            "(or export the case as PSS/E RAW or MATPOWER)."
        ) from error
    try:
        network = pypowsybl.network.load(path)
        pypowsybl.network.replace_3_windings_transformers_with_3_2_windings_transformers(network)
        return _PowsyblConverter(network).build_case(path.name)
    except pypowsybl.PyPowsyblError as error:
        raise InputError(
            f"{path.name} can't be read as a network case: {str(error).strip().rstrip('.')[:300]}. "
            "Export it again as PSS/E RAW, CGMES (one zip, with its boundary files) or XIIDM."
        ) from error


class _PowsyblConverter:
    """Converts a pypowsybl network, read in per unit and radians, into a `NetworkCase`."""

    def __init__(self, network: Any) -> None:
        self._network = network
        self._notes: list[str] = []
        # pypowsybl leaves a compensator's limits in siemens, so they are converted here.
        compensators = self._get_table("static_var_compensators")
        levels = self._get_table("voltage_levels")
        base_impedance = compensators.voltage_level_id.map(levels.nominal_v) ** 2 / _BASE_MVA
        self._compensator_limits = compensators.b_min * base_impedance, compensators.b_max * base_impedance
        network.per_unit, network.nominal_apparent_power = True, _BASE_MVA
        self._buses = self._get_table("buses")
        self._bus_sections = self._get_table("bus_breaker_view_buses")
        self._borders = borders = self._get_table("boundary_lines")
        # The two halves of a tie line meet at one border bus.
        self._border_ids = borders.tie_line_id.where(borders.paired, borders.index.to_series())
        self._bus_ids = pd.Index([*self._buses.index, *self._border_ids.unique()])
        self._fixed_load = np.zeros(len(self._bus_ids), np.complex128)

    def build_case(self, name: str) -> NetworkCase:
        load_table, load_buses = self._get_table_with_buses("loads")
        load_power = (
            _to_complex(load_table.p0, load_table.q0) * load_table.connected.to_numpy(bool) * _BASE_MVA
        )
        loads = Loads(bus=load_buses, ids=("",) * len(load_buses), power=load_power)
        shunts, shunt_buses = self._get_table_with_buses("shunt_compensators")
        admittance = _to_complex(shunts.g, shunts.b) * _BASE_MVA
        is_switched = shunts.regulating.to_numpy(bool)
        self._add_note(shunts[shunts.regulating], "switched shunt", HELD_SHUNT)
        for kind, noun, treatment in (
            ("ratio", "tap changer", HELD_TAP),
            ("phase", "regulating phase shifter", "held at the present tap"),
        ):
            taps = self._get_table(f"{kind}_tap_changers")
            self._add_note(taps[taps.regulating], noun, treatment)
        self._add_note(
            self._get_table("voltage_source_converters"), "converter", "left out, with the DC network"
        )
        self._add_fixed_injections()
        branches, branch_ids = self._build_branches()
        units = self._build_units()
        return NetworkCase(
            name=name,
            base_mva=_BASE_MVA,
            buses=self._build_buses(loads),
            loads=loads,
            branches=branches,
            units=units,
            shunts=Shunts(
                bus=shunt_buses,
                ids=("",) * len(shunt_buses),
                admittance=admittance,
                is_switched=is_switched,
                in_service=shunts.connected.to_numpy(bool) & ((admittance != 0) | is_switched),
            ),
            shunt_controls=self._build_shunt_controls(shunts),
            tap_controls=self._build_tap_controls(branches, branch_ids),
            reference_buses=self._find_reference_buses(),
            simplifications=tuple(self._notes),
        )

    def _build_buses(self, loads: Loads) -> Buses:
        """Return the network's buses, followed by the border buses."""
        load = np.zeros_like(self._fixed_load)
        np.add.at(load, loads.bus, loads.power)
        buses = self._buses.reindex(self._bus_ids)
        borders = self._borders.groupby(self._border_ids).voltage_level_id.first()
        levels = self._get_table("voltage_levels").reindex(buses.voltage_level_id.fillna(borders))
        no_labels = ("",) * len(buses)
        return Buses(
            names=self._build_bus_names(),
            labels=no_labels,
            base_kv=levels.nominal_v.fillna(0).to_numpy(np.float64),
            areas=self._build_bus_areas(),
            area_labels=no_labels,
            zones=no_labels,
            zone_labels=no_labels,
            min_voltage=levels.low_voltage_limit.to_numpy(np.float64),
            max_voltage=levels.high_voltage_limit.to_numpy(np.float64),
            is_star_point=np.asarray(levels.index.str.endswith("-Star-VL"), bool),
            load=load,
            fixed_load=self._fixed_load,
            stored_voltage=buses.v_mag.to_numpy(np.float64) * np.exp(1j * buses.v_angle.to_numpy(np.float64)),
        )

    def _build_shunt_controls(self, shunts: pd.DataFrame) -> VoltageControls:
        linear_sections = self._get_table("linear_shunt_compensator_sections")
        other_sections = self._get_table("non_linear_shunt_compensator_sections")
        records = []
        for index in np.flatnonzero(shunts.regulating & shunts.connected):
            shunt = shunts.iloc[index]
            if shunt.name in linear_sections.index:
                settings = (
                    np.arange(shunt.max_section_count + 1) * linear_sections.b_per_section[str(shunt.name)]
                )
            else:
                settings = np.r_[0, other_sections.b[str(shunt.name)]]
            records += self._list_control(int(index), shunt, settings * _BASE_MVA)
        return build_controls(records)

    def _build_tap_controls(self, branches: Branches, branch_ids: pd.Index) -> VoltageControls:
        changers = self._get_table("ratio_tap_changers")
        steps = self._get_table("ratio_tap_changer_steps")
        records = []
        for transformer_id, changer in changers[changers.regulating].iterrows():
            if changer.regulation_mode == "VOLTAGE" and transformer_id in branch_ids:
                index = branch_ids.tolist().index(transformer_id)
                rho = steps.rho[str(transformer_id)]
                settings = abs(branches.tap[index]) * rho[changer.tap] / rho.to_numpy()
                records += self._list_control(index, changer, settings)
        return build_controls(records)

    def _list_control(self, device: int, regulation: pd.Series, settings: FloatArray) -> list[ControlRecord]:
        """Return the control that `regulation` describes; none if its regulated bus is disconnected."""
        if regulation.regulating_bus_id not in self._bus_ids:
            return []
        bus = int(self._bus_ids.get_indexer(pd.Index([regulation.regulating_bus_id]))[0])
        half_band = np.nan_to_num(regulation.target_deadband) / 2
        band = (regulation.target_v - half_band, regulation.target_v + half_band)
        return [ControlRecord(device, bus, *band, settings.tolist(), is_discrete=True)]

    def _get_table(self, kind: str) -> pd.DataFrame:
        """Return all columns of the pypowsybl table `kind`, such as "loads"."""
        # Requesting all columns warns about deprecated ones, which are not used here.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            table: pd.DataFrame = getattr(self._network, f"get_{kind}")(all_attributes=True)
        return table

    def _get_bus_indices(self, table: pd.DataFrame, side: str = "") -> IntArray:
        """Return each element's bus index at `side`, or -1 if none.

        A disconnected element gets its connectable bus.
        """
        connectable_ids = self._bus_sections.bus_id.reindex(table[f"bus_breaker_bus{side}_id"]).to_numpy()
        ids = table[f"bus{side}_id"].to_numpy()
        return np.asarray(self._bus_ids.get_indexer(pd.Index(np.where(ids != "", ids, connectable_ids))))

    def _get_table_with_buses(self, kind: str) -> tuple[pd.DataFrame, IntArray]:
        """Return the rows of the table `kind` that have a bus, and their bus indices."""
        table = self._get_table(kind)
        bus_indices = self._get_bus_indices(table)
        return table[bus_indices >= 0], bus_indices[bus_indices >= 0]

    def _add_note(self, equipment: pd.DataFrame, noun: str, treatment: str) -> None:
        """Record a note on how `equipment` is simplified, unless it is empty."""
        if len(equipment):
            names = _get_labels(equipment) if "name" in equipment else equipment.index.str.strip().tolist()
            self._notes.append(format_equipment_note(names, noun, treatment))

    def _build_bus_names(self) -> tuple[str, ...]:
        """Return unique bus names: a converted PSS/E bus's number, else its name or its voltage level's."""
        sections = self._bus_sections[self._bus_sections.bus_id != ""].sort_index()
        is_numbered = sections.index.str.fullmatch(r"B\d+")
        section_names = pd.Series(
            np.where(is_numbered, sections.index.str[1:], _get_labels(sections)), sections.bus_id
        )
        section_names = section_names[is_numbered | ~section_names.index.duplicated(keep=False)]
        section_names = section_names[~section_names.index.duplicated()]
        levels = self._get_table("voltage_levels")
        level_names = dict(zip(levels.index, _get_labels(levels), strict=True))
        border_names = dict(zip(self._border_ids, self._borders.pairing_key, strict=True))
        preferred_names = [
            section_names.get(bus) or level_names[level]
            for bus, level in self._buses.voltage_level_id.items()
        ]
        preferred_names += [
            border_names[bus] or f"border {bus}" for bus in self._bus_ids[len(preferred_names) :]
        ]
        names, name_counts = [], Counter[str]()
        for name in preferred_names:
            # These characters separate names in a list or a contingency.
            name = " ".join(re.sub(r"[+,;]", " ", str(name)).split())
            name_counts[key := name.casefold().replace(" ", "")] += 1
            names.append(name if name_counts[key] == 1 else f"{name} ({name_counts[key]})")
        return tuple(names)

    def _build_bus_areas(self) -> tuple[str, ...]:
        areas = self._get_table("areas")
        members = self._get_table("areas_voltage_levels")
        labels = dict(zip(areas.index, _get_labels(areas), strict=True))
        area_by_level = {level: labels[area] for area, level in members.voltage_level_id.items()}
        internal_areas = [area_by_level.get(level, "") for level in self._buses.voltage_level_id]
        return (*internal_areas, *[""] * (len(self._bus_ids) - len(internal_areas)))

    def _find_reference_buses(self) -> IntArray:
        """Return the slack buses: those of the slack terminals, or else the unit with the first priority."""
        bus_ids = self._network.get_extensions("slackTerminal").bus_id
        if bus_ids.empty:
            priorities = self._network.get_extensions("referencePriorities").priority
            unit_ids = priorities[priorities > 0].sort_values(kind="stable").index
            bus_ids = self._get_table("generators").bus_id.reindex(unit_ids).dropna()
            bus_ids = bus_ids[bus_ids.isin(self._buses.index)]
            bus_ids = bus_ids[~bus_ids.map(self._buses.synchronous_component).duplicated()]
        buses = pd.unique(self._bus_ids.get_indexer(bus_ids))
        return np.asarray(buses[buses >= 0], np.int64)

    def _get_ratings(self, branch_ids: pd.Index) -> tuple[FloatArray, FloatArray]:
        """Return each branch's permanent limit and its lowest temporary limit, in MVA at 1 pu."""
        limits = self._get_table("operational_limits").reset_index()
        limits = limits[limits.selected & (limits.value > 0) & (limits.value < _MAX_LIMIT)]
        is_permanent = limits.acceptable_duration == -1
        normal, emergency = (
            rows.groupby("element_id").value.min().reindex(branch_ids).fillna(0).to_numpy(np.float64)
            * _BASE_MVA
            for rows in (limits[is_permanent], limits[~is_permanent])
        )
        return normal, emergency

    def _build_branches(self) -> tuple[Branches, pd.Index]:
        """Return the branches and their pypowsybl IDs."""
        lines = self._get_table("lines")
        transformers = self._get_table("2_windings_transformers")
        borders = self._borders
        from_bus = np.r_[
            self._get_bus_indices(lines, "1"),
            self._get_bus_indices(transformers, "1"),
            self._get_bus_indices(borders),
        ]
        to_bus = np.r_[
            self._get_bus_indices(lines, "2"),
            self._get_bus_indices(transformers, "2"),
            self._bus_ids.get_indexer(self._border_ids),
        ]
        r, x, g, b = (transformers[f"{parameter}_at_current_tap"] for parameter in "rxgb")
        transformer_index = np.arange(len(from_bus)) - len(lines)
        is_transformer = (transformer_index >= 0) & (transformer_index < len(transformers))
        tap = np.ones(len(from_bus), np.complex128)
        tap[is_transformer] = 1 / (transformers.rho * np.exp(1j * transformers.alpha))
        branch_ids = pd.Index([*lines.index, *transformers.index, *borders.index])
        normal_rating, emergency_rating = self._get_ratings(branch_ids)
        columns = {
            "from_bus": from_bus,
            "to_bus": to_bus,
            "impedance": np.r_[
                _to_complex(lines.r, lines.x), _to_complex(r, x), _to_complex(borders.r, borders.x)
            ],
            "from_shunt": np.r_[
                _to_complex(lines.g1, lines.b1), _to_complex(g, b), _to_complex(borders.g, borders.b)
            ],
            "to_shunt": np.r_[_to_complex(lines.g2, lines.b2), np.zeros(len(transformers) + len(borders))],
            "tap": tap,
            "normal_rating": normal_rating,
            "emergency_rating": emergency_rating,
            "is_transformer": is_transformer,
            "in_service": np.r_[
                _is_closed(lines), _is_closed(transformers), borders.connected.to_numpy(bool)
            ],
        }
        for table in (lines, transformers):
            self._add_note(table[table.connected1 != table.connected2], "branch", "open at one end, so out")
        has_buses = (from_bus >= 0) & (to_bus >= 0)
        arrays = {name: column[has_buses] for name, column in columns.items()}
        return Branches(ids=("",) * int(has_buses.sum()), **arrays), branch_ids[has_buses]

    def _build_units(self) -> Generators:
        generators, compensators, converters = (
            self._get_table_with_buses(kind)[0]
            for kind in ("generators", "static_var_compensators", "vsc_converter_stations")
        )
        self._add_note(compensators, "static var compensator", COMPENSATOR_AS_UNIT)
        compensators = compensators.assign(
            min_q_at_target_p=self._compensator_limits[0].reindex(compensators.index),
            max_q_at_target_p=self._compensator_limits[1].reindex(compensators.index),
            local_target_q=-compensators.local_target_q,  # pypowsybl uses the load sign convention here
        )
        units = pd.concat([generators, compensators, converters])
        is_regulating = (units.regulating & (units.regulation_mode == "VOLTAGE")).to_numpy(bool)
        is_remote = is_regulating & units.connected & (units.regulated_bus_id != units.bus_id)
        self._add_note(units[is_remote], "remote voltage control", LOCAL_CONTROL)
        self._add_note(
            units[units.reactive_limits_kind == "CURVE"], "capability curve", "read at the case's output"
        )
        terminal_voltage = self._buses.v_mag.reindex(units.bus_id).set_axis(units.index)
        set_point = units.local_target_v.fillna(terminal_voltage.where(is_remote)).fillna(
            units.regulation_value
        )
        q = units.local_target_q.fillna(0)
        q_min = np.where(is_regulating, units.min_q_at_target_p.fillna(-np.inf), q)
        q_max = np.where(is_regulating, units.max_q_at_target_p.fillna(np.inf), q)
        p, p_min, p_max = (
            units[column].fillna(0).to_numpy(np.float64).clip(-_MAX_LIMIT, _MAX_LIMIT) * _BASE_MVA
            for column in ("target_p", "min_p", "max_p")
        )
        return Generators(
            bus=self._get_bus_indices(units),
            ids=("",) * len(units),
            labels=tuple(_get_labels(units)),
            p=p,
            p_min=p_min,
            p_max=p_max,
            q_min=np.where(q_min < -_MAX_LIMIT, -np.inf, q_min).astype(np.float64) * _BASE_MVA,
            q_max=np.where(q_max > _MAX_LIMIT, np.inf, q_max).astype(np.float64) * _BASE_MVA,
            set_point=np.where(is_regulating, set_point, np.nan).astype(np.float64),
            in_service=units.connected.to_numpy(bool),
        )

    def _add_fixed_injections(self) -> None:
        """Add batteries, border exchanges and HVDC terminals to the fixed load."""
        batteries, bus_indices = self._get_table_with_buses("batteries")
        self._add_fixed_load(
            bus_indices,
            -_to_complex(batteries.target_p, batteries.local_target_q) * batteries.connected.to_numpy(bool),
        )
        self._add_note(batteries, "battery", "fixed P and Q")

        borders = self._borders[~self._borders.paired & self._borders.connected]
        border_generation = self._get_table("boundary_lines_generation").reindex(borders.index)
        exchange = _to_complex(borders.p0, borders.q0) - _to_complex(
            border_generation.target_p, border_generation.target_q
        )
        self._add_fixed_load(self._bus_ids.get_indexer(borders.index), exchange)
        self._add_note(borders, "line", "fixed P and Q at the border")

        links = self._get_table("hvdc_lines")
        links = links[_is_closed(links)]
        self._add_note(links, "HVDC link", "fixed P at each end, with no losses in the line")
        stations = pd.concat([self._get_table(f"{kind}_converter_stations") for kind in ("lcc", "vsc")])
        for link in links.to_dict("records"):
            ids = [link["converter_station1_id"], link["converter_station2_id"]]
            link_stations = stations.loc[
                ids if link["converters_mode"].startswith("SIDE_1_RECTIFIER") else ids[::-1]
            ]
            p = link["target_p"] * np.array(
                [1, -np.prod(1 - link_stations.loss_factor.to_numpy(np.float64) / 100)]
            )
            # A line-commutated converter draws reactive power, whatever the sign of its power factor.
            q = abs(p * np.tan(np.arccos(link_stations.power_factor.fillna(1).to_numpy(np.float64))))
            self._add_fixed_load(self._get_bus_indices(link_stations), p + 1j * q)

    def _add_fixed_load(self, bus_indices: IntArray, power: Any) -> None:
        """Add the complex `power`, in per unit, to the fixed load at `bus_indices`."""
        np.add.at(self._fixed_load, bus_indices, power * _BASE_MVA)


def _to_complex(real: pd.Series, imaginary: pd.Series) -> Any:
    return real.fillna(0).to_numpy(np.float64) + 1j * imaginary.fillna(0).to_numpy(np.float64)


def _is_closed(table: pd.DataFrame) -> Any:
    return (table.connected1 & table.connected2).to_numpy(bool)


def _get_labels(table: pd.DataFrame) -> list[str]:
    """Return each row's name, or its id if it has no name."""
    return [name.strip() or str(key).strip() for key, name in table["name"].items()]
