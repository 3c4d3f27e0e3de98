"""Small long-format tables with known results."""

import numpy as np
import pandas as pd

OUTAGES = [("none", -1), ("line", 0), ("line", 1), ("trafo", 0)]


def make_screening_table(state_count=12):
    """Return one row per state and contingency. The transformer outage of the last state diverges."""
    rows = []
    for state_index in range(state_count):
        load = 100.5 + 7 * (state_index * 5 % state_count)
        for outage_index, (outage_type, element_index) in enumerate(OUTAGES):
            is_converged = (state_index, outage_type) != (state_count - 1, "trafo")
            voltage = 1.05 - load * (1 + outage_index) / 5000 if is_converged else np.nan
            rows.append(
                (
                    100 + state_index,
                    outage_type,
                    element_index,
                    load,
                    is_converged,
                    voltage,
                    (state_index + 3 * outage_index) % 7,
                )
            )
    columns = [
        "scenario_id",
        "outage_type",
        "outage_idx",
        "Load [MW]",
        "converged",
        "min_vm [pu]",
        "worst_bus",
    ]
    return pd.DataFrame(rows, columns=columns)


MARGINS = {"A": (400, 300, 100), "B": (500, 500, 200), "C": (300, None, 200), "D": (200, 200, 0)}


def make_pv_study_table():
    """Return PV runs in steps of 100 MW up to a cap of 500 MW. A run ends at its first failed step."""
    rows = []
    for case_index, (case, margins) in enumerate(MARGINS.items()):
        for outage, margin in zip(("Base case", "Line 1-2", "Unit G3"), margins, strict=True):
            for step, transfer in enumerate(range(0, 600, 100), start=1):
                is_solved = margin is not None and transfer <= margin
                voltage = 1 + case_index / 100 - transfer / 1e4 - len(outage) / 1e3 if is_solved else np.nan
                rows.append(
                    (case, 900.5 + case_index, outage, step, transfer, "YES" if is_solved else "NO", voltage)
                )
                if not is_solved:
                    break
    columns = ["Case", "Load [MW]", "Contingency", "Step", "Transfer [MW]", "Solved", "V bus 4 [pu]"]
    return pd.DataFrame(rows, columns=columns)
