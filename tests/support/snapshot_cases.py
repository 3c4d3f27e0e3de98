"""Variants of the example case, written as files, and a small study of that case."""

import re
from functools import cache

import sevgui
from sevgui.grid.network import get_example_case_path

OUTAGES = ("1-2", "3-4", "7-8")


@cache
def simulate_example_study():
    """Return a study of the example case with margins and loadings, and enough states for 90 % bounds."""
    study = sevgui.simulate(
        get_example_case_path(),
        OUTAGES,
        indices=["margin", "loading"],
        may_be_out=["1-2", "2-4"],
        most_out=1,
        states=120,
        workers=0,
    )
    return study.with_criteria(confidence=0.9)


def write_snapshot(path, load_scale=0.9, **edits):
    """Write the example case with its MW scaled. Each of `edits` changes the rows of that matrix in place."""
    text = get_example_case_path().read_text()
    scaled_columns = {"bus": (2, 3), "gen": (1,), "branch": ()}
    text = re.sub(r"mpc\.(bus|gen)_name = \{.*?\};", "", text, flags=re.S)
    for name, columns in scaled_columns.items():
        body = re.search(rf"mpc\.{name} = \[\n(.*?)\];", text, re.S)[1]
        rows = [[float(cell) for cell in line.split(";")[0].split()] for line in body.splitlines()]
        for row in rows:
            for column in columns:
                row[column] *= load_scale
        if name in edits:
            edits[name](rows)
        text = text.replace(body, "".join(" ".join(f"{cell:.10g}" for cell in row) + ";\n" for row in rows))
    path.write_text(text)
    return path


def set_cell(row_index, column_index, value):
    """Return an edit for `write_snapshot` that sets one cell."""

    def edit_rows(rows):
        rows[row_index][column_index] = value

    return edit_rows
