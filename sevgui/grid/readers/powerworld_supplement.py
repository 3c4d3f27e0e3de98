"""What powerio's reading of a PowerWorld case lacks: IDs, names, controls and transformers' own bases."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import batched

from sevgui.grid.readers.powerio_records import PowerioNetwork, Record

_SECTION_PATTERN = re.compile(
    r"^[ \t]*(?:DATA[ \t]*\w*[ \t]*\(\s*(\w+)\s*,\s*\[|(\w+)[ \t]*\()([^{}]*)\{(.*?)^[ \t]*\}",
    re.MULTILINE | re.DOTALL | re.IGNORECASE,
)
_SUBDATA_PATTERN = re.compile(r"<SUBDATA.*?</SUBDATA>", re.DOTALL | re.IGNORECASE)
_VALUE_PATTERN = re.compile(r'"((?:[^"\n]|"")*)"|(//.*)|([^\s,]+)')
_BYPASS_REACTANCE = 1e-5  # pu
_FIRST_BUS = "BusNum BusNumFrom BusName_NomVolt"
_KEY_FIELDS = {
    "area": ("AreaNum Number",),
    "zone": ("ZoneNum Number",),
    "gen": (_FIRST_BUS, "GenID ID"),
    "load": (_FIRST_BUS, "LoadID ID"),
    "shunt": (_FIRST_BUS, "ShuntID ID"),
    "branch": (_FIRST_BUS, "BusNum:1 BusNumTo BusName_NomVolt:1", "LineCircuit Circuit"),
}


class _AuxRow(dict[str, str]):
    """One object's values by lower-case field name. `aliases` are a field's names, separated by spaces."""

    def get_text(self, aliases: str) -> str:
        return next((self[name] for name in aliases.lower().split() if name in self), "")

    def get_number(self, aliases: str, default: float = 0.0) -> float:
        return float(self.get_text(aliases) or default)


def complete_powerworld(network: PowerioNetwork, text: str) -> None:
    """Complete `network`, which was parsed from the .aux `text`."""
    rows = _read_objects(text)
    for names, kind in ((network.area_names, "area"), (network.zone_names, "zone")):
        for row in rows[kind]:
            names[int(row.get_number(_KEY_FIELDS[kind][0]))] = row.get_text(f"{kind}Name Name")
    base_kv = {bus["id"]: bus["base_kv"] for bus in network.get_records("buses")}
    for table, kind in (
        ("generators", "gen"),
        ("loads", "load"),
        ("shunts", "shunt"),
        ("branches", "branch"),
    ):
        records = network.get_records(table)
        if len(records) != len(rows[kind]):
            raise ValueError(f"its {kind} records have missing or repeated keys")
        for record, row in zip(records, rows[kind], strict=True):
            record["file_id"] = row.get_text(_KEY_FIELDS[kind][-1])
            if kind == "load":
                _complete_load(record, row)
            elif kind == "shunt":
                _complete_shunt(record, row)
            elif kind == "branch":
                _complete_branch(record, row, network.tables["base_mva"], base_kv)


def _read_objects(text: str) -> dict[str, list[_AuxRow]]:
    """Return the objects of each kind in `_KEY_FIELDS`. Several sections may give fields of one object."""
    objects: dict[str, dict[tuple[object, ...], _AuxRow]] = defaultdict(dict)
    for section in _SECTION_PATTERN.finditer(text):
        kind = (section[1] or section[2]).lower()
        if kind not in _KEY_FIELDS:
            continue
        occurrences = Counter[tuple[str, ...]]()
        for row in _iter_rows(section[3], section[4]):
            key = tuple(row.get_text(aliases) for aliases in _KEY_FIELDS[kind])
            if not key[-1]:
                occurrences[key] += 1
            objects[kind].setdefault((*key, occurrences[key]), _AuxRow()).update(row)
    return {kind: list(objects[kind].values()) for kind in _KEY_FIELDS}


def _iter_rows(header: str, body: str) -> Iterator[_AuxRow]:
    field_names = re.findall(r"[\w:]+", re.split(r"[\])]", re.sub("//.*", "", header))[0].lower())
    values = [
        (quoted or bare).strip()
        for quoted, comment, bare in _VALUE_PATTERN.findall(_SUBDATA_PATTERN.sub("", body))
        if not comment
    ]
    for row_values in batched(values, max(len(field_names), 1), strict=False):
        yield _AuxRow(zip(field_names, row_values, strict=False))


def _complete_load(load: Record, row: _AuxRow) -> None:
    """Add the load's current and admittance parts, and its distributed generation."""
    if not row.get_text("LoadMW LoadMVR"):
        load["voltage_model"] = {
            "kind": "zip",
            "p_constant_current": row.get_number("LoadIMW IMW"),
            "q_constant_current": row.get_number("LoadIMVR IMvar"),
            "p_constant_impedance": row.get_number("LoadZMW ZMW"),
            "q_constant_impedance": row.get_number("LoadZMVR ZMvar"),
        }
    if row.get_text("DistStatus").lower() == "closed":
        p = row.get_number("DistMWInput DistMW")
        q = row.get_number("DistMvarInput DistMvar")
        load["p"] -= p
        load["q"] -= q
        load["distributed_generation"] = complex(p, q)


def _complete_shunt(shunt: Record, row: _AuxRow) -> None:
    mode = row.get_text("SSCMode ShuntMode").lower()
    if mode not in ("discrete", "continuous", "svc"):
        return
    blocks = []
    for number in range(10):
        location = f":{number}" if number else ""
        blocks.append(
            {
                "steps": int(row.get_number(f"SSBlockNumSteps{location} BlockNumberStep{number + 1}")),
                "b": row.get_number(f"SSBlockMVarPerStep{location} BlockMvarStep{number + 1}"),
            }
        )
    shunt["control"] = {
        "mode": "discrete" if mode == "discrete" else "continuous",
        "vlow": row.get_number("SSVLow VoltLow RegLow"),
        "vhigh": row.get_number("SSVHigh VoltHigh RegHigh"),
        "control_bus": int(row.get_number("SSRegNum RegBusNum")),
        "blocks": blocks,
    }


def _complete_branch(branch: Record, row: _AuxRow, base_mva: float, base_kv: dict[int, float]) -> None:
    """Add the branch's conductance and tap control, and convert a transformer from its own bases."""
    is_on_own_base = bool(row.get_text("LineX:1 Xxfbase")) and not row.get_text("LineX X")
    from_ratio = to_ratio = impedance_scale = 1.0
    tap_offset = 0.0
    if is_on_own_base:
        from_ratio = _get_kv_ratio(row.get_number("XFNominalKV XFNomkVbaseFrom"), base_kv[branch["from"]])
        to_ratio = _get_kv_ratio(row.get_number("XFNominalKV:1 XFNomkVbaseTo"), base_kv[branch["to"]])
        to_ratio *= row.get_number("XFFixedTap:1 TapFixedTo") or 1
        tap_offset = (row.get_number("XFFixedTap TapFixedFrom") or 1) - 1
        impedance_scale = to_ratio**2 * base_mva / (row.get_number("XFMVABase") or base_mva)
        branch["r"] *= impedance_scale
        branch["x"] *= impedance_scale
        branch["tap"] = ((branch["tap"] or 1) + tap_offset) * from_ratio / to_ratio
    if row.get_text("SeriesCapStatus ByPass").lower() in ("yes", "bypassed"):
        branch["r"] = 0.0
        branch["x"] = _BYPASS_REACTANCE
    charging = complex(row.get_number("LineG G LineG:1 Gxfbase"), branch["b"]) / 2 / impedance_scale
    magnetising = complex(
        row.get_number("XfrmerMagnetizingG XfrmerMagnetizingG:1 Gmagxfbase"),
        row.get_number("XfrmerMagnetizingB XfrmerMagnetizingB:1 Bmagxfbase"),
    )
    from_shunt = charging + magnetising / impedance_scale * (branch["tap"] or 1) ** 2
    branch["charging"] = {
        "g_fr": from_shunt.real,
        "b_fr": from_shunt.imag,
        "g_to": charging.real,
        "b_to": charging.imag,
    }
    if row.get_text("LineXFType ControlType").upper() == "LTC":
        low = row.get_number("XFTapMin:1 TapMinxfbase XFTapMin", 0.9)
        high = row.get_number("XFTapMax:1 TapMaxxfbase XFTapMax", 1.1)
        step = row.get_number("XFStep:1 TapStepSizexfbase XFStep")
        branch["control"] = {
            "mode": "voltage",
            "enabled": row.get_text("XFAuto AutoControl").upper() == "YES",
            "controlled_bus": int(row.get_number("XFRegBus RegBusNum")),
            "band_min": row.get_number("XFRegMin RegMin"),
            "band_max": row.get_number("XFRegMax RegMax"),
            "tap_min": (low + tap_offset) * from_ratio / to_ratio,
            "tap_max": (high + tap_offset) * from_ratio / to_ratio,
            "ntp": round((high - low) / step) + 1 if step > 0 else 0,
        }


def _get_kv_ratio(winding_kv: float, bus_kv: float) -> float:
    return winding_kv / bus_kv if winding_kv > 0 and bus_kv > 0 else 1.0
