"""Random models and states that together trigger every warning rule."""

import ast

import pandas as pd

import sevgui
from sevgui.data.preprocessing.expression_evaluator import Formula
from sevgui.data.preprocessing.pipeline import PreprocessingPipeline
from sevgui.export.python_module import generate_python_module
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import TrainingTask

SEVERITY = "Severity: line 1-2 [MW]"
PIPELINE = PreprocessingPipeline(
    formulas=(
        Formula("Ratio", '"P [MW]" / "Q [Mvar]"'),
        Formula("Stress", 'if("Area" is north or "Ratio" > 2, sqrt("P [MW]" - 5), -max("Ratio", 1) ^ 2)'),
        Formula("Tight", '10 < "P [MW]" <= 60 and not "Breaker" is yes'),
    ),
    filters=('"Stress" > -900 or "Q [Mvar]" is blank', '"Area" != \'far\' and abs("Bus" - 1) < 30'),
)


def execute_exported_module(model):
    namespace = {"__name__": "exported"}
    # The module runs in third-party tools, whose Python may be older than sevgui's.
    syntax_tree = ast.parse(generate_python_module(model), feature_version=(3, 10))
    exec(compile(syntax_tree, "exported.py", "exec"), namespace)
    return namespace


def make_random_states(rng, state_count):
    return pd.DataFrame(
        {
            "P [MW]": rng.uniform(0, 100, state_count).round(0),
            "Q [Mvar]": rng.integers(0, 40, state_count).astype(float),
            "Area": rng.choice(
                ["North", "south", "East side", "Straße"], state_count, p=[0.4, 0.3, 0.27, 0.03]
            ),
            "Bus": rng.choice([3, 7, 12], state_count),
            "Breaker": rng.random(state_count) < 0.3,
            "Line 1-2": rng.choice(["in", "out"], state_count, p=[0.9, 0.1]),
            "Line 4-5": rng.choice(["in", "out"], state_count, p=[0.9, 0.1]),
            "Line 7-8": "in",
            "Noise": rng.normal(size=state_count),
        }
    )


def train_random_model(rng, pipeline, **setting_overrides):
    table = make_random_states(rng, 700)
    severity = table["P [MW]"] * (1 + (table.Area == "North")) + 4 * table.Bus + 30 * table.Breaker
    severity += 40 * (table["P [MW]"] > 2 * table["Q [Mvar]"]) + rng.normal(size=700)
    is_diverged = (table["Line 4-5"] == "out") | ((table["P [MW]"] > 90) & (rng.random(700) < 0.3))
    table[SEVERITY] = severity.mask((table["Line 1-2"] == "out") | is_diverged)
    for name in rng.choice(["Q [Mvar]", "Area", "P [MW]"], rng.integers(3), replace=False):
        table[name] = table[name].mask(rng.random(700) < 0.1)
    table["Bus"] = table.Bus.astype("category") if pipeline is None else table.Bus
    study = StudyDocument(table, pipeline=pipeline)
    (model,), _ = study.train_models(
        [TrainingTask(SEVERITY, None, sevgui.Settings(folds=3, group=None, **setting_overrides))]
    )
    return model


def make_edge_case_states(rng, state_count=150):
    states = make_random_states(rng, state_count)
    states["P [MW]"] = rng.integers(-20, 240, state_count) / 2  # some lie exactly on a threshold
    states["Noise"] *= 3
    states["Area"] = rng.choice([" NORTH ", "South", "east SIDE", "STRASSE", "far", "west", " "], state_count)
    states["Bus"] = rng.choice([3.0, 7.0, 12.0, 99.0], state_count)
    for name in ("Line 1-2", "Line 4-5", "Line 7-8"):
        states[name] = rng.choice(["in", "IN", "Out", "tripped"], state_count, p=[0.5, 0.3, 0.15, 0.05])
    states["Breaker"] = states.Breaker.astype("boolean")
    return states.mask(rng.random(states.shape) < 0.1)
