"""Builders of small MATPOWER cases."""

from sevgui.grid.network import read_network


def make_bus(number, p=0, q=0, bus_type=1, shunt_mvar=0, area=1):
    return [number, bus_type, p, q, 0, shunt_mvar, area, 1, 0, 400, 1, 1.1, 0.9]


def make_unit(bus_number, p=0, q_max=9999, q_min=-9999, v=1, status=1, q=0, p_max=9999):
    return [bus_number, p, q, q_max, q_min, v, 100, status, p_max, 0]


def make_branch(from_bus, to_bus, x, r=0, b=0, ratio=0, shift=0, status=1, rating=0, emergency_rating=0):
    return [from_bus, to_bus, r, x, b, rating, emergency_rating, 0, ratio, shift, status]


def format_case(buses, units, branches, **extra_tables):
    tables = {"bus": buses, "gen": units, "branch": branches, **extra_tables}
    return "function mpc = small\nmpc.baseMVA = 100;\n" + "".join(
        f"mpc.{name} = [\n" + "".join(" ".join(map(str, row)) + ";\n" for row in rows) + "];\n"
        for name, rows in tables.items()
    )


def read_case_text(directory, text):
    """Write `text` (str or bytes) to small.m in `directory` and return its network."""
    path = directory / "small.m"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_network(path)


def make_network(directory, *tables, **extra_tables):
    return read_case_text(directory, format_case(*tables, **extra_tables))


def compute_nose_power(x, q_over_p=0.0):
    """Return the maximum MW that a lossless line of reactance `x` pu carries from a bus held at 1 pu."""
    return 100 * ((1 + q_over_p**2) ** 0.5 - q_over_p) / (2 * x)


def compute_load_voltage(megawatts, x, source_voltage=1.0):
    """Return the pu voltage of a unity power factor load behind a lossless line of reactance `x` pu."""
    return (source_voltage**2 / 2 + (source_voltage**4 / 4 - (megawatts / 100 * x) ** 2) ** 0.5) ** 0.5
