"""Actions that export a report, image, workbook, text file or Python module."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLocale

from sevgui.analysis.model_summary import get_contingency_name
from sevgui.export import exporter
from sevgui.export.request import ExportRequest
from sevgui.gui.core.workspace_window import WorkspaceWindow
from sevgui.gui.export.document_details_dialog import show_document_details_dialog
from sevgui.gui.export.export_dialog import ExportDialog
from sevgui.gui.widgets.file_dialogs import prompt_save_path
from sevgui.gui.widgets.message_boxes import show_dialog, show_warning
from sevgui.workflows.export import build_export_request, export_models

_LETTER_PAPER_COUNTRIES = (QLocale.Country.UnitedStates, QLocale.Country.Canada, QLocale.Country.Mexico)


def get_default_paper_size() -> str:
    """Return the paper size that is usual in the system's locale."""
    return "Letter" if QLocale.system().territory() in _LETTER_PAPER_COUNTRIES else "A4"


def edit_document_details(window: WorkspaceWindow) -> None:
    show_document_details_dialog(window, window.workspace)


def show_export_dialog(window: WorkspaceWindow) -> None:
    """Open the export dialog for the current model, as the Tree tab displays it."""
    workspace = window.workspace
    if not (model := workspace.model):
        return
    paper_size = get_default_paper_size()
    default_request = build_export_request(workspace.study, workspace.name, [model.severity], paper_size)
    if diagram := window.get_tree_diagram():
        default_request = replace(
            default_request,
            folded_nodes=diagram.folded_nodes,
            is_colored_by_band=not diagram.color_scale.is_continuous,
        )
    show_dialog(ExportDialog(window, default_request, workspace.state), partial(_prompt_export_path, window))


def build_file_name(title: str, suffix: str) -> str:
    """Return a file name made of the words in `title`. That of a Python module is a valid identifier."""
    invalid_pattern, replacement = (r"\W+|^(?=\d)", "_") if suffix == ".py" else (r"[^\w-]+", " ")
    return re.sub(invalid_pattern, replacement, title.strip())[:100].strip() + suffix


def _prompt_export_path(window: WorkspaceWindow, dialog: ExportDialog) -> None:
    request = dialog.build_request()
    suffix = dialog.selected_suffix
    subject = "" if request.models[1:] else get_contingency_name(request.models[0].severity)
    file_name = build_file_name(f"{request.study_name} {subject}", suffix)
    file_types = {suffix: exporter.EXPORT_FORMATS[suffix].name}
    prompt_save_path(window, "Export", file_name, file_types, partial(_start_export, window, request))


def _start_export(window: WorkspaceWindow, request: ExportRequest, path: Path) -> None:
    def on_exported(warning: str) -> None:
        window.workspace.status_message_posted.emit(f"Exported {path.name}")
        if warning:
            show_warning(window, warning)

    task = partial(export_models, request, path)
    window.workspace.run_job(task, on_exported, lambda error: show_warning(window, str(error)))
