"""Tables that compare all the contingencies of a study."""

from collections.abc import Mapping, Sequence

import pandas as pd

from sevgui.analysis.model_summary import format_r2, get_contingency_name
from sevgui.model.number_formatting import format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.study.document import StudyDocument

_TOP_ATTRIBUTE_COUNT = 3


def build_overview_table(study: StudyDocument, severities: Sequence[str]) -> pd.DataFrame:
    """Return a table of formatted text with one row for each of `severities`, trained or not."""
    rows = {
        name: {"Contingency": get_contingency_name(name)}
        | (
            _format_model_cells(study.models[name])
            if name in study.models
            else {"Leading attributes": "not trained"}
        )
        for name in severities
    }
    column_order = [
        "Contingency",
        "Leaves",
        "States",
        "RMSE",
        "Refined RMSE",
        "R²",
        "Inside",
        "Leading attributes",
    ]
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table[[name for name in column_order if name in table.columns]].fillna("")


def _format_model_cells(model: SeverityModel) -> dict[str, str]:
    """Return the overview cells of a trained model, by column name."""
    importances = model.compute_importance().iloc[:_TOP_ATTRIBUTE_COUNT]
    domains = model.dataset.domains
    top_attributes = [
        f"{domains[str(name)].label} ({100 * importance:.0f} %)"
        for name, importance in importances[importances > 0].items()
    ]
    cells = {
        "Leaves": f"{len(model.leaves):,}",
        "States": f"{len(model.dataset.learning_rows):,}",
        "Leading attributes": ", ".join(top_attributes) or "none: the tree has no test",
    }
    if scores := model.scores:
        cells |= {"RMSE": model.formatter(scores.rmse), "R²": format_r2(scores.r2)}
        if model.settings.coverage:
            cells["Inside"] = format_percent(round(scores.coverage, 2))
    if model.refinement is not None and model.refined_scores:
        cells["Refined RMSE"] = model.formatter(model.refined_scores.rmse)
    return cells


def build_importance_table(models: Mapping[str, SeverityModel], max_count: int) -> tuple[pd.DataFrame, int]:
    """Return the importances of up to `max_count` attributes by severity, and the count omitted.

    Attributes are selected by maximum importance, so one that dominates a single tree is preferred to one
    that is minor in all.
    """
    importances = pd.DataFrame({name: model.compute_importance() for name, model in models.items()})
    importances = importances.fillna(0.0)
    max_importance = importances.max(axis="columns")
    selected = importances.loc[max_importance[max_importance > 0].nlargest(max_count).index]
    order = selected.sum(axis="columns").sort_values(ascending=False, kind="stable").index
    return selected.loc[order], int((max_importance > 0).sum()) - len(selected)
