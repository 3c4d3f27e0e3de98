"""Notes on a model's weaknesses: a tree of one leaf, and too few states for the interval's level.

They are derived from the model and not stored, so they follow resizing, editing and retraining.
"""

import math

import numpy as np

from sevgui.array_types import IntArray
from sevgui.formatting import format_count, format_list, format_row_label
from sevgui.model.number_formatting import append_unit, format_exact, format_percent
from sevgui.model.severity_model import SeverityModel
from sevgui.training.model_editing import format_stop_reason

_OUTLIER_DEVIATION_RATIO = 5.0  # times the 90th percentile of the nonzero deviations from the median
_MIN_OUTLIER_VARIANCE_FRACTION = 0.25
_MAX_NAMED_OUTLIERS = 3


def list_model_notes(model: SeverityModel) -> tuple[str, ...]:
    """Return the diagnostics of `model`, then the notes that training stored."""
    return (*list_diagnostics(model), *model.notes)


def list_diagnostics(model: SeverityModel) -> list[str]:
    """Return a note for each weakness that `model` has at its current size."""
    return list(filter(None, [_describe_single_leaf(model), _describe_unsupported_coverage(model)]))


def _describe_single_leaf(model: SeverityModel) -> str:
    """Return why training gave `model` one leaf, or "" if it has more or the user reduced it to one."""
    tree = model.tree
    settings = model.settings
    if len(model.leaves) > 1 or tree.has_split(model.chosen_alpha)[0] or model.fitted_tree.is_edited:
        return ""
    prefix = "The tree is a single leaf, with one estimate for every state"
    if len(tree) == 1:
        return f"{prefix}: {format_stop_reason(tree, 0, settings)}."
    if model.fitted_tree.path.leaf_counts[-2] > (settings.max_leaves or math.inf):
        return f"{prefix}: no larger size is within the maximum number of leaves, {settings.max_leaves}."
    reason = f"{prefix}: it was pruned, as no larger size was clearly more accurate on held-out states."
    return f"{reason} {_describe_outliers(model)}".strip()


def _find_outlier_rows(model: SeverityModel) -> IntArray:
    """Return the learning rows whose severity is far from all typical ones, farthest first."""
    rows = model.dataset.learning_rows
    severity = model.dataset.target.severity[rows]
    deviations = np.abs(severity - np.median(severity))
    typical_deviation = np.quantile(deviations[deviations > 0], 0.9, method="lower")
    outlier_count = np.count_nonzero(deviations > _OUTLIER_DEVIATION_RATIO * typical_deviation)
    return rows[np.argsort(-deviations, kind="stable")[:outlier_count]]


def _describe_outliers(model: SeverityModel) -> str:
    """Name the outliers if they account for enough of the variance to decide the pruning, or return ""."""
    dataset = model.dataset
    rows = _find_outlier_rows(model)
    outliers = dataset.target.select_rows(rows)
    squares = outliers.weight @ (outliers.severity - model.tree["mean"][0]) ** 2
    variance_fraction = squares / model.tree["squares"][0]
    if variance_fraction < _MIN_OUTLIER_VARIANCE_FRACTION:
        return ""
    descriptions = [
        f"{append_unit(format_exact(severity), model.formatter.unit)} in {format_row_label(label)}"
        for severity, label in zip(outliers.severity.tolist(), dataset.table.index[rows], strict=True)
    ]
    return (
        f"The likely cause is {format_count(len(rows), 'outlier')} with {format_percent(variance_fraction)} "
        f"of the variance: {format_list(descriptions, _MAX_NAMED_OUTLIERS)}. "
        f"Correct or filter out {'that row' if len(rows) == 1 else 'those rows'}, then train again."
    )


def _describe_unsupported_coverage(model: SeverityModel) -> str:
    """Return a note if too few states were held out for `settings.coverage`, or else ""."""
    coverage = model.settings.coverage
    if coverage is None:
        return ""
    # The range of n errors contains the next one with probability (n - 1) / (n + 1).
    required_count = math.ceil(round((1 + coverage) / (1 - coverage), 6))
    count = model.fitted_tree.effective_held_out_count
    if count >= required_count:
        return ""
    return (
        f"Too few states for a {100 * coverage:.8g} % interval: it needs {required_count:,} held-out states, "
        f"and this tree has {count:,}. Expect a coverage of about {100 * (count - 1) // (count + 1)} %. "
        "Lower the interval's level, or learn from more states."
    )
