"""Builders of small PSS/E RAW cases."""

from sevgui.grid.network import read_network

_SECTIONS = [
    "bus",
    "load",
    "fixed_shunt",
    "generator",
    "branch",
    "transformer",
    "area",
    "two_terminal_dc",
    "vsc_dc_line",
    "impedance_correction",
    "multi_terminal_dc",
    "multi_section_line",
    "zone",
    "inter_area_transfer",
    "owner",
    "facts_device",
    "switched_shunt",
    "gne",
    "induction_machine",
]


def format_bus(number, kind=1, kv=230, area=1, zone=1, voltage=1.0, angle=0.0):
    return f"{number},'BUS {number}',{kv},{kind},{area},{zone},1,{voltage},{angle},1.08,0.92,1.1,0.9"


def format_load(bus, powers="100,0,0,0,0,0"):
    """`powers` are PL, QL, IP, IQ, YP and YQ, followed by any later fields."""
    return f"{bus},'1',1,1,1,{powers}"


def format_machine(bus, machine_id="1", p=0, q_limit=9999, regulated_bus=0, set_point=1.0, wind=""):
    control = f"{q_limit},{-q_limit},{set_point},{regulated_bus}"
    return f"{bus},'{machine_id}',{p},0,{control},100,0,1,0,0,1,1,100,900,0,1,1,0,1,0,1,0,1{wind}"


def format_line(from_bus, to_bus, circuit="1", x=0.1):
    return f"{from_bus},{to_bus},'{circuit}',0,{x},0,200,240,0,0,0,0,0,1"


def format_winding(ratio=1.0, control="0,0,1.1,0.9,1.1,0.9,33", table=0):
    """`control` is COD, CONT, RMA, RMI, VMA, VMI and NTP."""
    return f"{ratio},0,0,300,330,0,{control},{table},0,0,0"


def format_transformer(from_bus, to_bus, x=0.1, **winding):
    return f"{from_bus},{to_bus},0,'1',1,1,1,0,0,2,'',1\n0,{x},100\n{format_winding(**winding)}\n1,0"


def format_raw(version=33, **records):
    """Return a RAW file; by default, 100 MW at bus 2 that bus 1 supplies through 0.1 pu."""
    defaults = {
        "bus": [format_bus(1, 3), format_bus(2)],
        "load": [format_load(2)],
        "generator": [format_machine(1)],
        "branch": [format_line(1, 2)],
    }
    sections = list(_SECTIONS)
    if version >= 34:
        sections.insert(sections.index("transformer"), "system_switching_device")
    lines = [f"0, 100.0, {version}, 0, 0, 50.0", "small", ""]
    for section in sections:
        lines += [*(defaults | records).get(section, []), "0"]
    return "\n".join([*lines, "Q\n"])


def read_raw_text(directory, text):
    path = directory / "small.raw"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_network(path)


def make_raw_network(directory, **records):
    return read_raw_text(directory, format_raw(**records))
