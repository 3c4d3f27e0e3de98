"""Tests that the kernels give the same results as plain Python, for debugging."""

import os
import subprocess
import sys

SCRIPT = """
import numpy as np, pandas as pd, sevgui
rng = np.random.default_rng(0)
table = pd.DataFrame({"load": rng.normal(size=160), "wind": rng.random(160).round(1)})
table["line"] = rng.choice(["in", "out", "test", "bypassed", None], 160)
table["y"] = table.load + table.line.isin(["out", "test"]) * 3 + table.wind + rng.normal(0, 0.1, 160)
table.loc[::9, "load"] = np.nan
model = sevgui.train(table, "y", ["load", "wind", "line"], sevgui.Settings(folds=3))
predictions = model.predict(table.assign(wind=np.nan))
for result in (model.rules(), model.rivals(0), model.pruning_path(), predictions):
    print(result.round(6).to_csv())
"""


def run_script(disable_jit):
    command = [sys.executable, "-W", "error::RuntimeWarning", "-c", SCRIPT]
    environment = os.environ | {"NUMBA_DISABLE_JIT": disable_jit, "PYTHONUTF8": "1"}
    return subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout


def test_results_are_the_same_without_the_jit():
    compiled_output = run_script("0")
    assert b"line" in compiled_output
    assert run_script("1") == compiled_output
