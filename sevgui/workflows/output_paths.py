"""Validation of an output path before the work that writes it."""

from collections.abc import Iterable
from pathlib import Path

from sevgui.data.file_writing import require_writable
from sevgui.errors import InputError


def validate_output_path(output_path: Path, input_paths: Iterable[Path], is_study: bool = False) -> None:
    """Raise InputError if `output_path` is one of `input_paths`, or if `require_writable` rejects it."""
    if output_path.exists() and any(path.exists() and output_path.samefile(path) for path in input_paths):
        raise InputError(f'"{output_path.name}" is an input file, and would be lost. Choose another name.')
    require_writable(output_path, is_study)
