"""A small PSS/E case with circuit, machine and load IDs, for tests of list files."""

_BUSES = [  # number, name, kV, type, area, zone
    (1, "NORTH", 230, 3, 1, 1),
    (2, "MID", 230, 1, 1, 1),
    (3, "O'HARE", 230, 1, 2, 2),
    (4, "PLANT", 230, 2, 2, 2),
    (5, "TOWN", 115, 1, 2, 3),
    (6, "TOWN", 13.8, 1, 2, 3),
]
_LOADS = [(2, "1", 40, 10), (3, "A", 60, 30), (3, "B", 30, 5), (3, "C", 10, 5), (5, "1", 20, 5)]
_UNITS = [(1, "1", 100, 1), (4, "G1", 40, 1), (4, "G2", 20, 1), (4, "G3", 0, 0)]  # bus, ID, MW, status
_LINES = [  # from bus, to bus, circuit, reactance, status
    (1, 2, "2", 0.1, 1),
    (1, 2, "1", 0.2, 1),
    (2, 3, "1", 0.1, 1),
    (3, 4, "1", 0.1, 1),
    (1, 3, "B", 0.3, 1),
    (2, 4, "1", 0.2, 0),
]
_THREE_WINDING_TRANSFORMER = [
    "3,5,6,'T',1,1,1,0,0,2,'',1,1,1.0",
    "0,0.1,100,0,0.1,100,0,0.1,100,1.0,0",
    *["1.0,0,0,100,100,100,0,0,1.1,0.9,1.1,0.9,33,0,0,0,0"] * 3,
]


def write_list_case(directory):
    """Write the six-bus case to small.raw in `directory` and return its path."""
    sections = [
        [
            f"""{number},"{name}",{kv},{bus_type},{area},{zone},1,1.0,0.0,1.1,0.9,1.1,0.9"""
            for number, name, kv, bus_type, area, zone in _BUSES
        ],
        [f"{bus},'{load_id}',1,1,1,{p},{q},0,0,0,0,1,1,0" for bus, load_id, p, q in _LOADS],
        ["2,'1',1,0,15"],
        [
            f"{bus},'{unit_id}',{p},0,200,-200,1.0,0,100,0,1,0,0,1,{status},100,400,0,1,1.0"
            for bus, unit_id, p, status in _UNITS
        ],
        [
            f"{from_bus},{to_bus},'{circuit}',0.01,{x},0,70,70,70,0,0,0,0,{status},1,0,1,1.0"
            for from_bus, to_bus, circuit, x, status in _LINES
        ],
        _THREE_WINDING_TRANSFORMER,
        *[[]] * 13,
    ]
    lines = ["0, 100.00, 33, 0, 0, 50.00", "six buses", ""]
    for records in sections:
        lines += [*records, "0 / END OF SECTION"]
    path = directory / "small.raw"
    path.write_text("\n".join([*lines, "Q\n"]))
    return path
