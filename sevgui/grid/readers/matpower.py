"""Reader for MATPOWER cases, in .m or .mat files."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import loadmat

from sevgui.array_types import BoolArray, ComplexArray, FloatArray, IntArray
from sevgui.errors import InputError
from sevgui.grid.case import Branches, Buses, Generators, Loads, NetworkCase, Shunts
from sevgui.grid.readers.case_parts import build_controls, convert_polar, format_equipment_note
from sevgui.grid.readers.matlab_script import MatlabMatrix, MatlabScript
from sevgui.grid.readers.matpower_constants import COLUMN_NAMES

_COLUMN_NAMES = {
    **COLUMN_NAMES,
    "dcline": "F_BUS T_BUS BR_STATUS PF PT QF QT VF VT PMIN PMAX QMINF QMAXF QMINT QMAXT LOSS0 LOSS1",
    "fixed_load": "BUS_I PD QD",  # written by sevgui: the part of a bus's load that does not scale
}
_OPTIONAL_COLUMNS: dict[str, dict[str, float]] = {
    "bus": {"ZONE": 1, "VMAX": 1.1, "VMIN": 0.9},
    "gen": {"PMAX": np.inf, "PMIN": 0},
    "branch": {"ANGMIN": 0, "ANGMAX": 0},
}
_INFINITY_ALLOWED_PATTERN = re.compile(r"[PQV]M(AX|IN).?|RATE_.")
_UNUSED_COLUMNS = ("MBASE", "RATE_C", "ANGMIN", "ANGMAX")
# Tables that pandapower and the MatACDC family add for equipment that carries power.
_UNSUPPORTED_TABLES = ("convdc", "dcconv", "source_dc", "vsc", "ssc", "svc", "tcsc", "storage")
_PV, _REFERENCE, _ISOLATED = 2, 3, 4


def read_matpower(path: Path) -> NetworkCase:
    """Return the case in the .m or .mat file `path`; raise InputError if it is malformed or needs MATLAB."""
    source = _MatFile(path) if path.suffix.lower() == ".mat" else MatlabScript(path)
    tables = _CaseTables(path.name, source)
    base_mva = tables.get_base_mva()
    bus, gen, branch, dcline, unscaled = (tables.get_table(name) for name in _COLUMN_NAMES)
    if source.code_error:
        raise source.code_error

    names = _format_numbers(bus["BUS_I"])
    is_usable = bus["BUS_TYPE"] != _ISOLATED
    from_bus = tables.get_bus_indices("branch", "F_BUS")
    to_bus = tables.get_bus_indices("branch", "T_BUS")
    unit_bus = tables.get_bus_indices("gen", "GEN_BUS")
    is_regulating = np.isin(bus["BUS_TYPE"][unit_bus], (_PV, _REFERENCE))
    shunt_buses = np.flatnonzero((bus["GS"] != 0) | (bus["BS"] != 0))
    load = np.asarray(bus["PD"] + 1j * bus["QD"], np.complex128)
    unscaled_load = np.zeros_like(load)
    np.add.at(
        unscaled_load, tables.get_bus_indices("fixed_load", "BUS_I"), unscaled["PD"] + 1j * unscaled["QD"]
    )
    load -= unscaled_load
    load_buses = np.flatnonzero(load)
    charging = np.asarray(0.5j * branch["BR_B"], np.complex128)
    fixed_load, notes = _convert_links(tables, dcline, is_usable, names)
    notes += [
        f"The table mpc.{name} is left out, with any power that its equipment carries."
        for name in _UNSUPPORTED_TABLES
        if tables.has_rows(name)
    ]
    return NetworkCase(
        name=path.name,
        base_mva=base_mva,
        buses=Buses(
            names=names,
            labels=tables.get_labels("bus_name", len(names)),
            base_kv=bus["BASE_KV"],
            areas=_format_numbers(bus["BUS_AREA"]),
            area_labels=("",) * len(names),
            zones=_format_numbers(bus["ZONE"]),
            zone_labels=("",) * len(names),
            min_voltage=bus["VMIN"],
            max_voltage=bus["VMAX"],
            is_star_point=np.zeros(len(names), bool),
            load=load,
            fixed_load=fixed_load + unscaled_load,
            stored_voltage=convert_polar(bus["VM"], bus["VA"]),
        ),
        loads=Loads(bus=load_buses, ids=("1",) * len(load_buses), power=load[load_buses]),
        branches=Branches(
            from_bus=from_bus,
            to_bus=to_bus,
            ids=("",) * len(from_bus),
            impedance=np.asarray(branch["BR_R"] + 1j * branch["BR_X"], np.complex128),
            from_shunt=charging,
            to_shunt=charging,
            tap=convert_polar(np.where(branch["TAP"] == 0, 1, branch["TAP"]), branch["SHIFT"]),
            normal_rating=branch["RATE_A"],
            emergency_rating=branch["RATE_B"],
            is_transformer=(branch["TAP"] != 0) | (branch["SHIFT"] != 0),
            in_service=(branch["BR_STATUS"] != 0) & is_usable[from_bus] & is_usable[to_bus],
        ),
        units=Generators(
            bus=unit_bus,
            ids=("",) * len(unit_bus),
            labels=tables.get_labels("gen_name", len(unit_bus)),
            p=gen["PG"],
            p_min=gen["PMIN"],
            p_max=gen["PMAX"],
            q_min=np.where(is_regulating, gen["QMIN"], gen["QG"]),
            q_max=np.where(is_regulating, gen["QMAX"], gen["QG"]),
            set_point=np.where(is_regulating, gen["VG"], np.nan),
            in_service=(gen["GEN_STATUS"] > 0) & is_usable[unit_bus],
        ),
        shunts=Shunts(
            bus=shunt_buses,
            ids=("",) * len(shunt_buses),
            admittance=np.asarray(bus["GS"] + 1j * bus["BS"], np.complex128)[shunt_buses],
            is_switched=np.zeros(len(shunt_buses), bool),
            in_service=is_usable[shunt_buses],
        ),
        shunt_controls=build_controls(),
        tap_controls=build_controls(),
        reference_buses=np.flatnonzero(bus["BUS_TYPE"] == _REFERENCE),
        simplifications=tuple(notes),
    )


def _convert_links(
    tables: _CaseTables, dcline: dict[str, FloatArray], is_usable: BoolArray, names: tuple[str, ...]
) -> tuple[ComplexArray, list[str]]:
    """Return the load that the HVDC links put on each bus, and a note that names them."""
    fixed_load = np.zeros(len(names), np.complex128)
    sending_bus = tables.get_bus_indices("dcline", "F_BUS")
    receiving_bus = tables.get_bus_indices("dcline", "T_BUS")
    is_active = (dcline["BR_STATUS"] > 0) & is_usable[sending_bus] & is_usable[receiving_bus]
    received_power = dcline["PF"] * (1 - dcline["LOSS1"]) - dcline["LOSS0"]
    np.add.at(fixed_load, sending_bus, (dcline["PF"] - 1j * dcline["QF"]) * is_active)
    np.add.at(fixed_load, receiving_bus, (-received_power - 1j * dcline["QT"]) * is_active)
    links = [f"{names[sending_bus[link]]}-{names[receiving_bus[link]]}" for link in np.flatnonzero(is_active)]
    if not links:
        return fixed_load, []
    treatment = "fixed P and Q at each end, with no voltage control"
    return fixed_load, [format_equipment_note(links, "HVDC link", treatment)]


def _format_numbers(numbers: FloatArray) -> tuple[str, ...]:
    return tuple(f"{number:.15g}" for number in numbers.tolist())


class _MatFile:
    """The variables of a .mat file, with the interface of `MatlabScript`."""

    output_name = ""
    code_error = None

    def __init__(self, path: Path) -> None:
        with path.open("rb") as stream:
            try:
                variables: dict[str, Any] = loadmat(stream, simplify_cells=True)
            except Exception as error:  # SciPy reports a damaged file with many exception types
                raise InputError(
                    f"{path.name} is damaged, or is a version 7.3 MAT-file; sevgui reads versions 4 to 7. "
                    "In MATLAB, write it with save('case.mat', 'mpc', '-v7'), or with savecase."
                ) from error
        self._variables = dict(variables)
        for name, struct in variables.items():
            if isinstance(struct, dict):
                self._variables |= {f"{name}.{field}": value for field, value in struct.items()}
        self.names = list(self._variables)

    def get_matrix(self, name: str) -> MatlabMatrix | None:
        values = np.atleast_2d(self._variables.get(name, ""))
        if values.dtype.kind not in "biuf" or values.ndim > 2:
            return None
        return MatlabMatrix(values.astype(np.float64), [])

    def get_strings(self, name: str) -> list[str]:
        rows = np.atleast_1d(np.asarray(self._variables.get(name, []), object))
        first_cells = [np.ravel(row)[:1] for row in rows]
        return ["".join(map(str, cells)).strip() for cells in first_cells]


class _CaseTables:
    """The validated tables of a case, keyed by MATPOWER's column names."""

    def __init__(self, file_name: str, source: MatlabScript | _MatFile) -> None:
        self._file_name = file_name
        self._source = source
        # The struct may have any name; in version 1 of the format the tables are plain variables.
        structs = [name.removesuffix(".bus") for name in source.names if name.endswith(".bus")]
        struct = next(iter(structs), "" if "bus" in source.names else source.output_name or "mpc")
        if any(name.partition(".")[0] == source.output_name for name in source.names):
            struct = source.output_name
        self._prefix = f"{struct}." if struct else ""
        self._tables: dict[str, dict[str, FloatArray]] = {}

    def get_base_mva(self) -> float:
        matrix = self._source.get_matrix(f"{self._prefix}baseMVA")
        if matrix is None:
            raise self._build_missing_field_error("baseMVA")
        if matrix.values.size != 1 or not 0 < matrix.values.item() < np.inf:
            raise self._build_row_error("baseMVA", 0, "mpc.baseMVA must be a number above zero.")
        return matrix.values.item()

    def has_rows(self, name: str) -> bool:
        if self._prefix + name not in self._source.names:
            return False
        matrix = self._source.get_matrix(self._prefix + name)
        return bool(matrix and matrix.values.size)

    def get_table(self, name: str) -> dict[str, FloatArray]:
        """Return the table `name`, with defaults for its optional columns."""
        columns = _COLUMN_NAMES[name].split()
        defaults = _OPTIONAL_COLUMNS.get(name, {})
        matrix = self._source.get_matrix(self._prefix + name)
        if matrix and matrix.values.size:
            values = matrix.values
        elif name in ("dcline", "fixed_load"):
            values = np.zeros((0, len(columns)))
        else:
            raise self._build_missing_field_error(name)
        if values.shape[1] < (min_width := len(columns) - len(defaults)):
            problem = f"this row of mpc.{name} has {values.shape[1]} values, and needs {min_width}."
            raise self._build_row_error(name, 0, problem)
        table: dict[str, FloatArray] = {
            column: np.full(len(values), float(default)) for column, default in defaults.items()
        }
        table |= dict(zip(columns, values.T.copy(), strict=False))
        for column, numbers in table.items():
            is_invalid = (
                np.isnan(numbers) if _INFINITY_ALLOWED_PATTERN.match(column) else ~np.isfinite(numbers)
            )
            if is_invalid.any() and column not in _UNUSED_COLUMNS:
                row = int(is_invalid.argmax())
                problem = f"{column} is {numbers[row]} in mpc.{name}. Give a number there."
                raise self._build_row_error(name, row, problem)
        self._tables[name] = table
        return table

    def get_labels(self, name: str, count: int) -> tuple[str, ...]:
        """Return the strings of the cell array `name`; empty ones unless it has `count` rows."""
        labels = self._source.get_strings(self._prefix + name)
        return tuple(labels) if len(labels) == count else ("",) * count

    def get_bus_indices(self, name: str, column: str) -> IntArray:
        """Return the bus index of each bus number in `column` of the table `name`."""
        index_by_number: dict[float, int] = {}
        for row, number in enumerate(self._tables["bus"]["BUS_I"].tolist()):
            if index_by_number.setdefault(number, row) != row:
                raise self._build_row_error("bus", row, f"bus {number:.15g} is listed twice. Renumber one.")
        numbers = self._tables[name][column].tolist()
        for row, number in enumerate(numbers):
            if number not in index_by_number:
                problem = f"bus {number:.15g} is not in mpc.bus. Add it, or correct this row."
                raise self._build_row_error(name, row, problem)
        return np.array([index_by_number[number] for number in numbers], np.int64)

    def _build_row_error(self, name: str, row: int, problem: str) -> InputError:
        matrix = self._source.get_matrix(self._prefix + name)
        if matrix and matrix.line_numbers:
            return InputError(f"{self._file_name}, line {matrix.line_numbers[row]}: {problem}")
        return InputError(f"{self._file_name}, row {row + 1} of mpc.{name}: {problem}")

    def _build_missing_field_error(self, name: str) -> InputError:
        return InputError(
            f"{self._file_name} is not a MATPOWER case: it gives no mpc.{name}. "
            "A case gives mpc.baseMVA, mpc.bus, mpc.gen and mpc.branch."
        )
