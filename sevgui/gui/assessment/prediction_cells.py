"""Table cells for predictions and verdicts on the assessment pages."""

from functools import partial

from sevgui.assessment.operating_state import StateEstimate
from sevgui.assessment.ranking import RankingEntry, format_with_interval
from sevgui.assessment.security.verdicts import Verdict
from sevgui.gui.widgets.read_only_table import TableCell
from sevgui.model.severity_model import SeverityModel
from sevgui.model.warning_rules import WarningKind
from sevgui.plotting.ranking_chart import get_verdict_color


def build_prediction_cell(model: SeverityModel, prediction: StateEstimate | RankingEntry) -> TableCell:
    """Return a cell with the tree prediction and its interval, colored by its most serious warning."""
    tooltip = "\n".join(warning.text for warning in prediction.warnings)
    if not prediction.is_applicable:
        return TableCell(str(Verdict.DOES_NOT_APPLY), tooltip, lambda colors: colors.muted)
    text = format_with_interval(model, prediction.estimate, prediction.low, prediction.high)
    if any(warning.kind is WarningKind.COLLAPSE for warning in prediction.warnings):
        return TableCell(f"⚠ possible collapse; {text}", tooltip, lambda colors: colors.error)
    if prediction.warnings:
        return TableCell(f"⚠ {text}", tooltip, lambda colors: colors.warning)
    return TableCell(text)


def build_entry_cell(entry: RankingEntry) -> TableCell:
    """Return a cell with the tree prediction and, if there is one, the refined prediction below it."""
    cell = build_prediction_cell(entry.model, entry)
    return TableCell(
        "\n".join(filter(None, [cell.text, entry.refined_text])), "\n".join(entry.notes), cell.get_color
    )


def build_verdict_cell(entry: RankingEntry) -> TableCell:
    """Return a cell with the verdict of `entry`, or an empty cell if it has none."""
    if not (entry.is_applicable and entry.security_result):
        return TableCell("")
    return TableCell(
        entry.verdict_text, "\n".join(entry.notes), partial(get_verdict_color, entry.security_result.verdict)
    )
