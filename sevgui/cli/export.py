"""The `sevgui export` command."""

import argparse
from dataclasses import replace
from pathlib import Path

from sevgui.cli.options import add_output_option
from sevgui.export.exporter import EXPORT_FORMATS, get_export_format
from sevgui.export.pdf.document import PAPER_SIZES
from sevgui.progress import ProgressCallback, scale_progress
from sevgui.storage.study_file import load_study
from sevgui.workflows.export import build_export_request, export_models
from sevgui.workflows.output_paths import validate_output_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    multi_model_suffixes = ", ".join(
        suffix for suffix, export_format in EXPORT_FORMATS.items() if export_format.supports_multiple_models
    )
    formats_help = ", ".join(
        f"{suffix} {export_format.name.lower()}" for suffix, export_format in EXPORT_FORMATS.items()
    )
    parser.add_argument("study", type=Path, metavar="STUDY")
    parser.add_argument(
        "--severity",
        action="append",
        metavar="NAME",
        help=f"the tree to export; for {multi_model_suffixes} it may be repeated, "
        "and without it they hold every tree",
    )
    add_output_option(parser, "FILE", formats_help)
    parser.add_argument("--bands", action="store_true", help="colour the tree by severity band, not by mean")
    parser.add_argument("--paper", type=str.capitalize, choices=PAPER_SIZES, default="A4", help="of a report")


def run(arguments: argparse.Namespace, progress: ProgressCallback) -> str:
    """Export the selected models and return the summary to print."""
    get_export_format(arguments.output)
    validate_output_path(arguments.output, [arguments.study])
    study = load_study(arguments.study, scale_progress(progress, 0, 0.2))
    request = build_export_request(study, arguments.study.stem, arguments.severity, arguments.paper)
    request = replace(request, is_colored_by_band=arguments.bands)
    warning = export_models(request, arguments.output, scale_progress(progress, 0.2, 1))
    return f"Wrote {arguments.output}. {warning}".strip()
