"""Comparison of two models of one severity."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sevgui.analysis.model_summary import format_leaf_count, format_r2, format_setting
from sevgui.model.number_formatting import NumberFormatter, format_percent
from sevgui.model.settings import SETTING_SPECS
from sevgui.model.severity_model import SeverityModel

ComparisonRow = tuple[str, str, str]
"""The row label, the baseline model's value and the current model's value."""
_SIGNIFICANT_Z_SCORE = 2.0  # standard errors


@dataclass(frozen=True)
class ModelComparison:
    """A baseline model and the current model side by side, as sections of text rows."""

    severity: str
    conclusion: str
    sections: dict[str, list[ComparisonRow]]
    is_same_table: bool  # required for the baseline to replace the current model


def compare_models(baseline: SeverityModel, current: SeverityModel) -> ModelComparison:
    """Compare the size, scores, attributes and settings of `baseline` and `current`."""

    def build_rows(describe: Callable[[SeverityModel], dict[str, str]]) -> list[ComparisonRow]:
        baseline_values = describe(baseline)
        current_values = describe(current)
        return [
            (name, baseline_values.get(name, "–"), current_values.get(name, "–"))
            for name in baseline_values | current_values
        ]

    is_same_table = baseline.dataset.table.equals(current.dataset.table)
    sections = {
        "Size": build_rows(_describe_size),
        "Scores": build_rows(_describe_scores),
        "Attributes, by importance": _compare_attributes(baseline, current),
        "Settings": sorted(build_rows(_describe_settings), key=lambda row: row[1] == row[2]),
    }
    return ModelComparison(
        current.severity, _describe_error_difference(baseline, current), sections, is_same_table
    )


def _describe_size(model: SeverityModel) -> dict[str, str]:
    counts = {
        "Leaves": len(model.leaves),
        "Depth": model.tree.depth[model.leaves].max(),
        "Tests set by you": model.tree["by_user"].sum(),
        "Attributes used": len(model.split_attributes),
        "Attributes offered": len(model.attributes),
        "Learning states": len(model.dataset.learning_rows),
    }
    return {name: f"{count:,}" for name, count in counts.items()}


def _describe_scores(model: SeverityModel) -> dict[str, str]:
    scores = model.scores
    coverage = model.settings.coverage
    if scores is None:
        return {"Scored on": "not scored"}
    values = {
        "Scored on": f"{scores.count:,} {scores.source}",
        "RMSE": model.formatter(scores.rmse),
        "MAE": model.formatter(scores.mae),
        "R²": format_r2(scores.r2),
    }
    if coverage:
        values["Inside their interval"] = (
            f"{format_percent(scores.coverage)} (aim: {format_percent(coverage)})"
        )
    return values


def _describe_settings(model: SeverityModel) -> dict[str, str]:
    return {parameter.label: format_setting(model, name) for name, parameter in SETTING_SPECS.items()}


def _compare_attributes(baseline: SeverityModel, current: SeverityModel) -> list[ComparisonRow]:
    """Return importance rows for the attributes that either model uses, or that only one was trained with."""
    importances = [model.compute_importance().to_dict() for model in (baseline, current)]
    used_names = [
        {model.attributes[attribute_index] for attribute_index in model.split_attributes}
        for model in (baseline, current)
    ]
    names = used_names[0] | used_names[1] | (set(baseline.attributes) ^ set(current.attributes))

    def format_importance(name: str, model_index: int) -> str:
        if name in used_names[model_index]:
            return format_percent(importances[model_index][name])
        return "not used" if name in importances[model_index] else "not offered"

    ranked_names = sorted(
        names, key=lambda name: (-max(importance.get(name, 0.0) for importance in importances), name)
    )
    return [(name, format_importance(name, 0), format_importance(name, 1)) for name in ranked_names]


def _describe_error_difference(baseline: SeverityModel, current: SeverityModel) -> str:
    """Say which model has the lower error and whether the difference is significant.

    The test is paired by state, which detects far smaller differences than comparing two scores.
    """
    baseline_predictions = baseline.held_out_predictions
    current_predictions = current.held_out_predictions
    if baseline_predictions is None or current_predictions is None:
        return "Both trees need scores before one can be called the closer."
    state_columns = ["row", "severity", "weight"]
    if not baseline_predictions[state_columns].equals(current_predictions[state_columns]):
        return "The trees were scored on different states, so part of any difference comes from the states."
    if any(model.fitted_tree.is_edited and not model.fitted_tree.test_set for model in (baseline, current)):
        return "An edited tree with no test set has optimistic scores, so they can't say which is the closer."
    baseline_squared_errors, current_squared_errors = (
        ((predictions["estimate"] - predictions["severity"]) ** 2).to_numpy()
        for predictions in (baseline_predictions, current_predictions)
    )
    if np.allclose(baseline_squared_errors, current_squared_errors, rtol=1e-9, atol=0):
        return "Both trees make the same errors on the same unseen states."
    weight = (baseline_predictions["weight"] / baseline_predictions["weight"].sum()).to_numpy()
    mse_change = weight @ (current_squared_errors - baseline_squared_errors)
    standard_error = np.sqrt(weight**2 @ (current_squared_errors - baseline_squared_errors - mse_change) ** 2)
    rmse_difference = abs(
        np.sqrt(weight @ current_squared_errors) - np.sqrt(weight @ baseline_squared_errors)
    )
    # two significant digits at any magnitude
    difference_text = NumberFormatter(5 * rmse_difference, current.formatter.unit)(rmse_difference)
    is_significant = len(weight) > 1 and abs(mse_change) > _SIGNIFICANT_Z_SCORE * standard_error
    better_label = "current" if mse_change < 0 else "kept"
    significance_text = "is more than chance would give" if is_significant else "could be chance"
    return (
        f"On the same unseen states, the {better_label} tree's RMSE is lower by {difference_text}, "
        f"which {significance_text}."
    )


def describe_model_change(before: SeverityModel, after: SeverityModel) -> str:
    """Describe how an edit changed the tree's size and error."""
    text = f"from {len(before.leaves):,} to {format_leaf_count(len(after.leaves))}"
    if before.scores and after.scores:
        rmse_text = after.formatter.format_range(before.scores.rmse, after.scores.rmse)
        text += f"; RMSE from {rmse_text} on {after.scores.count:,} {after.scores.source}"
    return text
