"""Tests that the fingerprint depends on a model's content alone."""

import numpy as np
import pandas as pd
from support.random_models import PIPELINE, train_random_model
from support.tables import GRID_SEVERITY, make_grid_table

import sevgui
from sevgui.model import warning_rules
from sevgui.model.fingerprint import build_canonical_form, compute_fingerprint
from sevgui.storage.study_file import load_study, save_study
from sevgui.study.document import StudyDocument
from sevgui.training.trainer import train_model


def test_canonical_form_and_fingerprint_are_pinned():
    table = pd.DataFrame({"x": [1.0] * 8 + [3.0] * 8, "s": list("aaaabbbb") + ["a"] * 8})
    table["y"] = [10.0] * 4 + [20.0] * 4 + [90.0] * 8
    settings = sevgui.Settings(min_leaf=1, pruning="none", test_share=0, coverage=None, significance=1.0)
    model = train_model(table, "y", ["x", "s"], settings)
    assert build_canonical_form(model) == [
        "y",
        [
            ["threshold", "x", "2.0", "both", "0.5"],
            ["categories", "s", [["a"], ["b"]], "both", "0.5"],
            ["leaf", "10", "nan", "nan", "0"],
            ["leaf", "20", "nan", "nan", "0"],
            ["leaf", "90", "nan", "nan", "0"],
        ],
        [["x", "1.0", "3.0"], ["s", ["a", "b"]]],
        [],
        [],
        [],
        [],
    ]
    assert compute_fingerprint(model) == "8CD4-9C79-3EE9-7F11"


def test_rewording_messages_leaves_fingerprint_unchanged(monkeypatch):
    model = train_random_model(np.random.default_rng(0), PIPELINE)
    expected = compute_fingerprint(model)
    rule_type = warning_rules.WarningRule

    def build_reworded_rule(code, message, *args, **kwargs):
        return rule_type(code, f"Reworded: {message}", *args, **kwargs)

    monkeypatch.setattr(warning_rules, "WarningRule", build_reworded_rule)
    reworded_model = train_random_model(np.random.default_rng(0), PIPELINE)
    assert reworded_model.warning_rules.list_rules()[0].message.startswith("Reworded")
    assert compute_fingerprint(reworded_model) == expected


def test_fingerprint_changes_only_with_predictions(rng, tmp_path):
    table = make_grid_table(rng)
    model = train_model(table, GRID_SEVERITY)
    save_study(StudyDocument(table, [model]), tmp_path / "s.sevgui")
    loaded_model = load_study(tmp_path / "s.sevgui").models[GRID_SEVERITY]
    assert compute_fingerprint(loaded_model) == compute_fingerprint(model)
    narrower_model = train_model(table, GRID_SEVERITY, settings=sevgui.Settings(coverage=0.8))
    assert len(set(map(compute_fingerprint, [model, model.prune_to_size(3), narrower_model]))) == 3
