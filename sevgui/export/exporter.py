"""The export formats, and dispatch of a request by file suffix."""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PySide6.QtGui import QFont, QFontDatabase, QGuiApplication, QRawFont

from sevgui.analysis.model_summary import format_rules
from sevgui.data.file_writing import write_atomically
from sevgui.errors import InputError
from sevgui.export.pdf.report import build_pdf_report
from sevgui.export.python_module import generate_python_module
from sevgui.export.request import ExportRequest
from sevgui.export.tree_images import write_png, write_svg
from sevgui.export.workbook import build_workbook
from sevgui.progress import ProgressCallback, ignore_progress

FOLDED_TO_FIT_MESSAGE = (
    "The tree is too large for one picture, so parts are folded. A .svg or .pdf holds it all."
)


@dataclass(frozen=True)
class ExportFormat:
    """An output file format and the function that writes it."""

    name: str
    description: str
    # may return a message for the user
    write_file: Callable[[ExportRequest, Path, ProgressCallback], str | None]
    supports_multiple_models: bool = False
    needs_gui_application: bool = False


def _export_report(request: ExportRequest, path: Path, progress: ProgressCallback) -> None:
    path.write_bytes(build_pdf_report(request, progress))


def _export_workbook(request: ExportRequest, path: Path, progress: ProgressCallback) -> None:
    path.write_bytes(build_workbook(request, progress))


def _export_svg(request: ExportRequest, path: Path, progress: ProgressCallback) -> None:
    (model,) = request.models
    write_svg(
        model,
        request.folded_nodes,
        request.build_color_scale(model),
        request.compute_region_statistics(model),
        path,
        progress,
    )


def _export_png(request: ExportRequest, path: Path, progress: ProgressCallback) -> str:
    (model,) = request.models
    is_complete = write_png(
        model,
        request.folded_nodes,
        request.build_color_scale(model),
        request.compute_region_statistics(model),
        path,
        progress,
    )
    return "" if is_complete else FOLDED_TO_FIT_MESSAGE


def _export_rules_text(request: ExportRequest, path: Path, progress: ProgressCallback) -> None:
    with path.open("w", encoding="utf-8") as file:
        for model_index, model in enumerate(request.models):
            progress(model_index / len(request.models), "Writing the rules")
            if model_index:
                file.write("\n\n")
            file.write(format_rules(model))


def _export_python_module(request: ExportRequest, path: Path, progress: ProgressCallback) -> None:
    path.write_text(generate_python_module(request.models[0]), encoding="utf-8")


EXPORT_FORMATS = {
    ".pdf": ExportFormat(
        "Report",
        "Conclusions, a card for the control room, and all that backs it",
        _export_report,
        True,
        True,
    ),
    ".xlsx": ExportFormat("Workbook", "Regions, rules, importance and scores", _export_workbook, True),
    ".svg": ExportFormat(
        "Drawing",
        "The tree, sharp at any size, with text kept as text",
        _export_svg,
        needs_gui_application=True,
    ),
    ".png": ExportFormat(
        "Picture", "The tree, to paste into a slide or a message", _export_png, needs_gui_application=True
    ),
    ".txt": ExportFormat("Text", "The rules, and the ranges in which they hold", _export_rules_text, True),
    ".py": ExportFormat(
        "Python program", "A module that gives the tree's answers without sevgui", _export_python_module
    ),
}


def get_export_format(path: Path) -> ExportFormat:
    """Return the format for the suffix of `path`. Raise InputError if it is not supported."""
    if path.suffix.lower() not in EXPORT_FORMATS:
        raise InputError(f'"{path.name}" must end in one of {", ".join(EXPORT_FORMATS)}.')
    return EXPORT_FORMATS[path.suffix.lower()]


def export_file(request: ExportRequest, path: Path, progress: ProgressCallback = ignore_progress) -> str:
    """Write `request` to `path` atomically, and return a message for the user, or "".

    Raise InputError if `request` has several models and the format supports only one.
    """
    export_format = get_export_format(path)
    if request.models[1:] and not export_format.supports_multiple_models:
        choices = "".join(f'\n  --severity "{model.severity}"' for model in request.models)
        raise InputError(f"A {path.suffix} file holds one tree. Say which:{choices}")
    if export_format.needs_gui_application:
        ensure_gui_application()
    with write_atomically(path) as temporary_path:
        message = export_format.write_file(request, temporary_path, progress)
        progress(1.0, "Saving")  # last cancellation point
    return message or ""


def ensure_gui_application() -> None:
    """Create a headless QGuiApplication, unless the process has an application."""
    if not QGuiApplication.instance():
        _create_headless_application()


@cache
def _create_headless_application() -> QGuiApplication:
    """Create the QGuiApplication that Qt needs to draw text.

    On Unix other than macOS it uses the offscreen platform, so no display is required.
    """
    import matplotlib

    arguments = ["sevgui"]
    if os.name == "posix" and sys.platform != "darwin":
        arguments += ["-platform", "offscreen"]
    application = QGuiApplication(arguments)
    if not QRawFont.fromFont(QFont()).familyName():  # no system fonts are installed
        for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
            QFontDatabase.addApplicationFont(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
        application.setFont(QFont("DejaVu Sans"))
    return application
