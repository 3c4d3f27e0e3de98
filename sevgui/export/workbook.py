"""Excel export of regions, rules, importance and scores.

Values are written as numbers, and text never as a formula.
"""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import xlsxwriter

from sevgui.analysis.regions import format_learned_range, list_regions
from sevgui.analysis.validation import validate_model
from sevgui.data.columns import split_unit
from sevgui.errors import InputError
from sevgui.export.request import ExportRequest
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.severity_model import SeverityModel
from sevgui.progress import ProgressCallback, scale_progress

_MAX_ROWS = 1_048_575
_MAX_CELL_LENGTH = 32_767
_MAX_COLUMN_WIDTH = 70
_FRACTION_COLUMNS = (
    "Share without a result",
    "Share insecure",
    "Share limited by it",
    "Importance",
    "Interval",
    "Inside their interval",
)
_SEVERITY_COLUMNS = ("Estimate", "Low", "High", "Standard deviation", "RMSE", "MAE")
WorksheetRow = dict[str, str | float]
RowGenerator = Callable[[SeverityModel], Iterator[WorksheetRow]]


def _iter_region_rows(request: ExportRequest, model: SeverityModel) -> Iterator[WorksheetRow]:
    statistics = request.compute_region_statistics(model)
    for region in list_regions(model):
        row: WorksheetRow = {
            "Region": region.number,
            "Estimate": region.estimate,
            "Low": region.low,
            "High": region.high,
            "Standard deviation": region.std,
            "Unit": model.formatter.unit,
            "States": region.count,
            "Share without a result": region.collapse_fraction,
            "Rule": " ".join(region.rule_lines),
        }
        if insecurity := statistics.insecurity:
            row["Share insecure"] = insecurity.get_insecure_fraction(region.node)
            row["Insecure if"] = f"it collapsed or {insecurity.criterion_text}"
        if limiting_element := statistics.find_limiting_element(region.node):
            row["Limiting element"], row["Share limited by it"] = limiting_element
        yield row


def _iter_rule_rows(model: SeverityModel) -> Iterator[WorksheetRow]:
    for region in list_regions(model):
        for condition in region.conditions:
            yield {
                "Region": region.number,
                "Condition": str(condition),
                "Attribute": condition.domain.name,
                "At least": condition.low,
                "Below": condition.high,
                "Categories": ", ".join(condition.categories),
                "Or missing": "yes" if condition.includes_missing else "",
            }


def _iter_importance_rows(model: SeverityModel) -> Iterator[WorksheetRow]:
    for name, importance in model.compute_importance().items():
        yield {
            "Attribute": str(name),
            "Importance": importance,
            "Learned": format_learned_range(model.dataset.domains[str(name)]),
        }


def _iter_score_rows(model: SeverityModel) -> Iterator[WorksheetRow]:
    metadata: WorksheetRow = {"Leaves": len(model.leaves), "Fingerprint": compute_fingerprint(model)}
    if model.scores is None:
        yield {"Estimated by": "Tree", "Judged on": "not scored"} | metadata
        return
    for scores in validate_model(model).scores.to_dict("records"):
        yield {
            "Estimated by": scores["name"],
            "RMSE": scores["rmse"],
            "MAE": scores["mae"],
            "Unit": split_unit(model.severity)[1],
            "R²": scores["r2"],
            "Interval": math.nan if math.isnan(scores["coverage"]) else model.settings.coverage or math.nan,
            "Inside their interval": scores["coverage"],
            "States": scores["count"],
            "Judged on": scores["source"],
        } | metadata


def build_workbook(request: ExportRequest, progress: ProgressCallback) -> bytes:
    """Return the content of an .xlsx file for `request`. Raise InputError if a sheet has too many rows."""
    buffer = io.BytesIO()
    workbook = xlsxwriter.Workbook(buffer, {"in_memory": True})
    row_generators: dict[str, RowGenerator] = {
        "Regions": partial(_iter_region_rows, request),
        "Rules": _iter_rule_rows,
        "Importance": _iter_importance_rows,
        "Scores": _iter_score_rows,
    }
    for sheet_index, (sheet_name, iter_rows) in enumerate(row_generators.items()):
        _add_sheet(
            workbook,
            sheet_name,
            iter_rows,
            request.models,
            scale_progress(progress, sheet_index / 5, (sheet_index + 1) / 5),
        )
    progress(0.8, "Packing the workbook")
    workbook.close()
    return buffer.getvalue()


def _add_sheet(
    workbook: Any,
    sheet_name: str,
    iter_rows: RowGenerator,
    models: Sequence[SeverityModel],
    progress: ProgressCallback,
) -> None:
    sheet = workbook.add_worksheet(sheet_name)
    row_index = 0
    column_indices = {"Severity": 0}
    widths = {"Severity": 0}
    for model_index, model in enumerate(models):
        decimals = model.formatter.format_without_unit(0).partition(".")[2]
        severity_format = (
            "General"
            if "e" in model.formatter.format_without_unit(model.formatter.spread)
            else f"0.{decimals}0"
        )
        number_formats = (
            dict.fromkeys(_SEVERITY_COLUMNS, severity_format)
            | dict.fromkeys(_FRACTION_COLUMNS, "0.0%")
            | {"R²": "0.000"}
        )
        cell_formats = {
            title: workbook.add_format({"num_format": number_format})
            for title, number_format in number_formats.items()
        }
        for row in iter_rows(model):
            progress(model_index / len(models), f"Writing the {sheet_name.lower()}")
            if (row_index := row_index + 1) > _MAX_ROWS:
                raise InputError("The rules are too many for a workbook. Export fewer trees, or use .txt.")
            for title, value in ({"Severity": model.severity} | row).items():
                column_index = column_indices.setdefault(title, len(column_indices))
                widths[title] = max(widths.get(title, 0), len(value) if isinstance(value, str) else 9)
                if isinstance(value, str) and value:
                    sheet.write_string(row_index, column_index, sanitize_cell_text(value))
                elif not isinstance(value, str) and math.isfinite(value):
                    sheet.write_number(row_index, column_index, value, cell_formats.get(title))
    header_format = workbook.add_format({"bold": True, "bg_color": "#ebebeb", "bottom": 1})
    for title, column_index in column_indices.items():
        sheet.write_string(0, column_index, title, header_format)
        sheet.set_column(
            column_index, column_index, min(max(widths[title], len(title) + 2), _MAX_COLUMN_WIDTH) + 2
        )
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row_index, len(column_indices) - 1)


def sanitize_cell_text(text: str) -> str:
    """Return `text` in a form that XlsxWriter's `write_string` writes as plain text."""
    if len(text) >= _MAX_CELL_LENGTH:
        return "Too long for a cell: export the rules as .txt"
    # XlsxWriter would treat this as its own rich text markup and write it unescaped.
    return f"{text} " if text.startswith("<r>") and text.endswith("</r>") else text
