"""The PDF report: the conclusions, a control room card per tree, the evidence, and the tree diagrams."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from statistics import mode

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from sevgui.analysis.attribute_importance import compute_attribute_importance
from sevgui.analysis.model_diagnostics import list_model_notes
from sevgui.analysis.model_summary import (
    describe_partition,
    format_leaf_count,
    format_r2,
    format_setting,
    get_contingency_name,
)
from sevgui.analysis.regions import format_learned_range, list_regions, list_split_domains
from sevgui.analysis.validation import NOT_SCORED_MESSAGE, validate_model
from sevgui.assessment.region_statistics import RegionStatistics
from sevgui.export.definitions import list_report_definitions
from sevgui.export.pdf.chart_painting import paint_chart
from sevgui.export.pdf.control_room_card import (
    add_control_room_card,
    build_ranges_table,
    build_region_table,
    find_no_card_reason,
    get_card_title,
)
from sevgui.export.pdf.document import SMALL_FONT_SIZE, PdfColumn, PdfDocument, paint_line
from sevgui.export.pdf.filing_blocks import format_footer
from sevgui.export.pdf.ranking_section import add_ranking_section
from sevgui.export.pdf.report_summary import add_report_summary
from sevgui.export.pdf.tree_section import add_tree_section, needs_landscape
from sevgui.export.request import ExportRequest
from sevgui.export.study_basis import describe_learned_outages, list_basis_entries, list_other_log_messages
from sevgui.formatting import format_count
from sevgui.model.fingerprint import compute_fingerprint
from sevgui.model.number_formatting import format_percent
from sevgui.model.settings import SETTING_SPECS
from sevgui.model.severity_model import SeverityModel
from sevgui.plotting.colors import PRINT_COLORS
from sevgui.plotting.importance_charts import NO_SPLITS_MESSAGE, build_importance_chart
from sevgui.plotting.text_rendering import wrap_text
from sevgui.plotting.validation_charts import build_errors_chart
from sevgui.progress import ProgressCallback, scale_progress

_SHARED_TITLES = ("Ranking", "Basis of the study", "Definitions", "Data, and what was left out", "Settings")
_MODEL_TITLES = ("Rules", "Valid ranges", "Importance", "Validation")
_MAX_BARS = 15


def build_pdf_report(request: ExportRequest, progress: ProgressCallback) -> bytes:
    """Return the content of the PDF file for `request`."""
    study = request.study
    models = request.models
    statistics = {}
    for model in models:
        progress(0.0, "Writing the conclusions")
        statistics[model.severity] = request.compute_region_statistics(model)
    document = PdfDocument(request.paper_size)
    document.footer = _format_footer(request)
    add_report_summary(document, request, statistics)
    _add_contents(document, request)
    for model in models:
        progress(0.0, "Writing the cards")
        if not find_no_card_reason(model):
            add_control_room_card(document, model, statistics[model.severity], request.study_name)
    ranking_title, basis_title, definitions_title, data_title, settings_title = _SHARED_TITLES
    add_ranking_section(document, ranking_title, request, scale_progress(progress, 0, 0.1))
    document.add_section(basis_title)
    document.add_entries(list_basis_entries(study, describe_learned_outages(models)))
    document.add_section(definitions_title)
    document.add_entries(list_report_definitions(study))
    _add_data(document, data_title, request)
    _add_settings(document, settings_title, models)
    for model_index, model in enumerate(models):
        model_progress = scale_progress(
            progress, 0.1 + 0.4 * model_index / len(models), 0.1 + 0.4 * (model_index + 1) / len(models)
        )
        rules_title, ranges_title, importance_title, validation_title = (
            _format_title(request, name, model) for name in _MODEL_TITLES
        )
        _add_rules(
            document, rules_title, model, statistics[model.severity], scale_progress(model_progress, 0, 0.3)
        )
        _add_ranges(document, ranges_title, model)
        _add_importance(document, importance_title, model, scale_progress(model_progress, 0.3, 1))
        _add_validation(document, validation_title, model)
    _add_trees(document, request, statistics, scale_progress(progress, 0.5, 0.7))
    return document.render_pdf(document.footer, scale_progress(progress, 0.7, 1))


def _format_footer(request: ExportRequest) -> str:
    models = request.models
    subject = format_count(len(models), "contingency")
    if not models[1:]:
        subject = f"{get_contingency_name(models[0].severity)} · {compute_fingerprint(models[0])}"
    return format_footer(request.study_name, request.study.document_details, subject)


def _format_title(request: ExportRequest, name: str, model: SeverityModel) -> str:
    return f"{name}: {model.severity}" if request.models[1:] else name


def _add_contents(document: PdfDocument, request: ExportRequest) -> None:
    """Add the table of contents: a line for the shared sections, and one for each contingency."""

    def paint_entries(titles_by_label: dict[str, str], painter: QPainter, rect: QRectF) -> None:
        text = "  ·  ".join(
            f"{label} {document.section_pages[title]}" for label, title in titles_by_label.items()
        )
        paint_line(text, SMALL_FONT_SIZE, PRINT_COLORS.foreground, False, painter, rect)

    document.add_heading("Contents, by page", 34)
    document.add_drawing(17, partial(paint_entries, {title: title for title in _SHARED_TITLES}))
    for model in request.models:
        titles_by_label = {} if find_no_card_reason(model) else {"Card": get_card_title(model)}
        titles_by_label |= {name: _format_title(request, name, model) for name in (*_MODEL_TITLES, "Tree")}
        document.ensure_space(40)
        document.add_spacing(3)
        for line in wrap_text(model.severity, SMALL_FONT_SIZE, document.width, is_bold=True):
            document.add_drawing(
                15, partial(paint_line, line, SMALL_FONT_SIZE, PRINT_COLORS.foreground, True)
            )
        document.add_drawing(15, partial(paint_entries, titles_by_label))


def _add_data(document: PdfDocument, title: str, request: ExportRequest) -> None:
    """Add the study's log and the notes of the models. A note that every model has is given once."""
    study = request.study
    document.add_section(title)
    document.add_text(
        f"The table has {format_count(len(study.table), 'state')} and "
        f"{format_count(study.table.shape[1], 'column')}."
    )
    log = list_other_log_messages(study)
    document.add_bullets(log or ["It was read as it stands: nothing was dropped or changed."])
    notes_by_severity = {
        model.severity: [_describe_size(model), describe_partition(model), *list_model_notes(model)]
        for model in request.models
    }
    first_notes, *other_notes = notes_by_severity.values()
    shared_notes = [note for note in first_notes if all(note in notes for notes in other_notes)]
    if shared_notes:
        document.add_heading("Every tree" if other_notes else request.models[0].severity, 34)
        document.add_bullets(shared_notes)
    for severity, notes in notes_by_severity.items():
        if own_notes := [note for note in notes if note not in shared_notes]:
            document.add_heading(severity, 34)
            document.add_bullets(own_notes)


def _describe_size(model: SeverityModel) -> str:
    chosen_leaf_count = len(model.tree.get_leaves(model.chosen_alpha))
    message = f"The tree has {format_leaf_count(len(model.leaves))}"
    message += (
        ", as training chose."
        if chosen_leaf_count == len(model.leaves)
        else f"; training chose {chosen_leaf_count:,}."
    )
    if model.fitted_tree.is_edited:
        message += " The user has set or pruned some of its tests."
    return message


def _add_settings(document: PdfDocument, title: str, models: Sequence[SeverityModel]) -> None:
    """Add each setting once with its most common value, and then the models that differ from it."""
    document.add_section(title)
    rows = []
    exception_rows = []
    for name, parameter in SETTING_SPECS.items():
        values = {model.severity: format_setting(model, name) for model in models}
        common_value = mode(values.values())
        exceptions = [
            [severity, parameter.label, value] for severity, value in values.items() if value != common_value
        ]
        value_text = f"{common_value}, except as below" if exceptions else common_value
        rows.append([parameter.label, value_text, parameter.help])
        exception_rows += exceptions
    document.add_table([PdfColumn("Setting", 1.1), PdfColumn("Value", 1.1), PdfColumn("Meaning", 4)], rows)
    if exception_rows:
        document.add_heading("Trees with other settings")
        document.add_table(
            [PdfColumn("Tree", 2), PdfColumn("Setting", 1), PdfColumn("Value", 1)], exception_rows
        )


def _add_trees(
    document: PdfDocument,
    request: ExportRequest,
    statistics: Mapping[str, RegionStatistics],
    progress: ProgressCallback,
) -> None:
    """Add the tree diagrams. They come last, so that the page orientation changes at most once."""
    models = request.models
    color_scales = [request.build_color_scale(model) for model in models]
    if any(map(partial(needs_landscape, document), models, color_scales, strict=True)):
        document.add_page(is_landscape=True)
    for model_index, (model, color_scale) in enumerate(zip(models, color_scales, strict=True)):
        add_tree_section(
            document,
            _format_title(request, "Tree", model),
            model,
            color_scale,
            statistics[model.severity],
            scale_progress(progress, model_index / len(models), (model_index + 1) / len(models)),
        )


def _add_rules(
    document: PdfDocument,
    title: str,
    model: SeverityModel,
    statistics: RegionStatistics,
    progress: ProgressCallback,
) -> None:
    progress(0.0, "Writing the rules")
    document.add_section(title)
    message = f"Fingerprint {compute_fingerprint(model)}."
    if statistics.insecurity:
        message += f" {statistics.insecurity.describe_criterion()} The shares include the test states."
    elif len(model.dataset.collapsed_rows):
        message += " Collapses are the share of a region's states that had no result."
    document.add_text(message, SMALL_FONT_SIZE, PRINT_COLORS.muted)
    document.add_prebuilt_table(build_region_table(model, statistics, list_regions(model), document.width))


def _add_ranges(document: PdfDocument, title: str, model: SeverityModel) -> None:
    document.add_section(title)
    split_domains = list_split_domains(model)
    ranges = [
        (domain.label, format_learned_range(domain))
        for domain in (*split_domains, *model.dataset.monitored_attributes)
    ]
    document.add_prebuilt_table(build_ranges_table(ranges, document.width))


def _add_importance(
    document: PdfDocument, title: str, model: SeverityModel, progress: ProgressCallback
) -> None:
    if not len(model.split_attributes):
        document.add_section(title, 20)
        document.add_text(NO_SPLITS_MESSAGE)
        return
    importance = compute_attribute_importance(model, progress)
    height = 20 * min(len(importance.table), _MAX_BARS) + 70
    document.add_section(title, height)
    document.add_drawing(height, partial(paint_chart, build_importance_chart(importance, _MAX_BARS)))
    document.add_spacing(8)
    charted_attributes = set(importance.table.index[:_MAX_BARS])
    rows = [
        [
            str(name),
            _format_fraction(primary_fraction),
            _format_fraction(surrogate_fraction),
            f"{selection_count:.0f} of {importance.fold_count}" if importance.fold_count else "–",
        ]
        for name, primary_fraction, surrogate_fraction, selection_count in importance.table.itertuples()
        if primary_fraction or name in charted_attributes
    ]
    document.add_table(
        [PdfColumn("Attribute", 1), PdfColumn("Own tests"), PdfColumn("As a surrogate"), PdfColumn("Folds")],
        rows,
    )


def _format_fraction(fraction: float) -> str:
    return f"{100 * fraction:.2f} %" if fraction else "–"


def _add_validation(document: PdfDocument, title: str, model: SeverityModel) -> None:
    if model.scores is None:
        document.add_section(title, 20)
        document.add_text(NOT_SCORED_MESSAGE)
        return
    validation = validate_model(model)
    formatter = model.formatter
    coverage = model.settings.coverage
    document.add_section(title, 400)
    titles = ["States", "RMSE", "MAE", "R²"]
    if coverage:
        titles.append(f"In {format_percent(coverage)} interval")
    rows = []
    for scores in validation.scores.to_dict("records"):
        row = [
            scores["name"],
            f"{scores['count']:,}",
            formatter(scores["rmse"]),
            formatter(scores["mae"]),
            format_r2(scores["r2"]),
        ]
        if coverage:
            row.append("–" if math.isnan(scores["coverage"]) else format_percent(scores["coverage"]))
        rows.append(row)
    document.add_table([PdfColumn("Estimate", 1), *map(PdfColumn, titles)], rows)
    document.add_drawing(260, partial(paint_chart, build_errors_chart(validation)))
    document.add_spacing(6)
    messages = validation.list_notes()
    if model.refinement:
        messages.append(
            "The refined estimate blends the tree with smooth models. The card and the rules rest on the "
            "tree alone, and only the tree can find a state secure."
        )
    document.add_bullets(messages)
    if coverage:
        document.add_heading("The interval's severe end", 50)
        document.add_bullets(validation.describe_exceedance_rates().splitlines())
