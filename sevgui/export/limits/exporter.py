"""The export formats of operating limits, and dispatch by file suffix."""

from pathlib import Path

from sevgui.assessment.operating_limits.staleness import require_current_limits
from sevgui.data.file_writing import write_atomically, write_table
from sevgui.errors import InputError
from sevgui.export.exporter import ensure_gui_application
from sevgui.export.limits.constraints import build_constraint_table
from sevgui.export.limits.guide import build_operating_guide
from sevgui.export.limits.python_module import generate_limits_module
from sevgui.export.limits.request import LimitExportRequest
from sevgui.export.limits.workbook import build_limits_workbook
from sevgui.export.pdf.document import PAPER_SIZES
from sevgui.progress import ProgressCallback, ignore_progress
from sevgui.study.document import StudyDocument

LIMIT_FORMATS = {
    ".pdf": "Operating guide",
    ".xlsx": "Workbook with live formulas",
    ".csv": "Linear constraints",
    ".py": "Python module",
}


def require_limit_format(path: Path) -> str:
    """Return the lower-case suffix of `path`. Raise InputError if it is not in LIMIT_FORMATS."""
    suffix = path.suffix.lower()
    if suffix not in LIMIT_FORMATS:
        raise InputError(f'"{path.name}" must end in one of {", ".join(LIMIT_FORMATS)}.')
    return suffix


def export_limits(
    study: StudyDocument,
    path: Path,
    progress: ProgressCallback = ignore_progress,
    study_name: str = "",
    paper_size: str = "A4",
) -> None:
    """Write the operating limits of `study` to `path` atomically, in the format of its suffix.

    Raise InputError if the study has no limits, or if they are out of date.
    """
    suffix = require_limit_format(path)
    if paper_size not in PAPER_SIZES:
        raise InputError(f'The paper size must be {" or ".join(PAPER_SIZES)}, not "{paper_size}".')
    request = LimitExportRequest(study, require_current_limits(study), study_name, paper_size)
    progress(0.0, "Writing the limits")
    if suffix == ".csv":
        write_table(build_constraint_table(request), path, progress)
        return
    with write_atomically(path) as temporary_path:
        if suffix == ".pdf":
            ensure_gui_application()
            temporary_path.write_bytes(build_operating_guide(request, progress))
        elif suffix == ".xlsx":
            temporary_path.write_bytes(build_limits_workbook(request))
        else:
            temporary_path.write_text(generate_limits_module(request), encoding="utf-8")
        progress(1.0, "Saving")  # last cancellation point
